package desk

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/redial-notifier/redial/internal/database"
	"github.com/redial-notifier/redial/internal/ledger"
	"github.com/redial-notifier/redial/notifier/internal/copies"
	"github.com/redial-notifier/redial/notifier/internal/failure"
	"github.com/redial-notifier/redial/notifier/internal/stored"
	"github.com/redial-notifier/redial/notifier/internal/wait"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
)

// erasuresAtOnce keeps Redis busy, and is few enough not to queue for long at the database's connections.
const erasuresAtOnce = 16

var errPrematureErasure = errors.New("an instance of an earlier release is running, which could bring erased content back; stop it first")

// erasures are those of one request, which the database commits together.
type erasures struct {
	Eraser
	caller   Caller
	db       *database.DB        // nil if there is none
	inOutbox map[string][]string // the keys of the results there, by id

	mu     sync.Mutex
	erased []ledger.WholeRecord
}

// begin fails, before anything is changed, while the database is known to be away.
func (e Eraser) begin(ctx context.Context, caller Caller) (_ *erasures, err error) {
	batch := &erasures{Eraser: e, caller: caller}
	if !e.Archive.Exists() {
		return batch, nil
	}
	ctx, cancel := context.WithTimeout(ctx, wait.Patience)
	defer cancel()
	batch.db, err = e.Archive.Usable(ctx)
	if err != nil {
		return nil, fmt.Errorf("nothing was erased, because an erasure needs the database: %w", err)
	}
	return batch, nil
}

// erase erases the notifications at these places, and then commits.
func (b *erasures) erase(ctx context.Context, places []store.Position) error {
	ctx = context.WithoutCancel(ctx) // a caller that hangs up must not leave half of it done
	if err := b.findInOutbox(ctx, places); err != nil {
		return err
	}
	erasing, failed := errgroup.WithContext(ctx)
	erasing.SetLimit(erasuresAtOnce)
	for _, place := range places {
		erasing.Go(func() error {
			if failed.Err() != nil {
				return nil
			}
			return b.eraseWithResults(ctx, place)
		})
	}
	if err := errors.Join(erasing.Wait(), b.commit(ctx)); err != nil {
		return fmt.Errorf("the erasure is not complete, so repeat it: %w", err)
	}
	return nil
}

func (b *erasures) findInOutbox(ctx context.Context, places []store.Position) (err error) {
	ids := map[string]bool{}
	for _, place := range places {
		ids[place.ID] = true
	}
	ctx, cancel := context.WithTimeout(ctx, 2*wait.Patience)
	defer cancel()
	b.inOutbox, err = b.Outbox.KeysAbout(ctx, ids)
	return err
}

// uses returns the time of creation of each notification that has had an id, the earliest first.
func (b *erasures) uses(ctx context.Context, id string) (uses []int64, _ error) {
	if !wire.IsID(id) {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, wait.Patience)
	defer cancel()
	// Redis goes first. A record leaves it only after its row is committed.
	inRedis, err := b.Heads.Read(ctx, []string{id})
	if err == nil && b.db != nil {
		uses, err = b.db.Uses(ctx, id)
	}
	for _, record := range inRedis {
		uses = append(uses, record.Created)
	}
	slices.Sort(uses)
	return slices.Compact(uses), err
}

// eraseWithResults also erases the notifications that carry a notification's results to results.url, as those repeat its URL and replies.
// They go first, because nothing leads to them once a filter no longer finds it. A second look finds any that were made meanwhile.
func (b *erasures) eraseWithResults(ctx context.Context, place store.Position) error {
	uses, err := b.uses(ctx, place.ID)
	if err != nil {
		return err
	}
	results, isLatest := store.Scan{Reference: place.ID, Since: place.Created, Limit: scanStep}, true
	if next := slices.IndexFunc(uses, func(created int64) bool { return created > place.Created }); next >= 0 {
		results.Before.Created, isLatest = uses[next], false
	}
	if err := b.eraseResults(ctx, results); err != nil {
		return err
	}
	if err := b.eraseOne(ctx, use{Position: place, isLatest: isLatest}); err != nil {
		return err
	}
	results.Since = max(results.Since, time.Now().Add(-time.Hour).UnixMicro()) // which spares the database all earlier days
	return b.eraseResults(ctx, results)
}

func (b *erasures) eraseResults(ctx context.Context, scan store.Scan) error {
	for more := true; more; {
		var records []store.Record
		var err error
		scanning, cancel := context.WithTimeout(ctx, wait.Patience)
		records, more, err = b.Archive.Scan(scanning, database.Scan{Scan: scan})
		cancel()
		for _, record := range records {
			scan.Before = stored.PositionOf(record)
			if err == nil && record.Owner == store.ResultsOwner && record.Erased == 0 {
				err = b.eraseOne(ctx, use{Position: scan.Before, isLatest: true})
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// use is one of the notifications that have had an id.
type use struct {
	store.Position
	isLatest bool // only that one may be put back in Redis
}

func (b *erasures) eraseOne(ctx context.Context, place use) error {
	for {
		loaded, giveBack, err := b.Copies.Find(ctx, copies.Wanted{ID: place.ID, Created: place.Created, WithHistory: true})
		giveBack() // only the body's hash is kept
		if errors.Is(err, failure.ErrNotFound) {
			return nil // its retention ended a moment ago
		} else if err != nil && !failure.IsUnreadable(err) {
			return err
		}
		erasure := ledger.Erasure{ID: place.ID, Created: place.Created, Head: loaded.Entry.ErasedHead(), OutboxLimit: b.Settings.Load().Results.OutboxLimit(),
			OutboxKeys: b.inOutbox[place.ID], Hosts: loaded.Entry.HostsCalled(loaded.History),
			Event: store.Event{Token: store.NewToken(), At: loaded.Result.Now, Operator: true, Action: actionErase, By: b.caller.Name}}
		if loaded.IsArchived {
			return b.eraseArchived(ctx, erasure, loaded, place)
		}
		// If Redis no longer has it, it has just moved to the archive, and is read again.
		if found, err := b.eraseInRedis(ctx, erasure); found || err != nil {
			return err
		}
	}
}

func (b *erasures) eraseArchived(ctx context.Context, erasure ledger.Erasure, loaded copies.Loaded, place use) error {
	row := ledger.WholeRecord{Record: loaded.Entry.Record, History: loaded.History}
	row.Record.Head = erasure.Head
	row = erasure.Applied(row)
	if place.isLatest {
		reviving, cancel := context.WithTimeout(ctx, wait.Patience)
		defer cancel()
		if _, err := b.Repairs.Revive(reviving, ledger.Revival{WholeRecord: row}); err != nil {
			return err
		}
	}
	// Redis has other copies of it, and a replay may have been quicker to bring it back.
	found, err := b.eraseInRedis(ctx, erasure)
	if !found && err == nil {
		b.add(row)
	}
	return err
}

func (b *erasures) eraseInRedis(ctx context.Context, erasure ledger.Erasure) (found bool, _ error) {
	ctx, cancel := context.WithTimeout(ctx, wait.Patience)
	defer cancel()
	switch result, err := b.Erasures.Erase(ctx, erasure); {
	case result.Verdict == store.Premature:
		return false, errPrematureErasure
	case result.Verdict != store.Done:
		return false, err
	}
	left, err := b.Store.Read(ctx, store.Read{ID: erasure.ID, History: true, MaxBytes: math.MaxInt32})
	if left.Record.Erased != 0 { // or else it has been archived and has left already
		b.add(ledger.WholeRecord{Record: left.Record, History: left.History})
	}
	return true, err
}

func (b *erasures) add(erased ledger.WholeRecord) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.erased = append(b.erased, erased)
}

func (b *erasures) commit(ctx context.Context) error {
	if b.db == nil || len(b.erased) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 5*wait.Patience)
	defer cancel()
	if _, err := b.db.Put(ctx, b.erased, func(store.Record) bool { return true }); err != nil {
		return err
	}
	b.db.Purge(ctx)
	return nil
}
