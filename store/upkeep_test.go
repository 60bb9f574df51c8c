package store_test

import (
	"fmt"
	"testing"
	"time"

	. "github.com/redial-notifier/redial/internal/storetest"
	"github.com/redial-notifier/redial/store"
)

func TestASweepLeavesNoKeyOfARecordOrAnIndex(t *testing.T) {
	b := NewBench(t)
	for i := range 260 { // more than one batch
		b.Attempt(b.Submit(Sample(fmt.Sprint(i)), 0), "acknowledged", false)
	}
	b.Attempt(b.Submit(Sample("exhausted"), 0), "status", true)
	b.Hold(b.Submit(Sample("aside"), 0), store.HoldProfile)
	b.Gives(store.Done)(b.Operate(b.Ctx, Retarget(b.Submit(Sample("moved"), 0))))
	b.Submit(Sample("next year"), 365*24*time.Hour)
	for _, id := range []string{"exhausted", "aside", "moved", "next year"} {
		b.Gives(store.Done)(b.Operate(b.Ctx, Cancel(id)))
	}
	Must(b.Mend(b.Ctx, store.MendBegin, "pass"))
	Must(b.Mend(b.Ctx, store.MendEnd, "pass"))
	b.SweepAll(0)
	Equal(t, "keys", b.Keys(), nil)
}

func TestASweepKeepsWhatCouldComeBack(t *testing.T) {
	cancelled := func(b Bench) { b.Gives(store.Done)(b.Operate(b.Ctx, Cancel("a"))) }
	delivered := func(b Bench) { b.Attempt(b.Submit(Sample("a"), 0), "acknowledged", false) }
	const ahead = 10 * time.Minute
	for name, c := range map[string]struct {
		prepare           func(Bench)
		retention, passed time.Duration
	}{
		"within its retention":      {delivered, time.Hour, ahead},
		"with the workers behind":   {delivered, 0, 0},
		"sent again":                {func(b Bench) { delivered(b); Must(b.Operate(b.Ctx, Retry("a"))) }, 0, ahead},
		"with a message in a tier":  {func(b Bench) { b.Submit(Sample("a"), time.Hour); cancelled(b) }, 0, ahead},
		"with a message parked":     {func(b Bench) { b.Hold(b.MakeOverdue("a", time.Hour), store.HoldBusy); cancelled(b) }, 0, ahead},
		"with a request in flight":  {func(b Bench) { b.TakeLease(b.Submit(Sample("a"), 0)); cancelled(b) }, 0, ahead},
		"with an exhausted message": {func(b Bench) { b.Attempt(b.Submit(Sample("a"), 0), "status", true); cancelled(b) }, 0, ahead},
	} {
		t.Run(name, func(t *testing.T) {
			b := NewBench(t)
			c.prepare(b)
			want := b.Record("a")
			Must(b.Sweep(b.Ctx, c.retention, b.Now()+c.passed.Milliseconds()))
			Equal(t, "record", b.Record("a"), want)
		})
	}
}

func TestHeartbeatsShowALossOfDataAndTheSlowestInstance(t *testing.T) {
	b := NewBench(t)
	beat := func(heartbeat store.Heartbeat) []int64 {
		pulse := Must(b.Beat(b.Ctx, heartbeat))
		return []int64{pulse.Known, pulse.Passed}
	}
	Equal(t, "the first", beat(store.Heartbeat{Name: "slow", Beat: 1, Passed: 10}), []int64{0, 10})
	Equal(t, "another", beat(store.Heartbeat{Name: "quick", Beat: 1, Passed: 20}), []int64{0, 10})
	beat(store.Heartbeat{Name: "slow", Beat: 2, Passed: 10, Leaving: true})
	Equal(t, "after it left", beat(store.Heartbeat{Name: "quick", Beat: 2, Passed: 20}), []int64{1, 20})
	b.Empty()
	Equal(t, "after a loss", beat(store.Heartbeat{Name: "quick", Beat: 3, Passed: 30}), []int64{0, 30})
}

func TestARepeatedHeartbeatIsCountedOnce(t *testing.T) {
	b := NewBench(t)
	heartbeat := store.Heartbeat{Name: "one", Beat: 1, About: "{}", TiersMS: []int64{5000, 365 * 24 * HourMS},
		Tallies: map[string]store.Tally{ShopHost: {Acknowledged: 3, Failed: 1, Error: "HTTP 500"}, "idle.example": {}}}
	first, last := Must(b.Beat(b.Ctx, heartbeat)), Must(b.Beat(b.Ctx, heartbeat))
	Equal(t, "forget", b.ForgetTier(b.Ctx, 5*time.Second), nil)
	summary, attempts := Must(b.Summary(b.Ctx)), 0
	for _, minute := range summary.Minutes {
		attempts += minute.Acknowledged + minute.Failed
	}
	Equal(t, "attempts", attempts, 4)
	Equal(t, "tiers", summary.Tiers, []store.Count{{"31536000000", last.Now}})
	Equal(t, "instances", summary.Instances, []store.Instance{{Seen: last.Now, About: "{}"}})
	Equal(t, "hosts", Must(b.Hosts(b.Ctx, "")),
		[]store.Host{{Host: "idle.example"}, {Host: ShopHost, FailuresPerMille: 250, RecentFailures: 1, FailedLast: true, Error: "HTTP 500", ErrorAt: first.Now}})
}

func TestTheTalliesOfUnansweredBeatsAreCountedOnceInTheirOwnMinute(t *testing.T) {
	b := NewBench(t)
	arrived, neverArrived := map[string]store.Tally{ShopHost: {Acknowledged: 3}}, map[string]store.Tally{ShopHost: {Failed: 2}}
	Must(b.Beat(b.Ctx, store.Heartbeat{Name: "one", Beat: 1, Tallies: arrived}))
	const age = 10 * time.Minute
	pulse := Must(b.Beat(b.Ctx, store.Heartbeat{Name: "one", Beat: 3,
		Unanswered: []store.EarlierTallies{{Beat: 1, Tallies: arrived}, {Beat: 2, AgeMS: age.Milliseconds(), Tallies: neverArrived}}}))
	acknowledged, failedByMinute := 0, map[int64]int{}
	for _, minute := range Must(b.Summary(b.Ctx)).Minutes {
		acknowledged += minute.Acknowledged
		if minute.Failed > 0 {
			failedByMinute[minute.At] = minute.Failed
		}
	}
	Equal(t, "acknowledged", acknowledged, 3)
	Equal(t, "failed", failedByMinute, map[int64]int{time.UnixMilli(pulse.Now).Add(-age).Truncate(time.Minute).UnixMilli(): 2})
}

func TestOneInstanceAtATimeMendsAndOnlyWhenWanted(t *testing.T) {
	b := NewBench(t)
	for i, c := range []struct {
		step  store.MendStep
		token string
		mine  bool
	}{
		{store.MendBegin, "a", false}, {store.MendWant, "b", false}, {store.MendBegin, "a", true}, {store.MendBegin, "a", true},
		{store.MendWant, "b", false}, {store.MendBegin, "b", false}, {store.MendEnd, "b", false}, {store.MendRenew, "a", true}, {store.MendEnd, "a", true},
		{store.MendBegin, "b", true}, {store.MendEnd, "b", true}, {store.MendBegin, "a", false},
	} {
		Equal(t, fmt.Sprint("mine at step ", i), Must(b.Mend(b.Ctx, c.step, c.token)).Mine, c.mine)
	}
	Must(b.Mend(b.Ctx, store.MendWant, "a"))
	Must(b.Mend(b.Ctx, store.MendBegin, "a"))
	Must(b.Client.HSet(b.Ctx, b.Prefix+"mend", "expiry", b.Now()).Result())
	Equal(t, "taken over once silent", Must(b.Mend(b.Ctx, store.MendBegin, "b")).Mine, true)
	Equal(t, "still the first's", Must(b.Mend(b.Ctx, store.MendRenew, "a")).Mine, false)
}

func TestExhaustionsAreGatheredIntoOneAlertAndThenItIsQuiet(t *testing.T) {
	b := NewBench(t)
	exhaust := func(id string) {
		finish := Ending(b.TakeLease(b.Submit(Sample(id), 0)), "status", true)
		finish.Alert = true
		b.Gives(store.Done)(b.Finish(b.Ctx, finish))
		b.Gives(store.Done)(b.Finish(b.Ctx, finish))
	}
	exhaust("a")
	exhaust("b")
	var due []store.Alert
	Eventually(t, "the alert is due", func() bool { due = Must(b.Alerts(b.Ctx, nil, 0)); return len(due) > 0 })
	Equal(t, "alerts", due, []store.Alert{{Host: ShopHost, Due: due[0].Due, Count: 2}})
	exhaust("c")
	for range 2 {
		Equal(t, "alerts while quiet", Must(b.Alerts(b.Ctx, &due[0], time.Hour)), nil)
	}
	Equal(t, "left to report", b.Snapshot().Sorted["alert-counts"], map[string]float64{ShopHost: 1})
}

func TestALongExhaustedQueueIsRotatedForATwentiethOrAfterTenMinutes(t *testing.T) {
	b := NewBench(t)
	const exhausted = 1100
	for i := range exhausted {
		record := Sample(fmt.Sprint(i))
		record.State, record.Queued = store.Exhausted, true
		b.Gives(store.Restored)(b.Restore(b.Ctx, record))
	}
	isDue := func() bool {
		defer func() { Must(b.Mend(b.Ctx, store.MendEnd, "pass")) }()
		return Must(b.Mend(b.Ctx, store.MendBegin, "pass")).Mine
	}
	for i := range exhausted / 20 {
		Equal(t, fmt.Sprint("due after ", i, " replays"), isDue(), false)
		b.Gives(store.Done)(b.Operate(b.Ctx, Retry(fmt.Sprint(i))))
	}
	Must(b.Client.HSet(b.Ctx, b.Prefix+"mend", "stale_at", b.Now()+900).Result()) // so that a slow test is no lull
	Equal(t, "due while the replays go on", isDue(), false)
	Eventually(t, "it is due after a twentieth and a lull", isDue)

	b.Gives(store.Done)(b.Operate(b.Ctx, Retry("1000")))
	Equal(t, "due after one more", isDue(), false)
	Must(b.Client.HIncrBy(b.Ctx, b.Prefix+"mend", "wanted", -10*time.Minute.Milliseconds()).Result())
	Equal(t, "due ten minutes later", isDue(), true)
	Must(b.Mend(b.Ctx, store.MendWant, "pass"))
	Equal(t, "due when a copy is missing", isDue(), true)
}
