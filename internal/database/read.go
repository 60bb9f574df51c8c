package database

import (
	"context"
	"database/sql"

	"github.com/redial-notifier/redial/store"
)

// Read asks for one row. Its ID must be a valid one.
type Read struct {
	store.Read
	Created int64 // zero for the id's newest row
}

// Read answers as the store's Read does, but for Now. Its verdict is Done or Missing.
func (db *DB) Read(ctx context.Context, read Read) (store.Reading, error) {
	reading := store.Reading{Result: store.Result{Verdict: store.Missing}}
	err := statement(db, "read", read).each(ctx, db.lookups, func(rows *sql.Rows) (err error) {
		var history, body []byte
		reading.Record, err = scanRecord(rows, &history, &reading.Size, &body)
		reading.Verdict, reading.Record.Body = store.Done, body
		if read.History {
			reading.History = unpackHistory(history)
		}
		return err
	})
	return reading, err
}

// Uses returns the times of creation of all the rows that have an id, the earliest first. The id must be a valid one.
func (db *DB) Uses(ctx context.Context, id string) (uses []int64, _ error) {
	err := statement(db, "uses", id).each(ctx, db.lookups, func(rows *sql.Rows) error {
		uses = append(uses, 0)
		return rows.Scan(&uses[len(uses)-1])
	})
	return uses, err
}

// Kept counts all the rows.
func (db *DB) Kept(ctx context.Context) (rows int, _ error) {
	err := statement(db, "kept", struct{}{}).one(ctx, db.searches, &rows)
	return rows, err
}
