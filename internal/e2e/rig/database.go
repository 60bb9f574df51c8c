package rig

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"net/url"
	"path/filepath"
	"sync"
	"testing"

	"github.com/redial-notifier/redial/internal/database"
	"github.com/redial-notifier/redial/internal/localstack"
	"github.com/redial-notifier/redial/notifier/wire"
)

// sharedPostgres is started by the first test that needs it.
var sharedPostgres struct {
	once   sync.Once
	server *localstack.Postgres
	err    error
}

// SharedPostgres is the server of every test that does not harm it. Each such test has its own database.
func SharedPostgres(t testing.TB) *localstack.Postgres {
	t.Helper()
	sharedPostgres.once.Do(func() {
		sharedPostgres.server, sharedPostgres.err = localstack.StartPostgres(context.Background(), "-c", "fsync=off")
	})
	Check(t, sharedPostgres.err)
	return sharedPostgres.server
}

func removeSharedPostgres() {
	if sharedPostgres.server != nil {
		sharedPostgres.server.Remove()
	}
}

// Database is one that a test has made.
type Database struct {
	Kind string // SQLite or PostgreSQL
	URL  string
	File string // SQLite's

	t testing.TB
}

// NewSQLite names a file that is not there yet.
func NewSQLite(t testing.TB) Database {
	file := filepath.Join(t.TempDir(), "redial.db")
	return Database{Kind: "SQLite", URL: "sqlite:" + file, File: file, t: t}
}

// NewPostgres makes an empty database on a server.
func NewPostgres(t testing.TB, server *localstack.Postgres) Database {
	created, err := server.CreateDatabase(t.Context(), rand.Text())
	Check(t, err)
	return Database{Kind: "PostgreSQL", URL: created, t: t}
}

// OnBothDatabases runs a test in parallel with each kind, on an instance that has yet to start.
func OnBothDatabases(t *testing.T, config string, test func(*testing.T, *Redial, Database)) {
	kinds := map[string]func(testing.TB) Database{
		"SQLite": NewSQLite, "PostgreSQL": func(t testing.TB) Database { return NewPostgres(t, SharedPostgres(t)) },
	}
	Together(t, kinds, func(t *testing.T, create func(testing.TB) Database) {
		db := create(t)
		test(t, New(t, config).Use(db), db)
	})
}

// Use gives the instance a database from its next start on. The zero Database is none.
func (r *Redial) Use(db Database) *Redial {
	r.Env["REDIAL_DATABASE_URL"] = db.URL
	if db.URL == "" {
		delete(r.Env, "REDIAL_DATABASE_URL")
	}
	return r
}

// Migrate does for a namespace what an instance's start would.
func (d Database) Migrate(namespace string) {
	d.t.Helper()
	db, err := database.Open(d.URL, namespace)
	Check(d.t, err)
	defer db.Close()
	Check(d.t, db.Migrate(d.t.Context()))
}

// Connect reaches the database as an operator would.
func (d Database) Connect() *sql.DB {
	driver, source := "pgx", d.URL
	if d.File != "" {
		driver, source = "sqlite", d.File+"?_pragma=busy_timeout(30000)"
	}
	pool, err := sql.Open(driver, source)
	Check(d.t, err)
	d.t.Cleanup(func() { _ = pool.Close() })
	return pool
}

// Copy makes a second database with the same content. Nothing may be connected to one of PostgreSQL's, on the shared server.
func (d Database) Copy() Database {
	d.t.Helper()
	if d.File != "" {
		copied := NewSQLite(d.t)
		_, err := d.Connect().Exec("VACUUM INTO $1", copied.File)
		Check(d.t, err)
		return copied
	}
	server, name := SharedPostgres(d.t), rand.Text()
	original, err := url.Parse(d.URL)
	Check(d.t, err)
	_, err = Database{URL: server.URL("postgres"), t: d.t}.Connect().Exec(fmt.Sprintf("CREATE DATABASE %q TEMPLATE %q", name, original.Path[1:]))
	Check(d.t, err)
	return Database{Kind: d.Kind, URL: server.URL(name), t: d.t}
}

// Rows counts the archived notifications.
func (d Database) Rows() (count int) {
	d.t.Helper()
	pool := d.Connect()
	defer func() { _ = pool.Close() }()
	Check(d.t, pool.QueryRow("SELECT count(*) FROM redial_notifications").Scan(&count))
	return count
}

// KeepWritersOut holds a lock under which the archive can be read but not written, until during returns.
func (d Database) KeepWritersOut(during func()) {
	d.t.Helper()
	d.holding("UPDATE redial_namespaces SET commits = commits", during)
}

// KeepAllOut holds a lock of PostgreSQL's under which the archive cannot even be read, until during returns.
func (d Database) KeepAllOut(during func()) {
	d.t.Helper()
	d.holding("LOCK TABLE redial_notifications", during)
}

func (d Database) holding(lock string, during func()) {
	tx, err := d.Connect().Begin()
	Check(d.t, err)
	defer func() { _ = tx.Rollback() }()
	_, err = tx.Exec(lock)
	Check(d.t, err)
	during()
}

// AwaitDatabase waits until the instance can use its database.
func (r *Redial) AwaitDatabase() {
	r.t.Helper()
	r.AwaitMetrics("redial_database_ok 1")
}

// AwaitArchived waits until every notification that has ended is in the database.
func (r *Redial) AwaitArchived() wire.Status {
	r.t.Helper()
	return r.Status("nothing waits to be archived", func(status wire.Status) bool {
		return status.Archive != nil && status.Archive.Database != "" && status.Archive.Waiting == 0
	})
}

// AwaitMovedOut also waits until the delivered and the cancelled have left Redis.
func (r *Redial) AwaitMovedOut() wire.Status {
	r.t.Helper()
	return r.Status("all that can has left Redis", func(status wire.Status) bool {
		return status.Archive != nil && status.Archive.Waiting+status.Counts[wire.Delivered]+status.Counts[wire.Cancelled] == 0
	})
}

// Report counts all that is archived.
func (r *Redial) Report(by wire.Grouping) wire.Report {
	r.t.Helper()
	report, err := r.API.Report(r.t.Context(), wire.ReportQuery{By: by})
	Check(r.t, err)
	return report
}

// ListAll follows a query to its end, and calls betweenPages, unless it is nil, after each page.
func (r *Redial) ListAll(query wire.Query, betweenPages func()) (records []wire.Record) {
	r.t.Helper()
	for more := true; more; more = query.Cursor != "" {
		page, err := r.API.List(r.t.Context(), query)
		Check(r.t, err)
		records, query.Cursor = append(records, page.Items...), page.NextCursor
		if betweenPages != nil {
			betweenPages()
		}
	}
	return records
}
