package store_test

import (
	"fmt"
	"testing"
	"time"

	. "github.com/redial-notifier/redial/internal/storetest"
	"github.com/redial-notifier/redial/store"
)

func TestALineYieldsOnlyWhatIsHeldExpiredOrPastTheGraceOldestFirst(t *testing.T) {
	b := NewBench(t)
	b.Submit(Sample("has its message"), 0)
	b.TakeLease(b.Submit(Sample("in flight"), 0))
	Equal(t, "in health", Must(b.Overdue(b.Ctx, 10)), store.Overdue{})

	abandon(b, b.Submit(Sample("expired"), 0))
	b.Hold(b.MakeOverdue("held", time.Second), store.HoldBusy)
	b.MakeOverdue("lost", time.Hour)
	Equal(t, "hosts", Must(b.Overdue(b.Ctx, 0)).Hosts, []string{ShopHost})
	Equal(t, "claimed", Must(b.Claim(b.Ctx, ShopHost, 2, 0)), store.Claim{IDs: []string{"lost", "held"}})
	Equal(t, "claimed next", Must(b.Claim(b.Ctx, ShopHost, 9, 0)), store.Claim{IDs: []string{"expired"}})
	Equal(t, "hosts", Must(b.Overdue(b.Ctx, 0)).Hosts, nil)
	b.Audit()
}

func TestAMessageIsParkedForAboutAsLongAsItIsOverdue(t *testing.T) {
	b := NewBench(t)
	for overdue, want := range map[time.Duration]time.Duration{
		0: 5 * time.Second, time.Minute: 30 * time.Second, 10 * time.Minute: 5 * time.Minute, 72 * time.Hour: time.Hour,
	} {
		Equal(t, "parked for", b.Hold(b.MakeOverdue(overdue.String(), overdue), store.HoldBusy).Park, want.Milliseconds())
	}
}

func TestAPausedHostStartsNothingUntilItIsResumed(t *testing.T) {
	b := NewBench(t)
	record := b.Submit(Sample("a"), 0)
	Equal(t, "pause", b.SetPaused(b.Ctx, ShopHost, true, "ann"), nil)
	Equal(t, "held", b.Hold(record, "").Record.Held, "paused")
	Equal(t, "claimed", Must(b.Claim(b.Ctx, ShopHost, 9, 0)).IDs, nil)
	Equal(t, "overdue", Must(b.Overdue(b.Ctx, 0)).Hosts, nil)
	Equal(t, "hosts", Must(b.Hosts(b.Ctx, "")), []store.Host{{Host: ShopHost, Pending: 1, Held: 1, Paused: true, PauseBy: "ann"}})

	Equal(t, "resume", b.SetPaused(b.Ctx, ShopHost, false, "ann"), nil)
	Equal(t, "overdue", Must(b.Overdue(b.Ctx, 0)).Hosts, []string{ShopHost})
	Equal(t, "claimed", Must(b.Claim(b.Ctx, ShopHost, 9, 0)).IDs, []string{"a"})
	Equal(t, "attempts", b.Attempt(record, "acknowledged", false).Attempts, 1)
}

func TestMessagesAndClaimsShareOneRateLimit(t *testing.T) {
	b := NewBench(t)
	const hourly = 1.0 / 3600
	for i, want := range []store.Verdict{store.Leased, store.Held} {
		lease := LeaseOf(b.Submit(Sample(fmt.Sprint(i)), 0))
		lease.Rate = hourly
		b.Gives(want)(b.Lease(b.Ctx, lease))
		b.Gives(want)(b.Lease(b.Ctx, lease))
	}
	Equal(t, "held", b.Record("1").Held, store.HoldRate)
	claim := Must(b.Claim(b.Ctx, ShopHost, 9, hourly))
	Equal(t, "claimed", claim.IDs, nil)
	Equal(t, "a wait of most of an hour", HourMS/2 < claim.WaitMS && claim.WaitMS <= HourMS, true)
}

func TestALineIsClaimedNoFasterThanItsRateAndIsNotOvertaken(t *testing.T) {
	b := NewBench(t)
	const rate, burst, waiting = 100, 11, 40
	for i := range waiting {
		b.Hold(b.Submit(Sample(fmt.Sprint(i)), 0), store.HoldBusy)
	}
	newcomer := LeaseOf(b.Submit(Sample("newcomer"), 0))
	newcomer.Rate = rate
	b.Gives(store.Held)(b.Lease(b.Ctx, newcomer))

	began, claimed := b.Now(), 0
	Eventually(t, "all are claimed", func() bool {
		claimed += len(Must(b.Claim(b.Ctx, ShopHost, waiting, rate)).IDs)
		if elapsed := int(b.Now() - began + 1); claimed > burst+elapsed*rate/1000 {
			t.Fatalf("%d started in %d ms", claimed, elapsed)
		}
		return claimed > waiting
	})
}

func TestWhatLacksAProfileOrAKeyWaitsAsideUntilReleased(t *testing.T) {
	b := NewBench(t)
	for _, why := range []string{store.HoldProfile, store.HoldKey} {
		b.Hold(b.Submit(Sample(why), 0), why)
		overdue := Must(b.Overdue(b.Ctx, 0))
		Equal(t, "groups", len(overdue.Aside), 1)
		group := overdue.Aside[0]
		profile, merchant := group.Needs()
		Equal(t, "needs", profile+" "+merchant, map[string]string{store.HoldProfile: "default ", store.HoldKey: "default m1"}[why])
		Equal(t, "lacks its profile", group.LacksProfile(), why == store.HoldProfile)
		Equal(t, "claimed", Must(b.Claim(b.Ctx, ShopHost, 9, 0)).IDs, nil)
		Equal(t, "more", []bool{Must(b.Release(b.Ctx, group)), Must(b.Release(b.Ctx, group))}, []bool{true, false})
		Equal(t, "claimed", Must(b.Claim(b.Ctx, ShopHost, 9, 0)).IDs, []string{why})
		Equal(t, "attempts", b.Attempt(b.Record(why), "acknowledged", false).Attempts, 1)
	}
	b.Audit()
}

func TestAnUnqueuedRecordIsHandedOutOnlyAfterTheGrace(t *testing.T) {
	patient := NewBench(t)
	eager := OpenBench(t, store.Options{URL: Shared.URL()})
	for b, want := range map[Bench][]string{patient: nil, eager: {"unqueued"}} {
		b.Submit(Sample("queued"), time.Hour)
		b.Gives(store.Accepted)(b.Accept(b.Ctx, store.Acceptance{Record: Sample("unqueued"), Wait: time.Hour})())
		Equal(t, "unqueued", Must(b.Overdue(b.Ctx, 9)).Unqueued, want)
	}
}

func TestAClaimStopsAtADocumentThatIsTooLargeAndSaysHowLarge(t *testing.T) {
	b := NewBench(t)
	large := Sample("large")
	large.Body = make([]byte, 5000)
	for _, record := range []store.Record{Sample("a small one"), large, Sample("the last")} {
		b.Hold(b.Submit(record, 0), store.HoldBusy)
	}
	size := len(large.Head) + len(large.Body)
	Equal(t, "with little room", Must(b.ClaimWithin(b.Ctx, store.ClaimLimits{Host: ShopHost, Limit: 9, MaxBytes: 100})), store.Claim{IDs: []string{"a small one"}, NextBytes: size})
	Equal(t, "with enough", Must(b.ClaimWithin(b.Ctx, store.ClaimLimits{Host: ShopHost, Limit: 9, MaxBytes: size})), store.Claim{IDs: []string{"large", "the last"}})
}

func TestAResumedHostStaysListedBetweenItsLastDeliveryAndTheNextHeartbeat(t *testing.T) {
	b := NewBench(t)
	record := b.Submit(Sample("a"), 0)
	for _, paused := range []bool{true, false} {
		Equal(t, "pausing", b.SetPaused(b.Ctx, ShopHost, paused, "ann"), nil)
	}
	b.Attempt(record, "acknowledged", false)
	Equal(t, "hosts", Must(b.HostNames(b.Ctx)), []string{ShopHost})
}
