package sso

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/redial-notifier/redial/internal/access"
)

// remoteProvider is a provider as it has just described itself.
type remoteProvider struct {
	oidc  *oidc.Provider
	oauth *oauth2.Config
}

func (c *Client) discover(ctx context.Context, p *access.Provider, redirectURL string) (remoteProvider, error) {
	shared, err, _ := c.discovering.Do(p.Issuer, func() (any, error) {
		return oidc.NewProvider(oidc.ClientContext(context.WithoutCancel(ctx), c.http), p.Issuer)
	})
	if mismatch, is := errors.AsType[*oidc.IssuerMismatchError](err); is {
		return remoteProvider{}, fmt.Errorf("oidc.issuer must be %.300q, as the provider spells it, and not %q", mismatch.Discovered, mismatch.Provided)
	} else if err != nil {
		return remoteProvider{}, fmt.Errorf("%w: %s", ErrAway, quotable(err.Error()))
	}
	discovered := shared.(*oidc.Provider)
	var offered offer
	_ = discovered.Claims(&offered) // a list that cannot be read counts as absent
	config := &oauth2.Config{ClientID: p.ClientID, ClientSecret: p.ClientSecret, Endpoint: discovered.Endpoint(), RedirectURL: redirectURL, Scopes: p.Scopes}
	config.Endpoint.AuthStyle = offered.authStyle()
	if len(config.Scopes) == 0 {
		config.Scopes = offered.defaultScopes()
	}
	return remoteProvider{oidc: discovered, oauth: config}, nil
}

// offer is the part of the discovery document that the library does not read.
type offer struct {
	Scopes      []string `json:"scopes_supported"`
	AuthMethods []string `json:"token_endpoint_auth_methods_supported"`
}

func (o offer) defaultScopes() []string {
	scopes := []string{oidc.ScopeOpenID, "profile", "email"}
	// Some providers give groups only under this scope, and the others refuse a scope that they do not know.
	if slices.Contains(o.Scopes, "groups") {
		scopes = append(scopes, "groups")
	}
	return scopes
}

// authStyle says how to send the client's secret. Trying both ways is the last resort, because the second try hides the first one's error.
// It is needed where both are listed, as the client may be registered for only one.
func (o offer) authStyle() oauth2.AuthStyle {
	inHeader, inBody := slices.Contains(o.AuthMethods, "client_secret_basic"), slices.Contains(o.AuthMethods, "client_secret_post")
	switch {
	case inHeader == inBody:
		return oauth2.AuthStyleAutoDetect
	case inHeader:
		return oauth2.AuthStyleInHeader
	}
	return oauth2.AuthStyleInParams
}
