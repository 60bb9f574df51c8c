package database

import (
	"context"
	"database/sql"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/redial-notifier/redial/store"
)

// Scan asks for delivered and cancelled rows as the store's Scan does, and the caller has to filter them in the same way.
// An exhausted record stays whole in Redis, so no scan looks for its row.
type Scan struct {
	store.Scan
	ReferencePrefix string // is used unless Reference is
}

// States returns those of the scan's states that the archive answers for.
func (s Scan) States() []string {
	return slices.DeleteFunc([]string{store.Delivered, store.Cancelled}, func(state string) bool {
		return s.State != "" && !slices.Contains(strings.Split(s.State, ","), state)
	})
}

// search is a Scan as the templates take it.
type search struct {
	States         []string
	Merchant, Host []byte // at most one of them, and no host with a reference
	// The references from the first of these up to the second, which is left out, are wanted. Both are empty if any is.
	FromReference, ToReference []byte
	FirstDay, LastDay          int64
	After, Before              store.Position
	OldestFirst                bool
	Limit                      int
}

// OtherStates are those that a row can have, and the search does not want.
func (q search) OtherStates() []string {
	return slices.DeleteFunc([]string{store.Delivered, store.Exhausted, store.Cancelled}, func(state string) bool { return slices.Contains(q.States, state) })
}

func (s Scan) search() search {
	q := search{States: s.States(), After: s.After, Before: s.Before, OldestFirst: s.OldestFirst, Limit: s.Limit}
	if q.Before == (store.Position{}) {
		q.Before.Created = math.MaxInt64
	}
	if q.After.Created < s.Since {
		q.After = store.Position{Created: s.Since} // every id sorts after the empty one
	}
	q.After.ID, q.Before.ID = asText(q.After.ID), asText(q.Before.ID)
	q.FirstDay, q.LastDay = dayOf(q.After.Created), dayOf(q.Before.Created)
	q.Merchant = []byte(s.Merchant)
	switch {
	case s.Reference != "":
		q.FromReference, q.ToReference = []byte(s.Reference), []byte(s.Reference+"\x00")
	case s.ReferencePrefix != "": // a range has no wildcards, and no UTF-8 has this byte
		q.FromReference, q.ToReference = []byte(s.ReferencePrefix), []byte(s.ReferencePrefix+"\xff")
	case s.Merchant == "":
		q.Host = []byte(s.Host)
	}
	return q
}

// asText drops what PostgreSQL's text cannot hold. A position comes from a cursor, which anybody can write.
func asText(id string) string { return strings.ReplaceAll(strings.ToValidUTF8(id, ""), "\x00", "") }

// Scan returns records without their bodies. Fewer than the limit means that there are no more.
func (db *DB) Scan(ctx context.Context, scan Scan) (records []store.Record, _ error) {
	q, name := scan.search(), "scan"
	if q.FromReference != nil {
		name = "scan_references"
		if err := db.narrowDays(ctx, &q); err != nil {
			return nil, err
		}
	}
	err := statement(db, name, q).each(ctx, db.searches, func(rows *sql.Rows) error {
		record, err := scanRecord(rows)
		records = append(records, record)
		return err
	})
	return records, err
}

// narrowDays leaves a search by reference only as many days as fill its page. The references are indexed day by day,
// so the matches that have to be sorted are those of a few days, however large the archive is.
func (db *DB) narrowDays(ctx context.Context, q *search) error {
	last := &q.FirstDay
	if q.OldestFirst {
		last = &q.LastDay
	}
	err := statement(db, "reference_days", *q).one(ctx, db.searches, last)
	if errors.Is(err, sql.ErrNoRows) { // all the days together do not fill the page
		return nil
	}
	return err
}

// Count returns how many records a Scan would give, up to its limit.
func (db *DB) Count(ctx context.Context, scan Scan) (count int, _ error) {
	err := statement(db, "count", scan.search()).one(ctx, db.searches, &count)
	return count, err
}
