package database

import (
	"bytes"
	"context"
	"crypto/rand"
	"flag"
	"fmt"
	"log"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.uber.org/goleak"

	"github.com/redial-notifier/redial/internal/ledger"
	"github.com/redial-notifier/redial/internal/localstack"
	"github.com/redial-notifier/redial/store"
)

var server *localstack.Postgres

func TestMain(m *testing.M) {
	// The property tests are the same on every run, unless these flags are given.
	for name, value := range map[string]string{"seed": "1", "checks": "25", "nofailfile": "true"} {
		if err := flag.Set("rapid."+name, value); err != nil {
			log.Fatal(err)
		}
	}
	server = must(localstack.StartPostgres(context.Background(), "-c", "fsync=off"))
	goleak.VerifyTestMain(stopping{m})
}

// stopping ends the server before goleak looks.
type stopping struct{ *testing.M }

func (s stopping) Run() int {
	defer server.Remove()
	return s.M.Run()
}

// onBoth runs a test on an empty SQLite file, and on an empty database of PostgreSQL's.
func onBoth(t *testing.T, test func(t *testing.T, url string)) {
	t.Parallel()
	t.Run("SQLite", func(t *testing.T) {
		t.Parallel()
		test(t, "sqlite:"+filepath.Join(t.TempDir(), "an #odd% name.db"))
	})
	t.Run("PostgreSQL", func(t *testing.T) {
		t.Parallel()
		test(t, must(server.CreateDatabase(t.Context(), rand.Text())))
	})
}

// tester is what testing.T and rapid.T have in common.
type tester interface {
	Helper()
	Fatalf(format string, arguments ...any)
	Context() context.Context
	Cleanup(func())
}

// archive is a migrated database with a namespace of its own, whose helpers fail the test on an error.
type archive struct {
	*DB
	ctx context.Context
}

func open(t tester, url string) archive {
	db := must(Open(url, rand.Text()))
	t.Cleanup(db.Close)
	equal(t, "migrating", db.Migrate(t.Context()), nil)
	return archive{db, t.Context()}
}

func (a archive) put(ended ...ledger.WholeRecord) int64 {
	return must(a.Put(a.ctx, ended, func(record store.Record) bool { return string(record.Body) != "damaged" })).Commits
}

func (a archive) get(id string) ledger.WholeRecord {
	reading := must(a.Read(a.ctx, Read{Read: store.Read{ID: id, History: true, MaxBytes: 8 << 20}}))
	return ledger.WholeRecord{Record: reading.Record, History: reading.History}
}

func (a archive) report(by Grouping) []Line {
	return must(a.Report(a.ctx, by, 0, 100_000*dayMicroseconds))
}

// firstDay is a midnight in the past.
var firstDay = time.Date(2024, 2, 28, 0, 0, 0, 0, time.UTC).UnixMicro()

// sample was created so many microseconds after firstDay, and had one attempt.
func sample(id, state string, after int64) ledger.WholeRecord {
	outcome := "status"
	if state == store.Delivered {
		outcome = "acknowledged"
	}
	created := firstDay + after
	return ledger.WholeRecord{History: []store.Event{{Token: "first", Number: 1, At: created / 1000, Outcome: outcome}},
		Record: store.Record{Version: store.Version{ID: id, Digest: "digest", State: state, Epoch: 1, Step: 1}, Queued: true, Created: created,
			Finished: created/1000 + 1, Attempts: 1, Host: "shop.example", Profile: "default", Merchant: "m1", Reference: "order " + id,
			Outcome: outcome, Document: store.Document{Head: []byte("{}"), Body: fmt.Append(nil, "body of ", id)}}}
}

func must[Value any](value Value, err error) Value {
	if err != nil {
		panic(err)
	}
	return value
}

// wholeBytes spares cmp a walk through each byte of a large body, which takes half a minute under the race detector.
var wholeBytes = cmp.FilterValues(func(a, b []byte) bool { return len(a) > 0 && len(b) > 0 }, cmp.Comparer(bytes.Equal))

func equal[Value any](t tester, what string, got, want Value) {
	t.Helper()
	if diff := cmp.Diff(want, got, wholeBytes, cmpopts.EquateEmpty(), cmpopts.IgnoreUnexported(store.Event{}), cmpopts.EquateErrors()); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}
