package sso

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/coreos/go-oidc/v3/oidc"

	"github.com/redial-notifier/redial/internal/access"
)

// claims are an ID token's, by name.
type claims map[string]json.RawMessage

// text is empty for a claim that is absent or is no string.
func (c claims) text(name string) (text string) {
	_ = json.Unmarshal(c[name], &text)
	return text
}

// list takes one string for a list of one, as some providers write it so.
func (c claims) list(name string) (list []string) {
	if json.Unmarshal(c[name], &list) != nil {
		return []string{c.text(name)}
	}
	return list
}

func personIn(token *oidc.IDToken, p *access.Provider) (access.Person, error) {
	var c claims
	if err := token.Claims(&c); err != nil || token.Subject == "" {
		return access.Person{}, errors.New("the provider's ID token names nobody")
	}
	if party := c.text("azp"); party != "" && party != p.ClientID {
		return access.Person{}, errors.New("the provider's ID token was made for another client")
	}
	// People may choose any other name themselves. The prefix keeps it from passing for a token's, and the subject's hash for a colleague's.
	name := fmt.Sprintf("sso:%.100s#%.4x", cmp.Or(c.text("preferred_username"), c.text("email")), sha256.Sum256([]byte(token.Subject)))
	if isVerified := string(c["email_verified"]) == "true" || c.text("email_verified") == "true"; isVerified {
		name = cmp.Or(c.text("email"), name)
	}
	person := access.Person{Name: fmt.Sprintf("%.128s", name), Subject: fmt.Sprintf("%.255s", token.Subject)}
	for _, group := range c.list(p.GroupsClaim) {
		if p.Roles[group] != "" {
			person.Groups = append(person.Groups, group)
		}
	}
	return person, nil
}
