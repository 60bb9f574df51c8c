// Package input reads, checks and bounds what callers give, where the engine and its surfaces must agree.
// It is apart from wire because none of it is a document, and so it can change between releases.
package input

import (
	"errors"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/redial-notifier/redial/notifier/wire"
)

const (
	// MaxMerchantKeys is how many keys one merchant can have at once, of all schemes together.
	MaxMerchantKeys = 10
	// MaxKeyFileBytes bounds a secret, and a file of them. It has room for an RSA key of 8,192 bits.
	MaxKeyFileBytes = 8 << 10

	// DefaultPortalValidity is how long a link to the portal lasts, unless its request says.
	DefaultPortalValidity = time.Hour
	// MaxPortalValidity is the longest that a request may ask for.
	MaxPortalValidity = 7 * 24 * time.Hour

	maxMerchantLength = 128 // characters, as in a notification
)

func invalid(field, reason string) error { return &wire.InvalidError{Field: field, Reason: reason} }

// ValidateMerchant refuses a name that no notification can have as its merchant. Its error is a *wire.InvalidError.
func ValidateMerchant(merchant string) error {
	if merchant == "" || !utf8.ValidString(merchant) || utf8.RuneCountInString(merchant) > maxMerchantLength {
		return invalid("merchant", "must be UTF-8 text of 1 to 128 characters")
	}
	return nil
}

// ParseOrigin checks a URL that has only a scheme and a host, and perhaps credentials. Its errors are about the field "origin".
func ParseOrigin(origin string) (wire.Target, error) {
	target, err := wire.ParseTarget(origin)
	if refusal, is := errors.AsType[*wire.InvalidError](err); is {
		refusal.Field = "origin"
	} else if target.RequestURI != "/" || strings.Contains(origin, "#") {
		err = invalid("origin", "must be a scheme and a host with no path, as in https://shop.example")
	}
	return target, err
}
