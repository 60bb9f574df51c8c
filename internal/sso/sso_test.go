package sso

import (
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/redial-notifier/redial/internal/access"
)

func TestTheScopesAreTheConfigsOrElseFollowTheProvider(t *testing.T) {
	for _, test := range []struct {
		offered, configured []string
		want                string
	}{
		{want: "openid profile email"},
		{offered: []string{"openid", "groups"}, want: "openid profile email groups"},
		{offered: []string{"openid", "groups"}, configured: []string{"openid", "teams"}, want: "openid teams"},
	} {
		attempt := NewAttempt("https://redial.example"+access.CallbackPath, "/")
		p := provider{discovery: object{"scopes_supported": test.offered}}.start(t, attempt)
		p.Scopes = test.configured
		address, err := NewClient().Begin(t.Context(), p, attempt)
		if parsed, _ := url.Parse(address); err != nil || parsed.Query().Get("scope") != test.want {
			t.Errorf("%+v: %s, %v", test, address, err)
		}
	}
}

func TestTheClientSecretIsSentOnlyInTheWaysThatTheProviderLists(t *testing.T) {
	const basic, post = "client_secret_basic", "client_secret_post"
	for _, test := range []struct{ listed, want []string }{
		{listed: []string{basic, "private_key_jwt"}, want: []string{basic}},
		{listed: []string{post}, want: []string{post}},
		{listed: []string{post, basic}, want: []string{basic, post}},
		{want: []string{basic, post}},
	} {
		var tried []string
		refuse := func(w http.ResponseWriter, r *http.Request) {
			if _, _, isBasic := r.BasicAuth(); isBasic {
				tried = append(tried, basic)
			} else if r.PostFormValue("client_secret") == clientSecret {
				tried = append(tried, post)
			}
			w.WriteHeader(http.StatusUnauthorized)
		}
		_, err := provider{discovery: object{"token_endpoint_auth_methods_supported": test.listed}, routes: routes{"/token": refuse}}.signIn(t, nil)
		if err == nil || !slices.Equal(tried, test.want) {
			t.Errorf("%+v: tried %v: %v", test, tried, err)
		}
	}
}

func TestAFailedSignInNamesItsCauseAndNoSecret(t *testing.T) {
	noGroups := object{"groups": nil}
	for want, test := range map[string]struct {
		provider
		query  url.Values
		isAway bool
	}{
		"did not begin that sign-in": {query: url.Values{"state": {"another"}}},
		"refused: invalid_scope (Invalid scopes: groups)": {
			query: url.Values{"error": {"invalid_scope"}, "error_description": {"Invalid scopes: groups"}}},

		"404 Not Found": {provider: provider{routes: routes{"/.well-known/openid-configuration": http.NotFound}}, isAway: true},
		`oidc.issuer must be "https://login.example/"`: {provider: provider{discovery: object{"issuer": "https://login.example/"}}},

		"refused the code: invalid_grant (… is spent, and … is wrong)": {provider: provider{routes: routes{"/token": answer(http.StatusBadRequest,
			object{"error": "invalid_grant", "error_description": code + " is spent, and " + clientSecret + " is wrong"})}}},
		"refused the code: invalid_client (… and …)": {provider: provider{routes: routes{"/token": answer(http.StatusUnauthorized,
			object{"error": "invalid_client", "error_description": "s3cret%2B2 and cmVkaWFsOnMzY3JldCUyQjI="})}}}, // as a form and a header have it
		"refused the code: 403 Forbidden": {provider: provider{routes: routes{"/token": answer(http.StatusForbidden, nil)}}},
		"no token for the code: 503 Service Unavailable": {
			provider: provider{routes: routes{"/token": answer(http.StatusServiceUnavailable, object{"request": code})}}, isAway: true},
		`/token": EOF`:     {provider: provider{routes: routes{"/token": hangUp}}, isAway: true},
		"gave no ID token": {provider: provider{routes: routes{"/token": answer(http.StatusOK, object{"access_token": accessToken})}}},

		"its signing keys":               {provider: provider{routes: routes{"/keys": hangUp}}, isAway: true},
		"not valid: failed to verify":    {provider: provider{routes: routes{"/keys": answer(http.StatusOK, object{"keys": []object{}})}}},
		"unexpected signature algorithm": {provider: provider{discovery: object{"id_token_signing_alg_values_supported": []string{"RS256"}}}},
		"token is expired":               {provider: provider{idToken: object{"exp": 1}}},
		"different provider":             {provider: provider{idToken: object{"iss": "https://login.example"}}},
		"expected audience":              {provider: provider{idToken: object{"aud": "another"}}},
		"made for another client":        {provider: provider{idToken: object{"aud": []string{"redial", "another"}, "azp": "another"}}},
		"has several audiences":          {provider: provider{idToken: object{"aud": []string{"redial", "another"}}}},
		"made for another sign-in":       {provider: provider{idToken: object{"nonce": "replayed"}}},
		"names nobody":                   {provider: provider{idToken: object{"sub": nil}}},

		"UserInfo is about another person": {provider: provider{idToken: noGroups, userInfo: object{"sub": "id-of-bob", "groups": "helpdesk"}}},
		`/userinfo": EOF`:                  {provider: provider{idToken: noGroups, routes: routes{"/userinfo": hangUp}}, isAway: true},
		`no claim "groups", and its UserInfo failed: 401 Unauthorized`: {
			provider: provider{idToken: noGroups, routes: routes{"/userinfo": answer(http.StatusUnauthorized, object{"bad": accessToken})}}},
	} {
		person, err := test.signIn(t, test.query)
		if err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, ErrAway) != test.isAway || len(person.Groups) > 0 {
			t.Errorf("%+v, %v; want %s, and ErrAway %v", person, err, want, test.isAway)
			continue
		}
		for _, secret := range []string{code, clientSecret, accessToken, "eyJ"} {
			if strings.Contains(err.Error(), secret) {
				t.Errorf("%v: has %s", err, secret)
			}
		}
	}
}

func TestAnAttemptForgetsAPageThatWouldNotFitInACookie(t *testing.T) {
	for next, isKept := range map[string]bool{"/" + strings.Repeat("a", 2000): true, "/?" + strings.Repeat("&", 1000): false} {
		if attempt := NewAttempt("https://redial.example"+access.CallbackPath, next); (attempt.Next == next) != isKept {
			t.Errorf("of %.10s…, it keeps %d bytes", next, len(attempt.Next))
		}
	}
}
