package console

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/redial-notifier/redial/internal/access"
	"github.com/redial-notifier/redial/notifier/wire"
)

// The end-to-end tests have the table of every page and role. No producer can get the session that this one has.
func TestAProducersSessionOpensNoPage(t *testing.T) {
	d := newDesk(t)
	d.lock()
	d.request(http.MethodGet, "/", d.session(access.Producer), nil).expect(http.StatusForbidden, "is for the API")
}

func TestOnlyAnOperatorIsOfferedMoreThanARetry(t *testing.T) {
	d := newDesk(t)
	d.submit(wire.Notification{ID: "n1", NotifyURL: d.merchant("down").url})
	d.await("n1", wire.Exhausted)
	d.reject("not JSON")
	d.lock()
	for _, target := range []string{"/rejected", "/notifications?state=exhausted", "/notifications/n1", "/exhausted", "/hosts"} {
		for role, wanted := range map[access.Role]bool{access.Viewer: false, access.Support: false, access.Operator: true} {
			_, main, _ := strings.Cut(d.request(http.MethodGet, target, d.session(role), nil).expect(200).Body.String(), "<main")
			if offered := strings.Contains(main, `class="danger"`) || strings.Contains(main, "/bulk/") || strings.Contains(main, "/pause"); offered != wanted {
				t.Errorf("%s offers a %s actions: %v", target, role, offered)
			}
		}
	}
}

func TestSigningInGivesAGuardedCookieAndStaysOnTheSite(t *testing.T) {
	d := newDesk(t)
	d.get("/sign-in").expectRedirect("/")
	d.lock()
	signIn := func(origin, token, next string) answer {
		return d.post(origin+"/sign-in", url.Values{"token": {token}, "next": {next}})
	}
	for token, status := range map[string]int{"": 401, "mistyped": 401, secret(access.Producer): 403} {
		if cookie := signIn("", token, "").expect(status).Header().Get("Set-Cookie"); cookie != "" {
			t.Errorf("the token %q got the cookie %s", token, cookie)
		}
	}
	for origin, secure := range map[string]bool{"http://127.0.0.1": false, "https://127.0.0.1": true} {
		cookie := must(http.ParseSetCookie(signIn(origin, " "+secret(access.Viewer)+"\n", "").Header().Get("Set-Cookie")))(t)
		if !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode || cookie.Secure != secure || strings.Contains(cookie.Value, "secret") {
			t.Errorf("at %s the cookie is %s", origin, cookie)
		}
		d.request(http.MethodGet, "/", cookie.Value, nil).expect(200, "auditor viewer")
	}
	for next, to := range map[string]string{"/notifications?state=pending": "/notifications?state=pending", "": "/",
		"//shop.example": "/", `/\shop.example`: "/", `/a/../\shop.example`: "/", "https://shop.example/": "/", "/\t/shop.example": "/"} {
		signIn("", secret(access.Viewer), next).expectRedirect(to)
	}
}

func TestASessionEndsWithItsTimeOrItsToken(t *testing.T) {
	d := newDesk(t)
	d.lock()
	expired, _, _ := d.gate.BeginSession(secret(access.Operator), time.Now().Add(-access.SessionLength))
	d.request(http.MethodGet, "/hosts", expired, nil).expectRedirect("/sign-in?next=%2Fhosts")

	session := d.session(access.Operator)
	d.request(http.MethodGet, "/hosts", session, nil).expect(200)
	d.gate.Set(access.Methods{Tokens: []access.Token{{Identity: access.Identity{Name: "on-call", Role: access.Operator}, Secret: "rotated"}}})
	d.request(http.MethodPost, "/hosts/pause", session, url.Values{"host": {"127.0.0.2"}}).expect(401, "that was not done")
}
