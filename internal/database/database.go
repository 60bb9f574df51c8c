// Package database is Redial's use of SQLite and PostgreSQL: the archive of ended records, its daily totals, the audit trail and the merchants' keys.
// Like the store, it carries bytes and index fields. The queries in sql/ serve both databases, and a dialect has the rest.
package database

import (
	"context"
	"database/sql"
	"errors"
	"strings"

	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
)

// dialect is what differs between the two databases.
type dialect interface {
	// newPool does not wait for the database.
	newPool(forWriting bool) *sql.DB
	// check comes before each Probe.
	check() error
	// migrations returns goose's name for the dialect, which is also the folder of its migrations, and the lock to run them under.
	migrations() (goose.Dialect, lock.SessionLocker, error)
	// beginWrite is the first thing that each transaction does.
	beginWrite(context.Context, *sql.Tx) error
	// purge removes from the files what the rows no longer have, as far as that can be done at once.
	purge(context.Context, *sql.DB)
	// purgeIfOwed makes up for a purge that could not finish.
	purgeIfOwed(context.Context, *sql.DB)
	// name says where the database is, and holds no secret.
	name() string
}

// How many connections an instance has for searches and reports, and for single rows.
const maxSearches, maxLookups = 3, 3

// DB is one namespace's data in a database. Call Migrate before anything else.
type DB struct {
	namespace string
	dialect   dialect
	// Each kind of work has its own connections. A few slow searches could otherwise look like an outage,
	// or keep a row from one who must know whether a notification was cancelled.
	searches, lookups, prober, writer *sql.DB
}

// Open checks the URL, and connects to nothing. The caller must Close the database.
func Open(url, namespace string) (_ *DB, err error) {
	db := &DB{namespace: namespace}
	path, isFile := SQLitePath(url)
	switch {
	case isFile:
		db.dialect, err = newSQLite(path)
	case strings.HasPrefix(url, "postgres://"), strings.HasPrefix(url, "postgresql://"):
		db.dialect, err = newPostgres(url)
	default:
		err = errors.New(`must be "sqlite:FILE" or "postgres://user:password@host:port/database"`)
	}
	if err != nil {
		return nil, err
	}
	db.searches, db.lookups = withSize(db.dialect.newPool(false), maxSearches), withSize(db.dialect.newPool(false), maxLookups)
	db.prober, db.writer = withSize(db.dialect.newPool(false), 1), withSize(db.dialect.newPool(true), 1)
	return db, nil
}

func withSize(pool *sql.DB, connections int) *sql.DB {
	pool.SetMaxOpenConns(connections)
	pool.SetMaxIdleConns(connections)
	return pool
}

// Close drops the connections.
func (db *DB) Close() {
	for _, pool := range []*sql.DB{db.searches, db.lookups, db.prober, db.writer} {
		_ = pool.Close()
	}
}

// Name tells people which database this is. It holds no secret.
func (db *DB) Name() string { return db.dialect.name() }

// write runs one transaction. It begins by locking the namespace's row, so that no two correct the totals at once.
// It adds commits to that row's count, and returns the sum.
func (db *DB) write(ctx context.Context, commits int, work func(*sql.Tx) error) (total int64, _ error) {
	// At a stricter level, which a server may have as its default, one that has waited for that lock would fail.
	tx, err := db.writer.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelReadCommitted})
	if err != nil {
		return 0, err
	}
	defer func() { _ = tx.Rollback() }() // which does nothing after the commit
	if err := db.dialect.beginWrite(ctx, tx); err != nil {
		return 0, err
	}
	if err := statement(db, "count_commit", commits).one(ctx, tx, &total); err != nil {
		return 0, err
	}
	if err := work(tx); err != nil {
		return 0, err
	}
	return total, tx.Commit()
}
