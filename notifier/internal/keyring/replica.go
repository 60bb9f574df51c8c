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

// replica keeps a ring level with one store.
type replica struct {
	ring *Ring
	// readUpTo is this store's own, and not the ring's, so that what is damaged in one store is still read from the other.
	readUpTo atomic.Int64
	// gapsMended is the ring's count of gaps when the store was last given all that the ring has.
	gapsMended atomic.Int64
	// takesOnlyWhatOpens keeps a value that cannot be checked here from replacing a good one for good.
	takesOnlyWhatOpens bool

	askedOnce *wait.Latch // opens when the store has been read, or has failed to answer
}

func newReplica(ring *Ring) *replica { return &replica{ring: ring, askedOnce: wait.NewLatch()} }

// level takes from the store what the ring lacks, and gives the store what it lacks itself.
// It returns the highest version that the store had before that.
func (r *replica) level(ctx context.Context, with keyStore) (latest int64, _ error) {
	latest, err := r.read(ctx, with)
	r.askedOnce.Open()
	if err != nil {
		return 0, err
	}
	if gaps := r.ring.gaps.Load(); gaps != r.gapsMended.Load() {
		isWhole, err := r.fill(ctx, with, 0, latest)
		if isWhole {
			r.gapsMended.Store(gaps)
		}
		return latest, err
	}
	if r.ring.Latest() > latest {
		_, err = r.fill(ctx, with, latest, latest)
	}
	return latest, err
}

func (r *replica) read(ctx context.Context, from keyStore) (latest int64, _ error) {
	for {
		after := r.readUpTo.Load()
		waiting, cancel := context.WithTimeout(ctx, wait.Patience)
		page, err := from.KeysAfter(waiting, after, pageSize)
		cancel()
		if err != nil {
			return 0, err
		}
		r.ring.take(page.Changes)
		switch {
		case page.Latest < after: // the store has lost changes, and what it has in their place may be new to the ring
			r.readUpTo.Store(0)
		case len(page.Changes) < pageSize:
			r.readUpTo.Store(page.Latest)
			return page.Latest, nil
		default:
			r.readUpTo.Store(page.Changes[pageSize-1].Version)
		}
	}
}

// fill gives the store the ring's changes after a version. It gives way if the store's highest version is no longer latest,
// as when another instance is doing the same.
func (r *replica) fill(ctx context.Context, to keyStore, after, latest int64) (isWhole bool, _ error) {
	lacking := r.ring.after(after)
	if r.takesOnlyWhatOpens {
		lacking = slices.DeleteFunc(lacking, func(change ledger.MerchantKeys) bool { return !r.ring.canOpen(change.Sealed) })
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
