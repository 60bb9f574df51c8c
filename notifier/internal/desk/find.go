package desk

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/redial-notifier/redial/notifier/internal/archive"
	"github.com/redial-notifier/redial/notifier/internal/stored"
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

var errCursor = &wire.InvalidError{Field: "cursor", Reason: "is not a next_cursor of this API"}

// find returns one page of the records that match a query, without their bodies, and the cursor of the next page.
func (r Records) find(ctx context.Context, caller Caller, query wire.Query) (found []store.Record, cursor string, _ error) {
	ctx, cancel := context.WithTimeout(ctx, wait.Patience)
	defer cancel()
	selected, err := r.newSelector(ctx, caller, query)
	if err != nil {
		return nil, "", err
	}
	limit, deadline := cmp.Or(query.Limit, defaultPageSize), time.Now().Add(r.ScanTime)
	scan := selected.scan()
	scan.OldestFirst, scan.Limit = query.OldestFirst, min(limit+1, scanStep) // one more tells whether the list goes on
	if query.Cursor != "" {
		position, err := parseCursor(query.Cursor)
		if err != nil {
			return nil, "", err
		}
		skipTo(&scan.Scan, position)
	}
	for size := 0; ; {
		records, more, err := r.Archive.Scan(ctx, scan)
		if err != nil {
			return nil, "", err
		}
		before := len(found)
		for _, record := range records {
			if !selected.takes(record) {
				continue
			}
			if len(found) == limit || size > maxPageBytes {
				return found, cursorAfter(found[len(found)-1]), nil
			}
			found, size = append(found, record), size+len(record.Head)
		}
		if !more {
			return found, "", nil
		}
		last := records[len(records)-1]
		// A short page would tell a merchant that others have many with the same reference, and when.
		mayEndShort := caller.merchant == "" || selected.Reference == ""
		if mayEndShort && time.Now().After(deadline) {
			return found, cursorOfShortPage(caller, found, last, scan.OldestFirst), nil
		}
		skipTo(&scan.Scan, stored.PositionOf(last))
		scan.Limit = scanStep
		if len(found)-before == len(records) { // the next are likely to match too, so read no more than the page needs
			scan.Limit = min(limit+1-len(found), scanStep)
		}
	}
}

// skipTo has a scan go on after a position, unless it begins later anyway.
func skipTo(scan *store.Scan, position store.Position) {
	switch {
	case scan.OldestFirst:
		scan.After = position
	case scan.Before.ID != "" || scan.Before.Created == 0 || position.Created < scan.Before.Created:
		scan.Before = position
	}
}

func cursorAfter(record store.Record) string { return fmt.Sprintf("%d.%s", record.Created, record.ID) }

// cursorOfShortPage goes on after the last record that was looked at, without naming it if the caller may not see it.
func cursorOfShortPage(caller Caller, found []store.Record, last store.Record, oldestFirst bool) string {
	if caller.sees(last) {
		return cursorAfter(last)
	}
	if len(found) > 0 && found[len(found)-1].Created == last.Created {
		return cursorAfter(found[len(found)-1])
	}
	// The next page begins with all that were created in that microsecond.
	last.ID = archive.AfterEveryID
	if oldestFirst {
		last.ID = archive.BeforeEveryID
	}
	return cursorAfter(last)
}

func parseCursor(cursor string) (store.Position, error) {
	digits, id, _ := strings.Cut(cursor, ".")
	created, err := strconv.ParseInt(digits, 10, 64)
	if err != nil || id == "" {
		return store.Position{}, errCursor
	}
	return store.Position{Created: created, ID: id}, nil
}
