package config

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/redial-notifier/redial/internal/access"
)

// loadProvider leaves the provider nil unless the table has a key.
func (c *Config) loadProvider(keys oidcKeys, f *files) error {
	if keys.Issuer+keys.ClientID+keys.ClientSecretFile+keys.RedirectURL == "" && len(keys.Roles)+len(keys.Scopes) == 0 {
		return nil
	}
	p := &access.Provider{Issuer: strings.TrimSpace(keys.Issuer), ClientID: strings.TrimSpace(keys.ClientID),
		ClientSecret: strings.TrimSpace(f.need("oidc.client_secret_file", keys.ClientSecretFile)),
		RedirectURL:  strings.TrimSpace(keys.RedirectURL), Scopes: keys.Scopes, GroupsClaim: keys.GroupsClaim, Roles: map[string]access.Role{}}
	switch {
	case !isSecureURL(p.Issuer):
		return errors.New("oidc.issuer: must be the provider's https URL; http is only for loopback")
	case strings.Contains(p.Issuer, "/.well-known/"):
		return errors.New("oidc.issuer: must end before /.well-known/")
	case p.ClientID == "":
		return errors.New("oidc.client_id: is required")
	case !tokenSecret.MatchString(p.ClientSecret):
		return errors.New("oidc.client_secret_file: must name a UTF-8 file that holds the client's secret, in ASCII with no space")
	case p.RedirectURL != "" && (!isSecureURL(p.RedirectURL) || !strings.HasSuffix(p.RedirectURL, access.CallbackPath)):
		return errors.New("oidc.redirect_url: must be the console's https URL, followed by " + access.CallbackPath)
	case slices.ContainsFunc(p.Scopes, func(scope string) bool { return len(strings.Fields(scope)) != 1 }):
		return errors.New(`oidc.scopes: must have one scope in each entry, as in ["openid", "email"]`)
	case p.Scopes != nil && !slices.Contains(p.Scopes, "openid"):
		return errors.New("oidc.scopes: must include openid, or the provider gives no ID token")
	case p.GroupsClaim == "":
		return errors.New("oidc.groups_claim: must name the claim that lists a person's groups")
	case len(keys.Roles) == 0:
		return errors.New(`oidc.roles: must give a group a role, as in { helpdesk = "support" }, or nobody could sign in`)
	case len(p.ClientSecret) < access.SafeLength:
		c.Warnings = append(c.Warnings, fmt.Sprintf("oidc.client_secret_file: it signs the sessions, and one of fewer than %d characters can be guessed", access.SafeLength))
	}
	for _, group := range slices.Sorted(maps.Keys(keys.Roles)) {
		p.Roles[group] = access.Role(keys.Roles[group])
		if group == "" || !p.Roles[group].IsForPeople() {
			return fmt.Errorf("oidc.roles.%q: must be a group's name, with viewer, support or operator", group)
		}
	}
	c.Provider = p
	return nil
}

func isSecureURL(text string) bool {
	parsed, err := url.Parse(text)
	return err == nil && parsed.Host != "" && parsed.User == nil && (parsed.Scheme == "https" || parsed.Scheme == "http" && access.IsLoopback(parsed.Host))
}
