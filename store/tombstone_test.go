package store

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

func newBenchAtFormat2(t *testing.T) bench {
	t.Parallel()
	b := open(t, Options{URL: shared.URL()})
	must(b.Format(b.ctx, 2))
	return b
}

func (b bench) sweepUpTo(passed int64) {
	for more := true; more; {
		more = must(b.Sweep(b.ctx, 0, passed))
	}
}

func (b bench) tombstones() (count int64) {
	for _, key := range must(b.client.Keys(b.ctx, b.prefix+"t:*").Result()) {
		count += must(b.client.HLen(b.ctx, key).Result())
	}
	return count
}

func TestContentGoesOnTimeAndItsTombstoneAnswersForIt(t *testing.T) {
	b := newBenchAtFormat2(t)
	message := b.accept(sample("a"), 30*24*time.Hour)
	b.gives(Done)(b.Operate(b.ctx, cancel("a")))
	b.sweepUpTo(0) // however far behind the workers are
	equal(t, "keys besides the tombstone", slices.DeleteFunc(b.keys(), func(key string) bool {
		return strings.HasPrefix(key, b.prefix+"t:") || key == b.prefix+"tombstones" || key == b.prefix+"namespace"
	}), nil)

	equal(t, "its message needs no successor", b.gives(Stale)(b.Lease(b.ctx, leaseOf(message))).Queued, true)
	b.gives(Stale)(b.Judge(b.ctx, message.Version))
	b.gives(Done)(b.Restore(b.ctx, message))
	b.gives(Done)(b.Finish(b.ctx, ending(leaseOf(message), "acknowledged", false)))
	b.gives(Missing)(b.Operate(b.ctx, retry("a")))
	repeated := b.gives(Repeated)(b.Accept(b.ctx, Acceptance{Record: sample("a")})())
	equal(t, "a repeat", repeated.State+" "+repeated.Owner, "cancelled billing")
	other := sample("a")
	other.Digest = "other"
	b.gives(Conflict)(b.Accept(b.ctx, Acceptance{Record: other})())
	equal(t, "records", b.page(Scan{Limit: 9}), nil)
}

func TestATombstoneWaitsAWholeTierAfterTheLastPublishCanHaveLanded(t *testing.T) {
	b := newBenchAtFormat2(t)
	parked := b.hold(b.accept(sample("a"), 0), HoldBusy)
	cancelled := b.gives(Done)(b.Operate(b.ctx, cancel("a")))
	b.sweepUpTo(0)
	// An alarm kept the parking publish back. It lands only now, and so comes back later than was reckoned at first.
	eventually(t, "time has passed", func() bool { return b.now() > cancelled.Finished+100 })
	landed := b.now()
	b.sweepUpTo(landed)
	b.sweepUpTo(landed + parked.Park)
	equal(t, "tombstones while the message may be in its tier", b.tombstones(), 1)
	b.sweepUpTo(farFuture)
	equal(t, "keys at last", b.keys(), []string{b.prefix + "namespace"})
}

func TestATombstoneOutlastsAMessageThatWasParkedDuringItsAttempt(t *testing.T) {
	b := newBenchAtFormat2(t)
	b.gives(Missing)(b.WillPark(b.ctx, "a", time.Hour))
	lease := leaseOf(b.accept(sample("a"), 0))
	b.gives(Leased)(b.Lease(b.ctx, lease))
	b.gives(Done)(b.WillPark(b.ctx, "a", time.Hour))
	equal(t, "the attempt still counts", b.gives(Done)(b.Finish(b.ctx, ending(lease, "acknowledged", false))).State, Delivered)
	landed := b.now() + 1
	b.sweepUpTo(landed)
	b.sweepUpTo(landed + hourMS - 1000)
	equal(t, "tombstones while the message may be in its tier", b.tombstones(), 1)
	b.sweepUpTo(farFuture)
	equal(t, "tombstones at last", b.tombstones(), 0)
}

func TestEveryTombstoneGoesInTheEndAndItsIDIsFreeAgain(t *testing.T) {
	b := newBenchAtFormat2(t)
	const count = 300 // more than one batch of records, and of shards
	for i := range count {
		b.attempt(b.accept(sample(fmt.Sprint(i)), 0), "acknowledged", false)
	}
	b.sweepUpTo(0)
	equal(t, "tombstones", b.tombstones(), count)
	b.sweepUpTo(farFuture)
	equal(t, "keys", b.keys(), []string{b.prefix + "namespace"})
	b.accept(sample("0"), 0)
}
