package console

import (
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/redial-notifier/redial/internal/access"
)

const sessionCookie = "redial_session"

type signInPage struct{ Next, Problem string }

func sessionOf(r *http.Request) string {
	if cookie, err := r.Cookie(sessionCookie); err == nil {
		return cookie.Value
	}
	return ""
}

// identify returns the zero Identity for a request with no session. While Redis is away it goes by what it last heard of
// the ended ones, so that an operator can still see what is wrong.
func (c *console) identify(r *http.Request, to route) access.Identity {
	session := sessionOf(r)
	if session != "" && to.role != anyone && !c.gate.Open() {
		_ = c.gate.ShareEnded(r.Context(), c.engine)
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
		return tooManyTries(v, signInPage{next, "Too many sign-ins have failed just now, so this one was not checked. Try again in a moment."})
	}
	session, who, found := c.gate.BeginSession(secret, time.Now())
	switch {
	case !found && c.throttle.Active():
		return tooManyTries(v, signInPage{next, "That token is not known here. Too many sign-ins have failed, so each is slowed. A right token still works."})
	case !found:
		c.throttle.NoteMistake()
		return render(v, http.StatusUnauthorized, "sign-in", signInPage{next, "That token is not known here."})
	case who.Role == access.Producer:
		return render(v, http.StatusForbidden, "sign-in", signInPage{next, errProducer.Detail})
	}
	v.setSession(session, int(access.SessionLength.Seconds()))
	return v.redirect(next, "")
}

func tooManyTries(v *visit, page signInPage) error {
	v.w.Header().Set("Retry-After", "1")
	return render(v, http.StatusTooManyRequests, "sign-in", page)
}

func (c *console) signOut(v *visit) error {
	c.gate.EndSession(sessionOf(v.Request))
	v.setSession("", -1)
	if sessionOf(v.Request) != "" && c.gate.ShareEnded(v.Context(), c.engine) != nil {
		return v.redirect("/sign-in", "signed-out-here")
	}
	return v.redirect("/sign-in", "")
}

// setSession is Lax so that a link in a ticket opens signed in; no GET changes a notification.
// A proxy's word on TLS needs no checking, as it can only make the cookie stricter.
func (v *visit) setSession(session string, maxAge int) {
	http.SetCookie(v.w, &http.Cookie{Name: sessionCookie, Value: session, Path: "/", MaxAge: maxAge, HttpOnly: true,
		SameSite: http.SameSiteLaxMode, Secure: v.TLS != nil || v.Header.Get("X-Forwarded-Proto") == "https"})
}
