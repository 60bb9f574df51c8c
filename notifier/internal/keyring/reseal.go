package keyring

import (
	"context"

	"github.com/redial-notifier/redial/internal/seal"
)

// Resealed is what one call of Reseal did.
type Resealed struct {
	Count int // of the merchants whose keys it sealed again
	// MissingKeys has an encryption key for each merchant whose keys do not open. It is set only once Count is zero.
	MissingKeys []string
}

// Reseal seals a part of the merchants' keys with the encryption key that seals now, in both stores. Repeat it until it counts none.
func (k *Keeper) Reseal(ctx context.Context) (resealed Resealed, _ error) {
	if !k.Archive.IsOn() {
		return resealed, nil
	}
	err := k.change(ctx, func() (map[string]keySet, error) {
		planned, missing := map[string]keySet{}, []string{}
		for _, change := range k.Ring.matching(func(kept sealedKeys) bool { return k.Ring.encryption.IsOutdated(seal.KeyOf(kept.sealed)) }) {
			keys, err := k.Ring.live(change.Merchant)
			if err != nil {
				missing = append(missing, seal.MissingKey(err))
				continue
			}
			planned[change.Merchant] = keys
			if len(planned) == pageSize {
				break
			}
		}
		resealed = Resealed{Count: len(planned)}
		if len(planned) == 0 {
			resealed.MissingKeys = missing
		}
		return planned, nil
	})
	if err != nil {
		return Resealed{}, err
	}
	return resealed, k.Syncer.PassRedis(ctx) // the earlier key is needed for as long as Redis's copy is under it
}
