package store

import (
	"fmt"
	"testing"
	"time"
)

const outboxLimit = 3

// end makes a record's last attempt, with results on.
func (b bench) end(record Record, outcome string) (Finish, Result) {
	finish := ending(b.lease(record), outcome, true)
	finish.Results = outboxLimit
	return finish, must(b.Finish(b.ctx, finish))
}

func (b bench) takeOwed() []Owed {
	owed, _, err := b.TakeOwed(b.ctx)
	equal(b.t, "take", err, nil)
	return owed
}

func (b bench) resultCounts() ResultCounts { return must(b.Summary(b.ctx)).Results }

func TestAResultKeepsItsEndThroughAReplayAndIsGivenAgainUntilItIsPaid(t *testing.T) {
	b := newBenchAtFormat2(t)
	finish, ended := b.end(b.accept(sample("a"), 0), "status")
	must(b.Finish(b.ctx, finish))
	b.gives(Done)(b.Operate(b.ctx, retry("a")))
	equal(t, "results after a repeated script", b.resultCounts().Outbox, 1)
	equal(t, "taken while its worker has it in hand", b.takeOwed(), nil)

	var again []Owed
	eventually(t, "it is given again", func() bool { again = b.takeOwed(); return len(again) > 0 })
	equal(t, "the result", again, []Owed{ended.Owed})
	end := must(again[0].Open())
	equal(t, "its end", fmt.Sprintf("%s %s %d %q", end.Record.State, end.Record.Head, len(end.History), end.Record.Body), `exhausted {"head":1} 1 ""`)

	b.PaidLater(ended.Owed.Key)
	eventually(t, "the outbox is empty", func() bool { return b.resultCounts().Outbox == 0 })
	equal(t, "keys of the outbox", must(b.client.Exists(b.ctx, b.prefix+"outbox", b.prefix+"outbox-due").Result()), 0)
}

func TestAResultThatItsWorkerGivesBackCanBeTakenAtOnce(t *testing.T) {
	b := newBenchAtFormat2(t)
	_, ended := b.end(b.accept(sample("a"), 0), "acknowledged")
	equal(t, "give back", b.GiveBack(b.ctx, ended.Owed.Key), nil)
	equal(t, "taken", b.takeOwed(), []Owed{ended.Owed})
}

func TestTheResultOfACancelIsForWhoeverAsksFirst(t *testing.T) {
	b := newBenchAtFormat2(t)
	operation := cancel(b.accept(sample("a"), time.Hour).ID)
	operation.Results = outboxLimit
	b.gives(Done)(b.Operate(b.ctx, operation))
	owed := b.takeOwed()
	equal(t, "results", len(owed), 1)
	equal(t, "state", must(owed[0].Open()).Record.State, Cancelled)
	equal(t, "taken by a second", b.takeOwed(), nil)
}

func TestAFullOutboxDropsAndCountsNewResultsAndStopsNoEnd(t *testing.T) {
	b := newBenchAtFormat2(t)
	for i := range outboxLimit + 2 {
		_, ended := b.end(b.accept(sample(fmt.Sprint(i)), 0), "acknowledged")
		equal(t, "state", ended.Record.State, Delivered)
		equal(t, "has a result", ended.Owed.Key != "", i < outboxLimit)
	}
	equal(t, "that of a rejection", must(b.Owe(b.ctx, "key", []byte("{}"), outboxLimit)), Owed{})
	counts := b.resultCounts()
	equal(t, "kept and dropped", []int{counts.Outbox, counts.Dropped}, []int{outboxLimit, 3})
}

func TestResultsForTheURLHaveACapOfTheirOwnAndNoResult(t *testing.T) {
	b := newBenchAtFormat2(t)
	accept := func(id, owner string) (Result, error) {
		record := sample(id)
		record.Owner = owner
		return b.Accept(b.ctx, Acceptance{Record: record, MaxPending: 1})()
	}
	result := b.gives(Accepted)(accept("result", ResultsOwner))
	b.gives(Full)(accept("another result", ResultsOwner))
	b.gives(Accepted)(accept("payment", "billing"))
	b.gives(Full)(accept("another payment", "billing"))
	equal(t, "pending results", b.resultCounts().Pending, 1)
	b.audit()

	b.end(result, "acknowledged")
	equal(t, "counts", b.resultCounts(), ResultCounts{})
}
