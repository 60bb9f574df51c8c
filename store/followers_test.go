package store

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"
)

// mostAtOnce is the most records that one script may change, so that it keeps no other waiting.
const mostAtOnce = 250

// newSettledBench has format 2, and the heartbeats that show that Redis has not just lost its data.
func newSettledBench(t *testing.T, grace time.Duration) bench {
	t.Parallel()
	b := open(t, Options{URL: shared.URL(), Grace: grace})
	b.settleIn()
	return b
}

func (b bench) settleIn() {
	must(b.Format(b.ctx, 2))
	for beat := range int64(3) {
		must(b.Beat(b.ctx, Heartbeat{Name: "settling", Beat: beat + 1, Reads: 2}))
	}
}

func follower(id, after string) Record {
	record := sample(id)
	record.After, record.Digest = after, record.Digest+" after "+after
	return record
}

// follow accepts a record, and requires that it is held for its predecessor.
func (b bench) follow(id, after string) Record {
	b.t.Helper()
	held := b.gives(Held)(b.Lease(b.ctx, leaseOf(b.accept(follower(id, after), 0))))
	equal(b.t, "why "+id+" is held", held.Held, HoldAfter)
	return held
}

// followAll is follow for many, which it creates in their order.
func (b bench) followAll(records []Record) {
	var accepted []func() (Result, error)
	for _, record := range records {
		accepted = append(accepted, b.Accept(b.ctx, Acceptance{Record: record}))
	}
	for _, wait := range accepted {
		equal(b.t, "why it is held", b.gives(Held)(b.Lease(b.ctx, leaseOf(b.gives(Accepted)(wait())))).Held, HoldAfter)
	}
}

// releaseFollowers returns how many it released.
func (b bench) releaseFollowers() (released int) {
	b.t.Helper()
	for more := true; more; {
		readied := must(b.ReleaseFollowers(b.ctx))
		if len(readied.Hosts) > mostAtOnce {
			b.t.Fatalf("one script released %d", len(readied.Hosts))
		}
		released, more = released+len(readied.Hosts), readied.More
	}
	return released
}

func (b bench) breakCycles() (freed []string, scripts int) {
	for more := true; more; scripts++ {
		some, again, err := b.BreakCycles(b.ctx)
		equal(b.t, "break cycles", err, nil)
		freed, more = append(freed, some...), again
	}
	return freed, scripts
}

func TestAnyEndOfItsPredecessorReleasesAFollowerAndAFailureDoesNot(t *testing.T) {
	b := newSettledBench(t, time.Hour)
	for state, end := range map[string]func(Record) Result{
		Delivered: func(r Record) Result { return must(b.Finish(b.ctx, ending(b.lease(r), "acknowledged", false))) },
		Exhausted: func(r Record) Result { return must(b.Finish(b.ctx, ending(b.lease(r), "status", true))) },
		Cancelled: func(r Record) Result { return must(b.Operate(b.ctx, cancel(r.ID))) },
	} {
		payment := b.accept(sample("payment-"+state), 0)
		refund := b.follow("refund-"+state, payment.ID)
		payment = b.attempt(payment, "status", false)
		equal(t, "released by a failure", b.releaseFollowers(), 0)
		equal(t, "followers", must(b.Summary(b.ctx)).Followers, 1)
		b.audit()

		ended := end(payment)
		equal(t, "the end", fmt.Sprint(ended.Record.State, ended.Followed), fmt.Sprint(state, true))
		equal(t, "released by the end", b.releaseFollowers(), 1)
		equal(t, "attempts", b.attempt(refund, "acknowledged", false).Attempts, 1)
		b.audit()
	}
}

func TestAReplayedPredecessorHoldsItsFollowerAgain(t *testing.T) {
	b := newSettledBench(t, time.Hour)
	b.attempt(b.accept(sample("payment"), 0), "status", true)
	refund := b.attempt(b.accept(follower("refund", "payment"), 0), "status", false)
	b.gives(Done)(b.Operate(b.ctx, retry("payment")))
	equal(t, "its next rung", b.gives(Held)(b.Lease(b.ctx, leaseOf(refund))).Held, HoldAfter)
	retried := b.gives(Done)(b.Operate(b.ctx, retry("refund")))
	equal(t, "an operator's attempt", b.gives(Held)(b.Lease(b.ctx, leaseOf(retried))).Held, HoldAfter)
	b.audit()
}

func TestAPredecessorThatIsStillToComeIsAwaitedOnlyForTheGrace(t *testing.T) {
	const grace = time.Second
	b := newSettledBench(t, grace)
	foreign := sample("foreign")
	foreign.Owner = "another producer"
	b.accept(foreign, time.Hour)
	early := b.follow("early", "late")
	b.accept(sample("late"), time.Hour)
	orphan, stranger := b.follow("orphan", "never"), b.follow("stranger", "foreign")

	released := 0
	eventually(t, "two are released", func() bool { released += b.releaseFollowers(); return released >= 2 })
	if waited := b.now() - stranger.Created/1000; waited < grace.Milliseconds() {
		t.Errorf("they were released after %d ms", waited)
	}
	b.lease(orphan)
	b.lease(stranger)
	b.gives(Held)(b.Lease(b.ctx, leaseOf(early)))
	b.audit()
}

func TestARecordWithNoOwnerKeepsItsOrderWithAnybodys(t *testing.T) {
	b := newSettledBench(t, 0)
	for name, owners := range map[string][2]string{"first": {"", "billing"}, "second": {"billing", ""}} {
		payment, refund := sample("payment-"+name), follower("refund-"+name, "payment-"+name)
		payment.Owner, refund.Owner = owners[0], owners[1]
		payment = b.accept(payment, 0)
		b.followAll([]Record{refund})
		equal(t, "released early", b.releaseFollowers(), 0)
		b.attempt(payment, "acknowledged", false)
		equal(t, "released", b.releaseFollowers(), 1)
	}
	pair := ring("pair-", 2)
	pair[0].Owner = ""
	b.followAll(pair)
	freed, _ := b.breakCycles()
	equal(t, "freed", freed, []string{"pair-0"})
}

func TestAPredecessorThatLeftOnlyATombstoneHasEnded(t *testing.T) {
	b := newSettledBench(t, time.Hour)
	b.attempt(b.accept(sample("payment"), 0), "acknowledged", false)
	b.sweepUpTo(0)
	equal(t, "tombstones", b.tombstones(), 1)
	b.lease(b.accept(follower("refund", "payment"), 0))
}

func TestAfterALossOfRedisAFollowerWaitsPastTheGraceForAPredecessorThatMaySurface(t *testing.T) {
	b := newSettledBench(t, 0)
	payment, refund := b.accept(sample("payment"), 0), b.accept(follower("refund", "payment"), 0)
	b.empty()
	b.gives(Restored)(b.Restore(b.ctx, refund))
	equal(t, "why it is held", b.gives(Held)(b.Lease(b.ctx, leaseOf(refund))).Held, HoldAfter)
	equal(t, "released", b.releaseFollowers(), 0)

	b.gives(Restored)(b.Restore(b.ctx, payment))
	b.attempt(payment, "acknowledged", false)
	equal(t, "released", b.releaseFollowers(), 1)
	b.lease(refund)
}

// The exhausted queue keeps a replayed notification's old message for a while, and that is the first to bring it back.
func TestAfterALossOfRedisAFollowerDoesNotTrustAnExhaustionFromBeforeIt(t *testing.T) {
	b := newSettledBench(t, 0)
	b.attempt(b.accept(sample("payment"), 0), "status", true)
	stale := b.get("payment")
	eventually(t, "time has passed", func() bool { return b.now() > stale.Finished })
	b.gives(Done)(b.Operate(b.ctx, retry("payment")))
	replayed, refund := b.get("payment"), b.accept(follower("refund", "payment"), 0)
	b.empty()
	for _, message := range []Record{stale, refund} {
		b.gives(Restored)(b.Restore(b.ctx, message))
	}
	b.gives(Held)(b.Lease(b.ctx, leaseOf(refund)))
	equal(t, "released", b.releaseFollowers(), 0)

	b.gives(Restored)(b.Restore(b.ctx, replayed))
	b.attempt(replayed, "status", true)
	equal(t, "released by an exhaustion since", b.releaseFollowers(), 1)
}

func TestAnEndThatRedisLearnsFromAMessageReleasesTheFollowersOnceRedisIsWhole(t *testing.T) {
	b := newSettledBench(t, time.Hour)
	ahead := b.accept(sample("payment"), 0)
	b.follow("refund", "payment")
	eventually(t, "the follower has been looked at", func() bool {
		b.releaseFollowers()
		return math.IsInf(b.client.ZScore(b.ctx, b.prefix+"followers", "payment billing").Val(), 1)
	})
	ahead.State, ahead.Step, ahead.Finished = Exhausted, ahead.Step+1, b.now()
	b.gives(Restored)(b.Restore(b.ctx, ahead))
	eventually(t, "it is released", func() bool { return b.releaseFollowers() == 1 })
}

func TestAFollowerIsRefusedWhileAnInstanceWouldIgnoreItsPredecessor(t *testing.T) {
	b := newBench(t)
	must(b.Beat(b.ctx, Heartbeat{Name: "first release", Beat: 1}))
	b.gives(Premature)(b.Accept(b.ctx, Acceptance{Record: follower("refund", "payment")})())
	equal(t, "records", b.page(Scan{Limit: 9}), nil)
}

func TestTenThousandFollowersOfOneAreReleasedInSmallBatches(t *testing.T) {
	const count = 10_000
	b := newSettledBench(t, time.Hour)
	first := b.accept(sample("first"), 0)
	var followers []Record
	for i := range count {
		followers = append(followers, follower(fmt.Sprint(i), first.ID))
	}
	b.followAll(followers)
	b.attempt(first, "acknowledged", false)
	equal(t, "followers that the end itself left alone", must(b.Summary(b.ctx)).Followers, count)
	equal(t, "released", b.releaseFollowers(), count)
	equal(t, "followers", must(b.Summary(b.ctx)).Followers, 0)
}

// ring makes each record wait for the one before it, and the first for the last.
func ring(prefix string, count int) (records []Record) {
	for i := range count {
		records = append(records, follower(fmt.Sprint(prefix, i), fmt.Sprint(prefix, (i+count-1)%count)))
	}
	return records
}

func TestAChainOfTenThousandNeedsNoSearchForACycleAndMovesOneAtATime(t *testing.T) {
	b := newSettledBench(t, time.Hour)
	b.accept(sample("0"), 0)
	b.followAll(ring("", 10_000)[1:])
	_, scripts := b.breakCycles()
	equal(t, "scripts of the search", scripts, 1)
	for i := range 3 {
		b.attempt(b.get(fmt.Sprint(i)), "acknowledged", false)
		equal(t, "released", b.releaseFollowers(), 1)
		equal(t, "why the next but one is held", b.get(fmt.Sprint(i+2)).Held, HoldAfter)
	}
}

func TestACycleOfAnyLengthIsBrokenOnceAtItsOldestMember(t *testing.T) {
	const long = 10_000
	b := newSettledBench(t, time.Hour)
	b.follow("older-than-the-cycle", "long-7")
	b.followAll(slices.Concat(ring("pair-", 2), ring("three-", 3), ring("long-", long)))
	freed, scripts := b.breakCycles()
	if scripts < long/mostAtOnce {
		t.Errorf("%d scripts walked it all", scripts)
	}
	slices.Sort(freed)
	equal(t, "freed", freed, []string{"long-0", "pair-0", "three-0"})
	for _, id := range freed {
		equal(t, "the history", b.history(id)[0].Action, "break_cycle")
		b.attempt(b.get(id), "acknowledged", false)
	}
	equal(t, "released", b.releaseFollowers(), len(freed))
	b.audit()
}

func TestAnotherProducersChainThatLeadsIntoACycleDoesNotHideIt(t *testing.T) {
	const cycles = 20 // the walks start in no set order
	b := newSettledBench(t, time.Hour)
	for i := range cycles {
		pair := ring(fmt.Sprint(i, "-"), 2)
		first := follower(fmt.Sprint(i, "-first"), pair[1].ID)
		second := follower(fmt.Sprint(i, "-second"), first.ID)
		third := follower(fmt.Sprint(i, "-third"), second.ID)
		first.Owner, second.Owner, third.Owner = "rival", "rival", "rival"
		b.followAll(append(pair, first, third, second))
	}
	freed, _ := b.breakCycles()
	equal(t, "freed", len(freed), cycles)
}

func TestACycleThatAReplayClosesIsBroken(t *testing.T) {
	b := newSettledBench(t, time.Hour)
	b.follow("a", "b")
	b.gives(Done)(b.Operate(b.ctx, cancel("a")))
	b.attempt(b.accept(follower("b", "a"), 0), "status", true)
	for _, id := range []string{"a", "b"} {
		b.gives(Done)(b.Operate(b.ctx, retry(id)))
	}
	for _, id := range []string{"a", "b"} {
		b.gives(Held)(b.Lease(b.ctx, leaseOf(b.get(id))))
	}
	freed, _ := b.breakCycles()
	equal(t, "freed", freed, []string{"a"})
}
