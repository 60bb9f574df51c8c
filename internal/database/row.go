package database

import (
	"cmp"
	"database/sql"
	"fmt"
	"slices"

	"github.com/redial-notifier/redial/internal/ledger"
	"github.com/redial-notifier/redial/store"
)

const (
	dayMicroseconds = 24 * 60 * 60 * 1_000_000
	// maxHistory is as many events as Redis keeps.
	maxHistory = 200
)

// dayOf returns the UTC day of a time, counted from 1970.
func dayOf(microseconds int64) int64 { return microseconds / dayMicroseconds }

// blob returns what a column of bytes takes, where nil would be NULL.
func blob[Bytes string | []byte](value Bytes) []byte {
	if len(value) == 0 {
		return []byte{}
	}
	return []byte(value)
}

// columnsOf returns a row's values in the order of insert.sql. Users' text is stored as bytes, since PostgreSQL's text cannot hold NUL.
func columnsOf(e ledger.WholeRecord) []any {
	r := e.Record
	return []any{r.ID, r.Created, dayOf(r.Created), blob(r.Merchant), blob(r.Reference), r.State, r.Finished, int64(countingOf(e)), blob(r.Host),
		packDetails(r), packHistory(e.History), blob(r.Head), blob(r.Body)}
}

// scanRecord reads the columns that the template "record" in parts.sql lists, and then some more.
// A row whose details are damaged comes with no head, as a damaged record in Redis does.
func scanRecord(rows *sql.Rows, more ...any) (r store.Record, _ error) {
	var packed sql.RawBytes
	if err := rows.Scan(append([]any{&r.ID, &r.Created, &r.State, &r.Finished, &r.Host, &r.Merchant, &r.Reference, &packed, &r.Head}, more...)...); err != nil {
		return r, fmt.Errorf("reading a row: %w", err)
	}
	if unpackDetails(packed, &r) != nil {
		r.Head = nil
	}
	r.Queued = true
	return r, nil
}

// compareVersions orders two ends of one notification. Within an epoch a delivery is the last word: after a loss of Redis
// it can come at a lower step than an exhaustion did before.
func compareVersions(a, b store.Version) int {
	rank := func(v store.Version) int {
		if v.State == store.Delivered {
			return 1
		}
		return 0
	}
	return cmp.Or(cmp.Compare(a.Epoch, b.Epoch), cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Step, b.Step))
}

// JoinHistories adds to an archived history the events that it lacks. So a record that was rebuilt with no history forgets nothing.
func JoinHistories(archived, recent []store.Event) []store.Event {
	joined := slices.Clone(archived)
	for _, event := range recent {
		isSame := func(known store.Event) bool {
			return known.Token == event.Token && known.Number == event.Number && known.At == event.At
		}
		if !slices.ContainsFunc(archived, isSame) {
			joined = append(joined, event)
		}
	}
	return joined[max(len(joined)-maxHistory, 0):]
}
