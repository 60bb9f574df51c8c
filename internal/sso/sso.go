// Package sso signs people in with OpenID Connect: the authorization code flow, with PKCE, a state and a nonce.
package sso

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
	"golang.org/x/sync/singleflight"

	"github.com/redial-notifier/redial/internal/access"
)

const (
	// patience is how long the provider may take over one request.
	patience = 5 * time.Second
	// maxAttemptBytes leaves room for the cookie's name and attributes in the 4,096 bytes that a browser takes.
	maxAttemptBytes = 3800
)

// ErrAway is the kind of error of a provider that does not answer as one.
var ErrAway = errors.New("the sign-in provider cannot be reached")

// Attempt is one sign-in under way. The browser keeps it in a cookie, so that any instance can finish it.
type Attempt struct {
	State, Nonce, Verifier string
	RedirectURL            string
	Next                   string // the page that the person had asked for
}

// NewAttempt makes the secrets of one. It leaves out a next page that would make the cookie too long.
func NewAttempt(redirectURL, next string) Attempt {
	attempt := Attempt{State: rand.Text(), Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier(), RedirectURL: redirectURL, Next: next}
	if len(access.EncodeForCookie(attempt)) > maxAttemptBytes {
		attempt.Next = ""
	}
	return attempt
}

// Client talks to providers. It remembers nothing of them, so it follows a new address or signing key at once. Sign-ins are rare enough for that.
type Client struct {
	http *http.Client
	// discovering keeps a flood of visitors, who need no token to begin a sign-in, from becoming one at the provider.
	discovering singleflight.Group
}

// NewClient connects to nothing.
func NewClient() *Client {
	return &Client{http: &http.Client{Timeout: patience, Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}}}
}

// Begin returns where to send the browser.
func (c *Client) Begin(ctx context.Context, p *access.Provider, attempt Attempt) (string, error) {
	remote, err := c.discover(ctx, p, attempt.RedirectURL)
	if err != nil {
		return "", err
	}
	return remote.oauth.AuthCodeURL(attempt.State, oidc.Nonce(attempt.Nonce), oauth2.S256ChallengeOption(attempt.Verifier)), nil
}

// Finish takes the query with which the browser has come back, and returns a person who has a role.
// For one who has none, the error is a *NoRoleError. No error holds a code or a token.
func (c *Client) Finish(ctx context.Context, p *access.Provider, attempt Attempt, answer url.Values) (access.Person, error) {
	switch {
	case !isSame(answer.Get("state"), attempt.State):
		return access.Person{}, errors.New("this browser did not begin that sign-in, or began it too long ago")
	case answer.Has("error"):
		return access.Person{}, fmt.Errorf("the provider refused: %s", quotable(describe(answer.Get("error"), answer.Get("error_description"))))
	}
	remote, err := c.discover(ctx, p, attempt.RedirectURL)
	if err != nil {
		return access.Person{}, err
	}
	ctx = oidc.ClientContext(ctx, c.http)
	tokens, err := remote.redeem(ctx, answer.Get("code"), attempt.Verifier)
	if err != nil {
		return access.Person{}, err
	}
	vouched, err := remote.verify(ctx, tokens, attempt.Nonce)
	if err != nil {
		return access.Person{}, err
	}
	if !vouched.has(p.GroupsClaim) && !vouched.refersElsewhereFor(p.GroupsClaim) {
		if err := remote.addUserInfo(ctx, tokens, vouched, p.GroupsClaim); err != nil {
			return access.Person{}, err
		}
	}
	return vouched.person(p)
}

func isSame(given, wanted string) bool {
	return wanted != "" && subtle.ConstantTimeCompare([]byte(given), []byte(wanted)) == 1
}
