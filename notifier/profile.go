package notifier

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"time"

	"github.com/redial-notifier/redial/internal/webhook"
	"github.com/redial-notifier/redial/notifier/internal/settings"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/tiers"
)

// Profile is how a class of notifications is sent, acknowledged and retried. Start from DefaultProfile.
type Profile struct {
	Ladder        tiers.Ladder
	Timeout       time.Duration
	ContentType   string        // of a notification that names none
	Jitter        float64       // lengthens each wait by a random share of itself, up to this
	RetryAfterMax time.Duration // the longest wait that a Retry-After header can ask for

	AckStatus []string // "200" or "2xx"; this and each rule on the body must pass
	AckBody   []string
	AckExact  bool
	AckJSON   map[string]string
	AckXML    map[string]string

	// The first release lacks the fields that are tagged omitzero. So while they are unset, its config's fingerprint is the same.

	StopStatus []string `json:",omitzero"` // statuses or classes that exhaust at once, unless they acknowledge
	UserAgent  string   `json:",omitzero"` // Redial and its version if empty
	TLSLegacy  bool     `json:",omitzero"` // allows TLS 1.0, 1.1 and RSA key exchange; certificates are still checked
	CatchUp    bool     `json:",omitzero"` // a host that is back gets what waits for it at once, and a failing one is probed

	// Signing names the scheme. While its key is missing, notifications are held.
	Signing         string
	Secret          string            `json:"-"` // a key file's content, for every merchant
	MerchantSecrets map[string]string `json:"-"` // or one for each; a broken one counts as missing
	Serial          string            // of the key, under wechatpay-v3
	// MerchantKeys signs with the keys that merchants are given by AddKey, in place of the three fields above.
	// It needs DatabaseURL and EncryptionKeys.
	MerchantKeys bool `json:",omitzero"`

	HTTPSOnly  bool
	CA         string // PEM, trusted in place of the system's roots
	ClientCert string // PEM
	ClientKey  string `json:"-"`
	Proxy      string `json:"-"` // an http, https or socks5 URL
}

// DefaultProfile returns the profile of an empty config file: eight attempts in about 20 hours.
func DefaultProfile() Profile {
	return Profile{
		Ladder: tiers.Ladder{0, 5 * time.Second, 30 * time.Second, 5 * time.Minute, 30 * time.Minute,
			time.Hour, 6 * time.Hour, 12 * time.Hour},
		Timeout:       10 * time.Second,
		ContentType:   "application/json",
		RetryAfterMax: time.Hour,
		AckStatus:     []string{"2xx"},
	}
}

// maxTimeout keeps an attempt well inside the 30 minutes for which RabbitMQ lets a message go unacknowledged.
const maxTimeout = 10 * time.Minute

// prepare checks a profile and makes it ready to send. Its errors and warnings start with the config key within the profile.
func (p Profile) prepare(options Options) (_ *settings.Profile, warnings []string, _ error) {
	if err := p.checkBounds(); err != nil {
		return nil, nil, err
	}
	switch {
	case p.MerchantKeys && options.DatabaseURL == "":
		return nil, nil, errors.New("merchant_keys: needs database.url, where the keys are kept")
	case p.MerchantKeys && options.EncryptionKeys == "":
		return nil, nil, errors.New("merchant_keys: needs encryption.key_file, with which the keys are sealed; `redial keygen encryption FILE` makes one")
	}
	contentType := cmp.Or(p.ContentType, DefaultProfile().ContentType)
	ack := webhook.AckRule{Status: p.AckStatus, Stop: p.StopStatus, Body: p.AckBody, Exact: p.AckExact, JSON: p.AckJSON, XML: p.AckXML}
	network, networkErr := p.network(options)
	keys, warnings, keysErr := settings.ParseKeys(settings.KeyFiles{Scheme: p.Signing, Serial: p.Serial, Shared: p.Secret, ByMerchant: p.MerchantSecrets,
		AreKept: p.MerchantKeys})
	if err := cmp.Or(wire.ValidateContentType(contentType), ack.Validate(), networkErr, keysErr); err != nil {
		return nil, nil, err
	}
	return &settings.Profile{Ladder: p.Ladder, Timeout: p.Timeout, ContentType: contentType, Jitter: p.Jitter,
		RetryAfterMax: p.RetryAfterMax, UserAgent: cmp.Or(p.UserAgent, "Redial/"+options.Version), HTTPSOnly: p.HTTPSOnly,
		Keys: keys, Sender: webhook.NewSender(network, p.Timeout, ack)}, warnings, nil
}

var userAgent = regexp.MustCompile(`^[!-~]([ -~]{0,254}[!-~])?$`)

func (p Profile) checkBounds() error {
	if err := p.Ladder.Validate(); err != nil {
		return fmt.Errorf("ladder: %w", err)
	}
	switch {
	case p.Timeout < time.Millisecond || p.Timeout > maxTimeout:
		return errors.New("timeout: must be from 1ms to 10m")
	case !(p.Jitter >= 0 && p.Jitter <= 1):
		return errors.New("jitter: must be from 0 to 1")
	case p.RetryAfterMax < 0 || p.RetryAfterMax > wire.MaxDelay:
		return errors.New("retry_after_max: must be from 0s to 365d")
	case p.UserAgent != "" && !userAgent.MatchString(p.UserAgent):
		return errors.New("user_agent: must be up to 256 characters of printable ASCII, with no space at either end")
	}
	return nil
}

func (p Profile) network(options Options) (webhook.Network, error) {
	roots, err := parseRoots("ca_file", p.CA)
	network := webhook.Network{Guard: options.AllowNetworks, IdleKept: options.Concurrency / 2, TLS: webhook.TLS{Roots: roots, Legacy: p.TLSLegacy}}
	if err != nil {
		return network, err
	}
	if p.ClientCert != "" || p.ClientKey != "" {
		certificate, err := tls.X509KeyPair([]byte(p.ClientCert), []byte(p.ClientKey))
		if err != nil {
			return network, fmt.Errorf("client_cert_file: with client_key_file: %w", err)
		}
		network.TLS.ClientCertificate = &certificate
	}
	if p.Proxy != "" {
		network.Proxy, err = url.Parse(p.Proxy)
		if err != nil || network.Proxy.Host == "" || !slices.Contains([]string{"http", "https", "socks5"}, network.Proxy.Scheme) {
			return network, errors.New("proxy: must be an http, https or socks5 URL")
		}
	}
	return network, nil
}
