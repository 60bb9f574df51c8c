package keyring

import (
	"context"
	"time"

	"github.com/redial-notifier/redial/internal/ledger"
	"github.com/redial-notifier/redial/notifier/internal/archive"
)

// firstProbePatience bounds the wait for a database at a start, as that may be migrating for hours.
const firstProbePatience = 2 * time.Second

// Syncer keeps a Ring and both stores in step. So each instance hears of the others' changes, a Redis that is emptied gets its
// copy back, and a database that is restored forgets no change.
type Syncer struct {
	redis   ledger.SigningKeys
	archive *archive.Archive

	inRedis, inDatabase *storeCopy
}

// NewSyncer returns one whose two passes are to be repeated apart, so that one store's trouble does not delay the other.
func NewSyncer(ring *Ring, redis ledger.SigningKeys, archived *archive.Archive) *Syncer {
	inDatabase := newStoreCopy(ring)
	inDatabase.takesOnlyWhatOpens = true
	return &Syncer{redis: redis, archive: archived, inRedis: newStoreCopy(ring), inDatabase: inDatabase}
}

// AwaitFirstRead returns once the ring has all that the stores which answer can give it.
func (l *Syncer) AwaitFirstRead(ctx context.Context) {
	l.inRedis.askedOnce.Await(ctx)
	l.inDatabase.askedOnce.Await(ctx)
}

// PassRedis brings the ring and Redis in step.
func (l *Syncer) PassRedis(ctx context.Context) error {
	_, err := l.inRedis.sync(ctx, l.redis)
	return err
}

// PassDatabase brings the ring and the database in step. It leaves it to the archive to log that the database is away.
func (l *Syncer) PassDatabase(ctx context.Context) error {
	waiting, cancel := context.WithTimeout(ctx, firstProbePatience)
	defer cancel()
	db, err := l.archive.Usable(waiting)
	if err != nil {
		l.inDatabase.readUpTo.Store(0) // it may come back as a backup, or as another database
		l.inDatabase.askedOnce.Open()
		return nil
	}
	if _, err := l.inDatabase.sync(ctx, db); l.archive.Problem() == nil {
		return err
	}
	return nil
}
