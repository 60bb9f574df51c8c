package keyring

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/redial-notifier/redial/internal/input"
	"github.com/redial-notifier/redial/internal/webhook"
	"github.com/redial-notifier/redial/notifier/wire"
)

// requestedKey checks the key that a request brings, or makes one.
func (k *Keeper) requestedKey(request wire.KeyRequest) (_ key, err error) {
	request.Scheme, err = k.schemeFor(request.Scheme)
	if err == nil && request.Secret == "" {
		request.Secret, _, err = webhook.GenerateKey(request.Scheme)
		if request.Scheme == webhook.SchemeWeChatPay {
			request.Serial = cmp.Or(request.Serial, rand.Text())
		}
	}
	if err := cmp.Or(err, checkSerial(request.Scheme, request.Serial)); err != nil {
		return key{}, err
	}
	secrets, err := splitKeys("secret", request.Scheme, request.Secret)
	if err != nil {
		return key{}, err
	}
	if len(secrets) > 1 {
		return key{}, &wire.InvalidError{Field: "secret", Reason: "has several lines, but a key of the scheme " + request.Scheme + " is one line"}
	}
	return newKey(request.Scheme, secrets[0], request.Serial), nil
}

// schemeFor checks a request's scheme, or takes that of the config.
func (k *Keeper) schemeFor(named string) (string, error) {
	if named == "" {
		if configured := k.Settings.Load().KeptSchemes(); len(configured) == 1 {
			return configured[0], nil
		}
		return "", &wire.InvalidError{Field: "scheme", Reason: "is required, unless there are profiles with merchant_keys and they all sign alike; " +
			"it is one of " + strings.Join(webhook.Schemes(), ", ")}
	}
	if err := webhook.CheckScheme(named); err != nil {
		return "", &wire.InvalidError{Field: "scheme", Reason: "must be one of " + strings.Join(webhook.Schemes(), ", ")}
	}
	return named, nil
}

var serialPattern = regexp.MustCompile(`^[!-~]{1,128}$`)

func checkSerial(scheme, serial string) error {
	switch {
	case scheme != webhook.SchemeWeChatPay && serial != "":
		return &wire.InvalidError{Field: "serial", Reason: "is only for the scheme " + webhook.SchemeWeChatPay}
	case scheme == webhook.SchemeWeChatPay && !serialPattern.MatchString(serial):
		return &wire.InvalidError{Field: "serial", Reason: "must be the name by which the merchant knows the key: 1 to 128 characters of ASCII, with no space"}
	}
	return nil
}

// splitKeys reads the keys in a request's field.
func splitKeys(field, scheme, keyFile string) ([]string, error) {
	if len(keyFile) > input.MaxKeyFileBytes {
		return nil, wire.TooLarge(field, len(keyFile), input.MaxKeyFileBytes, "bytes")
	}
	secrets, err := webhook.SplitKeys(scheme, keyFile)
	if err == nil && scheme == webhook.SchemeStripe && slices.ContainsFunc(secrets, halfOfAPair.MatchString) { // any other text would do
		err = errors.New("is a half of a key pair, and not a shared secret")
	}
	if err != nil {
		return nil, &wire.InvalidError{Field: field, Reason: fmt.Sprintf("does not fit the scheme %s: %v", scheme, err)}
	}
	return secrets, nil
}

var halfOfAPair = regexp.MustCompile(`^(whsk_|whpk_|-----BEGIN )`)
