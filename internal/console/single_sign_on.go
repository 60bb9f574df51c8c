package console

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"time"

	"github.com/redial-notifier/redial/internal/access"
	"github.com/redial-notifier/redial/internal/sso"
)

const (
	attemptCookie = "redial_sign_in"
	// attemptLife leaves time for a password and a second factor.
	attemptLife = 10 * time.Minute
	// maxNextBytes keeps the cookie within what a browser takes.
	maxNextBytes = 2000
)

// beginSingleSignOn is reached by a link, since the content policy lets no form lead to another site.
func (c *console) beginSingleSignOn(v *visit) error {
	if v.provider == nil {
		return errNoPage
	}
	next, back := v.FormValue("next"), url.URL{Scheme: "http", Host: v.Host, Path: access.CallbackPath}
	if v.isSecure() {
		back.Scheme = "https"
	}
	if len(next) > maxNextBytes {
		next = ""
	}
	// A forged Host gains nothing, as the provider sends a browser only to the addresses that it has been given.
	attempt := sso.NewAttempt(cmp.Or(v.provider.RedirectURL, back.String()), next)
	address, err := c.sso.Begin(v.Context(), v.provider, attempt)
	if err != nil {
		return refuseSingleSignOn(v, next, err)
	}
	encoded, _ := json.Marshal(attempt) // it has only texts
	v.setCookie(attemptCookie, base64.RawURLEncoding.EncodeToString(encoded), attemptLife)
	http.Redirect(v.w, v.Request, address, http.StatusSeeOther)
	return nil
}

// attemptOf returns one that matches no answer if the browser has none.
func attemptOf(v *visit) (attempt sso.Attempt) {
	if cookie, err := v.Cookie(attemptCookie); err == nil {
		encoded, _ := base64.RawURLEncoding.DecodeString(cookie.Value)
		_ = json.Unmarshal(encoded, &attempt)
	}
	return attempt
}

func (c *console) finishSingleSignOn(v *visit) error {
	if v.provider == nil {
		return errNoPage
	}
	attempt := attemptOf(v)
	v.dropCookie(attemptCookie)
	person, err := c.sso.Finish(v.Context(), v.provider, attempt, v.URL.Query())
	if err != nil {
		c.noteSignIn(v, "", actionSignInFailed, err.Error())
		return refuseSingleSignOn(v, attempt.Next, err)
	}
	who, subject := v.provider.Identify(person), ", with the provider's subject "+person.Subject
	if who.Role == "" {
		c.noteSignIn(v, who.Name, actionSignInFailed, "in no group that has a role"+subject)
		return render(v, http.StatusForbidden, "sign-in", signInPage{attempt.Next, who.Name + " is in no group that has a role here (oidc.roles)."})
	}
	c.noteSignIn(v, who.Name, actionSignIn, "as "+string(who.Role)+subject)
	return v.enter(v.provider.BeginSession(person, time.Now()), attempt.Next)
}

func refuseSingleSignOn(v *visit, next string, cause error) error {
	if errors.Is(cause, sso.ErrAway) {
		return render(v, http.StatusBadGateway, "sign-in", signInPage{next, "A token still works, but " + cause.Error()})
	}
	return render(v, http.StatusUnauthorized, "sign-in", signInPage{next, "You are not signed in, because " + cause.Error()})
}
