package database

import (
	"bytes"
	"database/sql"
	"os"
	"path/filepath"
	"testing"

	"github.com/redial-notifier/redial/store"
)

func TestSQLiteNeedsNoFolderForTemporaryFiles(t *testing.T) {
	const inMemory = 2
	a := open(t, "sqlite:"+filepath.Join(t.TempDir(), "redial.db"))
	for _, pool := range []*sql.DB{a.searches, a.lookups, a.prober, a.writer} {
		var where int
		equal(t, "asking", pool.QueryRow("PRAGMA temp_store").Scan(&where), nil)
		equal(t, "temp_store", where, inMemory)
	}
}

func TestAPurgeThatTheLastProcessOwedIsMadeByTheNext(t *testing.T) {
	path := filepath.Join(t.TempDir(), "redial.db")
	last, ended := open(t, "sqlite:"+path), sample("a", store.Delivered, 0)
	hasBody := func() bool { return bytes.Contains(must(os.ReadFile(path)), []byte("body of a")) }
	last.put(ended)
	last.Purge(last.ctx)
	ended.Record.Erased, ended.Record.Body = 1, nil
	last.put(ended)
	equal(t, "the file has the body before the purge", hasBody(), true)

	open(t, "sqlite:"+path).PurgeIfOwed(t.Context())
	equal(t, "the file has the body after it", hasBody(), false)
}
