package console

import (
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/redial-notifier/redial/internal/access"
	"github.com/redial-notifier/redial/internal/web"
	"github.com/redial-notifier/redial/notifier/wire"
)

const sessionCookie = "redial_session"

// The audit trail's names for what happens here.
const actionSignIn, actionSignInFailed, actionSignOut = "sign_in", "sign_in_failed", "sign_out"

type signInPage struct{ Next, Problem string }

func sessionOf(r *http.Request) string { return web.Cookie(r, sessionCookie) }

// identify returns the zero Identity for a request with no session. While Redis is away it goes by what it last heard of
// the ended ones, so that an operator can still see what is wrong.
func (c *console) identify(r *http.Request, to route) access.Identity {
	session := sessionOf(r)
	if session != "" && to.role != anyone && !c.gate.Open() {
		_ = c.gate.ShareEnded(r.Context(), c.engine.Backstage())
	}
	who, _ := c.gate.ResumeSession(session)
	return who
}

func demandSignIn(v *visit) error {
	if v.Method == http.MethodPost {
		return render(v, http.StatusUnauthorized, "sign-in", signInPage{Problem: "Your session has ended, so that was not done. Sign in and try again."})
	}
	return v.redirect("/sign-in?next="+url.QueryEscape(v.URL.RequestURI()), "")
}

func signInForm(v *visit) error {
	if v.open {
		return v.redirect("/", "")
	}
	return render(v, http.StatusOK, "sign-in", signInPage{Next: v.FormValue("next")})
}

func (c *console) signIn(v *visit) error {
	next, secret := v.PostFormValue("next"), strings.TrimSpace(v.PostFormValue("token"))
	if !c.throttle.Admit(v.Context(), secret) {
		c.noteSignIn(v, "", actionSignInFailed, "not checked, as too many had failed")
		return tooManyTries(v, signInPage{next, "Too many sign-ins have failed just now, so this one was not checked. Try again in a moment."})
	}
	session, who, found := c.gate.BeginSession(secret, time.Now())
	switch {
	case !found:
		return c.refuseUnknownToken(v, next)
	case who.Role == access.Producer:
		c.noteSignIn(v, who.Name, actionSignInFailed, "a producer's token")
		return render(v, http.StatusForbidden, "sign-in", signInPage{next, errProducer.Detail})
	}
	c.noteSignIn(v, who.Name, actionSignIn, "as "+string(who.Role)+", with a token")
	return v.enter(session, next)
}

func (c *console) refuseUnknownToken(v *visit, next string) error {
	c.noteSignIn(v, "", actionSignInFailed, "an unknown token")
	if c.throttle.Active() {
		return tooManyTries(v, signInPage{next, "That token is not known here. Too many sign-ins have failed, so each is slowed. A right token still works."})
	}
	c.throttle.NoteMistake()
	return render(v, http.StatusUnauthorized, "sign-in", signInPage{next, "That token is not known here."})
}

func (v *visit) enter(session, next string) error {
	v.setCookie(sessionCookie, session, access.SessionLength)
	return v.redirect(next, "")
}

// noteSignIn adds to the audit trail. It takes the address of the connection, as anyone can write a header that names another.
func (c *console) noteSignIn(v *visit, by, action, detail string) {
	address, _, _ := net.SplitHostPort(v.RemoteAddr)
	c.engine.Backstage().AddToAudit(v.Context(), wire.AuditEntry{By: by, Action: action, Target: "console", Detail: detail + ", from " + address})
}

func tooManyTries(v *visit, page signInPage) error {
	v.w.Header().Set("Retry-After", "1")
	return render(v, http.StatusTooManyRequests, "sign-in", page)
}

func (c *console) signOut(v *visit) error {
	if v.who.Role != "" && !v.open {
		c.noteSignIn(v, v.who.Name, actionSignOut, "as "+string(v.who.Role))
	}
	c.gate.EndSession(sessionOf(v.Request))
	v.dropCookie(sessionCookie)
	if sessionOf(v.Request) != "" && c.gate.ShareEnded(v.Context(), c.engine.Backstage()) != nil {
		return v.redirect("/sign-in", "signed-out-here")
	}
	return v.redirect("/sign-in", "")
}

func (v *visit) setCookie(name, value string, life time.Duration) {
	web.SetCookie(v.w, http.Cookie{Name: name, Value: value, Secure: v.isSecure()}, life)
}

func (v *visit) dropCookie(name string) { v.setCookie(name, "", -time.Second) }

// isSecure takes a proxy's word on TLS unchecked, as that can only make a cookie or an address stricter.
func (v *visit) isSecure() bool { return v.TLS != nil || v.Header.Get("X-Forwarded-Proto") == "https" }
