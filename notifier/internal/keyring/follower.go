package keyring

import (
	"context"

	"github.com/redial-notifier/redial/notifier/internal/archive"
	"github.com/redial-notifier/redial/store"
)

// Follower keeps a Ring and both stores level. So each instance hears of the others' changes, a Redis that is emptied gets its
// copy back, and a database that is restored forgets no change.
type Follower struct {
	redis   *store.Store
	archive *archive.Archive

	inRedis, inDatabase *replica
}

// NewFollower returns one whose two passes are to be repeated apart, so that one store's trouble does not delay the other.
func NewFollower(ring *Ring, redis *store.Store, archived *archive.Archive) *Follower {
	return &Follower{redis: redis, archive: archived, inRedis: newReplica(ring), inDatabase: newReplica(ring)}
}

// AwaitFirstRead returns once the ring has all that the stores which answer can give it.
func (f *Follower) AwaitFirstRead(ctx context.Context) {
	for _, r := range []*replica{f.inRedis, f.inDatabase} {
		select {
		case <-r.askedOnce:
		case <-ctx.Done():
		}
	}
}

// PassRedis brings the ring and Redis level.
func (f *Follower) PassRedis(ctx context.Context) error {
	_, err := f.inRedis.level(ctx, f.redis)
	return err
}

// PassDatabase brings the ring and the database level. It leaves it to the archive to log that the database is away.
func (f *Follower) PassDatabase(ctx context.Context) error {
	db, err := f.archive.Usable(ctx)
	if err != nil {
		f.inDatabase.noteAskedOnce()
		return nil
	}
	if _, err := f.inDatabase.level(ctx, db); f.archive.Problem() == nil {
		return err
	}
	return nil
}
