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

func TestEveryRouteAdmitsOnlyItsRoles(t *testing.T) {
	d := newDesk(t)
	m := d.merchant("down")
	d.submit(wire.Notification{ID: "n1", NotifyURL: m.url, Delay: wire.Duration(time.Hour)})
	d.lock()
	form := url.Values{"token": {secret(access.Viewer)}, "notify_url": {m.url + "/new"}, "host": {m.host}, "target": {m.url}}
	// The statuses without a session, and for a producer, a viewer and an operator.
	wanted := map[string][4]int{
		"GET /assets/{name}":                        {200, 200, 200, 200},
		"GET /sign-in":                              {200, 200, 200, 200},
		"POST /sign-in":                             {303, 303, 303, 303},
		"POST /sign-out":                            {303, 303, 303, 303},
		"GET /{$}":                                  {303, 403, 200, 200},
		"GET /banners":                              {303, 403, 200, 200},
		"GET /rejected/{key}":                       {303, 403, 404, 404},
		"GET /rejected/{key}/body":                  {303, 403, 404, 404},
		"POST /rejected/resend":                     {401, 403, 403, 200},
		"GET /find":                                 {303, 403, 303, 303},
		"GET /notifications":                        {303, 403, 200, 200},
		"GET /notifications/{id}":                   {303, 403, 200, 200},
		"GET /notifications/{id}/body":              {303, 403, 200, 200},
		"GET /notifications/{id}/replies/{attempt}": {303, 403, 404, 404}, // it has had no attempt
		"GET /exhausted":                            {303, 403, 200, 200},
		"GET /rejected":                             {303, 403, 200, 200},
		"GET /report":                               {303, 403, 501, 501}, // there is no database
		"GET /hosts":                                {303, 403, 200, 200},
		"POST /notifications/{id}/retry":            {401, 403, 403, 303},
		"POST /notifications/{id}/retarget":         {401, 403, 403, 303},
		"POST /notifications/{id}/cancel":           {401, 403, 403, 303},
		"GET /bulk/{action}":                        {303, 403, 403, 200},
		"POST /bulk/{action}":                       {401, 403, 403, 200},
		"POST /rejected/clear":                      {401, 403, 403, 200},
		"POST /hosts/pause":                         {401, 403, 403, 303},
		"POST /hosts/resume":                        {401, 403, 403, 303},
		"/":                                         {404, 404, 404, 404},
	}
	fill := strings.NewReplacer("{name}", "console.css", "{$}", "", "{id}", "n1", "{attempt}", "1", "{key}", "none", "{action}", "move?state=pending")
	for i, role := range []access.Role{"", access.Producer, access.Viewer, access.Operator} {
		if record := d.record("n1"); len(record.History) > 0 {
			t.Fatalf("someone who is no operator acted: %+v", record.History)
		}
		for _, route := range (&console{}).routes() {
			method, target, found := strings.Cut(fill.Replace(route.pattern), " ")
			if !found {
				method, target = http.MethodGet, "/nowhere"
			}
			got := d.request(method, target, d.session(role), form)
			if got.Code != wanted[route.pattern][i] {
				t.Errorf("%s as %q: %d, want %d", route.pattern, role, got.Code, wanted[route.pattern][i])
			}
			if role == "" && route.role != anyone && got.Code == http.StatusSeeOther {
				got.expectRedirect("/sign-in?next=" + url.QueryEscape(target))
			}
			if policy := got.Header().Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
				t.Errorf("%s has the policy %q", route.pattern, policy)
			}
		}
	}
	d.request(http.MethodGet, "/notifications/n1", d.session(access.Viewer), nil).expect(200, "Retried by on-call", "Retargeted by on-call", "Cancelled by on-call")
}

func TestAViewerIsOfferedNoAction(t *testing.T) {
	d := newDesk(t)
	d.submit(wire.Notification{ID: "n1", NotifyURL: d.merchant("down").url})
	d.await("n1", wire.Exhausted)
	d.reject("not JSON")
	d.lock()
	for _, target := range []string{"/rejected", "/notifications?state=exhausted", "/notifications/n1", "/exhausted", "/hosts"} {
		for role, wanted := range map[access.Role]bool{access.Viewer: false, access.Operator: true} {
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
		d.request(http.MethodGet, "/", cookie.Value, nil).expect(200, "support viewer")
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
	d.gate.Set([]access.Token{{Identity: access.Identity{Name: "on-call", Role: access.Operator}, Secret: "rotated"}})
	d.request(http.MethodPost, "/hosts/pause", session, url.Values{"host": {"127.0.0.2"}}).expect(401, "that was not done")
}
