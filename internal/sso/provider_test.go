package sso

import (
	"crypto/ed25519"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"

	"github.com/redial-notifier/redial/internal/access"
)

// No error may quote one of these.
const code, clientSecret, accessToken = "c0de-1", "s3cret+2", "t0ken-3"

// object is a JSON object.
type object = map[string]any

// routes are by path.
type routes map[string]http.HandlerFunc

// provider is a small OpenID Connect provider. Its zero value signs in a member of the group helpdesk.
type provider struct {
	// These change its usual documents. A nil value removes a member.
	discovery, idToken, userInfo object
	// routes take the place of its own.
	routes routes
}

func changed(usual, changes object) object {
	maps.Copy(usual, changes)
	maps.DeleteFunc(usual, func(_ string, value any) bool { return value == nil })
	return usual
}

func answer(status int, document object) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(document)
	}
}

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

// start returns Redial's config for the provider, whose ID token is made for this attempt.
func (p provider) start(t *testing.T, attempt Attempt) *access.Provider {
	public, private, _ := ed25519.GenerateKey(nil)
	mux := http.NewServeMux()
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	claims, _ := json.Marshal(changed(object{"iss": server.URL, "aud": "redial", "sub": "id-of-ann", "exp": time.Now().Add(time.Hour).Unix(),
		"nonce": attempt.Nonce, "email": "ann@example.com", "email_verified": true, "groups": []string{"helpdesk"}}, p.idToken))
	keys := &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: public, KeyID: "key", Algorithm: oidc.EdDSA}}}
	served := routes{
		"/.well-known/openid-configuration": answer(http.StatusOK, changed(object{"issuer": server.URL, "authorization_endpoint": server.URL + "/auth",
			"token_endpoint": server.URL + "/token", "jwks_uri": server.URL + "/keys", "userinfo_endpoint": server.URL + "/userinfo",
			"id_token_signing_alg_values_supported": []string{oidc.EdDSA}}, p.discovery)),
		"/keys": keys.ServeHTTP,
		"/token": answer(http.StatusOK, object{"access_token": accessToken, "token_type": "Bearer",
			"id_token": oidctest.SignIDToken(private, "key", oidc.EdDSA, string(claims))}),
		"/userinfo": func(w http.ResponseWriter, r *http.Request) {
			if given := r.Header.Get("Authorization"); given != "Bearer "+accessToken {
				t.Errorf("UserInfo was asked with %q", given)
			}
			answer(http.StatusOK, changed(object{"sub": "id-of-ann"}, p.userInfo))(w, r)
		},
	}
	maps.Copy(served, p.routes)
	for path, handler := range served {
		mux.Handle(path, handler)
	}
	return &access.Provider{Issuer: server.URL, ClientID: "redial", ClientSecret: clientSecret, GroupsClaim: "groups",
		Roles: map[string]access.Role{"helpdesk": access.Support, "staff": access.Viewer}}
}

// signIn comes back from the provider with the code and the state, and whatever else the query has.
func (p provider) signIn(t *testing.T, query url.Values) (access.Person, error) {
	attempt := NewAttempt("https://redial.example"+access.CallbackPath, "/")
	back := url.Values{"code": {code}, "state": {attempt.State}}
	maps.Copy(back, query)
	return NewClient().Finish(t.Context(), p.start(t, attempt), attempt, back)
}
