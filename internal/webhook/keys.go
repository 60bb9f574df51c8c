package webhook

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"
	"unicode"
)

// GenerateKey makes the content of a key file, and what the merchant verifies with:
// the public half, or under a scheme with a shared secret, the secret itself.
func GenerateKey(scheme string) (keyFile, forMerchant string, err error) {
	random := make([]byte, 32)
	_, _ = rand.Read(random) // never fails
	switch scheme {
	case SchemeStandard, SchemeStripe:
		keyFile = encodeKey(random, "whsec_") + "\n"
	case SchemeStandardEd25519:
		keyFile = encodeKey(ed25519.NewKeyFromSeed(random), "whsk_") + "\n"
	case SchemeWeChatPay:
		key, err := rsa.GenerateKey(rand.Reader, 2048)
		if err != nil {
			return "", "", err
		}
		keyFile = writeRSAKey(key)
	default:
		return "", "", CheckScheme(scheme)
	}
	if public := PublicKey(scheme, keyFile); public != "" {
		return keyFile, public + "\n", nil
	}
	return keyFile, keyFile, nil
}

// PublicKey returns the public half of one valid key, or "" under a scheme with a shared secret.
func PublicKey(scheme, key string) string {
	switch scheme {
	case SchemeStandardEd25519:
		if private, err := parseEd25519Key(strings.TrimSpace(key)); err == nil {
			return encodeKey(private[ed25519.SeedSize:], "whpk_")
		}
	case SchemeWeChatPay:
		if private, err := parseRSAKey(key); err == nil {
			public, _ := x509.MarshalPKIXPublicKey(&private.PublicKey) // it takes any RSA key
			return strings.TrimSpace(string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: public})))
		}
	}
	return ""
}

// SplitKeys returns each key of a key file that would sign. A key that can be spelled in several ways is given as
// GenerateKey spells it, so that equal keys are equal texts. Its errors never quote a key.
func SplitKeys(scheme, keyFile string) (keys []string, _ error) {
	if _, err := NewSigner(scheme, keyFile, ""); err != nil {
		return nil, err
	}
	keyFile = withoutBOM(keyFile)
	if scheme == SchemeWeChatPay {
		key, _ := parseRSAKey(keyFile) // NewSigner has checked it
		return []string{writeRSAKey(key)}, nil
	}
	return parseKeyLines(keyFile, func(line string) (string, error) {
		switch scheme {
		case SchemeStandard:
			key, err := parseStandardSecret(line)
			return encodeKey(key, "whsec_"), err
		case SchemeStandardEd25519:
			key, err := parseEd25519Key(line)
			return encodeKey(key, "whsk_"), err
		}
		return line, nil
	})
}

// withoutBOM drops a byte order mark, which would otherwise become part of the first secret.
func withoutBOM(keyFile string) string { return strings.TrimPrefix(keyFile, "\ufeff") }

func writeRSAKey(key *rsa.PrivateKey) string {
	private, _ := x509.MarshalPKCS8PrivateKey(key) // it takes any valid RSA key
	return string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}))
}

// parseKeyLines reads one key a line, and skips blank lines and # comments.
func parseKeyLines[Key string | []byte](keyFile string, parse func(line string) (Key, error)) (keys []Key, _ error) {
	for i, line := range strings.Split(keyFile, "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		if strings.ContainsFunc(line, unicode.IsControl) {
			return nil, fmt.Errorf("line %d has a control character; save the file as UTF-8", i+1)
		}
		key, err := parse(line)
		if err != nil {
			return nil, fmt.Errorf("line %d %w", i+1, err)
		}
		keys = append(keys, key)
	}
	if len(keys) == 0 {
		return nil, errors.New("holds no key")
	}
	return keys, nil
}

func encodeKey(key []byte, prefix string) string {
	return prefix + base64.StdEncoding.EncodeToString(key)
}

func decodeKey(line, prefix string) ([]byte, error) {
	key, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.TrimPrefix(line, prefix), "="))
	if err != nil {
		return nil, fmt.Errorf("is not %s followed by base64", prefix)
	}
	return key, nil
}

func parseStandardSecret(line string) ([]byte, error) {
	key, err := decodeKey(line, "whsec_")
	if err == nil && len(key) < 16 {
		err = errors.New("is a secret of fewer than 16 bytes")
	}
	return key, err
}

func parseEd25519Key(line string) ([]byte, error) {
	key, err := decodeKey(line, "whsk_")
	if err != nil {
		return nil, err
	}
	if len(key) != ed25519.SeedSize && len(key) != ed25519.PrivateKeySize {
		return nil, errors.New("is not an Ed25519 key of 32 or 64 bytes")
	}
	private := ed25519.NewKeyFromSeed(key[:ed25519.SeedSize])
	if !bytes.HasPrefix(private, key) {
		return nil, errors.New("is an Ed25519 key whose public half does not match its private half")
	}
	return private, nil
}

// parseRSAKey takes the first key of the file: this scheme's headers have room for one signature.
func parseRSAKey(keyFile string) (*rsa.PrivateKey, error) {
	var key *rsa.PrivateKey
	if block, _ := pem.Decode([]byte(keyFile)); block != nil && block.Type == "RSA PRIVATE KEY" {
		key, _ = x509.ParsePKCS1PrivateKey(block.Bytes)
	} else if block != nil {
		parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
		key, _ = parsed.(*rsa.PrivateKey)
	}
	if key == nil || key.N.BitLen() < 2048 {
		return nil, errors.New("is not an unencrypted RSA private key of 2048 bits or more, in PEM")
	}
	return key, nil
}
