package sso

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"github.com/redial-notifier/redial/internal/access"
)

// mostGroupsNamed is enough to show an operator how the provider spells its groups.
const mostGroupsNamed = 5

// NoRoleError refuses a person for whom the provider has vouched.
type NoRoleError struct {
	Person access.Person
	Reason string // goes on from "NAME is"
}

func (e *NoRoleError) Error() string { return e.Person.Name + " is " + e.Reason }

// claims are what the provider says of a person, by name.
type claims map[string]json.RawMessage

func (c claims) has(name string) bool { return len(c[name]) > 0 && string(c[name]) != "null" }

// refersElsewhereFor reports whether the provider gives an address in place of a claim, as Entra ID does for over 200 groups.
func (c claims) refersElsewhereFor(name string) bool {
	var elsewhere claims
	return json.Unmarshal(c["_claim_names"], &elsewhere) == nil && elsewhere.has(name)
}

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

// complete takes the groups from UserInfo, and also the names if the ID token has none.
// The names all come from one source, so that one address is never verified in place of another.
func (c claims) complete(userInfo claims, groupsClaim string) {
	if !c.has("email") && !c.has("preferred_username") {
		for _, name := range []string{"email", "email_verified", "preferred_username"} {
			c[name] = userInfo[name]
		}
	}
	c[groupsClaim] = userInfo[groupsClaim]
}

func (c claims) person(p *access.Provider) (access.Person, error) {
	person := access.Person{Name: fmt.Sprintf("%.128s", c.name()), Subject: fmt.Sprintf("%.255s", c.text("sub"))}
	if !c.has(p.GroupsClaim) {
		return access.Person{}, &NoRoleError{Person: person, Reason: c.whyNoGroups(p.GroupsClaim)}
	}
	groups := c.list(p.GroupsClaim)
	for _, group := range groups {
		if p.Roles[group] != "" {
			person.Groups = append(person.Groups, group)
		}
	}
	if len(person.Groups) == 0 {
		return access.Person{}, &NoRoleError{Person: person, Reason: "in no group that has a role here (oidc.roles); the provider lists " + firstFew(groups)}
	}
	return person, nil
}

func (c claims) name() string {
	if isVerified := string(c["email_verified"]) == "true" || c.text("email_verified") == "true"; isVerified && c.text("email") != "" {
		return c.text("email")
	}
	// People may choose any other name themselves. The prefix keeps it from passing for a token's, and the subject's hash for a colleague's.
	return fmt.Sprintf("sso:%.100s#%.4x", cmp.Or(c.text("preferred_username"), c.text("email")), sha256.Sum256([]byte(c.text("sub"))))
}

func (c claims) whyNoGroups(groupsClaim string) string {
	if c.refersElsewhereFor(groupsClaim) {
		return fmt.Sprintf("in too many groups for the provider to list them in the claim %q", groupsClaim)
	}
	return fmt.Sprintf("in no known group, as the provider gave no claim %q (oidc.groups_claim, oidc.scopes)", groupsClaim)
}

func firstFew(groups []string) string {
	if len(groups) <= mostGroupsNamed {
		return fmt.Sprintf("%.64q", groups)
	}
	return fmt.Sprintf("%.64q and %d more", groups[:mostGroupsNamed], len(groups)-mostGroupsNamed)
}
