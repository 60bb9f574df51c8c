package desk

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/redial-notifier/redial/internal/ledger"
	"github.com/redial-notifier/redial/notifier/internal/audit"
	"github.com/redial-notifier/redial/notifier/internal/failure"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
)

const (
	// cancelsAtOnce fills two round trips, so that Redis works on one while the next is made ready.
	cancelsAtOnce = 512
	// retryRounds is how many of a page's retries follow each other. So a few go out strictly in order, and a thousand
	// still take no longer.
	retryRounds = 16
)

// Bulk retries, cancels or erases what a filter matches, a page for each call. It is the only walk that changes many notifications.
type Bulk struct {
	Pins    ledger.Pins
	Records Records
	Actions Actions
	Eraser  Eraser
	Trail   *audit.Trail
	// MostArchived bounds a count that reaches into the archive, as Redis must hold all that it finds.
	MostArchived int
}

// Retry is Actions.Retry for one page of a filter, oldest first.
func (b Bulk) Retry(ctx context.Context, caller Caller, request wire.Bulk) (wire.BulkResult, error) {
	return b.step(ctx, caller, job{Action: actionRetry, Filter: request.Filter, To: request.Retarget}, request)
}

// Cancel is Actions.Cancel for one page of a filter.
func (b Bulk) Cancel(ctx context.Context, caller Caller, request wire.Bulk) (wire.BulkResult, error) {
	return b.step(ctx, caller, job{Action: actionCancel, Filter: request.Filter, To: request.Retarget}, request)
}

// Erase erases one page of a filter. Unlike Eraser.Erase, it leaves alone any other notification that has had the same id.
func (b Bulk) Erase(ctx context.Context, caller Caller, request wire.Bulk) (wire.BulkResult, error) {
	return b.step(ctx, caller, job{Action: actionErase, Filter: request.Filter, To: request.Retarget}, request)
}

func (b Bulk) step(ctx context.Context, caller Caller, j job, request wire.Bulk) (wire.BulkResult, error) {
	if request.Pin != "" {
		return b.pinnedStep(ctx, caller, j, request)
	}
	if err := j.check(); err != nil {
		return wire.BulkResult{}, err
	}
	find := b.Records.find
	if j.Action == actionRetry {
		find = b.findOldest
	}
	records, cursor, err := find(ctx, caller, wire.Query{Filter: j.Filter, Limit: request.Limit, Cursor: request.Cursor})
	records = withoutErased(records)
	if err != nil || request.DryRun {
		return wire.BulkResult{Matched: len(records), NextCursor: cursor}, err
	}
	subjects := make([]subject, len(records))
	for i, record := range records {
		subjects[i] = listedSubject(record)
	}
	if j.Action == actionRetry && len(records) > 0 {
		subjects, err = b.orderPage(ctx, caller, j.Filter, subjects, records[len(records)-1])
		if err != nil {
			return wire.BulkResult{}, err
		}
	}
	result, err := b.change(ctx, caller, j, subjects)
	result.NextCursor = cursor
	b.Trail.AddPart(ctx, audit.Part{AuditEntry: j.auditEntry(caller), Count: result.Changed, IsFirst: request.Cursor == "", IsLast: cursor == "" && err == nil})
	if err != nil {
		err = fmt.Errorf("stopped after changing at least %d of this page's %d: %w", result.Changed, result.Matched, err)
	}
	return result, err
}

// withoutErased leaves out the records on which no action is left to take.
func withoutErased(records []store.Record) []store.Record {
	return slices.DeleteFunc(records, func(record store.Record) bool { return record.Erased != 0 })
}

func listedSubject(record store.Record) subject {
	return subject{id: record.ID, onlyStates: record.State, onlyCreated: record.Created}
}

// orderPage is predecessorsFirst for a walk with no pin, whose later pages have what its filter takes after the last record.
func (b Bulk) orderPage(ctx context.Context, caller Caller, filter wire.Filter, page []subject, last store.Record) ([]subject, error) {
	selected, err := b.Records.newSelector(ctx, caller, wire.Query{Filter: filter})
	if err != nil {
		return nil, err
	}
	return b.ordererFor(filter).predecessorsFirst(ctx, page, func(_ context.Context, record store.Record) (subject, bool, error) {
		isLater := record.Created > last.Created && (filter.Until.IsZero() || time.UnixMicro(record.Created).Before(filter.Until))
		return listedSubject(record), isLater && record.State != store.Pending && selected.takes(record), nil
	})
}

// findOldest is Records.find for a walk from the oldest record to the newest that there was when the walk began.
// Without that end it would follow new submissions for ever. Its cursor is the end, a slash, and the position.
func (b Bulk) findOldest(ctx context.Context, caller Caller, query wire.Query) ([]store.Record, string, error) {
	end, position, isOwnCursor := strings.Cut(query.Cursor, "/")
	switch {
	case query.Cursor == "":
		newest, _, err := b.Records.find(ctx, Caller{}, wire.Query{Filter: wire.Filter{State: query.State}, Limit: 1})
		if err != nil {
			return nil, "", err
		}
		for _, record := range newest {
			end = time.UnixMicro(record.Created + 1).UTC().Format(time.RFC3339Nano)
		}
	case !isOwnCursor: // a list or the first release made it, and their walks go the other way
		return b.Records.find(ctx, caller, query)
	}
	if until, err := wire.ParseTime(end); err == nil && (query.Until.IsZero() || until.Before(query.Until)) {
		query.Until = until
	}
	query.OldestFirst, query.Cursor = true, position
	records, position, err := b.Records.find(ctx, caller, query)
	if position == "" {
		return records, "", err
	}
	return records, end + "/" + position, err
}

// change does a job to each subject, beginning them in order. A bad notification is reported and passed over,
// while a store's trouble stops the page.
func (b Bulk) change(ctx context.Context, caller Caller, j job, subjects []subject) (wire.BulkResult, error) {
	if j.Action == actionErase {
		return b.erasePage(ctx, caller, j, subjects)
	}
	result := wire.BulkResult{Matched: len(subjects)}
	var mu sync.Mutex
	changes, failed := errgroup.WithContext(ctx)
	changes.SetLimit(max(len(subjects)/retryRounds, 1))
	if j.Action == actionCancel {
		changes.SetLimit(cancelsAtOnce)
	}
	done := map[string]chan struct{}{}
	for _, s := range subjects {
		predecessorDone, ownDone := done[s.after], make(chan struct{})
		done[s.id] = ownDone
		changes.Go(func() error {
			if predecessorDone != nil {
				select {
				case <-predecessorDone:
				case <-failed.Done():
				}
			}
			if failed.Err() != nil {
				return failed.Err()
			}
			changed, refusal, err := b.changeOne(ctx, caller, j, s)
			if err == nil { // or else its successor must not go
				close(ownDone)
			}
			mu.Lock()
			defer mu.Unlock()
			if changed {
				result.Changed++
			} else if refusal != "" {
				result.Refused = append(result.Refused, wire.BatchResult{ID: s.id, Status: http.StatusBadRequest, Error: refusal})
			}
			return err
		})
	}
	err := changes.Wait()
	return result, err
}

// changeOne returns an error only for a store's trouble.
func (b Bulk) changeOne(ctx context.Context, caller Caller, j job, s subject) (changed bool, refusal string, err error) {
	if j.Action == actionCancel {
		changed, err = b.Actions.cancel(ctx, caller, s)
	} else {
		changed, err = b.Actions.retry(ctx, caller, s, j.To)
	}
	switch {
	case failure.IsBad(err):
		refusal = err.Error()
	case !errors.Is(err, failure.ErrNotFound):
		return changed, "", err
	}
	return changed, refusal, b.passOver(ctx, s, refusal)
}
