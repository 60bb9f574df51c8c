package portal

import (
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/redial-notifier/redial/internal/backstage"
	"github.com/redial-notifier/redial/internal/web"
)

const sessionCookie, tokenParameter = "redial_portal", "token"

// enter trades a link for a cookie, and leaves the link's address at once, so that no page has it.
func (p *Portal) enter(v *visit) error {
	session, ends, err := p.engine.EnterPortal(v.Context(), strings.TrimSpace(v.URL.Query().Get(tokenParameter)))
	if err != nil {
		return err
	}
	v.setCookie(sessionCookie, session, time.Until(ends)+time.Second)
	return v.redirect("/", "")
}

// withSession gives a page its merchant.
func (p *Portal) withSession(serve func(*visit) error) func(*visit) error {
	return func(v *visit) error {
		session := v.cookie(sessionCookie)
		if session == "" {
			return backstage.ErrNoSession
		}
		merchant, err := p.engine.ResumePortal(v.Context(), session)
		if err != nil {
			return err
		}
		v.merchant = merchant
		if !p.inFlight.join(merchant.Name()) {
			return errCrowded
		}
		defer p.inFlight.leave(merchant.Name())
		// A link that was opened in another tab replaces the cookie, and a button of the earlier merchant must not act for the new one.
		if v.Method == http.MethodPost && v.PostFormValue("for") != url.QueryEscape(merchant.Name()) {
			return errOtherMerchant
		}
		return serve(v)
	}
}

func signOut(v *visit) error {
	if err := v.merchant.SignOut(v.Context()); err != nil {
		return err
	}
	v.setCookie(sessionCookie, "", -time.Second)
	return v.redirect("/signed-out", "")
}

func signedOut(v *visit) error {
	return render(v, http.StatusOK, "message", messagePage{Message: "signed_out"})
}

// cookieName has a prefix under https with which browsers keep a neighbouring host from setting the cookie.
func (v *visit) cookieName(name string) string {
	if v.isHTTPS {
		return "__Host-" + name
	}
	return name
}

func (v *visit) cookie(name string) string { return web.Cookie(v.Request, v.cookieName(name)) }

func (v *visit) setCookie(name, value string, life time.Duration) {
	web.SetCookie(v.w, http.Cookie{Name: v.cookieName(name), Value: value, Secure: v.isHTTPS}, life)
}
