package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/redial-notifier/redial/internal/access"
)

var (
	tokenName   = regexp.MustCompile(`^[\pL\pN_.@-]{1,64}$`)
	tokenSecret = regexp.MustCompile(`^[!-~]+$`)
)

// loadTokens lets a name have several tokens, so that one can be replaced without a gap.
func (c *Config) loadTokens(listed []tokenKeys, f *files) error {
	for i, keys := range listed {
		in := fmt.Sprintf("tokens, entry %d, ", i+1)
		token := access.Token{Identity: access.Identity{Name: keys.Name, Role: access.Role(keys.Role)},
			Secret: strings.TrimSpace(f.need(in+"token_file", keys.TokenFile))}
		switch {
		case !tokenName.MatchString(token.Name):
			return fmt.Errorf("%sname: must be 1 to 64 letters, digits or _ . @ -", in)
		case token.Role != access.Producer && !token.Role.IsForPeople():
			return fmt.Errorf("%srole: must be producer, viewer, support or operator", in)
		case !tokenSecret.MatchString(token.Secret):
			return fmt.Errorf("%stoken_file: must name a UTF-8 file that holds one token, in ASCII with no space", in)
		case slices.ContainsFunc(c.Tokens, func(other access.Token) bool { return other.Secret == token.Secret }):
			return fmt.Errorf("%stoken_file: holds the same token as an earlier entry", in)
		case len(token.Secret) < access.SafeLength:
			c.Warnings = append(c.Warnings, fmt.Sprintf("%stoken_file: a token of fewer than %d characters can be guessed", in, access.SafeLength))
		}
		c.Tokens = append(c.Tokens, token)
		if token.Role == access.Producer {
			c.Engine.Producers = append(c.Engine.Producers, token.Name)
		}
	}
	return nil
}
