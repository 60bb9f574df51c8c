package store

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
)

func (b bench) hold(record Record, why string) Result {
	b.t.Helper()
	lease := leaseOf(record)
	lease.Hold = why
	result, err := b.Lease(b.ctx, lease)
	b.gives(Held)(result, err)
	return result
}

// overdue makes a record that fell due some time ago.
func (b bench) overdue(id string, by time.Duration) Record {
	record := sample(id)
	record.State, record.Queued, record.Due = Pending, true, b.now()-by.Milliseconds()
	b.gives(Restored)(b.Restore(b.ctx, record))
	return record
}

func TestALineYieldsOnlyWhatIsHeldExpiredOrPastTheGraceOldestFirst(t *testing.T) {
	b := newBench(t)
	b.accept(sample("has its message"), 0)
	b.lease(b.accept(sample("in flight"), 0))
	equal(t, "in health", must(b.Overdue(b.ctx, 10)), Overdue{})

	b.abandon(b.accept(sample("expired"), 0))
	b.hold(b.overdue("held", time.Second), HoldBusy)
	b.overdue("lost", time.Hour)
	equal(t, "hosts", must(b.Overdue(b.ctx, 0)).Hosts, []string{host})
	equal(t, "claimed", must(b.Claim(b.ctx, host, 2, 0)), Claim{IDs: []string{"lost", "held"}})
	equal(t, "claimed next", must(b.Claim(b.ctx, host, 9, 0)), Claim{IDs: []string{"expired"}})
	equal(t, "hosts", must(b.Overdue(b.ctx, 0)).Hosts, nil)
	b.audit()
}

func TestAMessageIsParkedForAboutAsLongAsItIsOverdue(t *testing.T) {
	b := newBench(t)
	for overdue, want := range map[time.Duration]time.Duration{
		0: 5 * time.Second, time.Minute: 30 * time.Second, 10 * time.Minute: 5 * time.Minute, 72 * time.Hour: time.Hour,
	} {
		equal(t, "parked for", b.hold(b.overdue(overdue.String(), overdue), HoldBusy).Park, want.Milliseconds())
	}
}

func TestAPausedHostStartsNothingUntilItIsResumed(t *testing.T) {
	b := newBench(t)
	record := b.accept(sample("a"), 0)
	equal(t, "pause", b.SetPaused(b.ctx, host, true, "ann"), nil)
	equal(t, "held", b.hold(record, "").Record.Held, "paused")
	equal(t, "claimed", must(b.Claim(b.ctx, host, 9, 0)).IDs, nil)
	equal(t, "overdue", must(b.Overdue(b.ctx, 0)).Hosts, nil)
	equal(t, "hosts", must(b.Hosts(b.ctx, "")), []Host{{Host: host, Pending: 1, Held: 1, Paused: true, PauseBy: "ann"}})

	equal(t, "resume", b.SetPaused(b.ctx, host, false, "ann"), nil)
	equal(t, "overdue", must(b.Overdue(b.ctx, 0)).Hosts, []string{host})
	equal(t, "claimed", must(b.Claim(b.ctx, host, 9, 0)).IDs, []string{"a"})
	equal(t, "attempts", b.attempt(record, "acknowledged", false).Attempts, 1)
}

func TestMessagesAndClaimsShareOneRateLimit(t *testing.T) {
	b := newBench(t)
	const hourly = 1.0 / 3600
	for i, want := range []Verdict{Leased, Held} {
		lease := leaseOf(b.accept(sample(fmt.Sprint(i)), 0))
		lease.Rate = hourly
		b.gives(want)(b.Lease(b.ctx, lease))
		b.gives(want)(b.Lease(b.ctx, lease))
	}
	equal(t, "held", b.get("1").Held, HoldRate)
	claim := must(b.Claim(b.ctx, host, 9, hourly))
	equal(t, "claimed", claim.IDs, nil)
	equal(t, "a wait of most of an hour", hourMS/2 < claim.WaitMS && claim.WaitMS <= hourMS, true)
}

func TestALineIsClaimedNoFasterThanItsRateAndIsNotOvertaken(t *testing.T) {
	b := newBench(t)
	const rate, burst, waiting = 100, 11, 40
	for i := range waiting {
		b.hold(b.accept(sample(fmt.Sprint(i)), 0), HoldBusy)
	}
	newcomer := leaseOf(b.accept(sample("newcomer"), 0))
	newcomer.Rate = rate
	b.gives(Held)(b.Lease(b.ctx, newcomer))

	began, claimed := b.now(), 0
	eventually(t, "all are claimed", func() bool {
		claimed += len(must(b.Claim(b.ctx, host, waiting, rate)).IDs)
		if elapsed := int(b.now() - began + 1); claimed > burst+elapsed*rate/1000 {
			t.Fatalf("%d started in %d ms", claimed, elapsed)
		}
		return claimed > waiting
	})
}

func TestWhatLacksAProfileOrAKeyWaitsAsideUntilReleased(t *testing.T) {
	b := newBench(t)
	for _, why := range []string{HoldProfile, HoldKey} {
		b.hold(b.accept(sample(why), 0), why)
		overdue := must(b.Overdue(b.ctx, 0))
		equal(t, "groups", len(overdue.Aside), 1)
		group := overdue.Aside[0]
		profile, merchant := group.Needs()
		equal(t, "needs", profile+" "+merchant, map[string]string{HoldProfile: "default ", HoldKey: "default m1"}[why])
		equal(t, "lacks its profile", group.LacksProfile(), why == HoldProfile)
		equal(t, "claimed", must(b.Claim(b.ctx, host, 9, 0)).IDs, nil)
		equal(t, "more", []bool{must(b.Release(b.ctx, group)), must(b.Release(b.ctx, group))}, []bool{true, false})
		equal(t, "claimed", must(b.Claim(b.ctx, host, 9, 0)).IDs, []string{why})
		equal(t, "attempts", b.attempt(b.get(why), "acknowledged", false).Attempts, 1)
	}
	b.audit()
}

func TestAnUnqueuedRecordIsHandedOutOnlyAfterTheGrace(t *testing.T) {
	patient := newBench(t)
	eager := open(t, Options{URL: shared.URL()})
	for b, want := range map[bench][]string{patient: nil, eager: {"unqueued"}} {
		b.accept(sample("queued"), time.Hour)
		b.gives(Accepted)(b.Accept(b.ctx, Acceptance{Record: sample("unqueued"), Wait: time.Hour})())
		equal(t, "unqueued", must(b.Overdue(b.ctx, 9)).Unqueued, want)
	}
}

func TestAClaimStopsAtADocumentThatIsTooLargeAndSaysHowLarge(t *testing.T) {
	b := newBench(t)
	large := sample("large")
	large.Body = make([]byte, 5000)
	for _, record := range []Record{sample("a small one"), large, sample("the last")} {
		b.hold(b.accept(record, 0), HoldBusy)
	}
	size := len(large.Head) + len(large.Body)
	equal(t, "with little room", must(b.ClaimWithin(b.ctx, Room{Host: host, Limit: 9, MaxBytes: 100})), Claim{IDs: []string{"a small one"}, NextBytes: size})
	equal(t, "with enough", must(b.ClaimWithin(b.ctx, Room{Host: host, Limit: 9, MaxBytes: size})), Claim{IDs: []string{"large", "the last"}})
}

func TestThePagesOfDueHostsGoRoundAllOfThem(t *testing.T) {
	b := newBench(t)
	const hosts = 1200
	for i := range hosts {
		must(b.client.ZAdd(b.ctx, b.prefix+"lines", redis.Z{Score: 1, Member: i}).Result())
	}
	first := must(b.DueHosts(b.ctx, 0))
	second := must(b.DueHosts(b.ctx, first.Next))
	equal(t, "hosts", len(slices.Compact(slices.Sorted(slices.Values(append(first.Hosts, second.Hosts...))))), hosts)
	equal(t, "after the last page", second.Next, 0)
}

func TestAResumedHostStaysListedBetweenItsLastDeliveryAndTheNextHeartbeat(t *testing.T) {
	b := newBench(t)
	record := b.accept(sample("a"), 0)
	for _, paused := range []bool{true, false} {
		equal(t, "pausing", b.SetPaused(b.ctx, host, paused, "ann"), nil)
	}
	b.attempt(record, "acknowledged", false)
	equal(t, "hosts", must(b.HostNames(b.ctx)), []string{host})
}
