package store

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

var theDatabase = Database{Identity: "one", Name: "the first"}

// newArchivingBench has an archive, to which it is the instance "a"'s turn to copy.
func newArchivingBench(t *testing.T) bench {
	b := newBenchAtFormat2(t)
	must(b.Beat(b.ctx, Heartbeat{Name: "a", Beat: 1, Archives: true}))
	equal(t, "the turn", b.enrol(theDatabase, "a").HasTurn, true)
	b.archive(0) // which finds that nothing was exhausted before
	return b
}

func (b bench) enrol(database Database, instance string) Standing {
	return must(b.Enrol(b.ctx, Enrolment{Database: database, MayBeFirst: true, Instance: instance}))
}

// archive does what the archiver would with a database that commits at once, and returns what that is given.
func (b bench) archive(commits int64) (ended []Ended) {
	for more := true; more; {
		page := must(b.ReadEnded(b.ctx, 0, 1000))
		if page.Receipt.Taken > 0 {
			for range 2 { // the client may repeat it
				equal(b.t, "noting", b.NoteArchived(b.ctx, Database{Identity: theDatabase.Identity, Commits: commits}, []Receipt{page.Receipt}), nil)
			}
		}
		ended, more = append(ended, page.Ended...), page.More
	}
	return ended
}

func (b bench) moveOut(hot time.Duration) {
	for more := true; more; {
		more = must(b.MoveOut(b.ctx, hot, time.Hour, 0))
	}
}

func (b bench) deliver(id string) {
	b.attempt(b.accept(sample(id), 0), "acknowledged", false)
}

func TestARecordLeavesOnlyOnceItIsArchivedAndHasCooled(t *testing.T) {
	b := newArchivingBench(t)
	for i := range 260 { // more than one page
		b.deliver(fmt.Sprint(i))
	}
	b.attempt(b.accept(sample("exhausted"), 0), "status", true)
	b.accept(sample("pending"), 0)
	b.moveOut(0)
	b.sweep(0)
	equal(t, "records before the copy", len(b.audit()), 262)

	ended := b.archive(1)
	equal(t, "copied", len(ended), 261)
	equal(t, "the first", ended[0], Ended{Record: b.get("0"), History: b.history("0")})
	b.moveOut(time.Hour)
	equal(t, "records while they are hot", len(b.audit()), 262)
	b.moveOut(0)
	equal(t, "records", b.page(Scan{Limit: 9}), []string{"pending", "exhausted"})

	// However long ago its messages were settled, a tombstone stays for the retention.
	for range 2 {
		must(b.SweepTombstones(b.ctx, time.Hour, b.now()+hourMS/2))
	}
	equal(t, "tombstones", b.tombstones(), 260)
	b.sweep(time.Hour)
	equal(t, "tombstones at last", b.tombstones(), 0)
}

func TestARecordThatChangesAfterItsCopyIsCopiedAgainBeforeItLeaves(t *testing.T) {
	b := newArchivingBench(t)
	lease := b.lease(b.accept(sample("in flight"), 0))
	b.gives(Done)(b.Operate(b.ctx, cancel("in flight")))
	b.deliver("replayed")
	b.archive(1)
	b.gives(Done)(b.Operate(b.ctx, retry("replayed")))
	b.moveOut(0)
	equal(t, "records", len(b.audit()), 2)

	b.archive(2)
	b.gives(Done)(b.Finish(b.ctx, ending(lease, "status", false))) // which adds an event, and keeps the version
	b.moveOut(0)
	equal(t, "events in the last copy", len(b.archive(3)[0].History), 2)
	b.moveOut(0)
	equal(t, "records at last", b.page(Scan{Limit: 9}), []string{"replayed"})
}

func TestOneInstanceCopiesAtATimeAndARestoredDatabaseIsGivenAllAgain(t *testing.T) {
	b := newArchivingBench(t)
	b.deliver("delivered")
	b.attempt(b.accept(sample("exhausted"), 0), "status", true)
	b.archive(5)
	archivedAt := b.now()
	eventually(t, "time has passed", func() bool { return b.now() > archivedAt })
	equal(t, "another's turn", b.enrol(theDatabase, "b").HasTurn, false)
	must(b.Beat(b.ctx, Heartbeat{Name: "a", Beat: 2, Leaving: true}))

	restored := theDatabase
	restored.Commits = 4
	equal(t, "a look that may be out of date", b.enrol(restored, "b").HasTurn, false)
	equal(t, "the next look", b.enrol(restored, "b").WasRestored, true)
	equal(t, "the one after", b.enrol(restored, "b").WasRestored, false)
	b.moveOut(time.Hour) // which does not put off the second copy
	equal(t, "copied again", len(b.archive(5)), 2)
	b.moveOut(0)
	equal(t, "records at last", b.page(Scan{Limit: 9}), []string{"exhausted"})
}

func TestARevivalGivesBackTheRecordAndNeverReplacesALaterOne(t *testing.T) {
	b := newArchivingBench(t)
	message := b.attempt(b.accept(sample("a"), 0), "status", false)
	b.attempt(message, "acknowledged", false)
	first := b.archive(1)[0]
	b.moveOut(0)
	b.gives(Restored)(b.Revive(b.ctx, Revival{Ended: first}))
	b.gives(Done)(b.Revive(b.ctx, Revival{Ended: first}))
	equal(t, "revived", Ended{Record: b.get("a"), History: b.history("a")}, first)
	b.gives(Stale)(b.Lease(b.ctx, leaseOf(message)))

	replayed := b.gives(Done)(b.Operate(b.ctx, retry("a")))
	b.gives(Done)(b.Revive(b.ctx, Revival{Ended: first}))
	b.attempt(replayed, "acknowledged", false)
	second := b.archive(2)[0]
	b.moveOut(0)
	b.gives(Stale)(b.Revive(b.ctx, Revival{Ended: first}))

	// Redis is lost, and an old message rebuilds its record while the database is away.
	b.empty()
	message.Document = sample("a").Document
	b.gives(Restored)(b.Restore(b.ctx, message))
	b.gives(Restored)(b.Revive(b.ctx, Revival{Ended: second, Lost: true}))
	equal(t, "the record", b.audit()["a"].Version, second.Record.Version)
	second.Record.Digest = "other"
	b.gives(Conflict)(b.Revive(b.ctx, Revival{Ended: second}))
}

func TestSiftingFindsEveryPrefixAcrossItsWindows(t *testing.T) {
	b := newBench(t)
	var want []string
	var waits []func() (Result, error)
	for i := range 4500 {
		record := sample(fmt.Sprint(i))
		record.Merchant = "50%." // where the prefix must not be looked for
		if i%1000 == 0 || i%2000 == 1999 || i == 2499 {
			record.Reference, want = "50%.off", append(want, record.ID)
		}
		waits = append(waits, b.Accept(b.ctx, Acceptance{Record: record}))
	}
	for _, wait := range waits {
		b.gives(Accepted)(wait())
	}
	b.gives(Done)(b.Operate(b.ctx, cancel("3000")))
	for _, oldestFirst := range []bool{true, false} {
		scan, got := Scan{OldestFirst: oldestFirst, Limit: 9}, []string{}
		for steps := 1; ; steps++ {
			records, through, err := b.Sift(b.ctx, scan, "50%.")
			equal(t, "sifting", err, nil)
			for _, record := range records {
				got = append(got, record.ID)
			}
			if through == 0 {
				equal(t, "steps", steps, 3)
				break
			}
			if oldestFirst {
				scan.After = Position{Created: through, ID: "~"}
			} else {
				scan.Before = Position{Created: through, ID: "!"}
			}
		}
		equal(t, "ids", got, want)
		slices.Reverse(want)
	}
}
