// Package database is Redial's use of SQLite and PostgreSQL: the archive of ended records, and its daily totals.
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
	// describe returns the Name and the Place of a store.Database.
	describe() (name, place string)
}

// maxReaders is how many queries an instance runs at once.
const maxReaders = 4

// DB is one namespace's data in a database. Call Migrate before anything else.
type DB struct {
	namespace string
	dialect   dialect
	// Probes have a connection of their own, so that a few slow searches do not look like an outage.
	readers, writer, prober *sql.DB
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
	db.readers, db.writer, db.prober = db.dialect.newPool(false), db.dialect.newPool(true), db.dialect.newPool(false)
	db.readers.SetMaxOpenConns(maxReaders)
	db.readers.SetMaxIdleConns(maxReaders)
	db.writer.SetMaxOpenConns(1)
	db.prober.SetMaxOpenConns(1)
	return db, nil
}

// Close drops the connections.
func (db *DB) Close() {
	_ = db.readers.Close()
	_ = db.prober.Close()
	_ = db.writer.Close()
}

// Name tells people which database this is. It holds no secret.
func (db *DB) Name() string {
	name, _ := db.dialect.describe()
	return name
}

// write runs one transaction. It begins by locking the namespace's row, so that no two correct the totals at once.
// It adds commits to that row's count, and returns the sum.
func (db *DB) write(ctx context.Context, commits int, work func(*sql.Tx) error) (total int64, _ error) {
	tx, err := db.writer.BeginTx(ctx, nil)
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
