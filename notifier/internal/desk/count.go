package desk

import (
	"context"
	"time"

	"github.com/redial-notifier/redial/notifier/internal/wait"
	"github.com/redial-notifier/redial/notifier/wire"
)

// mostRowsCounted bounds a count of archived rows, each of which has to be compared with Redis.
const mostRowsCounted = 10_000

// count returns how many records match a filter. That is only a lower bound if the archive has very many of them,
// or if no index serves the filter and ScanTime runs out.
func (r Records) count(ctx context.Context, caller Caller, filter wire.Filter) (total int, isAtLeast bool, _ error) {
	ctx, cancel := context.WithTimeout(ctx, wait.Patience)
	defer cancel()
	query := wire.Query{Filter: filter, Limit: wire.MaxBatch}
	selected, err := r.newSelector(ctx, caller, query)
	if err != nil {
		return 0, false, err
	}
	if !selected.isIndexed() {
		return r.countOneByOne(ctx, caller, query)
	}
	scan, inRedis := selected.scan(), 0
	redisCanCount := filter.ReferencePrefix == ""
	if redisCanCount {
		inRedis, err = r.Store.Count(ctx, scan.Scan)
		if err != nil {
			return 0, false, err
		}
	}
	scan.Limit = mostRowsCounted
	switch rows, err := r.Archive.CountRows(ctx, scan); {
	case err != nil:
		return 0, false, err
	case rows == 0 && redisCanCount:
		return inRedis, false, nil
	case rows == mostRowsCounted:
		return max(rows, inRedis), true, nil
	}
	total, isAtLeast, err = r.countOneByOne(ctx, caller, query)
	if isAtLeast {
		total = max(total, inRedis)
	}
	return total, isAtLeast, err
}

func (r Records) countOneByOne(ctx context.Context, caller Caller, query wire.Query) (total int, isAtLeast bool, _ error) {
	for deadline := time.Now().Add(r.ScanTime); ; {
		records, cursor, err := r.find(ctx, caller, query)
		total, query.Cursor = total+len(records), cursor
		if err != nil || cursor == "" || time.Now().After(deadline) {
			return total, cursor != "", err
		}
	}
}
