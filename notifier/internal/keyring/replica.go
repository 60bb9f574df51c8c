package keyring

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/redial-notifier/redial/notifier/internal/wait"
	"github.com/redial-notifier/redial/store"
)

// pageSize is how many merchants one call to a store carries. With RSA keys that is about 2 MB.
const pageSize = 1000

// keyStore is Redis or the database.
type keyStore interface {
	KeysAfter(ctx context.Context, version int64, limit int) (store.KeysPage, error)
	AppendKeys(ctx context.Context, latest int64, changes []store.MerchantKeys) (appended bool, _ error)
}

// replica keeps a ring level with one store.
type replica struct {
	ring *Ring
	// readUpTo is this store's own, and not the ring's, so that what is damaged in one store is still read from the other.
	readUpTo atomic.Int64

	askedOnce     chan struct{} // is closed when the store has been read, or has failed to answer
	noteAskedOnce func()
}

func newReplica(ring *Ring) *replica {
	askedOnce := make(chan struct{})
	return &replica{ring: ring, askedOnce: askedOnce, noteAskedOnce: sync.OnceFunc(func() { close(askedOnce) })}
}

// level takes from the store what the ring lacks, and gives the store what it lacks itself.
// It returns the highest version that the store had before that.
func (r *replica) level(ctx context.Context, with keyStore) (latest int64, _ error) {
	latest, err := r.read(ctx, with)
	r.noteAskedOnce()
	if err != nil || r.ring.Latest() <= latest {
		return latest, err
	}
	return latest, r.fill(ctx, with, latest)
}

func (r *replica) read(ctx context.Context, from keyStore) (latest int64, _ error) {
	for {
		waiting, cancel := context.WithTimeout(ctx, wait.Patience)
		page, err := from.KeysAfter(waiting, r.readUpTo.Load(), pageSize)
		cancel()
		if err != nil {
			return 0, err
		}
		r.ring.take(page.Changes)
		if len(page.Changes) < pageSize {
			r.readUpTo.Store(page.Latest) // which is lower than before if the store has lost changes
			return page.Latest, nil
		}
		r.readUpTo.Store(page.Changes[pageSize-1].Version)
	}
}

// fill gives way to any other instance that is doing the same.
func (r *replica) fill(ctx context.Context, to keyStore, latest int64) error {
	for changes := range slices.Chunk(r.ring.after(latest), pageSize) {
		waiting, cancel := context.WithTimeout(ctx, wait.Patience)
		appended, err := to.AppendKeys(waiting, latest, changes)
		cancel()
		if !appended {
			return err
		}
		latest = changes[len(changes)-1].Version
	}
	return nil
}
