// Package sso signs people in with OpenID Connect: the authorization code flow, with PKCE, a state and a nonce.
package sso

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
	"golang.org/x/sync/singleflight"

	"github.com/redial-notifier/redial/internal/access"
)

// patience is how long the provider may take over one request.
const patience = 5 * time.Second

// ErrAway is the kind of error of a provider that does not answer as one.
var ErrAway = errors.New("the sign-in provider cannot be reached")

// Attempt is one sign-in under way. The browser keeps it in a cookie, so that any instance can finish it.
type Attempt struct {
	State, Nonce, Verifier string
	RedirectURL            string
	Next                   string // the page that the person had asked for
}

// NewAttempt makes the secrets of one.
func NewAttempt(redirectURL, next string) Attempt {
	return Attempt{State: rand.Text(), Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier(), RedirectURL: redirectURL, Next: next}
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

func (c *Client) discover(ctx context.Context, p *access.Provider, attempt Attempt) (*oidc.Provider, *oauth2.Config, error) {
	shared, err, _ := c.discovering.Do(p.Issuer, func() (any, error) {
		return oidc.NewProvider(oidc.ClientContext(context.WithoutCancel(ctx), c.http), p.Issuer)
	})
	if err != nil {
		return nil, nil, fmt.Errorf("%w: %.300s", ErrAway, err.Error())
	}
	discovered := shared.(*oidc.Provider)
	config := &oauth2.Config{ClientID: p.ClientID, ClientSecret: p.ClientSecret, Endpoint: discovered.Endpoint(), RedirectURL: attempt.RedirectURL,
		Scopes: []string{oidc.ScopeOpenID, "profile", "email"}}
	var offered struct {
		Scopes []string `json:"scopes_supported"`
	}
	// Some providers give groups only under this scope, and the others refuse a scope that they do not know.
	if discovered.Claims(&offered) == nil && slices.Contains(offered.Scopes, "groups") {
		config.Scopes = append(config.Scopes, "groups")
	}
	return discovered, config, nil
}

// Begin returns where to send the browser.
func (c *Client) Begin(ctx context.Context, p *access.Provider, attempt Attempt) (string, error) {
	_, config, err := c.discover(ctx, p, attempt)
	if err != nil {
		return "", err
	}
	return config.AuthCodeURL(attempt.State, oidc.Nonce(attempt.Nonce), oauth2.S256ChallengeOption(attempt.Verifier)), nil
}

// Finish takes the query with which the browser has come back. Its errors hold no code and no token.
func (c *Client) Finish(ctx context.Context, p *access.Provider, attempt Attempt, answer url.Values) (access.Person, error) {
	switch {
	case !isSame(answer.Get("state"), attempt.State):
		return access.Person{}, errors.New("this browser did not begin that sign-in, or began it too long ago")
	case answer.Has("error"):
		return access.Person{}, fmt.Errorf("the provider refused: %.64s", answer.Get("error"))
	}
	discovered, config, err := c.discover(ctx, p, attempt)
	if err != nil {
		return access.Person{}, err
	}
	ctx = oidc.ClientContext(ctx, c.http)
	tokens, err := config.Exchange(ctx, answer.Get("code"), oauth2.VerifierOption(attempt.Verifier))
	if refusal, is := errors.AsType[*oauth2.RetrieveError](err); is && refusal.Response.StatusCode < http.StatusInternalServerError {
		return access.Person{}, fmt.Errorf("the provider refused the code: %.64s", cmp.Or(refusal.ErrorCode, refusal.Response.Status))
	} else if err != nil {
		return access.Person{}, fmt.Errorf("%w: it gave no token for the code", ErrAway)
	}
	signed, _ := tokens.Extra("id_token").(string)
	token, err := discovered.VerifierContext(ctx, &oidc.Config{ClientID: p.ClientID}).Verify(ctx, signed)
	switch {
	case err != nil:
		return access.Person{}, fmt.Errorf("the provider's ID token is not valid: %.300s", err.Error())
	case !isSame(token.Nonce, attempt.Nonce):
		return access.Person{}, errors.New("the provider's ID token was made for another sign-in")
	}
	return personIn(token, p)
}

func isSame(given, wanted string) bool {
	return wanted != "" && subtle.ConstantTimeCompare([]byte(given), []byte(wanted)) == 1
}
