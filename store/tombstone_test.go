package store_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/redial-notifier/redial/internal/storetest"
	"github.com/redial-notifier/redial/store"
)

func TestContentGoesOnTimeAndItsTombstoneAnswersForIt(t *testing.T) {
	b := NewBenchAtFormat2(t)
	message := b.Submit(Sample("a"), 30*24*time.Hour)
	b.Gives(store.Done)(b.Operate(b.Ctx, Cancel("a")))
	b.SweepUpTo(0) // however far behind the workers are
	Equal(t, "keys besides the tombstone", slices.DeleteFunc(b.Keys(), func(key string) bool {
		return strings.HasPrefix(key, b.Prefix+"t:") || key == b.Prefix+"tombstones" || key == b.Prefix+"namespace"
	}), nil)

	Equal(t, "its message needs no successor", b.Gives(store.Stale)(b.Lease(b.Ctx, LeaseOf(message))).Queued, true)
	b.Gives(store.Stale)(b.Judge(b.Ctx, message.Version))
	b.Gives(store.Done)(b.Restore(b.Ctx, message))
	b.Gives(store.Done)(b.Finish(b.Ctx, Ending(LeaseOf(message), "acknowledged", false)))
	b.Gives(store.Missing)(b.Operate(b.Ctx, Retry("a")))
	repeated := b.Gives(store.Repeated)(b.Accept(b.Ctx, store.Acceptance{Record: Sample("a")})())
	Equal(t, "a repeat", repeated.State+" "+repeated.Owner, "cancelled billing")
	other := Sample("a")
	other.Digest = "other"
	b.Gives(store.Conflict)(b.Accept(b.Ctx, store.Acceptance{Record: other})())
	Equal(t, "records", b.Page(store.Scan{Limit: 9}), nil)
}

func TestATombstoneWaitsAWholeTierAfterTheLastPublishCanHaveLanded(t *testing.T) {
	b := NewBenchAtFormat2(t)
	parked := b.Hold(b.Submit(Sample("a"), 0), store.HoldBusy)
	cancelled := b.Gives(store.Done)(b.Operate(b.Ctx, Cancel("a")))
	b.SweepUpTo(0)
	// An alarm kept the parking publish back. It lands only now, and so comes back later than was reckoned at first.
	Eventually(t, "time has passed", func() bool { return b.Now() > cancelled.Finished+100 })
	landed := b.Now()
	b.SweepUpTo(landed)
	b.SweepUpTo(landed + parked.Park)
	Equal(t, "tombstones while the message may be in its tier", b.Tombstones(), 1)
	b.SweepUpTo(FarFuture)
	Equal(t, "keys at last", b.Keys(), []string{b.Prefix + "namespace"})
}

func TestATombstoneOutlastsAMessageThatWasParkedDuringItsAttempt(t *testing.T) {
	b := NewBenchAtFormat2(t)
	b.Gives(store.Missing)(b.Lines.WillPark(b.Ctx, "a", time.Hour))
	lease := LeaseOf(b.Submit(Sample("a"), 0))
	b.Gives(store.Leased)(b.Lease(b.Ctx, lease))
	b.Gives(store.Done)(b.Lines.WillPark(b.Ctx, "a", time.Hour))
	Equal(t, "the attempt still counts", b.Gives(store.Done)(b.Finish(b.Ctx, Ending(lease, "acknowledged", false))).State, store.Delivered)
	landed := b.Now() + 1
	b.SweepUpTo(landed)
	b.SweepUpTo(landed + HourMS - 1000)
	Equal(t, "tombstones while the message may be in its tier", b.Tombstones(), 1)
	b.SweepUpTo(FarFuture)
	Equal(t, "tombstones at last", b.Tombstones(), 0)
}

func TestEveryTombstoneGoesInTheEndAndItsIDIsFreeAgain(t *testing.T) {
	b := NewBenchAtFormat2(t)
	const count = 300 // more than one batch of records, and of shards
	for i := range count {
		b.Attempt(b.Submit(Sample(fmt.Sprint(i)), 0), "acknowledged", false)
	}
	b.SweepUpTo(0)
	Equal(t, "tombstones", b.Tombstones(), count)
	b.SweepUpTo(FarFuture)
	Equal(t, "keys", b.Keys(), []string{b.Prefix + "namespace"})
	b.Submit(Sample("0"), 0)
}
