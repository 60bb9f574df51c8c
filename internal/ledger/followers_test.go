package ledger_test

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	. "github.com/redial-notifier/redial/internal/storetest"
	"github.com/redial-notifier/redial/store"
)

// mostAtOnce is the most records that one script may change, so that it keeps no other waiting.
const mostAtOnce = 250

// newSettledBench has format 2, and the heartbeats that show that Redis has not just lost its data.
func newSettledBench(t *testing.T, grace time.Duration) Bench {
	t.Parallel()
	b := OpenBench(t, store.Options{URL: Shared.URL(), Grace: grace})
	b.SettleIn()
	return b
}

// follow accepts a record, and requires that it is held for its predecessor.
func follow(b Bench, id, after string) store.Record {
	b.T.Helper()
	held := b.Gives(store.Held)(b.Lease(b.Ctx, LeaseOf(b.Submit(Follower(id, after), 0))))
	Equal(b.T, "why "+id+" is held", held.Held, store.HoldAfter)
	return held
}

// followAll is follow for many, which it creates in their order.
func followAll(b Bench, records []store.Record) {
	var accepted []func() (store.Result, error)
	for _, record := range records {
		accepted = append(accepted, b.Accept(b.Ctx, store.Acceptance{Record: record}))
	}
	for _, wait := range accepted {
		Equal(b.T, "why it is held", b.Gives(store.Held)(b.Lease(b.Ctx, LeaseOf(b.Gives(store.Accepted)(wait())))).Held, store.HoldAfter)
	}
}

// releaseFollowers returns how many it released.
func releaseFollowers(b Bench) (released int) {
	b.T.Helper()
	for more := true; more; {
		woken := Must(b.Followers.Release(b.Ctx))
		if len(woken.Hosts) > mostAtOnce {
			b.T.Fatalf("one script released %d", len(woken.Hosts))
		}
		released, more = released+len(woken.Hosts), woken.More
	}
	return released
}

func TestAnyEndOfItsPredecessorReleasesAFollowerAndAFailureDoesNot(t *testing.T) {
	b := newSettledBench(t, time.Hour)
	for state, end := range map[string]func(store.Record) store.Result{
		store.Delivered: func(r store.Record) store.Result {
			return Must(b.Finish(b.Ctx, Ending(b.TakeLease(r), "acknowledged", false)))
		},
		store.Exhausted: func(r store.Record) store.Result {
			return Must(b.Finish(b.Ctx, Ending(b.TakeLease(r), "status", true)))
		},
		store.Cancelled: func(r store.Record) store.Result { return Must(b.Operate(b.Ctx, Cancel(r.ID))) },
	} {
		payment := b.Submit(Sample("payment-"+state), 0)
		refund := follow(b, "refund-"+state, payment.ID)
		payment = b.Attempt(payment, "status", false)
		Equal(t, "released by a failure", releaseFollowers(b), 0)
		Equal(t, "followers", Must(b.Summary(b.Ctx)).Followers, 1)
		b.Audit()

		ended := end(payment)
		Equal(t, "the end", fmt.Sprint(ended.Record.State, ended.Followed), fmt.Sprint(state, true))
		Equal(t, "released by the end", releaseFollowers(b), 1)
		Equal(t, "attempts", b.Attempt(refund, "acknowledged", false).Attempts, 1)
		b.Audit()
	}
}

func TestAReplayedPredecessorHoldsItsFollowerAgain(t *testing.T) {
	b := newSettledBench(t, time.Hour)
	b.Attempt(b.Submit(Sample("payment"), 0), "status", true)
	refund := b.Attempt(b.Submit(Follower("refund", "payment"), 0), "status", false)
	b.Gives(store.Done)(b.Operate(b.Ctx, Retry("payment")))
	Equal(t, "its next rung", b.Gives(store.Held)(b.Lease(b.Ctx, LeaseOf(refund))).Held, store.HoldAfter)
	retried := b.Gives(store.Done)(b.Operate(b.Ctx, Retry("refund")))
	Equal(t, "an operator's attempt", b.Gives(store.Held)(b.Lease(b.Ctx, LeaseOf(retried))).Held, store.HoldAfter)
	b.Audit()
}

func TestAPredecessorThatIsStillToComeIsAwaitedOnlyForTheGrace(t *testing.T) {
	const grace = time.Second
	b := newSettledBench(t, grace)
	foreign := Sample("foreign")
	foreign.Owner = "another producer"
	b.Submit(foreign, time.Hour)
	early := follow(b, "early", "late")
	b.Submit(Sample("late"), time.Hour)
	orphan, stranger := follow(b, "orphan", "never"), follow(b, "stranger", "foreign")

	released := 0
	Eventually(t, "two are released", func() bool { released += releaseFollowers(b); return released >= 2 })
	if waited := b.Now() - stranger.Created/1000; waited < grace.Milliseconds() {
		t.Errorf("they were released after %d ms", waited)
	}
	b.TakeLease(orphan)
	b.TakeLease(stranger)
	b.Gives(store.Held)(b.Lease(b.Ctx, LeaseOf(early)))
	b.Audit()
}

func TestARecordWithNoOwnerKeepsItsOrderWithAnybodys(t *testing.T) {
	b := newSettledBench(t, 0)
	for name, owners := range map[string][2]string{"first": {"", "billing"}, "second": {"billing", ""}} {
		payment, refund := Sample("payment-"+name), Follower("refund-"+name, "payment-"+name)
		payment.Owner, refund.Owner = owners[0], owners[1]
		payment = b.Submit(payment, 0)
		followAll(b, []store.Record{refund})
		Equal(t, "released early", releaseFollowers(b), 0)
		b.Attempt(payment, "acknowledged", false)
		Equal(t, "released", releaseFollowers(b), 1)
	}
	pair := ring("pair-", 2)
	pair[0].Owner = ""
	followAll(b, pair)
	freed, _ := b.BreakCycles()
	Equal(t, "freed", freed, []string{"pair-0"})
}

func TestAPredecessorThatLeftOnlyATombstoneHasEnded(t *testing.T) {
	b := newSettledBench(t, time.Hour)
	b.Attempt(b.Submit(Sample("payment"), 0), "acknowledged", false)
	b.SweepUpTo(0)
	Equal(t, "tombstones", b.Tombstones(), 1)
	b.TakeLease(b.Submit(Follower("refund", "payment"), 0))
}

func TestAfterALossOfRedisAFollowerWaitsPastTheGraceForAPredecessorThatMaySurface(t *testing.T) {
	b := newSettledBench(t, 0)
	payment, refund := b.Submit(Sample("payment"), 0), b.Submit(Follower("refund", "payment"), 0)
	b.Empty()
	b.Gives(store.Restored)(b.Restore(b.Ctx, refund))
	Equal(t, "why it is held", b.Gives(store.Held)(b.Lease(b.Ctx, LeaseOf(refund))).Held, store.HoldAfter)
	Equal(t, "released", releaseFollowers(b), 0)

	b.Gives(store.Restored)(b.Restore(b.Ctx, payment))
	b.Attempt(payment, "acknowledged", false)
	Equal(t, "released", releaseFollowers(b), 1)
	b.TakeLease(refund)
}

// The exhausted queue keeps a replayed notification's old message for a while, and that is the first to bring it back.
func TestAfterALossOfRedisAFollowerDoesNotTrustAnExhaustionFromBeforeIt(t *testing.T) {
	b := newSettledBench(t, 0)
	b.Attempt(b.Submit(Sample("payment"), 0), "status", true)
	stale := b.Record("payment")
	Eventually(t, "time has passed", func() bool { return b.Now() > stale.Finished })
	b.Gives(store.Done)(b.Operate(b.Ctx, Retry("payment")))
	replayed, refund := b.Record("payment"), b.Submit(Follower("refund", "payment"), 0)
	b.Empty()
	for _, message := range []store.Record{stale, refund} {
		b.Gives(store.Restored)(b.Restore(b.Ctx, message))
	}
	b.Gives(store.Held)(b.Lease(b.Ctx, LeaseOf(refund)))
	Equal(t, "released", releaseFollowers(b), 0)

	b.Gives(store.Restored)(b.Restore(b.Ctx, replayed))
	b.Attempt(replayed, "status", true)
	Equal(t, "released by an exhaustion since", releaseFollowers(b), 1)
}

func TestAnEndThatRedisLearnsFromAMessageReleasesTheFollowersOnceRedisIsWhole(t *testing.T) {
	b := newSettledBench(t, time.Hour)
	ahead := b.Submit(Sample("payment"), 0)
	follow(b, "refund", "payment")
	Eventually(t, "the follower has been looked at", func() bool {
		releaseFollowers(b)
		return math.IsInf(b.Client.ZScore(b.Ctx, b.Prefix+"followers", "payment billing").Val(), 1)
	})
	ahead.State, ahead.Step, ahead.Finished = store.Exhausted, ahead.Step+1, b.Now()
	b.Gives(store.Restored)(b.Restore(b.Ctx, ahead))
	Eventually(t, "it is released", func() bool { return releaseFollowers(b) == 1 })
}

func TestAFollowerIsRefusedWhileAnInstanceWouldIgnoreItsPredecessor(t *testing.T) {
	b := NewBench(t)
	Must(b.Beat(b.Ctx, store.Heartbeat{Name: "first release", Beat: 1}))
	b.Gives(store.Premature)(b.Accept(b.Ctx, store.Acceptance{Record: Follower("refund", "payment")})())
	Equal(t, "records", b.Page(store.Scan{Limit: 9}), nil)
}

func TestTenThousandFollowersOfOneAreReleasedInSmallBatches(t *testing.T) {
	const count = 10_000
	b := newSettledBench(t, time.Hour)
	first := b.Submit(Sample("first"), 0)
	var followers []store.Record
	for i := range count {
		followers = append(followers, Follower(fmt.Sprint(i), first.ID))
	}
	followAll(b, followers)
	b.Attempt(first, "acknowledged", false)
	Equal(t, "followers that the end itself left alone", Must(b.Summary(b.Ctx)).Followers, count)
	Equal(t, "released", releaseFollowers(b), count)
	Equal(t, "followers", Must(b.Summary(b.Ctx)).Followers, 0)
}

// ring makes each record wait for the one before it, and the first for the last.
func ring(prefix string, count int) (records []store.Record) {
	for i := range count {
		records = append(records, Follower(fmt.Sprint(prefix, i), fmt.Sprint(prefix, (i+count-1)%count)))
	}
	return records
}

func TestAChainOfTenThousandNeedsNoSearchForACycleAndMovesOneAtATime(t *testing.T) {
	b := newSettledBench(t, time.Hour)
	b.Submit(Sample("0"), 0)
	followAll(b, ring("", 10_000)[1:])
	_, scripts := b.BreakCycles()
	Equal(t, "scripts of the search", scripts, 1)
	for i := range 3 {
		b.Attempt(b.Record(fmt.Sprint(i)), "acknowledged", false)
		Equal(t, "released", releaseFollowers(b), 1)
		Equal(t, "why the next but one is held", b.Record(fmt.Sprint(i+2)).Held, store.HoldAfter)
	}
}

func TestACycleOfAnyLengthIsBrokenOnceAtItsOldestMember(t *testing.T) {
	const long = 10_000
	b := newSettledBench(t, time.Hour)
	follow(b, "older-than-the-cycle", "long-7")
	followAll(b, slices.Concat(ring("pair-", 2), ring("three-", 3), ring("long-", long)))
	freed, scripts := b.BreakCycles()
	if scripts < long/mostAtOnce {
		t.Errorf("%d scripts walked it all", scripts)
	}
	slices.Sort(freed)
	Equal(t, "freed", freed, []string{"long-0", "pair-0", "three-0"})
	for _, id := range freed {
		Equal(t, "the history", b.History(id)[0].Action, "break_cycle")
		b.Attempt(b.Record(id), "acknowledged", false)
	}
	Equal(t, "released", releaseFollowers(b), len(freed))
	b.Audit()
}

func TestAnotherProducersChainThatLeadsIntoACycleDoesNotHideIt(t *testing.T) {
	const cycles = 20 // the walks start in no set order
	b := newSettledBench(t, time.Hour)
	for i := range cycles {
		pair := ring(fmt.Sprint(i, "-"), 2)
		first := Follower(fmt.Sprint(i, "-first"), pair[1].ID)
		second := Follower(fmt.Sprint(i, "-second"), first.ID)
		third := Follower(fmt.Sprint(i, "-third"), second.ID)
		first.Owner, second.Owner, third.Owner = "rival", "rival", "rival"
		followAll(b, append(pair, first, third, second))
	}
	freed, _ := b.BreakCycles()
	Equal(t, "freed", len(freed), cycles)
}

func TestACycleThatAReplayClosesIsBroken(t *testing.T) {
	b := newSettledBench(t, time.Hour)
	follow(b, "a", "b")
	b.Gives(store.Done)(b.Operate(b.Ctx, Cancel("a")))
	b.Attempt(b.Submit(Follower("b", "a"), 0), "status", true)
	for _, id := range []string{"a", "b"} {
		b.Gives(store.Done)(b.Operate(b.Ctx, Retry(id)))
	}
	for _, id := range []string{"a", "b"} {
		b.Gives(store.Held)(b.Lease(b.Ctx, LeaseOf(b.Record(id))))
	}
	freed, _ := b.BreakCycles()
	Equal(t, "freed", freed, []string{"a"})
}
