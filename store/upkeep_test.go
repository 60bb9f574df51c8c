package store

import (
	"fmt"
	"testing"
	"time"
)

func (b bench) sweep(retention time.Duration) {
	for more := true; more; {
		more = must(b.Sweep(b.ctx, retention, farFuture))
	}
}

func TestASweepLeavesNoKeyOfARecordOrAnIndex(t *testing.T) {
	b := newBench(t)
	for i := range 260 { // more than one batch
		b.attempt(b.accept(sample(fmt.Sprint(i)), 0), "acknowledged", false)
	}
	b.attempt(b.accept(sample("exhausted"), 0), "status", true)
	b.hold(b.accept(sample("aside"), 0), HoldProfile)
	b.gives(Done)(b.Operate(b.ctx, retarget(b.accept(sample("moved"), 0))))
	b.accept(sample("next year"), 365*24*time.Hour)
	for _, id := range []string{"exhausted", "aside", "moved", "next year"} {
		b.gives(Done)(b.Operate(b.ctx, cancel(id)))
	}
	must(b.Mend(b.ctx, MendBegin, "pass"))
	must(b.Mend(b.ctx, MendEnd, "pass"))
	b.sweep(0)
	equal(t, "keys", b.keys(), nil)
}

func TestASweepKeepsWhatCouldComeBack(t *testing.T) {
	cancelled := func(b bench) { b.gives(Done)(b.Operate(b.ctx, cancel("a"))) }
	delivered := func(b bench) { b.attempt(b.accept(sample("a"), 0), "acknowledged", false) }
	const ahead = 10 * time.Minute
	for name, c := range map[string]struct {
		prepare           func(bench)
		retention, passed time.Duration
	}{
		"within its retention":      {delivered, time.Hour, ahead},
		"with the workers behind":   {delivered, 0, 0},
		"sent again":                {func(b bench) { delivered(b); must(b.Operate(b.ctx, retry("a"))) }, 0, ahead},
		"with a message in a tier":  {func(b bench) { b.accept(sample("a"), time.Hour); cancelled(b) }, 0, ahead},
		"with a message parked":     {func(b bench) { b.hold(b.overdue("a", time.Hour), HoldBusy); cancelled(b) }, 0, ahead},
		"with a request in flight":  {func(b bench) { b.lease(b.accept(sample("a"), 0)); cancelled(b) }, 0, ahead},
		"with an exhausted message": {func(b bench) { b.attempt(b.accept(sample("a"), 0), "status", true); cancelled(b) }, 0, ahead},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			c.prepare(b)
			want := b.get("a")
			must(b.Sweep(b.ctx, c.retention, b.now()+c.passed.Milliseconds()))
			equal(t, "record", b.get("a"), want)
		})
	}
}

func TestHeartbeatsShowALossOfDataAndTheSlowestInstance(t *testing.T) {
	b := newBench(t)
	beat := func(heartbeat Heartbeat) []int64 {
		pulse := must(b.Beat(b.ctx, heartbeat))
		return []int64{pulse.Known, pulse.Passed}
	}
	equal(t, "the first", beat(Heartbeat{Name: "slow", Beat: 1, Passed: 10}), []int64{0, 10})
	equal(t, "another", beat(Heartbeat{Name: "quick", Beat: 1, Passed: 20}), []int64{0, 10})
	beat(Heartbeat{Name: "slow", Beat: 2, Passed: 10, Leaving: true})
	equal(t, "after it left", beat(Heartbeat{Name: "quick", Beat: 2, Passed: 20}), []int64{1, 20})
	b.empty()
	equal(t, "after a loss", beat(Heartbeat{Name: "quick", Beat: 3, Passed: 30}), []int64{0, 30})
}

func TestARepeatedHeartbeatIsCountedOnce(t *testing.T) {
	b := newBench(t)
	heartbeat := Heartbeat{Name: "one", Beat: 1, About: "{}", TiersMS: []int64{5000, 365 * 24 * hourMS},
		Tallies: map[string]Tally{host: {Acknowledged: 3, Failed: 1, Error: "HTTP 500"}, "idle.example": {}}}
	first, last := must(b.Beat(b.ctx, heartbeat)), must(b.Beat(b.ctx, heartbeat))
	equal(t, "forget", b.ForgetTier(b.ctx, 5*time.Second), nil)
	summary, attempts := must(b.Summary(b.ctx)), 0
	for _, minute := range summary.Minutes {
		attempts += minute.Acknowledged + minute.Failed
	}
	equal(t, "attempts", attempts, 4)
	equal(t, "tiers", summary.Tiers, []Count{{"31536000000", last.Now}})
	equal(t, "instances", summary.Instances, []Instance{{Seen: last.Now, About: "{}"}})
	equal(t, "hosts", must(b.Hosts(b.ctx, "")),
		[]Host{{Host: "idle.example"}, {Host: host, FailuresPerMille: 250, RecentFailures: 1, FailedLast: true, Error: "HTTP 500", ErrorAt: first.Now}})
}

func TestTheTalliesOfUnansweredBeatsAreCountedOnceInTheirOwnMinute(t *testing.T) {
	b := newBench(t)
	arrived, neverArrived := map[string]Tally{host: {Acknowledged: 3}}, map[string]Tally{host: {Failed: 2}}
	must(b.Beat(b.ctx, Heartbeat{Name: "one", Beat: 1, Tallies: arrived}))
	const age = 10 * time.Minute
	pulse := must(b.Beat(b.ctx, Heartbeat{Name: "one", Beat: 3,
		Unanswered: []EarlierTallies{{Beat: 1, Tallies: arrived}, {Beat: 2, AgeMS: age.Milliseconds(), Tallies: neverArrived}}}))
	acknowledged, failedByMinute := 0, map[int64]int{}
	for _, minute := range must(b.Summary(b.ctx)).Minutes {
		acknowledged += minute.Acknowledged
		if minute.Failed > 0 {
			failedByMinute[minute.At] = minute.Failed
		}
	}
	equal(t, "acknowledged", acknowledged, 3)
	equal(t, "failed", failedByMinute, map[int64]int{time.UnixMilli(pulse.Now).Add(-age).Truncate(time.Minute).UnixMilli(): 2})
}

func TestOneInstanceAtATimeMendsAndOnlyWhenWanted(t *testing.T) {
	b := newBench(t)
	for i, c := range []struct {
		step  MendStep
		token string
		mine  bool
	}{
		{MendBegin, "a", false}, {MendWant, "b", false}, {MendBegin, "a", true}, {MendBegin, "a", true},
		{MendWant, "b", false}, {MendBegin, "b", false}, {MendEnd, "b", false}, {MendRenew, "a", true}, {MendEnd, "a", true},
		{MendBegin, "b", true}, {MendEnd, "b", true}, {MendBegin, "a", false},
	} {
		equal(t, fmt.Sprint("mine at step ", i), must(b.Mend(b.ctx, c.step, c.token)).Mine, c.mine)
	}
	must(b.Mend(b.ctx, MendWant, "a"))
	must(b.Mend(b.ctx, MendBegin, "a"))
	must(b.client.HSet(b.ctx, b.prefix+"mend", "expiry", b.now()).Result())
	equal(t, "taken over once silent", must(b.Mend(b.ctx, MendBegin, "b")).Mine, true)
	equal(t, "still the first's", must(b.Mend(b.ctx, MendRenew, "a")).Mine, false)
}

func TestExhaustionsAreGatheredIntoOneAlertAndThenItIsQuiet(t *testing.T) {
	b := newBench(t)
	exhaust := func(id string) {
		finish := ending(b.lease(b.accept(sample(id), 0)), "status", true)
		finish.Alert = true
		b.gives(Done)(b.Finish(b.ctx, finish))
		b.gives(Done)(b.Finish(b.ctx, finish))
	}
	exhaust("a")
	exhaust("b")
	var due []Alert
	eventually(t, "the alert is due", func() bool { due = must(b.Alerts(b.ctx, nil, 0)); return len(due) > 0 })
	equal(t, "alerts", due, []Alert{{Host: host, Due: due[0].Due, Count: 2}})
	exhaust("c")
	for range 2 {
		equal(t, "alerts while quiet", must(b.Alerts(b.ctx, &due[0], time.Hour)), nil)
	}
	equal(t, "left to report", b.snapshot().Sorted["alert-counts"], map[string]float64{host: 1})
}

func TestALongExhaustedQueueIsRotatedForATwentiethOrAfterTenMinutes(t *testing.T) {
	b := newBench(t)
	const exhausted = 1100
	for i := range exhausted {
		record := sample(fmt.Sprint(i))
		record.State, record.Queued = Exhausted, true
		b.gives(Restored)(b.Restore(b.ctx, record))
	}
	isDue := func() bool {
		defer func() { must(b.Mend(b.ctx, MendEnd, "pass")) }()
		return must(b.Mend(b.ctx, MendBegin, "pass")).Mine
	}
	for i := range exhausted / 20 {
		equal(t, fmt.Sprint("due after ", i, " replays"), isDue(), false)
		b.gives(Done)(b.Operate(b.ctx, retry(fmt.Sprint(i))))
	}
	must(b.client.HSet(b.ctx, b.prefix+"mend", "stale_at", b.now()+900).Result()) // so that a slow test is no lull
	equal(t, "due while the replays go on", isDue(), false)
	eventually(t, "it is due after a twentieth and a lull", isDue)

	b.gives(Done)(b.Operate(b.ctx, retry("1000")))
	equal(t, "due after one more", isDue(), false)
	must(b.client.HIncrBy(b.ctx, b.prefix+"mend", "wanted", -10*time.Minute.Milliseconds()).Result())
	equal(t, "due ten minutes later", isDue(), true)
	must(b.Mend(b.ctx, MendWant, "pass"))
	equal(t, "due when a copy is missing", isDue(), true)
}
