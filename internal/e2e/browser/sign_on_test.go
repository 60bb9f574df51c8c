package browser

import (
	"crypto/rand"
	"crypto/rsa"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/golang-jwt/jwt/v5"
	"github.com/oauth2-proxy/mockoidc"

	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

// provider is a mock of an OpenID Connect provider, which signs in whoever is queued.
type provider struct {
	*mockoidc.MockOIDC
	mu    sync.Mutex // is held during each of its requests
	asked url.Values // the latest request for a code
}

func newProvider(t *testing.T) *provider {
	mock, err := mockoidc.NewServer(nil)
	rig.Check(t, err)
	mock.CodeChallengeMethodsSupported = []string{"S256"}
	p := &provider{MockOIDC: mock}
	rig.Check(t, mock.AddMiddleware(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			p.mu.Lock()
			defer p.mu.Unlock()
			if r.URL.Path == mockoidc.AuthorizationEndpoint {
				p.asked = r.URL.Query()
			}
			next.ServeHTTP(w, r)
		})
	}))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Check(t, err)
	rig.Check(t, mock.Start(listener, nil))
	t.Cleanup(func() { _ = mock.Server.Close() })
	return p
}

func (p *provider) between(requests func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	requests()
}

func (p *provider) config(roles string) string {
	return profiles + `tokens = [{ name = "on-call", role = "operator", token_file = "token" }]` +
		fmt.Sprintf("\n[oidc]\nissuer = %q\nclient_id = %q\nclient_secret_file = 'oidc.secret'\nroles = { %s }", p.Issuer(), p.ClientID, roles)
}

func newDeskWithProvider(t *testing.T) (*desk, *provider) {
	var p *provider
	d := newDesk(t, func(r *rig.Redial) {
		p = newProvider(t)
		r.Use(rig.NewSQLite(t)).Write("token", operatorToken)
		r.Write("oidc.secret", p.ClientSecret+"\r\n")
		r.Write("config.toml", p.config(`"payments.oncall" = "operator", helpdesk = "support", staff = "viewer"`))
		r.API = r.Client(operatorToken)
	})
	return d, p
}

// person is a user whose ID token a test may spoil.
type person struct {
	mockoidc.MockUser
	spoil func(*mockoidc.IDTokenClaims)
}

func member(name string, groups ...string) *person {
	return &person{MockUser: mockoidc.MockUser{Subject: "id-of-" + name, Email: name + "@example.com", EmailVerified: true, Groups: groups}}
}

func (p *person) Claims(scopes []string, claims *mockoidc.IDTokenClaims) (jwt.Claims, error) {
	if p.spoil != nil {
		p.spoil(claims)
	}
	return p.MockUser.Claims(scopes, claims)
}

func (b *tab) signOn(p *provider, user *person) {
	b.Helper()
	p.QueueUser(user)
	b.follow(click("#single-sign-on"))
}

func TestPeopleSignOnAndGetTheRoleOfTheirGroups(t *testing.T) {
	d, p := newDeskWithProvider(t)
	merchant := d.failingMerchant("")
	d.submitMany("stuck", 1, wire.Notification{NotifyURL: merchant.URL})
	d.awaitCount(wire.Exhausted, 1)

	b := d.browse("/notifications/stuck-0")
	b.signOn(p, member("visitor", "sales"))
	b.see("[role=alert].bad", "visitor@example.com is in no group that has a role")
	b.signOn(p, member("desk", "staff", "sales", "helpdesk"))
	b.see(".who", "support")
	b.await(`location.pathname == "/notifications/stuck-0" && !document.querySelector("#ask-cancel, #retarget, #erase")`)
	b.follow(click("#retry"))
	b.see("#timeline", "Retried by desk@example.com")
	p.between(func() {
		if p.asked.Get("code_challenge_method") != "S256" || len(p.asked.Get("state")) < 20 || len(p.asked.Get("nonce")) < 20 {
			t.Errorf("the provider was asked %v", p.asked)
		}
	})

	// Another instance knows the session, and a change of the roles applies to it at once.
	other := d.redial.Sibling(p.config(`staff = "viewer"`))
	other.Write("token", operatorToken)
	other.Write("oidc.secret", p.ClientSecret)
	b.do(chromedp.Navigate(other.Start().URL))
	b.see(".who", "viewer")
	other.Reload("config.toml", p.config(`auditors = "viewer"`))
	b.do(chromedp.Navigate(other.URL + "/hosts"))
	b.see("h1", "Sign in")
	other.Stop()
	b.open("/")
	b.follow(click("#sign-out"))

	unverified := member("<b>on-call</b>", "payments.oncall")
	unverified.EmailVerified = false
	b.signOn(p, unverified)
	d.awaitTrail()
	b.follow(click(`nav a[href="/audit"]`))
	for _, text := range []string{"sso:<b>on-call</b>@example.com#", "sign_out", "stuck-0", `lists ["sales"], with the provider's subject id-of-visitor`} {
		b.see("#entries", text)
	}
	if log := d.redial.Log(); strings.Contains(log, p.ClientSecret) || strings.Contains(log, "eyJ") {
		t.Errorf("the log has a secret or a token:\n%s", log)
	}
}

func TestOnlyAValidTokenOfThisSignInLetsAnyoneIn(t *testing.T) {
	d, p := newDeskWithProvider(t)
	b := d.browse("/")
	for reason, spoil := range map[string]func(*mockoidc.IDTokenClaims){
		"token is expired":    func(c *mockoidc.IDTokenClaims) { c.ExpiresAt = jwt.NewNumericDate(time.Now().Add(-time.Minute)) },
		"expected audience":   func(c *mockoidc.IDTokenClaims) { c.Audience = jwt.ClaimStrings{"another-client"} },
		"different provider":  func(c *mockoidc.IDTokenClaims) { c.Issuer = "http://127.0.0.1:1" },
		"for another sign-in": func(c *mockoidc.IDTokenClaims) { c.Nonce = "replayed" },
	} {
		user := member("someone", "payments.oncall")
		user.spoil = spoil
		b.signOn(p, user)
		b.see("[role=alert].bad", reason)
	}
	b.open("/sign-in/oidc/callback?code=planted&state=")
	b.see("[role=alert].bad", "did not begin that sign-in")
	b.open("/")
	b.see("h1", "Sign in")

	// The provider changes its signing key between two sign-ins.
	for range 2 {
		b.signOn(p, member("someone", "payments.oncall"))
		b.see(".who", "operator")
		b.follow(click("#sign-out"))
		key, err := rsa.GenerateKey(rand.Reader, 2048)
		rig.Check(t, err)
		p.between(func() { p.Keypair, err = mockoidc.NewKeypair(key) })
		rig.Check(t, err)
	}

	b.signOn(p, member("someone", "staff"))
	rig.Check(t, p.Server.Close())
	b.open("/hosts") // a session needs the provider no more
	b.follow(click("#sign-out"))
	b.follow(click("#single-sign-on"))
	b.see("[role=alert].bad", "A token still works")
	b.signIn()
	b.see(".who", "on-call")
	rig.Eventually(t, "the trail has the five failures", func() bool {
		failed, err := d.redial.API.Audit(t.Context(), wire.AuditQuery{Action: "sign_in_failed"})
		return err == nil && len(failed.Items) == 5
	})
}
