package desk

import (
	"context"
	"errors"
	"net/http"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/redial-notifier/redial/notifier/internal/failure"
	"github.com/redial-notifier/redial/notifier/wire"
)

// bulkFanOut is how many records of a page are changed at once.
const bulkFanOut = 64

// RetryMany is Retry for one page of a filter.
func (a Actions) RetryMany(ctx context.Context, caller Caller, bulk wire.Bulk) (wire.BulkResult, error) {
	if err := checkRetarget(bulk.Retarget); err != nil {
		return wire.BulkResult{}, err
	}
	return a.changePage(ctx, caller, bulk, func(s subject) (bool, error) { return a.retry(ctx, caller, s, bulk.Retarget) })
}

// CancelMany is Cancel for one page of a filter.
func (a Actions) CancelMany(ctx context.Context, caller Caller, bulk wire.Bulk) (wire.BulkResult, error) {
	if bulk.Retarget != (wire.Retarget{}) {
		return wire.BulkResult{}, &wire.InvalidError{Field: "notify_url", Reason: "a cancel takes no new target"}
	}
	if bulk.State == wire.Delivered {
		return wire.BulkResult{}, &wire.InvalidError{Field: "filter.state", Reason: "what is delivered cannot be cancelled"}
	}
	return a.changePage(ctx, caller, bulk, func(s subject) (bool, error) { return a.cancel(ctx, caller, s) })
}

// changePage applies an action to each record of a page. A bad notification is reported and passed over,
// while a store's trouble stops the page.
func (a Actions) changePage(ctx context.Context, caller Caller, bulk wire.Bulk, change func(subject) (changed bool, _ error)) (wire.BulkResult, error) {
	if bulk.State == "" {
		return wire.BulkResult{}, &wire.InvalidError{Field: "filter.state", Reason: "is required, so that nothing is changed by an oversight"}
	}
	records, cursor, err := a.Records.find(ctx, caller, bulk.Query)
	result := wire.BulkResult{Matched: len(records), NextCursor: cursor}
	if err != nil || bulk.DryRun {
		return result, err
	}
	var mu sync.Mutex
	changes, failed := errgroup.WithContext(ctx)
	changes.SetLimit(bulkFanOut)
	for _, record := range records {
		changes.Go(func() error {
			if failed.Err() != nil {
				return failed.Err()
			}
			changed, err := change(subject{id: record.ID, onlyState: bulk.State})
			mu.Lock()
			defer mu.Unlock()
			switch {
			case failure.IsBad(err):
				result.Refused = append(result.Refused, wire.BatchResult{ID: record.ID, Status: http.StatusBadRequest, Error: err.Error()})
			case err != nil && !errors.Is(err, failure.ErrNotFound):
				return err
			case changed:
				result.Changed++
			}
			return nil
		})
	}
	err = changes.Wait()
	return result, err
}
