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
