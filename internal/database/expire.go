package database

import (
	"context"
	"database/sql"

	"github.com/redial-notifier/redial/store"
)

// expiry is the input of expired.sql.
type expiry struct {
	Before int64
	Limit  int
}

// Expire deletes the rows that ended first, if they did so before a Unix millisecond, and takes them out of the totals.
// It deletes up to limit, and any others that ended in the same millisecond as the last of those. It returns how many that was.
func (db *DB) Expire(ctx context.Context, before int64, limit int) (deleted int, _ error) {
	var last sql.NullInt64
	if err := statement(db, "expired", expiry{Before: before, Limit: limit}).one(ctx, db.writer, &last); err != nil || !last.Valid {
		return 0, err
	}
	_, err := db.write(ctx, 0, func(tx *sql.Tx) error {
		changes := totals{}
		err := statement(db, "expire", last.Int64).each(ctx, tx, func(rows *sql.Rows) error {
			var r store.Record
			var as counting
			if err := rows.Scan(&r.Created, &r.Merchant, &r.Host, &as); err != nil {
				return err
			}
			changes.add(groupsOf(r), as, -1)
			deleted++
			return nil
		})
		if err != nil {
			return err
		}
		return changes.apply(ctx, db, tx)
	})
	return deleted, err
}
