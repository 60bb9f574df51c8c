package database

import (
	"context"
	"database/sql"
	"fmt"
)

// AuditRow is an entry of the audit trail, or one part of an entry that takes many requests.
type AuditRow struct {
	ID  string // begins with AuditPlace of At
	Run string // the same in all the parts of one entry
	At  int64  // Unix microseconds

	By, Action, Target, Detail string
	Count                      *int
}

// AuditPlace sorts after the ids of all rows before a Unix microsecond, and before those of all others.
func AuditPlace(at int64) string { return fmt.Sprintf("%016x", max(at, 0)) }

// AddAudit may be repeated.
func (db *DB) AddAudit(ctx context.Context, rows []AuditRow) error {
	inserts := bulk{name: "add_audit"}
	for _, row := range rows {
		inserts.add(row.ID, row.Run, row.At, blob(row.By), row.Action, blob(row.Target), blob(row.Detail), row.Count)
	}
	_, err := db.write(ctx, 0, func(tx *sql.Tx) error { return inserts.run(ctx, db, tx) })
	return err
}

// AuditSearch asks for entries, the newest first. A field that is empty matches any.
type AuditSearch struct {
	From, Before string // ids or places; both are required
	By, Target   []byte
	Action       string
	Limit        int
}

// Audit returns each entry as its first row, with the count of all its rows.
func (db *DB) Audit(ctx context.Context, search AuditSearch) (entries []AuditRow, _ error) {
	search.Before, search.Action = asText(search.Before), asText(search.Action)
	err := statement(db, "audit", search).each(ctx, db.searches, func(rows *sql.Rows) error {
		var e AuditRow
		err := rows.Scan(&e.ID, &e.At, &e.By, &e.Action, &e.Target, &e.Detail, &e.Count)
		entries = append(entries, e)
		return err
	})
	return entries, err
}

// ExpireAudit deletes up to some thousands of the rows from before a Unix microsecond.
// Usually there are none, so it asks before it takes the write lock.
func (db *DB) ExpireAudit(ctx context.Context, before int64) error {
	var isDue bool
	if err := statement(db, "has_expired_audit", AuditPlace(before)).one(ctx, db.lookups, &isDue); err != nil || !isDue {
		return err
	}
	_, err := db.write(ctx, 0, func(tx *sql.Tx) error { return statement(db, "expire_audit", AuditPlace(before)).run(ctx, tx) })
	return err
}
