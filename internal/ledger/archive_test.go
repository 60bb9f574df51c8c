package ledger_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/redial-notifier/redial/internal/ledger"
	. "github.com/redial-notifier/redial/internal/storetest"
	"github.com/redial-notifier/redial/store"
)

var theDatabase = ledger.Database{Identity: "one", Name: "the first"}

// newArchivingBench has an archive, to which it is the instance "a"'s turn to copy.
func newArchivingBench(t *testing.T) Bench {
	b := NewBenchAtFormat2(t)
	Must(b.Beat(b.Ctx, store.Heartbeat{Name: "a", Beat: 1, Archives: true}))
	Equal(t, "the turn", enrol(b, theDatabase, "a").HasTurn, true)
	archive(b, 0) // which finds that nothing was exhausted before
	return b
}

func enrol(b Bench, database ledger.Database, instance string) ledger.EnrolResult {
	return Must(b.Archive.Enrol(b.Ctx, ledger.Enrolment{Database: database, MayBeFirst: true, Instance: instance}))
}

// archive does what the archiver would with a database that commits at once, and returns what that is given.
func archive(b Bench, commits int64) (ended []ledger.WholeRecord) {
	for more := true; more; {
		page := Must(b.Archive.ReadEnded(b.Ctx, 0, 1000))
		if page.Receipt.Taken > 0 {
			for range 2 { // the client may repeat it
				Equal(b.T, "noting", b.Archive.NoteArchived(b.Ctx, ledger.Database{Identity: theDatabase.Identity, Commits: commits}, []ledger.Receipt{page.Receipt}), nil)
			}
		}
		ended, more = append(ended, page.Records...), page.More
	}
	return ended
}

func moveOut(b Bench, hot time.Duration) {
	for more := true; more; {
		more = Must(b.Archive.MoveOut(b.Ctx, hot, time.Hour, 0))
	}
}

func deliver(b Bench, id string) {
	b.Attempt(b.Submit(Sample(id), 0), "acknowledged", false)
}

func TestARecordLeavesOnlyOnceItIsArchivedAndHasCooled(t *testing.T) {
	b := newArchivingBench(t)
	for i := range 260 { // more than one page
		deliver(b, fmt.Sprint(i))
	}
	b.Attempt(b.Submit(Sample("exhausted"), 0), "status", true)
	b.Submit(Sample("pending"), 0)
	moveOut(b, 0)
	b.SweepAll(0)
	Equal(t, "records before the copy", len(b.Audit()), 262)

	ended := archive(b, 1)
	Equal(t, "copied", len(ended), 261)
	Equal(t, "the first", ended[0], ledger.WholeRecord{Record: b.Record("0"), History: b.History("0")})
	moveOut(b, time.Hour)
	Equal(t, "records while they are hot", len(b.Audit()), 262)
	moveOut(b, 0)
	Equal(t, "records", b.Page(store.Scan{Limit: 9}), []string{"pending", "exhausted"})

	// However long ago its messages were settled, a tombstone stays for the retention.
	for range 2 {
		Must(b.SweepTombstones(b.Ctx, time.Hour, b.Now()+HourMS/2))
	}
	Equal(t, "tombstones", b.Tombstones(), 260)
	b.SweepAll(time.Hour)
	Equal(t, "tombstones at last", b.Tombstones(), 0)
}

func TestARecordThatChangesAfterItsCopyIsCopiedAgainBeforeItLeaves(t *testing.T) {
	b := newArchivingBench(t)
	lease := b.TakeLease(b.Submit(Sample("in flight"), 0))
	b.Gives(store.Done)(b.Operate(b.Ctx, Cancel("in flight")))
	deliver(b, "replayed")
	archive(b, 1)
	b.Gives(store.Done)(b.Operate(b.Ctx, Retry("replayed")))
	moveOut(b, 0)
	Equal(t, "records", len(b.Audit()), 2)

	archive(b, 2)
	b.Gives(store.Done)(b.Finish(b.Ctx, Ending(lease, "status", false))) // which adds an event, and keeps the version
	moveOut(b, 0)
	Equal(t, "events in the last copy", len(archive(b, 3)[0].History), 2)
	moveOut(b, 0)
	Equal(t, "records at last", b.Page(store.Scan{Limit: 9}), []string{"replayed"})
}

func TestOneInstanceCopiesAtATimeAndARestoredDatabaseIsGivenAllAgain(t *testing.T) {
	b := newArchivingBench(t)
	deliver(b, "delivered")
	b.Attempt(b.Submit(Sample("exhausted"), 0), "status", true)
	archive(b, 5)
	archivedAt := b.Now()
	Eventually(t, "time has passed", func() bool { return b.Now() > archivedAt })
	Equal(t, "another's turn", enrol(b, theDatabase, "b").HasTurn, false)
	Must(b.Beat(b.Ctx, store.Heartbeat{Name: "a", Beat: 2, Leaving: true}))

	restored := theDatabase
	restored.Commits = 4
	Equal(t, "a look that may be out of date", enrol(b, restored, "b").HasTurn, false)
	Equal(t, "the next look", enrol(b, restored, "b").WasRestored, true)
	Equal(t, "the one after", enrol(b, restored, "b").WasRestored, false)
	moveOut(b, time.Hour) // which does not put off the second copy
	Equal(t, "copied again", len(archive(b, 5)), 2)
	moveOut(b, 0)
	Equal(t, "records at last", b.Page(store.Scan{Limit: 9}), []string{"exhausted"})
}

func TestARevivalGivesBackTheRecordAndNeverReplacesALaterOne(t *testing.T) {
	b := newArchivingBench(t)
	message := b.Attempt(b.Submit(Sample("a"), 0), "status", false)
	b.Attempt(message, "acknowledged", false)
	first := archive(b, 1)[0]
	moveOut(b, 0)
	b.Gives(store.Restored)(b.Repairs.Revive(b.Ctx, ledger.Revival{WholeRecord: first}))
	b.Gives(store.Done)(b.Repairs.Revive(b.Ctx, ledger.Revival{WholeRecord: first}))
	Equal(t, "revived", ledger.WholeRecord{Record: b.Record("a"), History: b.History("a")}, first)
	b.Gives(store.Stale)(b.Lease(b.Ctx, LeaseOf(message)))

	replayed := b.Gives(store.Done)(b.Operate(b.Ctx, Retry("a")))
	b.Gives(store.Done)(b.Repairs.Revive(b.Ctx, ledger.Revival{WholeRecord: first}))
	b.Attempt(replayed, "acknowledged", false)
	second := archive(b, 2)[0]
	moveOut(b, 0)
	b.Gives(store.Stale)(b.Repairs.Revive(b.Ctx, ledger.Revival{WholeRecord: first}))

	// Redis is lost, and an old message rebuilds its record while the database is away.
	b.Empty()
	message.Document = Sample("a").Document
	b.Gives(store.Restored)(b.Restore(b.Ctx, message))
	b.Gives(store.Restored)(b.Repairs.Revive(b.Ctx, ledger.Revival{WholeRecord: second, Lost: true}))
	Equal(t, "the record", b.Audit()["a"].Version, second.Record.Version)
	second.Record.Digest = "other"
	b.Gives(store.Conflict)(b.Repairs.Revive(b.Ctx, ledger.Revival{WholeRecord: second}))
}
