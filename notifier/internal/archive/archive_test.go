package archive_test

import (
	"database/sql"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redial-notifier/redial/internal/database"
	"github.com/redial-notifier/redial/notifier/internal/enginetest"
	"github.com/redial-notifier/redial/notifier/internal/settings"
	"github.com/redial-notifier/redial/notifier/internal/stored"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
)

func TestMain(m *testing.M) { enginetest.Main(m) }

func TestAScanGivesEachRecordOnceInOrderAndPrefersRedissCopy(t *testing.T) {
	w := enginetest.New(t, 0)
	_, archiver := w.UseSQLite()
	w.End("a", wire.OutcomeAcknowledged)
	w.Create(wire.Notification{ID: "b", NotifyURL: enginetest.Nowhere}, "")
	w.End("c", wire.OutcomeAcknowledged)
	w.ArchiveAll(archiver)
	w.Reconfigure(func(s *settings.Settings) { s.Archive.Hot = time.Hour }) // so that the next are in both places
	w.End("d", wire.OutcomeAcknowledged)
	w.End("e", wire.OutcomeAcknowledged)
	w.ArchiveAll(archiver)
	enginetest.Equal(t, "Redis's part", len(enginetest.Must(w.Store.Scan(t.Context(), store.Scan{Limit: 9}))), 3)
	enginetest.Must(w.Store.Operate(t.Context(), store.Operation{ID: "d", Event: store.Event{Token: "replay"}}))

	want := []string{"a delivered", "b pending", "c delivered", "d pending", "e delivered"}
	for _, oldestFirst := range []bool{true, false} {
		var got []string
		for scan, more := (store.Scan{OldestFirst: oldestFirst, Limit: 2}), true; more; {
			page, again, err := w.Archive.Scan(t.Context(), database.Scan{Scan: scan})
			w.Check(err)
			for _, record := range page {
				got = append(got, record.ID+" "+record.State)
				if oldestFirst {
					scan.After = stored.PositionOf(record)
				} else {
					scan.Before = stored.PositionOf(record)
				}
			}
			more = again
		}
		enginetest.Equal(t, "the records", got, want)
		slices.Reverse(want)
	}
}

func TestAFailedCommitMovesNothingOutOfRedis(t *testing.T) {
	w := enginetest.New(t, 0)
	path := t.TempDir() + "/redial.db"
	_, archiver := w.UseSQLiteAt(path)
	w.Check(w.Archive.Watch(t.Context()))
	outsider := enginetest.Must(sql.Open("sqlite", path))
	defer func() { w.Check(outsider.Close()) }()
	enginetest.Must(outsider.ExecContext(t.Context(), "CREATE TRIGGER refuse BEFORE INSERT ON redial_notifications BEGIN SELECT RAISE(ABORT, 'refused'); END"))

	w.End("a", wire.OutcomeAcknowledged)
	w.ArchiveAll(archiver)
	if problem := w.Archive.Problem(); problem == nil || w.Record("a").Host == "" {
		t.Fatalf("Redis has %+v, and the problem is %v", w.Record("a"), problem)
	}
	enginetest.Must(outsider.ExecContext(t.Context(), "DROP TRIGGER refuse"))
	w.Eventually("the record has moved", func() bool {
		w.ArchiveAll(archiver)
		return w.Record("a").Host == ""
	})
}

func TestASecondDatabaseIsRefusedUntilItIsAdopted(t *testing.T) {
	w := enginetest.New(t, 0)
	_, archiver := w.UseSQLite()
	w.End("a", wire.OutcomeAcknowledged)
	w.ArchiveAll(archiver)

	w.UseSQLite()
	w.Check(w.Archive.Watch(t.Context()))
	if _, err := w.Archive.Usable(t.Context()); err == nil || !strings.Contains(err.Error(), "not the namespace's archive") {
		t.Fatalf("using it gave %v", err)
	}
	w.Check(w.Archive.Adopt(t.Context()))
	enginetest.Must(w.Archive.Usable(t.Context()))
}
