package keyring

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/redial-notifier/redial/internal/ledger"
	"github.com/redial-notifier/redial/notifier/internal/wait"
)

// pageSize is how many merchants one call to a store carries. With RSA keys that is about 2 MB.
const pageSize = 1000

// keyStore is Redis or the database.
type keyStore interface {
	KeysAfter(ctx context.Context, version int64, limit int) (ledger.KeysPage, error)
	AppendKeys(ctx context.Context, latest int64, changes []ledger.MerchantKeys) (appended bool, _ error)
}

// storeCopy keeps a ring in step with one store.
type storeCopy struct {
	ring *Ring
	// readUpTo is this store's own, and not the ring's, so that what is damaged in one store is still read from the other.
	readUpTo atomic.Int64
	// gapsFilled is the ring's count of gaps when the store was last given all that the ring has.
	gapsFilled atomic.Int64
	// takesOnlyWhatOpens keeps a value that cannot be checked here from replacing a good one for good.
	takesOnlyWhatOpens bool

	askedOnce *wait.Latch // opens when the store has been read, or has failed to answer
}

func newStoreCopy(ring *Ring) *storeCopy { return &storeCopy{ring: ring, askedOnce: wait.NewLatch()} }

// sync takes from the store what the ring lacks, and gives the store what it lacks itself.
// It returns the highest version that the store had before that.
func (c *storeCopy) sync(ctx context.Context, with keyStore) (latest int64, _ error) {
	latest, err := c.read(ctx, with)
	c.askedOnce.Open()
	if err != nil {
		return 0, err
	}
	if gaps := c.ring.gaps.Load(); gaps != c.gapsFilled.Load() {
		isWhole, err := c.fill(ctx, with, 0, latest)
		if isWhole {
			c.gapsFilled.Store(gaps)
		}
		return latest, err
	}
	if c.ring.Latest() > latest {
		_, err = c.fill(ctx, with, latest, latest)
	}
	return latest, err
}

func (c *storeCopy) read(ctx context.Context, from keyStore) (latest int64, _ error) {
	for {
		after := c.readUpTo.Load()
		waiting, cancel := context.WithTimeout(ctx, wait.Patience)
		page, err := from.KeysAfter(waiting, after, pageSize)
		cancel()
		if err != nil {
			return 0, err
		}
		c.ring.take(page.Changes)
		switch {
		case page.Latest < after: // the store has lost changes, and what it has in their place may be new to the ring
			c.readUpTo.Store(0)
		case len(page.Changes) < pageSize:
			c.readUpTo.Store(page.Latest)
			return page.Latest, nil
		default:
			c.readUpTo.Store(page.Changes[pageSize-1].Version)
		}
	}
}

// fill gives the store the ring's changes after a version. It gives way if the store's highest version is no longer latest,
// as when another instance is doing the same.
func (c *storeCopy) fill(ctx context.Context, to keyStore, after, latest int64) (isWhole bool, _ error) {
	lacking := c.ring.after(after)
	if c.takesOnlyWhatOpens {
		lacking = slices.DeleteFunc(lacking, func(change ledger.MerchantKeys) bool { return !c.ring.canOpen(change.Sealed) })
	}
	for changes := range slices.Chunk(lacking, pageSize) {
		waiting, cancel := context.WithTimeout(ctx, wait.Patience)
		appended, err := to.AppendKeys(waiting, latest, changes)
		cancel()
		if !appended {
			return false, err
		}
		latest = max(latest, changes[len(changes)-1].Version)
	}
	return true, nil
}
