package sso

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
)

// keysUnavailable begins the library's error for keys that it could not fetch, which has no type.
const keysUnavailable = "failed to verify signature: fetching keys "

// redeem trades the code for tokens.
func (r remoteProvider) redeem(ctx context.Context, code, verifier string) (*oauth2.Token, error) {
	tokens, err := r.oauth.Exchange(ctx, code, oauth2.VerifierOption(verifier))
	if err == nil {
		return tokens, nil
	}
	secrets := append(r.secretAsSent(), verifier, code)
	refusal, hasAnswered := errors.AsType[*oauth2.RetrieveError](err)
	if !hasAnswered {
		return nil, fmt.Errorf("%w: it gave no token for the code: %s", ErrAway, quotable(err.Error(), secrets...))
	}
	cause := quotable(describe(cmp.Or(refusal.ErrorCode, refusal.Response.Status), refusal.ErrorDescription), secrets...)
	if refusal.Response.StatusCode >= http.StatusInternalServerError {
		return nil, fmt.Errorf("%w: it gave no token for the code: %s", ErrAway, cause)
	}
	return nil, fmt.Errorf("the provider refused the code: %s", cause)
}

// secretAsSent lists the spellings in which a provider could quote the client's secret: in Basic authentication, in a form, and decoded.
func (r remoteProvider) secretAsSent() []string {
	escaped := url.QueryEscape(r.oauth.ClientSecret)
	basic := base64.StdEncoding.EncodeToString([]byte(url.QueryEscape(r.oauth.ClientID) + ":" + escaped))
	return []string{basic, escaped, r.oauth.ClientSecret}
}

// verify returns the claims of the ID token, if the provider made it for this client and this sign-in.
func (r remoteProvider) verify(ctx context.Context, tokens *oauth2.Token, nonce string) (claims, error) {
	signed, _ := tokens.Extra("id_token").(string)
	if signed == "" {
		return nil, errors.New("the provider gave no ID token; it must allow this client the scope openid")
	}
	token, err := r.oidc.VerifierContext(ctx, &oidc.Config{ClientID: r.oauth.ClientID}).Verify(ctx, signed)
	if err != nil {
		if cause, isAway := strings.CutPrefix(err.Error(), keysUnavailable); isAway {
			return nil, fmt.Errorf("%w: it did not give its signing keys: %s", ErrAway, quotable(cause))
		}
		return nil, fmt.Errorf("the provider's ID token is not valid: %s", quotable(err.Error()))
	}
	var c claims
	if err := token.Claims(&c); err != nil || c.text("sub") == "" {
		return nil, errors.New("the provider's ID token names nobody")
	}
	switch party := c.text("azp"); {
	case !isSame(token.Nonce, nonce):
		return nil, errors.New("the provider's ID token was made for another sign-in")
	case party != "" && party != r.oauth.ClientID:
		return nil, errors.New("the provider's ID token was made for another client")
	case party == "" && len(token.Audience) > 1:
		return nil, errors.New("the provider's ID token has several audiences, and no azp to say which it was made for")
	}
	return c, nil
}

// addUserInfo completes an ID token that has no groups, as some providers give those only at their UserInfo endpoint.
func (r remoteProvider) addUserInfo(ctx context.Context, tokens *oauth2.Token, vouched claims, groupsClaim string) error {
	if r.oidc.UserInfoEndpoint() == "" {
		return nil
	}
	info, err := r.oidc.UserInfo(ctx, oauth2.StaticTokenSource(tokens))
	var more claims
	if err == nil {
		err = info.Claims(&more)
	}
	switch _, isAway := errors.AsType[*url.Error](err); {
	case isAway:
		return fmt.Errorf("%w: it gave no UserInfo: %s", ErrAway, quotable(err.Error()))
	case err != nil:
		return fmt.Errorf("the provider's ID token has no claim %q, and its UserInfo failed: %s", groupsClaim, quotable(err.Error(), tokens.AccessToken))
	case info.Subject != vouched.text("sub"):
		return errors.New("the provider's UserInfo is about another person than its ID token")
	}
	vouched.complete(more, groupsClaim)
	return nil
}

// describe joins the two parts of an OAuth error.
func describe(name, description string) string {
	if description == "" {
		return name
	}
	return name + " (" + description + ")"
}

// quotable makes a provider's words fit for the page and the audit trail: short, and without any secret that they repeat.
func quotable(text string, secrets ...string) string {
	for _, secret := range secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "…")
		}
	}
	return fmt.Sprintf("%.300s", text)
}
