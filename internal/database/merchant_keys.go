package database

import (
	"context"
	"database/sql"

	"github.com/redial-notifier/redial/internal/ledger"
)

// KeysAfter answers as ledger.SigningKeys does for Redis's copy.
func (db *DB) KeysAfter(ctx context.Context, version int64, limit int) (page ledger.KeysPage, _ error) {
	if err := statement(db, "latest_keys", struct{}{}).one(ctx, db.lookups, &page.Latest); err != nil || page.Latest <= version {
		return page, err
	}
	err := statement(db, "keys_after", struct {
		Version int64
		Limit   int
	}{version, limit}).each(ctx, db.lookups, func(rows *sql.Rows) error {
		var change ledger.MerchantKeys
		err := rows.Scan(&change.Merchant, &change.Version, &change.Sealed)
		page.Changes, page.Latest = append(page.Changes, change), max(page.Latest, change.Version) // a change may have come between the two queries
		return err
	})
	return page, err
}

// AppendKeys does as ledger.SigningKeys does for Redis's copy. No two of the changes may be of one merchant.
func (db *DB) AppendKeys(ctx context.Context, latest int64, changes []ledger.MerchantKeys) (appended bool, _ error) {
	puts := bulk{name: "put_keys"}
	for _, change := range changes {
		puts.add(blob(change.Merchant), change.Version, blob(change.Sealed))
	}
	_, err := db.write(ctx, 0, func(tx *sql.Tx) error {
		var actual int64
		if err := statement(db, "latest_keys", struct{}{}).one(ctx, tx, &actual); err != nil || actual != latest {
			return err
		}
		appended = true
		return puts.run(ctx, db, tx)
	})
	return appended && err == nil, err
}
