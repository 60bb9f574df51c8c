package database

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"

	"github.com/pressly/goose/v3"

	"github.com/redial-notifier/redial/internal/ledger"
)

// schemaVersion is the number of the last file in each folder of migrations.
const schemaVersion = 2

// ErrNewerSchema refuses a database that a later release has migrated.
var ErrNewerSchema = errors.New("its schema is newer than this Redial")

// Migrate brings the schema up to date, and gives the namespace an identity in it. It writes nothing if both are done already.
func (db *DB) Migrate(ctx context.Context) error {
	if err := db.dialect.check(); err != nil {
		return err
	}
	if _, err := db.Probe(ctx); err == nil || errors.Is(err, ErrNewerSchema) {
		return err
	}
	name, locker, err := db.dialect.migrations()
	if err != nil {
		return err
	}
	folder, err := fs.Sub(files, "migrations/"+string(name))
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(name, db.writer, folder, goose.WithSessionLocker(locker), goose.WithTableName("redial_migrations"),
		goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	// Status makes goose's own table under the lock. Up would first look for that table without it.
	if _, err := provider.Status(ctx); err != nil {
		return err
	}
	if _, err := provider.Up(ctx); err != nil {
		return err
	}
	if err := db.checkVersion(ctx); err != nil {
		return err
	}
	return statement(db, "add_namespace", rand.Text()).run(ctx, db.writer)
}

// Probe says which archive this is. It fails unless the archive can be read, and its schema is the one that this release knows.
func (db *DB) Probe(ctx context.Context) (probed ledger.Database, _ error) {
	if err := db.dialect.check(); err != nil {
		return probed, err
	}
	if err := db.checkVersion(ctx); err != nil {
		return probed, err
	}
	probed.Name = db.Name()
	err := statement(db, "probe", struct{}{}).one(ctx, db.prober, &probed.Identity, &probed.Commits)
	if errors.Is(err, sql.ErrNoRows) {
		err = fmt.Errorf("it has no archive of the namespace %s", db.namespace)
	}
	return probed, err
}

func (db *DB) checkVersion(ctx context.Context) error {
	var version int
	switch err := statement(db, "version", struct{}{}).one(ctx, db.prober, &version); {
	case err != nil:
		return err
	case version > schemaVersion:
		return fmt.Errorf("%w: it has version %d, and this release knows %d; upgrade Redial", ErrNewerSchema, version, schemaVersion)
	case version < schemaVersion:
		return fmt.Errorf("its schema has version %d, and is still to be migrated to %d", version, schemaVersion)
	}
	return nil
}
