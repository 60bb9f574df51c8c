package keyring

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/redial-notifier/redial/internal/input"
	"github.com/redial-notifier/redial/internal/ledger"
	"github.com/redial-notifier/redial/internal/seal"
	"github.com/redial-notifier/redial/internal/webhook"
	"github.com/redial-notifier/redial/notifier/internal/failure"
	"github.com/redial-notifier/redial/notifier/internal/stored"
	"github.com/redial-notifier/redial/notifier/wire"
)

// key is one signing key as it is stored. The names are short because every instance holds all merchants' keys.
type key struct {
	ID      string `msgpack:"i"`
	Scheme  string `msgpack:"a"`
	Secret  string `msgpack:"k"` // as in a key file
	Serial  string `msgpack:"s,omitempty"`
	Created int64  `msgpack:"c"`           // Unix milliseconds
	Expires int64  `msgpack:"e,omitempty"` // zero for never
}

func newKey(scheme, secret, serial string) key {
	return key{ID: "key_" + strings.ToLower(rand.Text()[:12]), Scheme: scheme, Secret: secret, Serial: serial, Created: time.Now().UnixMilli()}
}

// present takes the schemes of the profiles that have merchant_keys.
func (k key) present(schemesInUse []string) wire.MerchantKey {
	return wire.MerchantKey{ID: k.ID, Scheme: k.Scheme, Serial: k.Serial, PublicKey: webhook.PublicKey(k.Scheme, k.Secret),
		CreatedAt: stored.Time(k.Created), ExpiresAt: stored.Time(k.Expires), Unused: !slices.Contains(schemesInUse, k.Scheme)}
}

// keySet is one merchant's keys, newest first.
type keySet []key

func (s keySet) liveAt(now time.Time) keySet {
	return slices.DeleteFunc(s, func(k key) bool { return k.Expires != 0 && k.Expires <= now.UnixMilli() })
}

func (s keySet) of(scheme string) keySet {
	return slices.DeleteFunc(slices.Clone(s), func(k key) bool { return k.Scheme != scheme })
}

func (s keySet) secrets() (secrets []string) {
	for _, k := range s {
		secrets = append(secrets, k.Secret)
	}
	return secrets
}

// retire has the keys of a scheme expire by a time. It never gives one longer than it had.
func (s keySet) retire(scheme string, by time.Time) {
	for i, k := range s {
		if k.Scheme == scheme && (k.Expires == 0 || k.Expires > by.UnixMilli()) {
			s[i].Expires = by.UnixMilli()
		}
	}
}

// withNewer returns the set with newer keys in front.
func (s keySet) withNewer(newer ...key) (keySet, error) {
	if len(s)+len(newer) > input.MaxMerchantKeys {
		return nil, fmt.Errorf("%w: merchant: can have at most %d keys, so delete one first", failure.ErrConflict, input.MaxMerchantKeys)
	}
	return slices.Concat(newer, s), nil
}

// bindingOf ties sealed keys to their merchant and their version, so that an earlier value cannot be passed off as the latest.
func bindingOf(change ledger.MerchantKeys) string {
	return "keys " + strconv.FormatInt(change.Version, 10) + " of " + change.Merchant
}

func (s keySet) seal(with *seal.Key, merchant string, version int64) ledger.MerchantKeys {
	change := ledger.MerchantKeys{Merchant: merchant, Version: version}
	plain, _ := msgpack.Marshal(s) // it has only texts and numbers
	change.Sealed = string(with.Seal(plain, bindingOf(change)))
	return change
}

func open(encryption *seal.Ring, change ledger.MerchantKeys) (keys keySet, _ error) {
	plain, err := encryption.Open([]byte(change.Sealed), bindingOf(change))
	if err != nil {
		return nil, fmt.Errorf("%w: the merchant's keys are %w", failure.ErrNotConfigured, err)
	}
	err = msgpack.Unmarshal(plain, &keys)
	return keys, err
}
