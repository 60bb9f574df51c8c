package keyring

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/redial-notifier/redial/internal/input"
	"github.com/redial-notifier/redial/internal/seal"
	"github.com/redial-notifier/redial/notifier/internal/archive"
	"github.com/redial-notifier/redial/notifier/internal/audit"
	"github.com/redial-notifier/redial/notifier/internal/failure"
	"github.com/redial-notifier/redial/notifier/internal/settings"
	"github.com/redial-notifier/redial/notifier/wire"
)

// Keeper makes, imports, lists and deletes merchants' keys. No error or audit entry of its has a secret.
type Keeper struct {
	Ring     *Ring
	Syncer   *Syncer
	Settings *settings.Current
	Archive  *archive.Archive
	Trail    *audit.Trail

	changing sync.Mutex // keeps this instance's own changes from spoiling each other's turn
}

// Add gives a merchant a key, which signs beside those that it has.
func (k *Keeper) Add(ctx context.Context, by, merchant string, request wire.KeyRequest) (wire.NewKey, error) {
	if err := cmp.Or(k.checkConfigured(), input.ValidateMerchant(merchant)); err != nil {
		return wire.NewKey{}, err
	}
	added, err := k.requestedKey(request)
	if err != nil {
		return wire.NewKey{}, err
	}
	err = k.change(ctx, func() (map[string]keySet, error) {
		keys, err := k.withKey(merchant, added, request.RetireOthersAfter)
		return map[string]keySet{merchant: keys}, err
	})
	detail := added.ID + " (" + added.Scheme + ")"
	if overlap := request.RetireOthersAfter; overlap != nil {
		detail += "; the others expire after " + overlap.String()
	}
	k.audit(ctx, wire.AuditEntry{By: by, Action: "add_key", Target: merchant, Detail: detail}, err)
	if err != nil {
		return wire.NewKey{}, err
	}
	answer := wire.NewKey{MerchantKey: added.present(k.Settings.Load().KeptSchemes())}
	if answer.PublicKey == "" {
		answer.Secret = added.Secret
	}
	return answer, nil
}

func (k *Keeper) withKey(merchant string, added key, retireOthersAfter *wire.Duration) (keySet, error) {
	keys, err := k.Ring.live(merchant)
	// Keys whose encryption key no instance has can only be replaced.
	missing := seal.MissingKey(err)
	replacesLost := retireOthersAfter != nil && *retireOthersAfter == 0 && missing != "" && !k.Ring.encryption.AnotherHolds(missing)
	if err != nil && !replacesLost {
		return nil, err
	}
	for _, had := range keys.of(added.Scheme) {
		if had.Secret == added.Secret {
			return nil, fmt.Errorf("%w: secret: the merchant has it already, as %s", failure.ErrConflict, had.ID)
		}
	}
	now := time.Now()
	if retireOthersAfter != nil {
		keys.retire(added.Scheme, now.Add(time.Duration(*retireOthersAfter)))
	}
	return keys.liveAt(now).withNewer(added)
}

// List returns a merchant's keys, after reading both stores for changes.
// While the database is away, it returns those that this instance signs with.
func (k *Keeper) List(ctx context.Context, merchant string) (wire.MerchantKeys, error) {
	if err := cmp.Or(k.checkConfigured(), input.ValidateMerchant(merchant)); err != nil {
		return wire.MerchantKeys{}, err
	}
	k.syncRedis(ctx)
	_ = k.Syncer.PassDatabase(ctx)
	return k.Ring.List(merchant, k.Settings.Load().KeptSchemes())
}

// Delete ends a key at once.
func (k *Keeper) Delete(ctx context.Context, by, merchant, id string) error {
	if err := cmp.Or(k.checkConfigured(), input.ValidateMerchant(merchant)); err != nil {
		return err
	}
	err := k.change(ctx, func() (map[string]keySet, error) {
		keys, err := k.Ring.live(merchant)
		at := slices.IndexFunc(keys, func(had key) bool { return had.ID == id })
		if at < 0 {
			return nil, cmp.Or(err, failure.ErrNoKey)
		}
		return map[string]keySet{merchant: slices.Delete(keys, at, at+1)}, nil
	})
	k.audit(ctx, wire.AuditEntry{By: by, Action: "delete_key", Target: merchant, Detail: id}, err)
	return err
}

// audit notes a change that was made, or may have been.
func (k *Keeper) audit(ctx context.Context, entry wire.AuditEntry, err error) {
	if errors.Is(err, errUnconfirmed) {
		entry.Detail += " (the database did not answer, so it may not have been done)"
	} else if err != nil {
		return
	}
	k.Trail.Add(ctx, entry)
}
