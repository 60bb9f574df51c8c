package database

import (
	"context"
	"database/sql"

	"github.com/redial-notifier/redial/internal/ledger"
	"github.com/redial-notifier/redial/store"
)

// key names a row within its namespace. An id can be used again once its retention is over, and then has a second row.
type key struct {
	id      string
	created int64
}

func keyOf(r store.Record) key { return key{r.ID, r.Created} }

// archivedRow is what Put needs to know of a row that exists already. It has no body.
type archivedRow struct {
	ledger.WholeRecord
	counting counting
}

// Committed answers Put.
type Committed struct {
	Commits int64 // the archive's new count
	// Unerased are the records that came with content although their rows are erased.
	Unerased []store.Position
}

// Put archives records and corrects the totals, in one transaction.
// It may be repeated: a row never goes back to an earlier version, keeps every event that it had, and stays erased.
// isWhole is asked before a record's document replaces that of its row.
func (db *DB) Put(ctx context.Context, batch []ledger.WholeRecord, isWhole func(store.Record) bool) (committed Committed, err error) {
	latest := make(map[key]int, len(batch)) // a record may be listed twice, and what was read later is newer
	for i, ended := range batch {
		latest[keyOf(ended.Record)] = i
	}
	committed.Commits, err = db.write(ctx, 1, func(tx *sql.Tx) error {
		existing, err := db.readExisting(ctx, tx, batch)
		if err != nil {
			return err
		}
		inserts, changes := bulk{name: "insert"}, totals{}
		for i, ended := range batch {
			if latest[keyOf(ended.Record)] != i {
				continue
			}
			old, exists := existing[keyOf(ended.Record)]
			if old.Record.Erased != 0 && ended.Record.Erased == 0 {
				committed.Unerased = append(committed.Unerased, store.Position{ID: ended.Record.ID, Created: ended.Record.Created})
			}
			if exists {
				ended = newer(old.WholeRecord, ended, isWhole)
				changes.add(groupsOf(old.Record), old.counting, -1)
				if err := statement(db, "update", newUpdate(ended)).run(ctx, tx); err != nil {
					return err
				}
			} else {
				inserts.add(columnsOf(ended)...)
			}
			changes.add(groupsOf(ended.Record), countingOf(ended), 1)
		}
		if err := inserts.run(ctx, db, tx); err != nil {
			return err
		}
		return changes.apply(ctx, db, tx)
	})
	return committed, err
}

func (db *DB) readExisting(ctx context.Context, tx *sql.Tx, batch []ledger.WholeRecord) (map[key]archivedRow, error) {
	ids, existing := bulk{name: "existing"}, map[key]archivedRow{}
	for _, ended := range batch {
		ids.add(ended.Record.ID)
	}
	return existing, ids.each(ctx, db, tx, func(rows *sql.Rows) (err error) {
		var row archivedRow
		var history []byte
		row.Record, err = scanRecord(rows, &history, &row.counting)
		row.History = unpackHistory(history)
		existing[keyOf(row.Record)] = row
		return err
	})
}

// newer returns what a row becomes when its record is archived again. It has no head if the row is to keep its document.
func newer(old, next ledger.WholeRecord, isWhole func(store.Record) bool) ledger.WholeRecord {
	given := next.Record
	next.History = JoinHistories(old.History, next.History)
	attempts := max(old.Record.Attempts, next.Record.Attempts)
	if compareVersions(next.Record.Version, old.Record.Version) < 0 {
		next.Record = old.Record
		next.Record.Head = nil
	} else if !isWhole(next.Record) {
		next.Record.Head = nil
	}
	next.Record.Attempts = attempts
	switch {
	case old.Record.Erased != 0:
		next.Record.Head = nil
		return next.WithoutTexts(old.Record.Erased)
	case given.Erased != 0:
		next.Record.Document = given.Document
		return next.WithoutTexts(given.Erased)
	}
	return next
}

// update is the input of update.sql.
type update struct {
	store.Record
	Host, Merchant, Reference []byte
	Counting                  int64
	Details, History          []byte
}

func newUpdate(e ledger.WholeRecord) update {
	r := e.Record
	r.Body = blob(r.Body)
	return update{Record: r, Host: blob(r.Host), Merchant: blob(r.Merchant), Reference: blob(r.Reference), Counting: int64(countingOf(e)),
		Details: packDetails(r), History: packHistory(e.History)}
}
