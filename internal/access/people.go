package access

import (
	"fmt"
	"time"
)

// CallbackPath is the console's page to which a provider sends the browser back.
const CallbackPath = "/sign-in/oidc/callback"

// Provider is an OpenID Connect provider, and what its groups may do.
type Provider struct {
	Issuer, ClientID, ClientSecret string
	RedirectURL                    string   // empty to take the address by which the browser has come
	Scopes                         []string // empty to choose them by what the provider offers
	GroupsClaim                    string
	Roles                          map[string]Role // by group
}

// Person is one for whom the provider has vouched.
type Person struct {
	Name    string   `json:"name"`
	Groups  []string `json:"groups"` // only those that have a role
	Subject string   `json:"-"`
}

// Identify gives a person the highest role of their groups, which is none if no group has one.
func (p *Provider) Identify(person Person) Identity {
	who := Identity{Name: person.Name}
	for _, group := range person.Groups {
		if role := p.Roles[group]; role != "" && !who.Role.Includes(role) {
			who.Role = role
		}
	}
	return who
}

// BeginSession returns a value that stands for a person from a time on, on every instance that has the provider.
// It keeps their groups and not their role, so a change of the roles applies at once.
func (p *Provider) BeginSession(person Person, from time.Time) string {
	s := newSession(from)
	s.person = EncodeForCookie(person)
	return p.signer().write(s)
}

// signer signs people's sessions. The signing secret is made from the client's secret, which every instance has.
// It contains spaces, so it cannot equal a token.
func (p *Provider) signer() Token {
	return Token{Secret: fmt.Sprintf("sessions of %q %q %q", p.Issuer, p.ClientID, p.ClientSecret)}
}
