package ledger_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/redial-notifier/redial/internal/ledger"
	. "github.com/redial-notifier/redial/internal/storetest"
	"github.com/redial-notifier/redial/store"
)

// outage plays a host's attempts to the store, as the heartbeats report them. Any failure makes the host a failing one.
type outage struct {
	Bench
	catchUp ledger.CatchUpRules
	beats   int64
}

func newOutage(t *testing.T) *outage {
	return &outage{Bench: newSettledBench(t, time.Hour),
		catchUp: ledger.CatchUpRules{Profiles: map[string]bool{"default": true}, ProbeIntervalMS: HourMS, Rate: 1e6}}
}

func (o *outage) report(tally store.Tally) {
	o.beats++
	Must(o.Beat(o.Ctx, store.Heartbeat{Name: "one", Beat: o.beats, Reads: 2, Tallies: map[string]store.Tally{ShopHost: tally},
		CatchUp: true, FailingAfterMS: o.catchUp.FailingAfterMS}))
}

func (o *outage) fails()     { o.report(store.Tally{Failed: 1, FailedLast: true}) }
func (o *outage) comesBack() { o.report(store.Tally{Acknowledged: 1}) }

// refuse makes an attempt whose failure has the record wait for an hour.
func (o *outage) refuse(record store.Record) store.Record {
	finish := Ending(o.TakeLease(record), "status", false)
	finish.WaitMS = HourMS
	return Must(o.Finish(o.Ctx, finish)).Record
}

func (o *outage) waiting(id string) store.Record { return o.refuse(o.Submit(Sample(id), 0)) }

// step refuses each extra attempt that one script readies, and returns their ids in the line's order.
func (o *outage) step() (ids []string) {
	Must(o.CatchUp.Wake(o.Ctx, o.catchUp))
	ids = Must(o.Claim(o.Ctx, ShopHost, 1000, 0)).IDs
	for _, id := range ids {
		o.refuse(o.Record(id))
	}
	return ids
}

func (o *outage) describeHost() store.Host { return Must(o.Hosts(o.Ctx, ShopHost))[0] }

func (o *outage) catchUpWholly() (ids []string) {
	Eventually(o.T, "the catch-up is over", func() bool { ids = append(ids, o.step()...); return o.describeHost().BackAt == 0 })
	return ids
}

func TestAHostThatIsBackGetsEachWaitingRecordOnceARungAndOldestFirst(t *testing.T) {
	o := newOutage(t)
	var ids []string
	for i := 2*mostAtOnce + 1; i > 0; i-- { // so that the order of the ids is not that of their age
		ids = append(ids, o.waiting(fmt.Sprint(i)).ID)
	}
	before := o.Record("1")
	o.fails()
	o.comesBack()
	Equal(t, "left", o.describeHost().ToCatchUp, len(ids))
	Equal(t, "tried", o.catchUpWholly(), ids)
	after := o.Record("1")
	Equal(t, "its place", fmt.Sprint(after.Version, after.Rung, after.Due), fmt.Sprint(before.Version, before.Rung, before.Due))
	o.Audit()

	o.fails()
	o.comesBack()
	Equal(t, "tried again on the same rung", o.catchUpWholly(), nil)
}

func TestCatchUpLeavesAloneWhatDoesNotWaitForARetry(t *testing.T) {
	o := newOutage(t)
	o.Submit(Sample("scheduled"), time.Hour)
	o.Attempt(o.Submit(Sample("exhausted"), 0), "status", true)
	plain := Sample("of a profile without catch_up")
	plain.Profile = "plain"
	o.refuse(o.Submit(plain, 0))
	o.refuse(o.Submit(Follower("follower", "exhausted"), 0))
	replayed := o.Gives(store.Done)(o.Operate(o.Ctx, Retry("exhausted")))
	o.refuse(replayed)
	o.Attempt(o.Submit(Sample("spent"), 0), "status", true)
	o.fails()
	o.comesBack()
	Equal(t, "tried", o.catchUpWholly(), []string{"exhausted"})
}

func TestARecordThatWasMovedInOnALaterRungIsCaughtUp(t *testing.T) {
	o := newOutage(t)
	movedIn := Sample("moved in")
	movedIn.Rung = 3
	o.Submit(movedIn, time.Hour)
	o.fails()
	o.comesBack()
	Equal(t, "tried", o.catchUpWholly(), []string{"moved in"})
}

func TestAPausedHostIsCaughtUpOnlyOnceItIsResumed(t *testing.T) {
	o := newOutage(t)
	o.waiting("a")
	o.fails()
	o.comesBack()
	Equal(t, "pause", o.SetPaused(o.Ctx, ShopHost, true, "ann"), nil)
	Equal(t, "readied", Must(o.CatchUp.Wake(o.Ctx, o.catchUp)).Hosts, nil)
	Equal(t, "resume", o.SetPaused(o.Ctx, ShopHost, false, "ann"), nil)
	Equal(t, "tried", o.catchUpWholly(), []string{"a"})
}

func TestFailuresThatEndSoonerThanFailingAfterBeginNoCatchUp(t *testing.T) {
	o := newOutage(t)
	o.catchUp.FailingAfterMS = HourMS
	o.waiting("a")
	o.fails()
	Equal(t, "troubles", Must(o.CatchUp.Troubles(o.Ctx, time.Hour, 9)), ledger.Troubles{})
	o.comesBack()
	Equal(t, "tried", o.catchUpWholly(), nil)
	Equal(t, "keys", Must(o.Client.Exists(o.Ctx, o.Prefix+"failing", o.Prefix+"watched").Result()), 0)
}

func TestAFailingHostIsForgottenOnceItsStatisticsHaveExpired(t *testing.T) {
	o := newOutage(t)
	listed := func() int64 { return Must(o.Client.Exists(o.Ctx, o.Prefix+"failing", o.Prefix+"watched").Result()) }
	o.fails()
	Equal(t, "lists", listed(), 2)
	Must(o.Client.Del(o.Ctx, o.Prefix+"host:"+ShopHost).Result())
	Must(o.Beat(o.Ctx, store.Heartbeat{Name: "another", Beat: 1, Reads: 2}))
	Equal(t, "lists", listed(), 0)
}

func TestTheCatchUpKeepsToItsRate(t *testing.T) {
	const count, rate = 40, 100
	o := newOutage(t)
	o.catchUp.Rate = rate
	for i := range count {
		o.waiting(fmt.Sprint(i))
	}
	o.fails()
	o.comesBack()
	began, tried := o.Now(), 0
	Eventually(t, "all are tried", func() bool {
		tried += len(o.step())
		if allowed := rate/10 + 1 + (o.Now()-began)*rate/1000; int64(tried) > allowed { // a tenth of a second's worth may go at once
			t.Fatalf("%d were tried, where the rate allows %d", tried, allowed)
		}
		return tried == count
	})
}

func TestTheWaitingTakeTurnsAsTheProbeOfAFailingHost(t *testing.T) {
	o := newOutage(t)
	o.catchUp.ProbeIntervalMS = 100
	o.waiting("a")
	o.waiting("b")
	began := o.Now()
	o.fails()
	Equal(t, "troubles", Must(o.CatchUp.Troubles(o.Ctx, 0, 9)), ledger.Troubles{FailingTotal: 1, Failing: []string{ShopHost}})
	var probes []string
	Eventually(t, "there were three probes", func() bool { probes = append(probes, o.step()...); return len(probes) >= 3 })
	Equal(t, "probes", probes, []string{"a", "b", "a"})
	if took := o.Now() - began; took < 3*o.catchUp.ProbeIntervalMS {
		t.Errorf("they took only %d ms", took)
	}
	Equal(t, "the rung", o.Record("a").Rung, 1)

	o.comesBack()
	Equal(t, "tried, as a probe is not the one attempt of its rung", o.catchUpWholly(), []string{"a", "b"})
}
