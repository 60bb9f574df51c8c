package desk

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/redial-notifier/redial/notifier/internal/wait"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
)

const (
	defaultPageSize = 100
	// scanStep is how many records one script reads, so that Redis is never busy for long.
	scanStep = 250
	// maxPageBytes ends a page early if its URLs and headers are long.
	maxPageBytes = 4 << 20
)

// find returns one page of the records that match a query, without their bodies, and the cursor of the next page.
func (r Records) find(ctx context.Context, caller Caller, query wire.Query) (found []store.Record, cursor string, _ error) {
	scan, err := newScan(query)
	if err != nil {
		return nil, "", err
	}
	ctx, cancel := context.WithTimeout(ctx, wait.Patience)
	defer cancel()
	limit, deadline := cmp.Or(query.Limit, defaultPageSize), time.Now().Add(r.ScanTime)
	scan.Limit = min(limit+1, scanStep) // one more tells whether the list goes on
	for size := 0; ; {
		records, err := r.Store.Scan(ctx, scan)
		if err != nil {
			return nil, "", err
		}
		for _, record := range records {
			if !caller.sees(record) || !matches(query.Filter, scan.Host, record) {
				continue
			}
			if len(found) == limit || size > maxPageBytes {
				return found, cursorAfter(found[len(found)-1]), nil
			}
			found, size = append(found, record), size+len(record.Head)
		}
		if len(records) < scan.Limit {
			return found, "", nil
		}
		last := records[len(records)-1]
		if time.Now().After(deadline) {
			return found, cursorOfShortPage(caller, found, last), nil
		}
		scan.Before, scan.Limit = store.Position{Created: last.Created, ID: last.ID}, scanStep
	}
}

// matches takes the filter's host in its canonical form. A record with no state is only a leftover of an index.
func matches(filter wire.Filter, host string, record store.Record) bool {
	is := func(wanted, actual string) bool { return wanted == "" || wanted == actual }
	return record.State != "" && is(string(filter.State), record.State) && is(host, record.Host) && is(filter.Merchant, record.Merchant) &&
		is(filter.Reference, record.Reference) && is(filter.Profile, record.Profile) && is(string(filter.Outcome), record.Outcome) &&
		(!filter.Attempted || record.Attempts > 0)
}

func cursorAfter(record store.Record) string { return fmt.Sprintf("%d.%s", record.Created, record.ID) }

// cursorOfShortPage goes on after the last record that was looked at, without naming it if the caller may not see it.
func cursorOfShortPage(caller Caller, found []store.Record, last store.Record) string {
	if caller.sees(last) {
		return cursorAfter(last)
	}
	if len(found) > 0 && found[len(found)-1].Created == last.Created {
		return cursorAfter(found[len(found)-1])
	}
	last.ID = "~" // sorts above every id, so the next page begins with all that were created in that microsecond
	return cursorAfter(last)
}

func parseCursor(cursor string) (store.Position, error) {
	digits, id, _ := strings.Cut(cursor, ".")
	created, err := strconv.ParseInt(digits, 10, 64)
	if err != nil || id == "" {
		return store.Position{}, &wire.InvalidError{Field: "cursor", Reason: "is not a next_cursor of this API"}
	}
	return store.Position{Created: created, ID: id}, nil
}

func newScan(query wire.Query) (scan store.Scan, err error) {
	if err := query.Validate(); err != nil {
		return scan, err
	}
	scan = store.Scan{State: string(query.State), Merchant: query.Merchant, Reference: query.Reference}
	if query.Host != "" {
		scan.Host, err = wire.ParseHost(query.Host)
		if err != nil {
			return scan, err
		}
	}
	roundUp := func(at time.Time) int64 { return max(at.Add(time.Microsecond-1).UnixMicro(), 1) }
	if !query.Since.IsZero() {
		scan.Since = roundUp(query.Since)
	}
	if !query.Until.IsZero() {
		scan.Before.Created = roundUp(query.Until)
	}
	if query.Cursor != "" {
		position, err := parseCursor(query.Cursor)
		if err != nil {
			return scan, err
		}
		if query.Until.IsZero() || position.Created < scan.Before.Created {
			scan.Before = position
		}
	}
	return scan, nil
}
