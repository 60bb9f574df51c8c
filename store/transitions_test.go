package store_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/redial-notifier/redial/internal/storetest"
	"github.com/redial-notifier/redial/store"
)

func TestAcceptKeepsTheBytesAndTellsARepeatFromAConflict(t *testing.T) {
	b := NewBench(t)
	record := Sample("a")
	record.Body = []byte(strings.Repeat("\x00\xff\r\n", 1<<18))
	first := b.Gives(store.Accepted)(b.Accept(b.Ctx, store.Acceptance{Record: record})())
	Equal(t, "the repeat's record", b.Gives(store.Repeated)(b.Accept(b.Ctx, store.Acceptance{Record: record, Wait: time.Hour})()), first)
	other := Sample("a")
	other.Digest = "other"
	b.Gives(store.Conflict)(b.Accept(b.Ctx, store.Acceptance{Record: other})())

	record.State, record.Epoch, record.Created, record.Due = store.Pending, first.Created/1000, first.Created, first.Created/1000
	Equal(t, "the record", b.Record("a"), record)
	missing, _, err := b.Get(b.Ctx, "b", true)
	b.Gives(store.Missing)(missing, err)
}

func TestTheCapOnPendingRefusesOnlyWhatIsNew(t *testing.T) {
	b := NewBench(t)
	submit := func(id string) (store.Result, error) {
		return b.Accept(b.Ctx, store.Acceptance{Record: Sample(id), MaxPending: 1})()
	}
	first := b.Gives(store.Accepted)(submit("a"))
	b.Gives(store.Full)(submit("b"))
	b.Gives(store.Repeated)(submit("a"))
	b.Attempt(first, "acknowledged", false)
	b.Gives(store.Accepted)(submit("b"))
}

func TestNothingIsLeasedBeforeItIsDue(t *testing.T) {
	b := NewBench(t)
	waiting := b.Submit(Sample("a"), time.Hour)
	Equal(t, "a wait of at least an hour", waiting.Due*1000-waiting.Created >= HourMS*1000, true)
	dated := b.Gives(store.Accepted)(b.Accept(b.Ctx, store.Acceptance{Record: Sample("b"), Wait: time.Hour, NotBefore: FarFuture})())
	Equal(t, "due", dated.Due, FarFuture)
	for _, record := range []store.Record{waiting, dated} {
		early := b.Gives(store.Early)(b.Lease(b.Ctx, LeaseOf(record)))
		Equal(t, "attempts", early.Attempts, 0)
		Equal(t, "queued, as its message was seen", early.Queued, true)
	}
}

func TestAMessageIsJudgedByItsVersion(t *testing.T) {
	b := NewBench(t)
	pending := b.Attempt(b.Submit(Sample("pending"), 0), "status", false)
	delivered := b.Attempt(b.Submit(Sample("delivered"), 0), "acknowledged", false)
	for _, c := range []struct {
		record store.Record
		epochs int64
		steps  int
		want   store.Verdict
	}{
		{pending, 0, -1, store.Stale}, {pending, -1, 5, store.Stale}, {pending, 0, 1, store.Missing}, {pending, 1, -1, store.Missing},
		{delivered, 0, 0, store.Stale}, {delivered, 0, 5, store.Stale}, {delivered, 1, 0, store.Missing}, {Sample("unknown"), 0, 0, store.Missing},
	} {
		message := c.record
		message.State, message.Epoch, message.Step = store.Pending, message.Epoch+c.epochs, message.Step+c.steps
		b.Gives(c.want)(b.Judge(b.Ctx, message.Version))
		b.Gives(c.want)(b.Lease(b.Ctx, LeaseOf(message)))
	}
	reused := pending
	reused.Digest = "other"
	b.Gives(store.Conflict)(b.Judge(b.Ctx, reused.Version))
	b.Gives(store.Conflict)(b.Lease(b.Ctx, LeaseOf(reused)))
	b.Gives(store.Conflict)(b.Finish(b.Ctx, Ending(LeaseOf(reused), "acknowledged", false)))
	Equal(t, "queued by another version's message", b.Record("pending").Queued, false)
	b.Gives(store.Current)(b.Judge(b.Ctx, pending.Version))
	Equal(t, "queued by its own", b.Record("pending").Queued, true)
}

func TestRepeatingAScriptChangesNothing(t *testing.T) {
	b := NewBench(t)
	lease := b.TakeLease(b.Submit(Sample("a"), 0))
	Equal(t, "attempts", b.Gives(store.Leased)(b.Lease(b.Ctx, lease)).Attempts, 1)
	finish := Ending(lease, "status", false)
	finish.WaitMS = HourMS
	result := Must(b.Finish(b.Ctx, finish))
	climbed := b.Gives(store.Climbed)(result, nil)
	Equal(t, "rung and wait", []int64{int64(climbed.Rung), climbed.Due - result.Now}, []int64{1, HourMS})
	Equal(t, "finished again", b.Gives(store.Done)(b.Finish(b.Ctx, finish)), climbed)

	retrying, cancelling := Retry("a"), Cancel("a")
	b.Gives(store.Done)(b.Operate(b.Ctx, retrying))
	cancelled := b.Gives(store.Done)(b.Operate(b.Ctx, cancelling))
	Equal(t, "cancelled again", b.Gives(store.Done)(b.Operate(b.Ctx, cancelling)), cancelled)
	Equal(t, "retried again", b.Gives(store.Done)(b.Operate(b.Ctx, retrying)), cancelled)
	Equal(t, "history", b.History("a"), []store.Event{finish.Event, retrying.Event, cancelling.Event})
}

func TestADuplicateMessageWaitsForTheLease(t *testing.T) {
	b := NewBench(t)
	record := b.Submit(Sample("a"), 0)
	lease := b.TakeLease(record)
	held := Must(b.Lease(b.Ctx, LeaseOf(record)))
	Equal(t, "held", b.Gives(store.Held)(held, nil).Held, store.HoldBusy)
	Equal(t, "parked for", held.Park, 5000)
	Equal(t, "claimed", Must(b.Claim(b.Ctx, ShopHost, 1, 0)).IDs, nil)
	Equal(t, "state", b.Gives(store.Done)(b.Finish(b.Ctx, Ending(lease, "status", true))).State, store.Exhausted)
	b.Audit()
}

// abandon takes a lease that has expired by the next script.
func abandon(b Bench, record store.Record) store.Lease {
	b.T.Helper()
	lease := store.Lease{Version: record.Version, Token: store.NewToken()}
	b.Gives(store.Leased)(b.Lease(b.Ctx, lease))
	return lease
}

func TestALateResultUsesNoRungButALateAcknowledgementCounts(t *testing.T) {
	b := NewBench(t)
	record := b.Submit(Sample("a"), 0)
	failing, acknowledging := abandon(b, record), abandon(b, record)
	current := b.TakeLease(record)
	Equal(t, "version", b.Gives(store.Done)(b.Finish(b.Ctx, Ending(failing, "status", true))).Version, record.Version)
	Equal(t, "state", b.Gives(store.Done)(b.Finish(b.Ctx, Ending(acknowledging, "acknowledged", false))).State, store.Delivered)
	last := b.Gives(store.Done)(b.Finish(b.Ctx, Ending(current, "status", false)))
	Equal(t, "in the end", fmt.Sprintf("%s %d %d", last.State, last.Rung, last.Attempts), "delivered 0 3")
	var outcomes []string
	for _, event := range b.History("a") {
		outcomes = append(outcomes, event.Outcome)
	}
	Equal(t, "history", outcomes, []string{"interrupted", "interrupted", "status", "acknowledged", "status"})
}

func TestTenInterruptionsInARowSetARecordAside(t *testing.T) {
	b := NewBench(t)
	record := b.Submit(Sample("a"), 0)
	for range 9 {
		abandon(b, record)
	}
	record = b.Attempt(record, "status", false) // starts the count again
	for range 10 {
		abandon(b, record)
	}
	aside := b.Gives(store.Stale)(b.Lease(b.Ctx, LeaseOf(record)))
	Equal(t, "record", fmt.Sprintf("%s %d %v %s", aside.State, aside.Rung, aside.Queued, aside.Error),
		"exhausted 1 false set aside: Redial was interrupted during 10 attempts in a row")
	b.Audit()
}

func TestARetryKeepsAPendingRecordsPlaceAndRestartsAnyOther(t *testing.T) {
	b := NewBench(t)
	finish := Ending(b.TakeLease(b.Submit(Sample("a"), 0)), "status", false)
	finish.WaitMS = HourMS
	waiting := b.Gives(store.Climbed)(b.Finish(b.Ctx, finish))
	b.Gives(store.Done)(b.Operate(b.Ctx, Retry("a")))
	retried := b.Gives(store.Done)(b.Operate(b.Ctx, Retry("a")))
	Equal(t, "the operator's", retried.Operator, true)
	back := b.Attempt(retried, "status", true)
	Equal(t, "after the extra attempt", fmt.Sprint(back.State, back.Rung, back.Due, back.Operator), fmt.Sprint(store.Pending, 1, waiting.Due, false))

	for _, outcome := range []string{"acknowledged", "status"} {
		b.Attempt(b.Attempt(b.Submit(Sample(outcome), 0), "status", false), outcome, true)
		again := b.Gives(store.Done)(b.Operate(b.Ctx, Retry(outcome)))
		Equal(t, "rung", again.Rung, 0)
		Equal(t, "the next rung", b.Attempt(again, "status", false).Rung, 1)
	}
}

func TestAnOperationChecksTheStateThatItMeets(t *testing.T) {
	b := NewBench(t)
	b.Gives(store.Missing)(b.Operate(b.Ctx, Cancel("unknown")))
	b.Attempt(b.Submit(Sample("delivered"), 0), "acknowledged", false)
	b.Gives(store.Conflict)(b.Operate(b.Ctx, Cancel("delivered")))
	record := b.Submit(Sample("a"), 0)
	bulk := Retry("a")
	bulk.OnlyState = store.Exhausted
	b.Gives(store.Skipped)(b.Operate(b.Ctx, bulk))
	b.Gives(store.Done)(b.Operate(b.Ctx, Cancel("a")))
	b.Gives(store.Skipped)(b.Operate(b.Ctx, Cancel("a")))
	b.Gives(store.Stale)(b.Operate(b.Ctx, Retarget(record)))
	b.Gives(store.Stale)(b.Lease(b.Ctx, LeaseOf(record)))
}

func TestAnAcknowledgementFromTheOldTargetDoesNotDeliver(t *testing.T) {
	b := NewBench(t)
	record := b.Submit(Sample("a"), 0)
	finish := Ending(b.TakeLease(record), "acknowledged", false)
	finish.URL = "https://shop.example/old"
	moving := Retarget(record)
	b.Gives(store.Done)(b.Operate(b.Ctx, moving))
	Equal(t, "state", b.Gives(store.Done)(b.Finish(b.Ctx, finish)).State, store.Pending)
	Equal(t, "the attempt's URL", b.History("a")[1].URL, finish.URL)
	Equal(t, "document", b.Record("a").Document, moving.Retarget.Document)
	Equal(t, "state", b.Attempt(b.Record("a"), "acknowledged", false).State, store.Delivered)
	b.Audit()
}

func TestRestoreRebuildsOnlyARecordThatIsMissingOrBehind(t *testing.T) {
	b := NewBench(t)
	b.Attempt(b.Submit(Sample("a"), 0), "status", false)
	older := b.Record("a")
	lease := b.TakeLease(older)
	b.Empty()
	finish := Ending(lease, "status", false)
	finish.Event.Number = 2
	b.Gives(store.Missing)(b.Finish(b.Ctx, finish))
	b.Gives(store.Restored)(b.Restore(b.Ctx, older))
	Equal(t, "restored", b.Record("a"), older)
	counted := b.Gives(store.Done)(b.Finish(b.Ctx, finish))
	Equal(t, "attempts and rung, with the lease lost", []int{counted.Attempts, counted.Rung}, []int{2, 1})

	newer := older
	newer.State, newer.Step, newer.Attempts, newer.Queued = store.Exhausted, 7, 8, true
	b.Gives(store.Restored)(b.Restore(b.Ctx, newer))
	b.Gives(store.Done)(b.Restore(b.Ctx, newer))
	b.Gives(store.Done)(b.Restore(b.Ctx, older))
	Equal(t, "the record", b.Record("a"), newer)
	b.Audit()
}

func TestHistoryKeepsTheLatestTwoHundredEvents(t *testing.T) {
	b := NewBench(t)
	b.Submit(Sample("a"), 0)
	var events []store.Event
	for range 210 {
		operation := Retry("a")
		b.Gives(store.Done)(b.Operate(b.Ctx, operation))
		events = append(events, operation.Event)
	}
	Equal(t, "history", b.History("a"), events[10:])
}

func TestAConfirmClearsOnlyTheMarkOfItsOwnVersion(t *testing.T) {
	b := NewBench(t)
	first := b.Gives(store.Accepted)(b.Accept(b.Ctx, store.Acceptance{Record: Sample("a")})())
	second := b.Gives(store.Done)(b.Operate(b.Ctx, Retry("a")))
	Equal(t, "a late confirm", b.Queued(b.Ctx, first.Version), nil)
	Equal(t, "queued by it", b.Record("a").Queued, false)
	Equal(t, "its own confirm", b.Queued(b.Ctx, second.Version), nil)
	Equal(t, "queued by that", b.Record("a").Queued, true)
}

func TestInterruptionsThatAWorkerReportsCountTowardsTheTenButUnsentRequestsDoNot(t *testing.T) {
	b := NewBench(t)
	record := b.Submit(Sample("a"), 0)
	for range 20 {
		unsent := Ending(b.TakeLease(record), "interrupted", false)
		unsent.Unsent = true
		b.Gives(store.Done)(b.Finish(b.Ctx, unsent))
		b.Gives(store.Done)(b.Finish(b.Ctx, unsent))
	}
	Equal(t, "attempts and events", []int{b.Record("a").Attempts, len(b.History("a"))}, []int{0, 0})
	abandon(b, record)
	for range 8 {
		Equal(t, "state", b.Attempt(record, "interrupted", false).State, store.Pending)
	}
	tenth := b.Attempt(record, "interrupted", false)
	Equal(t, "after the tenth", fmt.Sprint(tenth.State, " ", tenth.Rung, " ", tenth.Attempts), "exhausted 0 10")
	b.Audit()
}

func TestAStopExhaustsWhateverRungsAreLeftAlsoAtAnOperatorsAttempt(t *testing.T) {
	b := NewBench(t)
	waits := Ending(b.TakeLease(b.Submit(Sample("retried"), 0)), "status", false)
	waits.WaitMS = HourMS
	b.Gives(store.Climbed)(b.Finish(b.Ctx, waits))
	for _, record := range []store.Record{b.Submit(Sample("new"), 0), b.Gives(store.Done)(b.Operate(b.Ctx, Retry("retried")))} {
		finish := Ending(b.TakeLease(record), "status", false)
		finish.Stop = true
		Equal(t, "state", b.Gives(store.Done)(b.Finish(b.Ctx, finish)).State, store.Exhausted)
		Equal(t, "the rung after a replay fails", b.Attempt(b.Gives(store.Done)(b.Operate(b.Ctx, Retry(record.ID))), "status", false).Rung, 1)
	}
	b.Audit()
}
