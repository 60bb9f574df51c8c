package sso

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestAPersonHasANameThatTheyCannotChooseAndTheGroupsThatHaveARole(t *testing.T) {
	thin := object{"groups": nil, "email": nil, "email_verified": nil}
	for name, test := range map[string]struct {
		provider
		want string
	}{
		"groups with no role":   {provider{idToken: object{"groups": []string{"staff", "sales", "helpdesk"}}}, "ann@example.com [staff helpdesk]"},
		"one group as a string": {provider{idToken: object{"groups": "staff"}}, "ann@example.com [staff]"},
		"verified, as a string": {provider{idToken: object{"email_verified": "true"}}, "ann@example.com [helpdesk]"},
		"not verified":          {provider{idToken: object{"email_verified": false}}, "sso:ann@example.com#adfd9795 [helpdesk]"},
		"a user name":           {provider{idToken: object{"email": nil, "preferred_username": "on-call"}}, "sso:on-call#adfd9795 [helpdesk]"},
		"a further audience":    {provider{idToken: object{"aud": []string{"redial", "project"}, "azp": "redial"}}, "ann@example.com [helpdesk]"},

		"UserInfo is not needed": {provider{routes: routes{"/userinfo": hangUp}}, "ann@example.com [helpdesk]"},
		"UserInfo has it all": {
			provider{idToken: thin, userInfo: object{"groups": []string{"staff"}, "email": "ann@example.com", "email_verified": true}},
			"ann@example.com [staff]"},
		"UserInfo verifies another address": {
			provider{idToken: object{"groups": nil, "email_verified": nil}, userInfo: object{"groups": "staff", "email": "a@example.org", "email_verified": true}},
			"sso:ann@example.com#adfd9795 [staff]"},
	} {
		person, err := test.signIn(t, nil)
		if got := fmt.Sprint(person.Name, " ", person.Groups); err != nil || got != test.want || person.Subject != "id-of-ann" {
			t.Errorf("%s: %+v, %v; want %s", name, person, err, test.want)
		}
	}
}

func TestAPersonWithNoRoleIsToldWhy(t *testing.T) {
	tooMany := object{"groups": nil, "_claim_names": object{"groups": "a"}, "_claim_sources": object{"a": object{}}}
	for _, test := range []struct {
		provider
		want string
	}{
		{provider{idToken: object{"groups": []string{"/helpdesk"}}}, `no group that has a role here (oidc.roles); the provider lists ["/helpdesk"]`},
		{provider{idToken: object{"groups": strings.Fields("a b c d e f g")}}, `lists ["a" "b" "c" "d" "e"] and 2 more`},
		{provider{idToken: object{"groups": []string{}}, userInfo: object{"groups": "staff"}}, "the provider lists []"},
		{provider{idToken: object{"groups": nil}}, `gave no claim "groups"`},
		{provider{idToken: object{"groups": nil}, discovery: object{"userinfo_endpoint": nil}}, `gave no claim "groups"`},
		{provider{idToken: tooMany, routes: routes{"/userinfo": hangUp}}, "too many groups"},
	} {
		_, err := test.signIn(t, nil)
		if refusal, is := errors.AsType[*NoRoleError](err); !is || !strings.Contains(refusal.Reason, test.want) || refusal.Person.Name != "ann@example.com" {
			t.Errorf("%v, want %s", err, test.want)
		}
	}
}
