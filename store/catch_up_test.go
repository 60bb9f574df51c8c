package store

import (
	"fmt"
	"testing"
	"time"
)

// outage plays a host's attempts to the store, as the heartbeats report them. Any failure makes the host a failing one.
type outage struct {
	bench
	catchUp CatchUp
	beats   int64
}

func newOutage(t *testing.T) *outage {
	return &outage{bench: newSettledBench(t, time.Hour),
		catchUp: CatchUp{Profiles: map[string]bool{"default": true}, ProbeIntervalMS: hourMS, Rate: 1e6}}
}

func (o *outage) report(tally Tally) {
	o.beats++
	must(o.Beat(o.ctx, Heartbeat{Name: "one", Beat: o.beats, Reads: 2, Tallies: map[string]Tally{host: tally},
		CatchUp: true, FailingAfterMS: o.catchUp.FailingAfterMS}))
}

func (o *outage) fails()     { o.report(Tally{Failed: 1, FailedLast: true}) }
func (o *outage) comesBack() { o.report(Tally{Acknowledged: 1}) }

// refuse makes an attempt whose failure has the record wait for an hour.
func (o *outage) refuse(record Record) Record {
	finish := ending(o.lease(record), "status", false)
	finish.WaitMS = hourMS
	return must(o.Finish(o.ctx, finish)).Record
}

func (o *outage) waiting(id string) Record { return o.refuse(o.accept(sample(id), 0)) }

// step refuses each extra attempt that one script readies, and returns their ids in the line's order.
func (o *outage) step() (ids []string) {
	must(o.CatchUp(o.ctx, o.catchUp))
	ids = must(o.Claim(o.ctx, host, 1000, 0)).IDs
	for _, id := range ids {
		o.refuse(o.get(id))
	}
	return ids
}

func (o *outage) host() Host { return must(o.Hosts(o.ctx, host))[0] }

func (o *outage) catchUpWholly() (ids []string) {
	eventually(o.t, "the catch-up is over", func() bool { ids = append(ids, o.step()...); return o.host().BackAt == 0 })
	return ids
}

func TestAHostThatIsBackGetsEachWaitingRecordOnceARungAndOldestFirst(t *testing.T) {
	o := newOutage(t)
	var ids []string
	for i := 2*mostAtOnce + 1; i > 0; i-- { // so that the order of the ids is not that of their age
		ids = append(ids, o.waiting(fmt.Sprint(i)).ID)
	}
	before := o.get("1")
	o.fails()
	o.comesBack()
	equal(t, "left", o.host().ToCatchUp, len(ids))
	equal(t, "tried", o.catchUpWholly(), ids)
	after := o.get("1")
	equal(t, "its place", fmt.Sprint(after.Version, after.Rung, after.Due), fmt.Sprint(before.Version, before.Rung, before.Due))
	o.audit()

	o.fails()
	o.comesBack()
	equal(t, "tried again on the same rung", o.catchUpWholly(), nil)
}

func TestCatchUpLeavesAloneWhatDoesNotWaitForARetry(t *testing.T) {
	o := newOutage(t)
	o.accept(sample("scheduled"), time.Hour)
	o.attempt(o.accept(sample("exhausted"), 0), "status", true)
	plain := sample("of a profile without catch_up")
	plain.Profile = "plain"
	o.refuse(o.accept(plain, 0))
	o.refuse(o.accept(follower("follower", "exhausted"), 0))
	replayed := o.gives(Done)(o.Operate(o.ctx, retry("exhausted")))
	o.refuse(replayed)
	o.attempt(o.accept(sample("spent"), 0), "status", true)
	o.fails()
	o.comesBack()
	equal(t, "tried", o.catchUpWholly(), []string{"exhausted"})
}

func TestARecordThatWasMovedInOnALaterRungIsCaughtUp(t *testing.T) {
	o := newOutage(t)
	movedIn := sample("moved in")
	movedIn.Rung = 3
	o.accept(movedIn, time.Hour)
	o.fails()
	o.comesBack()
	equal(t, "tried", o.catchUpWholly(), []string{"moved in"})
}

func TestAPausedHostIsCaughtUpOnlyOnceItIsResumed(t *testing.T) {
	o := newOutage(t)
	o.waiting("a")
	o.fails()
	o.comesBack()
	equal(t, "pause", o.SetPaused(o.ctx, host, true, "ann"), nil)
	equal(t, "readied", must(o.CatchUp(o.ctx, o.catchUp)).Hosts, nil)
	equal(t, "resume", o.SetPaused(o.ctx, host, false, "ann"), nil)
	equal(t, "tried", o.catchUpWholly(), []string{"a"})
}

func TestFailuresThatEndSoonerThanFailingAfterBeginNoCatchUp(t *testing.T) {
	o := newOutage(t)
	o.catchUp.FailingAfterMS = hourMS
	o.waiting("a")
	o.fails()
	equal(t, "troubles", must(o.Troubles(o.ctx, time.Hour, 9)), Troubles{})
	o.comesBack()
	equal(t, "tried", o.catchUpWholly(), nil)
	equal(t, "keys", must(o.client.Exists(o.ctx, o.prefix+"failing", o.prefix+"watched").Result()), 0)
}

func TestAFailingHostIsForgottenOnceItsStatisticsHaveExpired(t *testing.T) {
	o := newOutage(t)
	listed := func() int64 { return must(o.client.Exists(o.ctx, o.prefix+"failing", o.prefix+"watched").Result()) }
	o.fails()
	equal(t, "lists", listed(), 2)
	must(o.client.Del(o.ctx, o.prefix+"host:"+host).Result())
	must(o.Beat(o.ctx, Heartbeat{Name: "another", Beat: 1, Reads: 2}))
	equal(t, "lists", listed(), 0)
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
	began, tried := o.now(), 0
	eventually(t, "all are tried", func() bool {
		tried += len(o.step())
		if allowed := rate/10 + 1 + (o.now()-began)*rate/1000; int64(tried) > allowed { // a tenth of a second's worth may go at once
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
	began := o.now()
	o.fails()
	equal(t, "troubles", must(o.Troubles(o.ctx, 0, 9)), Troubles{FailingTotal: 1, Failing: []string{host}})
	var probes []string
	eventually(t, "there were three probes", func() bool { probes = append(probes, o.step()...); return len(probes) >= 3 })
	equal(t, "probes", probes, []string{"a", "b", "a"})
	if took := o.now() - began; took < 3*o.catchUp.ProbeIntervalMS {
		t.Errorf("they took only %d ms", took)
	}
	equal(t, "the rung", o.get("a").Rung, 1)

	o.comesBack()
	equal(t, "tried, as a probe is not the one attempt of its rung", o.catchUpWholly(), []string{"a", "b"})
}
