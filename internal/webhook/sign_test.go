package webhook

import (
	"strings"
	"testing"
)

func TestBadKeyFileIsRefusedWithoutQuotingIt(t *testing.T) {
	t.Parallel()
	const secret = "hunter22" // also valid base64, of six bytes
	for _, c := range [][3]string{
		{SchemeStandard, "# " + secret + "\n\n", "holds no key"},
		{SchemeStandard, "whsec_" + secret, "line 1 is a secret of fewer than 16 bytes"},
		{SchemeStandard, strings.Repeat(secret, 4) + "\nwhsec_" + secret + "!", "line 2 is not whsec_ followed by base64"},
		{SchemeStandardEd25519, "whpk_" + strings.Repeat(secret, 5) + "AAA=", "line 1 is not whsk_"},
		{SchemeStandardEd25519, "whsk_" + secret, "is not an Ed25519 key"},
		{SchemeStandardEd25519, "whsk_" + strings.Repeat(secret, 10) + "AAAAAA==", "does not match"},
		{SchemeStripe, secret + "\x00", "save the file as UTF-8"},
		{SchemeWeChatPay, "-----BEGIN PUBLIC KEY-----\n" + secret + "\n-----END PUBLIC KEY-----\n", "is not an unencrypted RSA private key"},
		{"hmac", secret, `"hmac" is none of`},
	} {
		signer, err := NewSigner(c[0], c[1], "1")
		if signer != nil || err == nil || !strings.Contains(err.Error(), c[2]) || strings.Contains(err.Error(), secret) {
			t.Errorf("%s %q: got %v, want no signer and %q", c[0], c[1], err, c[2])
		}
	}
	if keyFile, _, err := GenerateKey("hmac"); err == nil {
		t.Errorf("an unknown scheme made the key %q", keyFile)
	}
}
