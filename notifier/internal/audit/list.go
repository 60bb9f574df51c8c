package audit

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"regexp"
	"time"

	"github.com/redial-notifier/redial/internal/database"
	"github.com/redial-notifier/redial/notifier/internal/archive"
	"github.com/redial-notifier/redial/notifier/internal/wait"
	"github.com/redial-notifier/redial/notifier/wire"
)

const defaultPageSize = 100

var cursorPattern = regexp.MustCompile(`^([0-9a-f]{16}[A-Z2-7]{8})?$`)

// List returns one page of the entries that the database has, newest first.
func (t *Trail) List(ctx context.Context, query wire.AuditQuery) (wire.AuditPage, error) {
	page := wire.AuditPage{Items: []wire.AuditEntry{}}
	switch err := (wire.Query{Limit: query.Limit}).Validate(); {
	case err != nil:
		return page, err
	case !cursorPattern.MatchString(query.Cursor):
		return page, &wire.InvalidError{Field: "cursor", Reason: "is not a next_cursor of the audit trail"}
	case !t.archive.IsOn():
		return page, fmt.Errorf("%w; until then, the log has it", archive.NeedsDatabase("reading the audit trail"))
	}
	limit := cmp.Or(query.Limit, defaultPageSize)
	rows, err := t.search(ctx, newSearch(query, limit+1)) // one more tells whether the list goes on
	if err != nil {
		return page, fmt.Errorf("the audit trail cannot be read while its database is away, but no entry is lost: %w", err)
	}
	if len(rows) > limit {
		rows, page.NextCursor = rows[:limit], rows[limit-1].ID
	}
	for _, row := range rows {
		page.Items = append(page.Items, wire.AuditEntry{At: time.UnixMicro(row.At).UTC(), By: row.By, Action: row.Action,
			Target: row.Target, Detail: row.Detail, Count: row.Count})
	}
	return page, nil
}

func newSearch(query wire.AuditQuery, limit int) database.AuditSearch {
	before := database.AuditPlace(math.MaxInt64)
	if !query.Until.IsZero() {
		before = database.AuditPlace(query.Until.UnixMicro())
	}
	return database.AuditSearch{From: database.AuditPlace(query.Since.UnixMicro()), Before: min(before, cmp.Or(query.Cursor, before)),
		By: []byte(query.By), Action: query.Action, Target: []byte(query.Target), Limit: limit}
}

func (t *Trail) search(ctx context.Context, search database.AuditSearch) ([]database.AuditRow, error) {
	ctx, cancel := context.WithTimeout(ctx, wait.Patience)
	defer cancel()
	db, err := t.archive.Usable(ctx)
	if err != nil {
		return nil, err
	}
	return db.Audit(ctx, search)
}
