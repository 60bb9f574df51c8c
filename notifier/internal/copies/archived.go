package copies

// With a database, an ended notification has a third copy, which is the only one once its record has left Redis.

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/redial-notifier/redial/internal/database"
	"github.com/redial-notifier/redial/internal/ledger"
	"github.com/redial-notifier/redial/notifier/internal/failure"
	"github.com/redial-notifier/redial/notifier/internal/stored"
	"github.com/redial-notifier/redial/notifier/internal/wait"
	"github.com/redial-notifier/redial/store"
)

// Wanted names a notification that may be in Redis or in the archive.
type Wanted struct {
	ID string
	// Created picks one of the notifications that have had the id. It is zero for the latest.
	Created     int64
	WithHistory bool
}

// FindHead is LoadHead, but also looks in the archive.
func (c *Copies) FindHead(ctx context.Context, id string) (Loaded, error) {
	return c.find(ctx, Wanted{ID: id}, 0)
}

// Find is Borrow, but also looks in the archive.
func (c *Copies) Find(ctx context.Context, wanted Wanted) (_ Loaded, giveBack func(), _ error) {
	return c.borrow(ctx, func(maxBytes int) (Loaded, error) { return c.find(ctx, wanted, maxBytes) })
}

// find asks Redis first. A record leaves Redis only after its row is committed, so it is always in one of them.
func (c *Copies) find(ctx context.Context, wanted Wanted, maxBytes int) (Loaded, error) {
	read := store.Read{ID: wanted.ID, History: wanted.WithHistory, MaxBytes: maxBytes}
	loaded, err := c.load(ctx, read)
	isNamesake := (err == nil || failure.IsUnreadable(err)) && wanted.Created != 0 && wanted.Created != loaded.Entry.Created
	if !errors.Is(err, failure.ErrNotFound) && !isNamesake {
		if wanted.WithHistory && lacksEarlyAttempts(loaded) {
			row, _ := c.Archive.Recall(ctx, loaded.Entry.Record, 0)
			loaded.History = database.JoinHistories(row.History, loaded.History)
		}
		return loaded, err
	}

	ctx, cancel := context.WithTimeout(ctx, wait.Patience)
	defer cancel()
	reading, err := c.Archive.Read(ctx, database.Read{Read: read, Created: wanted.Created})
	if err != nil {
		return Loaded{}, err
	}
	reading.Now = time.Now().UnixMilli()
	loaded, err = c.open(ctx, reading, maxBytes)
	loaded.IsArchived = true
	return loaded, err
}

// lacksEarlyAttempts is true of a record that was rebuilt from its message while the database was away.
func lacksEarlyAttempts(loaded Loaded) bool {
	e := loaded.Entry
	mayBeInFlight := e.Attempts == 1 && e.State == store.Pending
	return e.Attempts > 0 && !mayBeInFlight && !slices.ContainsFunc(loaded.History, func(event store.Event) bool { return event.Number == 1 })
}

// BringBack puts a notification in Redis that Find has read from the archive with its history, so that it can be changed.
func (c *Copies) BringBack(ctx context.Context, archived Loaded) error {
	ctx, cancel := context.WithTimeout(ctx, wait.Patience)
	defer cancel()
	record := archived.Entry.ToRecord()
	record.Queued = record.State != store.Exhausted
	resealed := stored.Reseal(c.Keys, ledger.WholeRecord{Record: record, History: archived.History})
	result, err := c.Repairs.Revive(ctx, ledger.Revival{WholeRecord: resealed.WholeRecord})
	if result.Verdict == store.Stale || result.Verdict == store.Conflict {
		return fmt.Errorf("%w: id: Redis knows a later end of %s than the archive gave; read it again", failure.ErrConflict, record.ID)
	}
	return err
}

// reviveLost gives Redis the archived end of a notification that it has lost, with the history. The message in hand is then
// judged against that like any other: it is stale if it is earlier, and moves the record on if it is later.
func (c *Copies) reviveLost(ctx context.Context, e stored.Entry) (revived bool, _ error) {
	row, found := c.Archive.Recall(ctx, e.Record, math.MaxInt32)
	if !found { // if that is because ctx has ended, the record must not be rebuilt without its row
		return false, ctx.Err()
	}
	row = stored.Reseal(c.Keys, row).WholeRecord
	// Of an exhausted version, only the message in hand is known to exist.
	row.Record.Queued = row.Record.State != store.Exhausted || row.Record.Version == e.Version
	result, err := c.Redis.RetryUntilAnswered(ctx, func(ctx context.Context) (store.Result, error) {
		return c.Repairs.Revive(ctx, ledger.Revival{WholeRecord: row, Lost: true})
	})
	return result.Verdict == store.Restored, err
}
