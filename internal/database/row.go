package database

import (
	"bytes"
	"cmp"
	"database/sql"
	"fmt"
	"slices"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/redial-notifier/redial/store"
)

const (
	dayMicroseconds = 24 * 60 * 60 * 1_000_000
	// maxHistory is as many events as Redis keeps.
	maxHistory = 200
)

// dayOf returns the UTC day of a time, counted from 1970.
func dayOf(microseconds int64) int64 { return microseconds / dayMicroseconds }

// details are the fields of a record that no query looks at. They are stored as an array, so new ones go at the end.
type details struct {
	_msgpack struct{} `msgpack:",as_array"` //nolint:unused // read by the encoder

	Digest   string
	Epoch    int64
	Step     int
	Due      int64
	Rung     int
	Attempts int
	Profile  string
	Owner    string
	Outcome  string
	Error    string
	After    string
	Operator bool
	Resume   int64
}

func detailsOf(r store.Record) details {
	return details{Digest: r.Digest, Epoch: r.Epoch, Step: r.Step, Due: r.Due, Rung: r.Rung, Attempts: r.Attempts, Profile: r.Profile,
		Owner: r.Owner, Outcome: r.Outcome, Error: r.Error, After: r.After, Operator: r.Operator, Resume: r.Resume}
}

func (d details) fill(r *store.Record) {
	r.Digest, r.Epoch, r.Step, r.Due, r.Rung, r.Attempts, r.Profile = d.Digest, d.Epoch, d.Step, d.Due, d.Rung, d.Attempts, d.Profile
	r.Owner, r.Outcome, r.Error, r.After, r.Operator, r.Resume = d.Owner, d.Outcome, d.Error, d.After, d.Operator, d.Resume
}

func pack[Value details | []store.Event](value Value) []byte {
	var packed bytes.Buffer
	encoder := msgpack.GetEncoder()
	defer msgpack.PutEncoder(encoder)
	encoder.Reset(&packed)
	encoder.UseCompactInts(true)
	if err := encoder.Encode(&value); err != nil {
		panic(err) // they hold only numbers and strings
	}
	return packed.Bytes()
}

// blob returns what a column of bytes takes, where nil would be NULL.
func blob[Bytes string | []byte](value Bytes) []byte {
	if len(value) == 0 {
		return []byte{}
	}
	return []byte(value)
}

// columnsOf returns a row's values in the order of insert.sql. Users' text is stored as bytes, since PostgreSQL's text cannot hold NUL.
func columnsOf(e store.Ended) []any {
	r := e.Record
	return []any{r.ID, r.Created, dayOf(r.Created), blob(r.Merchant), blob(r.Reference), r.State, r.Finished, int64(countingOf(e)), blob(r.Host),
		pack(detailsOf(r)), pack(e.History), blob(r.Head), blob(r.Body)}
}

// scanRecord reads the columns that the template "record" in parts.sql lists, and then some more.
// A row whose details are damaged comes with no head, as a damaged record in Redis does.
func scanRecord(rows *sql.Rows, more ...any) (r store.Record, _ error) {
	var packed sql.RawBytes
	if err := rows.Scan(append([]any{&r.ID, &r.Created, &r.State, &r.Finished, &r.Host, &r.Merchant, &r.Reference, &packed, &r.Head}, more...)...); err != nil {
		return r, fmt.Errorf("reading a row: %w", err)
	}
	var d details
	if msgpack.Unmarshal(packed, &d) != nil {
		d, r.Head = details{}, nil
	}
	d.fill(&r)
	r.Queued = true
	return r, nil
}

// unpackHistory returns no event if the history is damaged.
func unpackHistory(packed []byte) (events []store.Event) {
	if msgpack.Unmarshal(packed, &events) != nil {
		return nil
	}
	return events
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
