package archive

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/redial-notifier/redial/internal/ledger"
	"github.com/redial-notifier/redial/internal/seal"
	"github.com/redial-notifier/redial/notifier/internal/settings"
	"github.com/redial-notifier/redial/notifier/internal/stored"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
)

const (
	// A batch is one transaction. It ends at whichever of these it reaches first.
	batchRecords, batchBytes = 4000, 6 << 20
	// movesPerRound lets more records leave Redis in a round than one batch has, so that those never pile up.
	movesPerRound = 40
	// mostExpired is how many rows one transaction deletes.
	mostExpired = 1000
	// writePatience ends a transaction that waits for a lock or a frozen server.
	writePatience = 10 * time.Second
)

// Archiver copies ended records to the database, moves them out of Redis, and deletes their rows in the end.
// Every instance has one, and Redis lets one of them work at a time.
type Archiver struct {
	Archive     *Archive
	Settings    *settings.Current
	Keys        *seal.Ring
	Instance    string       // its name
	DrainedUpTo func() int64 // as the heartbeat gives it
	// EraseAgain is given the records whose erasure Redis has forgotten.
	EraseAgain func(context.Context, []store.Position) error

	copying, expiring stride
}

// Pass goes on until nothing is left to do. It returns only Redis's errors, as the Archive logs the database's.
func (r *Archiver) Pass(ctx context.Context) (err error) {
	for more := true; more && err == nil; {
		more, err = r.round(ctx)
	}
	return err
}

func (r *Archiver) round(ctx context.Context) (more bool, _ error) {
	a := r.Archive
	if !a.known().isMigrated {
		return false, nil
	}
	r.purgeIfOwed(ctx)
	// Nothing leaves Redis unless the database has just shown that it still has every commit.
	probed, err := a.probe(ctx)
	if err != nil {
		return false, nil
	}
	turn, err := a.enrol(ctx, ledger.Enrolment{Database: probed, Instance: r.Instance})
	if err != nil || !turn.HasTurn {
		a.change(func(s *standing) { s.unwritable = nil })
		return false, err
	}
	if turn.WasRestored {
		a.log.Warn("the database has lost commits, as after a restore; what is still in Redis is archived again", "database", a.Name())
	}
	b, err := r.gather(ctx)
	if err != nil {
		return false, err
	}
	committed, copyErr := r.put(ctx, probed, b.ended)
	moreExpired, expireErr := r.expire(ctx, turn.Now) // also after a failure, since this is what makes room
	if ctx.Err() != nil {
		return false, nil
	}
	a.change(func(s *standing) { s.unwritable = cmp.Or(copyErr, expireErr) })
	if copyErr != nil { // the trouble may be this instance's alone
		return moreExpired, a.ledger.EndTurn(ctx)
	}
	if len(b.receipts) > 0 {
		if err := a.ledger.NoteArchived(ctx, committed, b.receipts); err != nil {
			return false, err
		}
	}
	moreToMove, err := r.moveOut(ctx)
	return b.more || moreExpired || moreToMove, err
}

// purgeIfOwed needs no turn, as only the instance that owes a purge knows of it.
func (r *Archiver) purgeIfOwed(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, writePatience)
	defer cancel()
	r.Archive.db.PurgeIfOwed(ctx)
}

// batch is the records at the front of Redis's list.
type batch struct {
	ended    []ledger.WholeRecord
	receipts []ledger.Receipt
	more     bool
}

func (r *Archiver) gather(ctx context.Context) (batch, error) {
	b, limit := batch{more: true}, r.copying.of(batchRecords)
	for taken, bytes := 0, 0; b.more && taken < limit && bytes < batchBytes; {
		page, err := r.Archive.ledger.ReadEnded(ctx, taken, limit-taken)
		if err != nil {
			return batch{}, err
		}
		for _, ended := range page.Records {
			if !fits(ended.Record) {
				r.Archive.log.Warn("a record is not archived, as its id or its names could never have been accepted", "created", time.UnixMicro(ended.Record.Created))
				continue
			}
			b.ended, bytes = append(b.ended, stored.Reseal(r.Keys, ended).WholeRecord), bytes+sizeOf(ended)
		}
		b.more = page.More
		if page.Receipt.Taken > 0 {
			b.receipts, taken = append(b.receipts, page.Receipt), taken+page.Receipt.Taken
		}
	}
	return b, nil
}

// fits is false only for a record that was rebuilt from a forged message. PostgreSQL would refuse its whole batch, for ever.
// So it gets no row, and leaves Redis with the others.
func fits(record store.Record) bool {
	const maxIndexed = 1024
	return wire.IsID(record.ID) && max(len(record.Host), len(record.Merchant), len(record.Reference)) <= maxIndexed
}

func sizeOf(ended ledger.WholeRecord) int {
	size := len(ended.Record.Head) + len(ended.Record.Body)
	for _, event := range ended.History {
		size += len(event.Reply) + len(event.Error) + len(event.URL)
	}
	return size
}

// put returns the database as it stands after the commit.
func (r *Archiver) put(ctx context.Context, before ledger.Database, ended []ledger.WholeRecord) (after ledger.Database, err error) {
	after = before
	if len(ended) == 0 {
		return after, nil
	}
	ctx, cancel := context.WithTimeout(ctx, writePatience)
	defer cancel()
	committed, err := r.Archive.db.Put(ctx, ended, func(record store.Record) bool {
		_, err := stored.FromRecord(r.Keys, record)
		return err == nil
	})
	r.copying.note(err)
	after.Commits = committed.Commits
	switch {
	case err != nil:
		return after, err
	case after.Commits <= before.Commits:
		return after, errors.New("it has gone back in time since it was probed, as after a failover")
	case len(committed.Unerased) > 0: // if this fails, the batch comes again
		return after, r.EraseAgain(ctx, committed.Unerased)
	}
	return after, nil
}

func (r *Archiver) moveOut(ctx context.Context) (more bool, err error) {
	current := r.Settings.Load()
	for range movesPerRound {
		// An id is free again after its retention, so its record cannot stay for longer than that.
		more, err = r.Archive.ledger.MoveOut(ctx, min(current.Archive.Hot, current.Retention), current.Retention, r.DrainedUpTo())
		if err != nil || !more {
			break
		}
	}
	return more, err
}

// expire goes by the earlier of Redis's clock and this machine's, so that one clock that leaps ahead deletes nothing.
func (r *Archiver) expire(ctx context.Context, redisNow int64) (more bool, _ error) {
	ctx, cancel := context.WithTimeout(ctx, writePatience)
	defer cancel()
	limit := r.expiring.of(mostExpired)
	deleted, err := r.Archive.db.Expire(ctx, min(redisNow, time.Now().UnixMilli())-r.Settings.Load().Archive.Keep.Milliseconds(), limit)
	r.expiring.note(err)
	return err == nil && deleted >= limit, err
}
