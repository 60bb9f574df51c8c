package database

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redial-notifier/redial/store"
)

func TestOpenRefusesABadURLWithoutQuotingItsPassword(t *testing.T) {
	for url, want := range map[string]string{
		"mysql://user:secret@127.0.0.1/a": `must be "sqlite:FILE"`, "redial.db": `must be "sqlite:FILE"`,
		"sqlite:": "must name a file", "sqlite::memory:": "must name a file", "sqlite:a.db?mode=memory": "must name a file",
		"postgres://user:secret@127.0.0.1:port/a": "is not a URL", "postgres://user:secret@127.0.0.1/a?sslmode=some": "is not a URL",
		"postgres://user:p@secret@127.0.0.1/a": "%40", "postgres://user:/secret@127.0.0.1/a": "%2F", "postgres://user:12/secret@127.0.0.1/a": "%2F",
		"postgres://user:50%secret@127.0.0.1/a": "%25", "postgres://user:a secret@127.0.0.1/a": "%20",
		"postgres://user:secret@127.0.0.1/a?sslmode=verify-full&sslrootcert=/no/such.pem": "/no/such.pem",
	} {
		if _, err := Open(url, "redial"); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: %v, want %s", url, err, want)
		}
	}
}

func TestEachDatabaseHasEveryMigration(t *testing.T) {
	for _, folder := range must(fs.ReadDir(files, "migrations")) {
		equal(t, folder.Name(), len(must(fs.ReadDir(files, "migrations/"+folder.Name()))), schemaVersion)
	}
}

func TestInstancesThatStartTogetherMigrateOnceAndShareOneIdentity(t *testing.T) {
	onBoth(t, func(t *testing.T, url string) {
		identities := make([]string, 4)
		var starting sync.WaitGroup
		for i := range identities {
			db := must(Open(url, "redial"))
			t.Cleanup(db.Close)
			starting.Go(func() {
				err := db.Migrate(t.Context())
				// One that finds SQLite's lock taken tries again at its next pass.
				for deadline := time.Now().Add(time.Minute); err != nil && time.Now().Before(deadline); err = db.Migrate(t.Context()) {
					if !strings.Contains(err.Error(), "another process is migrating") && !strings.Contains(err.Error(), "SQLITE_BUSY") {
						break
					}
				}
				if err != nil {
					t.Error(err)
					return
				}
				identities[i] = must(db.Probe(t.Context())).Identity
			})
		}
		starting.Wait()
		equal(t, "identities", identities[1:], []string{identities[0], identities[0], identities[0]})
		var applied int
		other := open(t, url)
		equal(t, "counting", other.searches.QueryRow("SELECT count(*) FROM redial_migrations WHERE version_id > 0").Scan(&applied), nil)
		equal(t, "migrations applied", applied, schemaVersion)
		if must(other.Probe(t.Context())).Identity == identities[0] {
			t.Error("two namespaces have one identity")
		}
	})
}

func TestANewerSchemaIsRefusedAndLeftAlone(t *testing.T) {
	onBoth(t, func(t *testing.T, url string) {
		running := open(t, url)
		must(running.writer.Exec("INSERT INTO redial_migrations (version_id, is_applied) VALUES (999, true)"))
		_, err := running.Probe(t.Context())
		equal(t, "a probe", err, ErrNewerSchema)

		starting := must(Open(url, "another"))
		defer starting.Close()
		equal(t, "a start", starting.Migrate(t.Context()), ErrNewerSchema)
		var namespaces int
		equal(t, "counting", running.searches.QueryRow("SELECT count(*) FROM redial_namespaces").Scan(&namespaces), nil)
		equal(t, "namespaces", namespaces, 1)
	})
}

func TestASQLiteFileIsItsOwnersAloneAndItsDeletionIsNoticed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "redial.db")
	a := open(t, "sqlite://"+path)
	a.put(sample("a", store.Delivered, 0))
	for _, file := range []string{path, path + "-wal"} {
		equal(t, file, must(os.Stat(file)).Mode().Perm(), 0o600)
	}
	var pageSize int
	equal(t, "asking", a.searches.QueryRow("PRAGMA page_size").Scan(&pageSize), nil)
	equal(t, "page size", pageSize, 8192)

	equal(t, "deleting", os.Remove(path), nil)
	if _, err := a.Probe(t.Context()); err == nil || !strings.Contains(err.Error(), "deleted or replaced") {
		t.Errorf("a probe gives %v", err)
	}
	nowhere := must(Open("sqlite:"+filepath.Join(t.TempDir(), "missing", "redial.db"), "redial"))
	defer nowhere.Close()
	if err := nowhere.Migrate(t.Context()); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("in a folder that is missing: %v", err)
	}
}
