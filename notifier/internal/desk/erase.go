package desk

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/redial-notifier/redial/internal/ledger"
	"github.com/redial-notifier/redial/notifier/internal/archive"
	"github.com/redial-notifier/redial/notifier/internal/audit"
	"github.com/redial-notifier/redial/notifier/internal/copies"
	"github.com/redial-notifier/redial/notifier/internal/failure"
	"github.com/redial-notifier/redial/notifier/internal/settings"
	"github.com/redial-notifier/redial/notifier/internal/wait"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
)

// notComplete is what the audit trail says of an erasure that failed on the way.
const notComplete = "stopped by an error, after some or all of it may have been done"

// Eraser removes notifications' content for good. Redis decides each erasure, as it does every change, so one that is
// only in the archive is first put back, already erased. The database commits before the caller is answered.
type Eraser struct {
	Settings *settings.Current
	Store    *store.Store
	Erasures ledger.Erasures
	Heads    ledger.Heads
	Outbox   ledger.Outbox
	Repairs  ledger.Repairs
	Archive  *archive.Archive
	Copies   *copies.Copies
	Records  Records
	Trail    *audit.Trail
}

// Erase erases every notification that has had an id and that the caller may see, and returns what is left of the latest.
// It is safe to repeat.
func (e Eraser) Erase(ctx context.Context, caller Caller, id string) (wire.Record, error) {
	batch, err := e.begin(ctx, caller)
	if err != nil {
		return wire.Record{}, err
	}
	uses, err := batch.uses(ctx, id)
	if err == nil && caller.scope() != "" {
		uses, err = e.onlySeenBy(ctx, caller, id, uses)
	}
	if err == nil && len(uses) == 0 {
		err = failure.ErrNotFound
	}
	if err != nil {
		return wire.Record{}, err
	}
	var all []store.Position
	for _, created := range uses {
		all = append(all, store.Position{ID: id, Created: created})
	}
	entry := wire.AuditEntry{By: caller.Name, Action: actionErase, Target: id}
	if err := batch.erase(ctx, all); err != nil {
		entry.Detail = notComplete
		e.Trail.Add(ctx, entry)
		return wire.Record{}, err
	}
	e.Trail.Add(ctx, entry)
	return e.Records.getUse(ctx, caller, id, slices.Max(uses))
}

// onlySeenBy checks each use of an id apart, as another producer may have taken the id after its retention.
func (e Eraser) onlySeenBy(ctx context.Context, caller Caller, id string, uses []int64) (seen []int64, _ error) {
	for _, created := range uses {
		loaded, giveBack, err := e.Copies.Find(ctx, copies.Wanted{ID: id, Created: created})
		giveBack()
		if err := caller.checkLoaded(loaded, err); err == nil {
			seen = append(seen, created)
		} else if !errors.Is(err, failure.ErrNotFound) {
			return nil, err
		}
	}
	return seen, nil
}

// Repeat is for notifications whose rows are erased, and which Redis has whole again after losing its last writes.
func (e Eraser) Repeat(ctx context.Context, places []store.Position) error {
	batch, err := e.begin(ctx, Caller{Name: "redial:archive"})
	if err != nil {
		return err
	}
	return batch.erase(ctx, places)
}

// erasePage has a pin count its subjects only once the database has committed, so that a run which goes on repeats a page that failed.
func (b Bulk) erasePage(ctx context.Context, caller Caller, j job, subjects []subject) (wire.BulkResult, error) {
	result := wire.BulkResult{Matched: len(subjects)}
	places := make([]store.Position, len(subjects))
	for i, s := range subjects {
		places[i] = store.Position{ID: s.id, Created: s.onlyCreated}
	}
	batch, err := b.Eraser.begin(ctx, caller)
	if err != nil {
		return result, err
	}
	if err := batch.erase(ctx, places); err != nil { // what Redis has erased, no filter finds again
		entry := j.auditEntry(caller)
		entry.Detail, entry.Count = notComplete, new(len(places))
		b.Trail.Add(ctx, entry)
		return result, err
	}
	result.Changed = len(subjects)
	ctx, cancel := context.WithTimeout(ctx, wait.Patience)
	defer cancel()
	var counting errgroup.Group
	for _, s := range subjects {
		if s.pin != "" {
			counting.Go(func() error { return b.Pins.CountChanged(ctx, s.pin, s.pinEntry) })
		}
	}
	return result, counting.Wait()
}
