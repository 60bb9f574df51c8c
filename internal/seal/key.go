// Package seal encrypts and authenticates what Redial stores, with XChaCha20-Poly1305. It does no I/O.
//
// A sealed value is a mark of four bytes, the key's id, a random nonce, the ciphertext and the tag. The nonce has 192 bits,
// so one key can seal any number of values. Each value is bound to a text that says whose it is, and opens only under that text.
package seal

import (
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/crypto/chacha20poly1305"
)

const (
	// mark is not UTF-8, so no JSON, URL or error text begins with it.
	mark      = "\xffRS1"
	idBytes   = 4
	labelSize = len(mark) + idBytes
	nonceEnd  = labelSize + chacha20poly1305.NonceSizeX
	// Overhead is how many bytes sealing adds to a value.
	Overhead = nonceEnd + chacha20poly1305.Overhead

	linePrefix = "redial_key_"
)

// Key seals and opens. A nil key leaves values as they are.
type Key struct {
	id    string
	label []byte // the mark and the id, with which each of its values begins
	aead  cipher.AEAD
}

// NewLine returns a random key as a line of a key file, and its id.
func NewLine() (line, id string) {
	secret := make([]byte, chacha20poly1305.KeySize)
	_, _ = rand.Read(secret) // it never fails
	return linePrefix + base64.StdEncoding.EncodeToString(secret) + "\n", newKey(secret).id
}

func newKey(secret []byte) *Key {
	aead, _ := chacha20poly1305.NewX(secret) // the callers check its length
	digest := sha256.Sum256(append([]byte("redial key id "), secret...))
	return &Key{id: hex.EncodeToString(digest[:idBytes]), label: append([]byte(mark), digest[:idBytes]...), aead: aead}
}

// ParseKeys reads a key file, which has one key a line. It passes over blank lines and comments. Its errors quote no key.
func ParseKeys(file string) (keys []*Key, _ error) {
	file = strings.NewReplacer("\ufeff", "", "\r\n", "\n", "\r", "\n").Replace(file) // two files may have been joined, each with its BOM
	for i, line := range strings.Split(file, "\n") {
		line, _, _ = strings.Cut(line, "#")
		line = strings.TrimSpace(line)
		if line == "" {
			continue
		}
		encoded, hasPrefix := strings.CutPrefix(line, linePrefix)
		secret, err := base64.StdEncoding.DecodeString(encoded)
		if !hasPrefix || err != nil || len(secret) != chacha20poly1305.KeySize {
			return nil, fmt.Errorf("line %d is not a whole key as `redial keygen encryption` writes it, alone on its line and in UTF-8", i+1)
		}
		if key := newKey(secret); find(keys, key.id) == nil {
			keys = append(keys, key)
		}
	}
	if len(keys) == 0 {
		return nil, errors.New("holds no key")
	}
	return keys, nil
}

func find(keys []*Key, id string) *Key {
	if i := slices.IndexFunc(keys, func(key *Key) bool { return key.id == id }); i >= 0 {
		return keys[i]
	}
	return nil
}

// ID names the key, and tells nothing of it. It is empty for a nil key.
func (k *Key) ID() string {
	if k == nil {
		return ""
	}
	return k.id
}

// Seal returns a value that opens only with this key, and only under the same boundTo.
func (k *Key) Seal(plain []byte, boundTo string) []byte {
	if k == nil {
		return plain
	}
	sealed := make([]byte, nonceEnd, Overhead+len(plain))
	copy(sealed, k.label)
	_, _ = rand.Read(sealed[labelSize:]) // it never fails
	return k.aead.Seal(sealed, sealed[labelSize:], plain, []byte(boundTo))
}

// KeyOf returns the id of the key that sealed a value, or "" if the value is in the clear.
func KeyOf[Bytes string | []byte](value Bytes) string {
	if len(value) < Overhead || string(value[:len(mark)]) != mark {
		return ""
	}
	return hex.EncodeToString([]byte(value[len(mark):labelSize]))
}
