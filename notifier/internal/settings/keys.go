package settings

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/redial-notifier/redial/internal/webhook"
	"github.com/redial-notifier/redial/notifier/wire"
)

// KeyFiles are a profile's signing keys as the config gives them.
type KeyFiles struct {
	Scheme     string // none if empty
	Serial     string
	Shared     string            // the content of secret_file
	ByMerchant map[string]string // the contents of secrets_dir
	AreKept    bool              // merchant_keys is set, in place of both
}

// KeptKeys are those that merchants are given through the API. They change without a reload.
type KeptKeys interface {
	SignerFor(merchant, scheme string) (_ webhook.Signer, found bool)
}

// Keys sign a profile's requests. The zero value is that of a profile that does not sign.
type Keys struct {
	required   bool
	shared     webhook.Signer
	byMerchant map[string]webhook.Signer // nil without a secrets_dir
	keptScheme string                    // empty without merchant_keys
}

// ParseKeys also returns a warning for each key that is missing or broken, as that only holds its own notifications.
// Errors and warnings start with the config key within the profile.
func ParseKeys(files KeyFiles) (_ Keys, warnings []string, err error) {
	if err := files.check(); err != nil || files.Scheme == "" {
		return Keys{}, nil, err
	}
	keys := Keys{required: true}
	switch {
	case files.AreKept:
		keys.keptScheme = files.Scheme
	case files.Shared != "":
		keys.shared, err = webhook.NewSigner(files.Scheme, files.Shared, files.Serial)
		if err != nil {
			return Keys{}, nil, fmt.Errorf("secret_file: %w", err)
		}
	case files.ByMerchant == nil:
		warnings = append(warnings, "secret_file: is missing or empty, so the profile's notifications are held")
	default:
		keys.byMerchant = map[string]webhook.Signer{}
	}
	for merchant, file := range files.ByMerchant {
		if signer, err := webhook.NewSigner(files.Scheme, file, files.Serial); err == nil {
			keys.byMerchant[merchant] = signer
		} else {
			warnings = append(warnings, fmt.Sprintf("secrets_dir: the key of %q: %v; its notifications are held", merchant, err))
		}
	}
	return keys, warnings, nil
}

func (f KeyFiles) check() error {
	if f.Scheme == "" {
		if f.Shared != "" || f.ByMerchant != nil || f.AreKept {
			return errors.New("signing: is not set, so the profile's keys would go unused and its requests unsigned")
		}
		return nil
	}
	if err := webhook.CheckScheme(f.Scheme); err != nil {
		return fmt.Errorf("signing: %w", err)
	}
	switch {
	case f.AreKept && (f.Shared != "" || f.ByMerchant != nil):
		return errors.New("merchant_keys: cannot be given together with secret_file or secrets_dir")
	case f.Shared != "" && f.ByMerchant != nil:
		return errors.New("secrets_dir: cannot be given together with secret_file")
	case f.Scheme == webhook.SchemeWeChatPay && !f.AreKept && (f.Serial == "" || !httpguts.ValidHeaderFieldValue(f.Serial)): // a kept key has its own
		return errors.New("serial: wechatpay-v3 needs the serial number that tells merchants which key signed")
	}
	return nil
}

// checkMerchant refuses a merchant that could never have a key. Any other waits for its key.
func (k Keys) checkMerchant(merchant string) error {
	if k.keptScheme != "" && merchant == "" {
		return &wire.InvalidError{Field: "merchant", Reason: "is required, as its profile signs with each merchant's own key (merchant_keys)"}
	}
	if _, found := k.byMerchant[merchant]; found || k.byMerchant == nil {
		return nil
	}
	const maxFileName = 255
	switch {
	case merchant == "":
		return &wire.InvalidError{Field: "merchant", Reason: "is required, as its profile signs with each merchant's own key (secrets_dir)"}
	case merchant[0] == '.' || strings.ContainsAny(merchant, "/\x00") || len(merchant) > maxFileName:
		return &wire.InvalidError{Field: "merchant", Reason: "must be able to name a key file of its profile's secrets_dir: " +
			"at most 255 bytes, with no / and no dot at the start"}
	}
	return nil
}

// signerFor returns nil and true for a profile that does not sign, and false while the merchant's key is missing.
func (k Keys) signerFor(merchant string, kept KeptKeys) (_ webhook.Signer, found bool) {
	switch {
	case !k.required || k.shared != nil:
		return k.shared, true
	case k.keptScheme != "":
		return kept.SignerFor(merchant, k.keptScheme)
	}
	signer, found := k.byMerchant[merchant]
	return signer, found
}

// KeptSchemes lists, each once, the schemes of the profiles that have merchant_keys.
func (s *Settings) KeptSchemes() (schemes []string) {
	for _, profile := range s.Profiles {
		if scheme := profile.Keys.keptScheme; scheme != "" && !slices.Contains(schemes, scheme) {
			schemes = append(schemes, scheme)
		}
	}
	return schemes
}
