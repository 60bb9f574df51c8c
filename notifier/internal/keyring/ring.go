// Package keyring keeps the signing keys that merchants are given through the API.
//
// All of a merchant's keys are one sealed value. Each change of one gets a version that is higher than any before it, of any merchant.
// The database, Redis and each instance's Ring all hold every change up to some version, so two of them are brought in step by
// copying what follows the lower of the two. A Syncer does that, and a Keeper makes the changes, always in the database first.
package keyring

import (
	"cmp"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redial-notifier/redial/internal/ledger"
	"github.com/redial-notifier/redial/internal/seal"
	"github.com/redial-notifier/redial/internal/webhook"
	"github.com/redial-notifier/redial/notifier/wire"
)

// Ring is an instance's copy of every merchant's keys. They stay sealed in it, and are opened for each use.
type Ring struct {
	encryption *seal.Ring
	log        *slog.Logger

	mu         sync.RWMutex
	byMerchant map[string]sealedKeys
	latest     int64 // the ring has every change up to this version
	// gaps counts the changes that came after later ones had. Each shows that a store lacks something below its highest version.
	gaps atomic.Int64
}

// sealedKeys is ledger.MerchantKeys without the merchant, of whom there may be very many.
type sealedKeys struct {
	version int64
	sealed  string
}

// NewRing returns an empty ring.
func NewRing(encryption *seal.Ring, log *slog.Logger) *Ring {
	return &Ring{encryption: encryption, log: log, byMerchant: map[string]sealedKeys{}}
}

// Latest is the version of the last change that the ring has.
func (r *Ring) Latest() int64 {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.latest
}

// take adds the changes that the ring lacks. One that has been tampered with is passed over, so that it never replaces good keys
// in the other store. One whose encryption key is missing cannot be checked, so it yields to a copy of its version that opens.
func (r *Ring) take(changes []ledger.MerchantKeys) {
	for _, change := range changes {
		_, err := r.encryption.Open([]byte(change.Sealed), bindingOf(change))
		if errors.Is(err, seal.ErrTampered) {
			r.log.Warn("a change of a merchant's keys is ignored", "merchant", change.Merchant, "error", err)
			continue
		}
		r.mu.Lock()
		had := r.byMerchant[change.Merchant]
		isNewer := change.Version > had.version
		repairsSameVersion := change.Version == had.version && err == nil && change.Sealed != had.sealed
		if isNewer || repairsSameVersion {
			r.byMerchant[change.Merchant] = sealedKeys{change.Version, change.Sealed}
			if change.Version <= r.latest {
				r.gaps.Add(1)
			}
		}
		r.latest = max(r.latest, change.Version)
		r.mu.Unlock()
	}
}

func (r *Ring) canOpen(sealed string) bool { return r.encryption.Has(seal.KeyOf(sealed)) }

// matching returns the merchants' last changes that are wanted, in no order.
func (r *Ring) matching(isWanted func(sealedKeys) bool) (changes []ledger.MerchantKeys) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	for merchant, kept := range r.byMerchant {
		if isWanted(kept) {
			changes = append(changes, ledger.MerchantKeys{Merchant: merchant, Version: kept.version, Sealed: kept.sealed})
		}
	}
	return changes
}

// after returns the changes since a version, in their order.
func (r *Ring) after(version int64) []ledger.MerchantKeys {
	changes := r.matching(func(kept sealedKeys) bool { return kept.version > version })
	slices.SortFunc(changes, func(x, y ledger.MerchantKeys) int { return cmp.Compare(x.Version, y.Version) })
	return changes
}

// live returns a merchant's keys that have not expired. It fails if their encryption key is missing.
func (r *Ring) live(merchant string) (keySet, error) {
	r.mu.RLock()
	kept, found := r.byMerchant[merchant]
	r.mu.RUnlock()
	if !found {
		return nil, nil
	}
	keys, err := open(r.encryption, ledger.MerchantKeys{Merchant: merchant, Version: kept.version, Sealed: kept.sealed})
	return keys.liveAt(time.Now()), err
}

// List returns what may be shown of a merchant's keys.
func (r *Ring) List(merchant string, schemesInUse []string) (wire.MerchantKeys, error) {
	keys, err := r.live(merchant)
	listed := wire.MerchantKeys{Items: make([]wire.MerchantKey, len(keys))}
	for i, k := range keys {
		listed.Items[i] = k.present(schemesInUse)
		if webhook.HasOneSignature(k.Scheme) && len(keys[:i].of(k.Scheme)) > 0 { // a newer key makes it
			listed.Items[i].Unused = true
		}
	}
	return listed, err
}

// SignerFor signs with all of a merchant's keys of a scheme, or with the newest if the scheme has room for only one signature.
func (r *Ring) SignerFor(merchant, scheme string) (_ webhook.Signer, found bool) {
	keys, _ := r.live(merchant) // those that do not open are missing
	keys = keys.of(scheme)
	if len(keys) == 0 {
		return nil, false
	}
	// Many callers only ask whether there is a key, so the keys are parsed no sooner than they sign.
	return func(header http.Header, id string, body []byte, at time.Time) error {
		sign, err := webhook.NewSigner(scheme, strings.Join(keys.secrets(), "\n"), keys[0].Serial)
		if err != nil {
			return err
		}
		return sign(header, id, body, at)
	}, true
}
