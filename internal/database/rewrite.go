package database

import (
	"context"
	"database/sql"

	"github.com/redial-notifier/redial/internal/ledger"
	"github.com/redial-notifier/redial/store"
)

// mostRewrittenBytes ends a transaction of Rewrite early, so that the archiver never waits long for it.
const mostRewrittenBytes = 4 << 20

// Rewriting is one step of a walk through all rows, in the order of their ids.
type Rewriting struct {
	After store.Position
	Limit int
	// NeedsBody says whether Change is to get a row's body. Without it, Change cannot change the document.
	NeedsBody func(store.Record) bool
	// Change may change a row's document and texts, and reports whether it has.
	Change func(*ledger.WholeRecord) bool
}

// Rewrite takes a step in one transaction, so that no other write comes between a row's reading and its writing.
// It returns the place of the last row that it looked at, which is zero once there are no more.
func (db *DB) Rewrite(ctx context.Context, step Rewriting) (last store.Position, _ error) {
	_, err := db.write(ctx, 0, func(tx *sql.Tx) error {
		rows, err := db.readOnward(ctx, tx, step)
		for bytes := 0; err == nil && len(rows) > 0 && bytes < mostRewrittenBytes; rows = rows[1:] {
			row := &rows[0]
			err = db.rewriteRow(ctx, tx, step, row)
			last, bytes = store.Position{ID: row.Record.ID, Created: row.Record.Created}, bytes+len(row.Record.Body)
		}
		return err
	})
	return last, err
}

func (db *DB) readOnward(ctx context.Context, tx *sql.Tx, step Rewriting) (found []ledger.WholeRecord, _ error) {
	err := statement(db, "walk", step).each(ctx, tx, func(rows *sql.Rows) error {
		var history []byte
		record, err := scanRecord(rows, &history)
		found = append(found, ledger.WholeRecord{Record: record, History: unpackHistory(history)})
		return err
	})
	return found, err
}

func (db *DB) rewriteRow(ctx context.Context, tx *sql.Tx, step Rewriting, row *ledger.WholeRecord) error {
	needsBody := step.NeedsBody(row.Record)
	if needsBody {
		if err := statement(db, "body", row.Record).one(ctx, tx, &row.Record.Body); err != nil {
			return err
		}
	}
	if !step.Change(row) {
		return nil
	}
	if !needsBody {
		row.Record.Head = nil
	}
	return statement(db, "rewrite", newUpdate(*row)).run(ctx, tx)
}

// Purge removes from the database's files what its rows no longer have, as far as that can be done at once.
func (db *DB) Purge(ctx context.Context) { db.dialect.purge(ctx, db.writer) }

// PurgeIfOwed repeats a Purge that could not finish, as during a backup. Call it regularly; it costs nothing while none is owed.
func (db *DB) PurgeIfOwed(ctx context.Context) { db.dialect.purgeIfOwed(ctx, db.writer) }
