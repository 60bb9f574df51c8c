package keyring

import (
	"context"
	"slices"
	"sync"

	"github.com/redial-notifier/redial/notifier/internal/archive"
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

// Follower keeps a Ring and both stores level. It takes from a store the changes that the ring lacks, and gives a store those
// that the store lacks. So a Redis that is emptied gets its copy back, and a database that is restored forgets no change.
type Follower struct {
	ring    *Ring
	redis   *store.Store
	archive *archive.Archive

	redisAsked, databaseAsked firstTry
}

// firstTry notes that a store has been read once, or has failed to answer.
type firstTry struct {
	ended chan struct{}
	end   func()
}

func newFirstTry() firstTry {
	ended := make(chan struct{})
	return firstTry{ended: ended, end: sync.OnceFunc(func() { close(ended) })}
}

// NewFollower returns one whose two passes are to be repeated apart, so that one store's trouble does not delay the other.
func NewFollower(ring *Ring, redis *store.Store, archived *archive.Archive) *Follower {
	return &Follower{ring: ring, redis: redis, archive: archived, redisAsked: newFirstTry(), databaseAsked: newFirstTry()}
}

// AwaitFirstRead returns once the ring has all that the stores which answer can give it.
func (f *Follower) AwaitFirstRead(ctx context.Context) {
	for _, try := range []firstTry{f.redisAsked, f.databaseAsked} {
		select {
		case <-try.ended:
		case <-ctx.Done():
		}
	}
}

// PassRedis brings the ring and Redis level.
func (f *Follower) PassRedis(ctx context.Context) error {
	latest, err := f.read(ctx, f.redis)
	f.redisAsked.end()
	if err != nil {
		return err
	}
	return f.fill(ctx, f.redis, latest)
}

// PassDatabase brings the ring and the database level. It leaves it to the archive to log that the database is away.
func (f *Follower) PassDatabase(ctx context.Context) error {
	defer f.databaseAsked.end()
	db, err := f.archive.Usable(ctx)
	if err != nil {
		return nil
	}
	if _, err := f.level(ctx, db); f.archive.Problem() == nil {
		return err
	}
	return nil
}

// level reads a store and fills it. It returns the highest version that the store had before it was filled.
func (f *Follower) level(ctx context.Context, with keyStore) (latest int64, _ error) {
	latest, err := f.read(ctx, with)
	if err != nil {
		return 0, err
	}
	return latest, f.fill(ctx, with, latest)
}

// read takes what the ring lacks, and returns the store's highest version.
func (f *Follower) read(ctx context.Context, from keyStore) (latest int64, _ error) {
	for {
		waiting, cancel := context.WithTimeout(ctx, wait.Patience)
		page, err := from.KeysAfter(waiting, f.ring.Latest(), pageSize)
		cancel()
		if err != nil {
			return 0, err
		}
		f.ring.take(page.Changes)
		if len(page.Changes) < pageSize {
			return page.Latest, nil
		}
	}
}

// fill gives a store what follows its highest version. It gives way to any other instance that is doing the same.
func (f *Follower) fill(ctx context.Context, to keyStore, latest int64) error {
	if f.ring.Latest() <= latest {
		return nil
	}
	for changes := range slices.Chunk(f.ring.after(latest), pageSize) {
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
