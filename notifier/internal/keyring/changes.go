package keyring

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redial-notifier/redial/internal/ledger"
	"github.com/redial-notifier/redial/notifier/internal/archive"
	"github.com/redial-notifier/redial/notifier/internal/failure"
	"github.com/redial-notifier/redial/notifier/internal/wait"
)

// redisPatience is short, as a change needs Redis only to be heard of sooner.
const redisPatience = time.Second

var errNotSealing = errors.New("a key is never stored in the clear, and nothing is sealed until every instance has encryption.key_file")

// plan works out the new keys of some merchants from those in the ring. It is run again if another change came first.
type plan func() (byMerchant map[string]keySet, _ error)

// checkConfigured names the config key that is missing.
func (k *Keeper) checkConfigured() error {
	switch {
	case !k.Archive.IsOn():
		return archive.NeedsDatabase("keeping merchants' keys")
	case len(k.Ring.encryption.IDs()) == 0:
		return fmt.Errorf("%w: keeping merchants' keys needs encryption.key_file", failure.ErrNotConfigured)
	}
	return nil
}

// change commits a plan to the database, and then tells Redis, so that the others hear of it even if the database now fails.
func (k *Keeper) change(ctx context.Context, p plan) error {
	ctx, cancel := context.WithTimeout(ctx, 2*wait.Patience)
	defer cancel()
	db, err := k.Archive.Usable(ctx)
	if err != nil {
		return fmt.Errorf("no key can be changed while the database cannot be used: %w", err)
	}
	k.syncRedis(ctx) // which may have changes that a restore has just taken from the database
	for isDone := false; !isDone; {
		isDone, err = k.tryChange(ctx, db, p)
		if err != nil {
			return err
		}
	}
	k.syncRedis(ctx)
	return nil
}

func (k *Keeper) syncRedis(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, redisPatience)
	defer cancel()
	_ = k.Syncer.PassRedis(ctx) // or else at its next pass
}

func (k *Keeper) tryChange(ctx context.Context, db keyStore, p plan) (isDone bool, _ error) {
	k.changing.Lock()
	defer k.changing.Unlock()
	latest, err := k.Syncer.inDatabase.sync(ctx, db)
	if err != nil {
		return false, fmt.Errorf("no key was changed, as the database cannot be read: %w", err)
	}
	planned, err := p()
	if err != nil || len(planned) == 0 {
		return true, err
	}
	sealing := k.Ring.encryption.Sealing()
	if sealing == nil {
		return false, errNotSealing
	}
	// The time keeps a database that has been restored from giving out a version a second time.
	version := max(latest, k.Ring.Latest(), time.Now().UnixMicro())
	var changes []ledger.MerchantKeys
	for merchant, keys := range planned {
		version++
		changes = append(changes, keys.seal(sealing, merchant, version))
	}
	isDone, err = db.AppendKeys(ctx, latest, changes)
	if err != nil {
		return false, fmt.Errorf("%w: %w", errUnconfirmed, err)
	}
	if isDone {
		k.Ring.take(changes)
	}
	return isDone, nil
}

var errUnconfirmed = errors.New("the database did not confirm the change, so list the keys to see whether it was made")
