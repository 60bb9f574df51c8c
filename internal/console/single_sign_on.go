package console

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"time"

	"github.com/redial-notifier/redial/internal/access"
	"github.com/redial-notifier/redial/internal/sso"
	"github.com/redial-notifier/redial/internal/web"
)

const (
	attemptCookie = "redial_sign_in"
	// attemptLife leaves time for a password and a second factor.
	attemptLife = 10 * time.Minute
)

// beginSingleSignOn is reached by a link, since the content policy lets no form lead to another site.
func (c *console) beginSingleSignOn(v *visit) error {
	if v.provider == nil {
		return errNoPage
	}
	back := url.URL{Scheme: "http", Host: v.Host, Path: access.CallbackPath}
	if v.isSecure() {
		back.Scheme = "https"
	}
	// A forged Host gains nothing, as the provider sends a browser only to the addresses that it has been given.
	attempt := sso.NewAttempt(cmp.Or(v.provider.RedirectURL, back.String()), v.FormValue("next"))
	address, err := c.sso.Begin(v.Context(), v.provider, attempt)
	if err != nil {
		return refuseSingleSignOn(v, attempt.Next, err)
	}
	v.setCookie(attemptCookie, access.EncodeForCookie(attempt), attemptLife)
	http.Redirect(v.w, v.Request, address, http.StatusSeeOther)
	return nil
}

// attemptOf returns one that matches no answer if the browser has none.
func attemptOf(v *visit) sso.Attempt {
	return access.DecodeFromCookie[sso.Attempt](web.Cookie(v.Request, attemptCookie))
}

func (c *console) finishSingleSignOn(v *visit) error {
	if v.provider == nil {
		return errNoPage
	}
	attempt := attemptOf(v)
	v.dropCookie(attemptCookie)
	person, err := c.sso.Finish(v.Context(), v.provider, attempt, v.URL.Query())
	if refusal, is := errors.AsType[*sso.NoRoleError](err); is {
		c.noteSignIn(v, refusal.Person.Name, actionSignInFailed, refusal.Reason+withSubject(refusal.Person))
		return render(v, http.StatusForbidden, "sign-in", signInPage{attempt.Next, refusal.Error() + "."})
	}
	if err != nil {
		c.noteSignIn(v, "", actionSignInFailed, err.Error())
		return refuseSingleSignOn(v, attempt.Next, err)
	}
	who := v.provider.Identify(person)
	c.noteSignIn(v, who.Name, actionSignIn, "as "+string(who.Role)+withSubject(person))
	return v.enter(v.provider.BeginSession(person, time.Now()), attempt.Next)
}

func withSubject(person access.Person) string {
	return ", with the provider's subject " + person.Subject
}

func refuseSingleSignOn(v *visit, next string, cause error) error {
	if errors.Is(cause, sso.ErrAway) {
		return render(v, http.StatusBadGateway, "sign-in", signInPage{next, "A token still works, but " + cause.Error()})
	}
	return render(v, http.StatusUnauthorized, "sign-in", signInPage{next, "You are not signed in, because " + cause.Error()})
}
