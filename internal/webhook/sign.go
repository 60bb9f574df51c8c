package webhook

import (
	"crypto"
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The signing schemes, as the config names them.
const (
	SchemeStandard        = "standard"
	SchemeStandardEd25519 = "standard-ed25519"
	SchemeStripe          = "stripe"
	SchemeWeChatPay       = "wechatpay-v3"
)

// Signer adds a signature to an attempt's headers, replacing any that the producer gave.
type Signer func(header http.Header, id string, body []byte, at time.Time) error

// NewSigner reads a key file, which has several keys during a rotation. Its errors never quote a key.
func NewSigner(scheme, keyFile, serial string) (Signer, error) {
	signer, err := newSigner(scheme, withoutBOM(keyFile), serial)
	if err != nil {
		return nil, err
	}
	return signer, nil
}

func newSigner(scheme, keyFile, serial string) (Signer, error) {
	switch scheme {
	case SchemeStandard:
		keys, err := parseKeyLines(keyFile, parseStandardSecret)
		return standardSigner("v1", keys, macSHA256), err
	case SchemeStandardEd25519:
		keys, err := parseKeyLines(keyFile, parseEd25519Key)
		return standardSigner("v1a", keys, func(key, content []byte) []byte { return ed25519.Sign(key, content) }), err
	case SchemeStripe:
		keys, err := parseKeyLines(keyFile, func(line string) ([]byte, error) { return []byte(line), nil })
		return stripeSigner(keys), err
	case SchemeWeChatPay:
		key, err := parseRSAKey(keyFile)
		return weChatPaySigner(key, serial), err
	}
	return nil, CheckScheme(scheme)
}

// Schemes lists every signing scheme.
func Schemes() []string {
	return []string{SchemeStandard, SchemeStandardEd25519, SchemeStripe, SchemeWeChatPay}
}

// HasOneSignature reports whether a scheme's headers have room for only one signature, so that keys cannot overlap.
func HasOneSignature(scheme string) bool { return scheme == SchemeWeChatPay }

// CheckScheme refuses a name that is no signing scheme.
func CheckScheme(scheme string) error {
	if slices.Contains(Schemes(), scheme) {
		return nil
	}
	return fmt.Errorf("%q is none of %s", scheme, strings.Join(Schemes(), ", "))
}

func macSHA256(key, content []byte) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write(content)
	return mac.Sum(nil)
}

func standardSigner(version string, keys [][]byte, sign func(key, content []byte) []byte) Signer {
	return func(header http.Header, id string, body []byte, at time.Time) error {
		content := fmt.Appendf(nil, "%s.%d.%s", id, at.Unix(), body)
		signatures := make([]string, len(keys))
		for i, key := range keys {
			signatures[i] = version + "," + base64.StdEncoding.EncodeToString(sign(key, content))
		}
		setHeader(header, "webhook-timestamp", strconv.FormatInt(at.Unix(), 10))
		setHeader(header, "webhook-signature", strings.Join(signatures, " "))
		return nil
	}
}

func stripeSigner(keys [][]byte) Signer {
	return func(header http.Header, _ string, body []byte, at time.Time) error {
		content := fmt.Appendf(nil, "%d.%s", at.Unix(), body)
		value := fmt.Sprintf("t=%d", at.Unix())
		for _, key := range keys {
			value += ",v1=" + hex.EncodeToString(macSHA256(key, content))
		}
		setHeader(header, "Stripe-Signature", value)
		return nil
	}
}

func weChatPaySigner(key *rsa.PrivateKey, serial string) Signer {
	return func(header http.Header, _ string, body []byte, at time.Time) error {
		nonce := rand.Text()
		digest := sha256.Sum256(fmt.Appendf(nil, "%d\n%s\n%s\n", at.Unix(), nonce, body))
		signature, err := rsa.SignPKCS1v15(nil, key, crypto.SHA256, digest[:])
		setHeader(header, "Wechatpay-Timestamp", strconv.FormatInt(at.Unix(), 10))
		setHeader(header, "Wechatpay-Nonce", nonce)
		setHeader(header, "Wechatpay-Serial", serial)
		setHeader(header, "Wechatpay-Signature-Type", "WECHATPAY2-SHA256-RSA2048")
		setHeader(header, "Wechatpay-Signature", base64.StdEncoding.EncodeToString(signature))
		return err
	}
}
