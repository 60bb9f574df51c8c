package e2e

import (
	"crypto/ed25519"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"
	stripe "github.com/stripe/stripe-go/v85/webhook"

	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/internal/webhook"
	"github.com/redial-notifier/redial/notifier/wire"
)

// verifier checks a request as a merchant would, with what GenerateKey made for the merchant.
type verifier func(t *testing.T, key string, header http.Header, body string) error

var verifiers = map[string]verifier{
	webhook.SchemeStandard: func(t *testing.T, key string, header http.Header, body string) error {
		hook, err := standard.NewWebhook(key)
		if err != nil {
			t.Fatal(err)
		}
		return hook.Verify([]byte(body), header)
	},
	webhook.SchemeStandardEd25519: func(_ *testing.T, key string, header http.Header, body string) error {
		public, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(key, "whpk_"))
		content := header.Get("webhook-id") + "." + header.Get("webhook-timestamp") + "." + body
		for entry := range strings.SplitSeq(header.Get("webhook-signature"), " ") {
			encoded, versioned := strings.CutPrefix(entry, "v1a,")
			if signature, _ := base64.StdEncoding.DecodeString(encoded); versioned && ed25519.Verify(public, []byte(content), signature) {
				return nil
			}
		}
		return errors.New("no signature matches")
	},
	webhook.SchemeStripe: func(_ *testing.T, key string, header http.Header, body string) error {
		return stripe.ValidatePayload([]byte(body), header.Get("Stripe-Signature"), key)
	},
	webhook.SchemeWeChatPay: func(t *testing.T, key string, header http.Header, body string) error {
		if header.Get("Wechatpay-Serial") != "5157F0" || header.Get("Wechatpay-Signature-Type") != "WECHATPAY2-SHA256-RSA2048" {
			t.Errorf("the serial or the type is wrong in %v", header)
		}
		dir := t.TempDir()
		signature, _ := base64.StdEncoding.DecodeString(header.Get("Wechatpay-Signature"))
		if err := errors.Join(os.WriteFile(filepath.Join(dir, "key"), []byte(key), 0o600),
			os.WriteFile(filepath.Join(dir, "signature"), signature, 0o600)); err != nil {
			t.Fatal(err)
		}
		openssl := exec.Command("openssl", "dgst", "-sha256", "-verify", "key", "-signature", "signature")
		openssl.Dir = dir
		openssl.Stdin = strings.NewReader(header.Get("Wechatpay-Timestamp") + "\n" + header.Get("Wechatpay-Nonce") + "\n" + body + "\n")
		if output, err := openssl.CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, output)
		}
		return nil
	},
}

func generateKey(t *testing.T, scheme string) (keyFile, forMerchant string) {
	t.Helper()
	keyFile, forMerchant, err := webhook.GenerateKey(scheme)
	if err != nil {
		t.Fatal(err)
	}
	return keyFile, strings.TrimSpace(forMerchant)
}

// signedCall returns what a merchant receives under this key file, from a producer that gave signatures of its own.
func signedCall(t *testing.T, scheme, keyFile string) rig.Call {
	t.Helper()
	config := fmt.Sprintf("[profiles.default]\nsigning = %q\nsecret_file = \"signing.key\"\n", scheme)
	if scheme == webhook.SchemeWeChatPay {
		config += `serial = "5157F0"`
	}
	r, merchant := rig.New(t, config), rig.NewMerchant(t, acknowledge)
	r.Write("signing.key", keyFile)
	defer r.Start().Kill()
	id := r.Send(wire.Notification{NotifyURL: merchant.URL, Body: `{"b":2.50, "a":"<"}`,
		Headers: map[string]string{"stripe-signature": "stale", "wechatpay-signature": "stale"}})
	r.Reaches(id, wire.Delivered)
	calls := merchant.Calls()
	if len(calls) != 1 {
		t.Fatalf("the merchant had %d calls, want 1", len(calls))
	}
	return calls[0]
}

func TestSignaturesSatisfyIndependentVerifiers(t *testing.T) {
	t.Parallel()
	for scheme, verify := range verifiers {
		t.Run(scheme, func(t *testing.T) {
			t.Parallel()
			newFile, newKey := generateKey(t, scheme)
			oldFile, oldKey := generateKey(t, scheme)
			rotation := "# new\n" + newFile + "\n# old\n" + oldFile
			for _, c := range []struct {
				name, keyFile string
				oldVerifies   bool
			}{
				{"one key", newFile, false},
				{"saved on Windows", "\ufeff" + strings.ReplaceAll(newFile, "\n", "\r\n"), false},
				{"a rotation", rotation, scheme != webhook.SchemeWeChatPay}, // its headers have room for one signature
			} {
				got := signedCall(t, scheme, c.keyFile)
				if err := verify(t, newKey, got.Header, got.Body); err != nil {
					t.Errorf("%s: %v", c.name, err)
				}
				if err := verify(t, oldKey, got.Header, got.Body); (err == nil) != c.oldVerifies {
					t.Errorf("%s: the old key gave %v", c.name, err)
				}
				if verify(t, newKey, got.Header, got.Body+" ") == nil {
					t.Errorf("%s: a changed body verifies", c.name)
				}
			}
		})
	}
}

func TestKeysInTheirOtherFormsSign(t *testing.T) {
	t.Parallel()
	seed := make([]byte, ed25519.SeedSize)
	got := signedCall(t, webhook.SchemeStandardEd25519, "whsk_"+base64.StdEncoding.EncodeToString(seed))
	public := base64.StdEncoding.EncodeToString(ed25519.NewKeyFromSeed(seed)[ed25519.SeedSize:])
	if err := verifiers[webhook.SchemeStandardEd25519](t, public, got.Header, got.Body); err != nil {
		t.Errorf("a bare seed: %v", err)
	}

	pkcs8, public := generateKey(t, webhook.SchemeWeChatPay)
	block, _ := pem.Decode([]byte(pkcs8))
	parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
	block = &pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(parsed.(*rsa.PrivateKey))}
	got = signedCall(t, webhook.SchemeWeChatPay, string(pem.EncodeToMemory(block)))
	if err := verifiers[webhook.SchemeWeChatPay](t, public, got.Header, got.Body); err != nil {
		t.Errorf("PKCS #1: %v", err)
	}
}
