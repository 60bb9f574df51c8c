package ledger_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/redial-notifier/redial/internal/ledger"
	. "github.com/redial-notifier/redial/internal/storetest"
	"github.com/redial-notifier/redial/store"
)

const outboxLimit = 3

// end makes a record's last attempt, with results on.
func end(b Bench, record store.Record, outcome string) (store.Finish, store.Result) {
	finish := Ending(b.TakeLease(record), outcome, true)
	finish.OutboxLimit = outboxLimit
	return finish, Must(b.Finish(b.Ctx, finish))
}

func takeResults(b Bench) []store.OutboxEntry {
	entries, _, err := b.Outbox.Take(b.Ctx)
	Equal(b.T, "take", err, nil)
	return entries
}

func resultCounts(b Bench) store.ResultCounts { return Must(b.Summary(b.Ctx)).Results }

func TestAResultKeepsItsEndThroughAReplayAndIsGivenAgainUntilItIsRemoved(t *testing.T) {
	b := NewBenchAtFormat2(t)
	finish, ended := end(b, b.Submit(Sample("a"), 0), "status")
	Must(b.Finish(b.Ctx, finish))
	b.Gives(store.Done)(b.Operate(b.Ctx, Retry("a")))
	Equal(t, "results after a repeated script", resultCounts(b).Outbox, 1)
	Equal(t, "taken while its worker has it in hand", takeResults(b), nil)

	var again []store.OutboxEntry
	Eventually(t, "it is given again", func() bool { again = takeResults(b); return len(again) > 0 })
	Equal(t, "the result", again, []store.OutboxEntry{ended.OutboxEntry})
	end := Must(ledger.OpenResult(again[0]))
	Equal(t, "its end", fmt.Sprintf("%s %s %d %q", end.Record.State, end.Record.Head, len(end.History), end.Record.Body), `exhausted {"head":1} 1 ""`)

	b.Outbox.RemoveLater(ended.OutboxEntry.Key)
	Eventually(t, "the outbox is empty", func() bool { return resultCounts(b).Outbox == 0 })
	Equal(t, "keys of the outbox", Must(b.Client.Exists(b.Ctx, b.Prefix+"outbox", b.Prefix+"outbox-due").Result()), 0)
}

func TestAResultThatItsWorkerGivesBackCanBeTakenAtOnce(t *testing.T) {
	b := NewBenchAtFormat2(t)
	_, ended := end(b, b.Submit(Sample("a"), 0), "acknowledged")
	Equal(t, "give back", b.Outbox.Release(b.Ctx, ended.OutboxEntry.Key), nil)
	Equal(t, "taken", takeResults(b), []store.OutboxEntry{ended.OutboxEntry})
}

func TestTheResultOfACancelIsForWhoeverAsksFirst(t *testing.T) {
	b := NewBenchAtFormat2(t)
	operation := Cancel(b.Submit(Sample("a"), time.Hour).ID)
	operation.OutboxLimit = outboxLimit
	b.Gives(store.Done)(b.Operate(b.Ctx, operation))
	entries := takeResults(b)
	Equal(t, "results", len(entries), 1)
	Equal(t, "state", Must(ledger.OpenResult(entries[0])).Record.State, store.Cancelled)
	Equal(t, "taken by a second", takeResults(b), nil)
}

func TestAFullOutboxDropsAndCountsNewResultsAndStopsNoEnd(t *testing.T) {
	b := NewBenchAtFormat2(t)
	for i := range outboxLimit + 2 {
		_, ended := end(b, b.Submit(Sample(fmt.Sprint(i)), 0), "acknowledged")
		Equal(t, "state", ended.Record.State, store.Delivered)
		Equal(t, "has a result", ended.OutboxEntry.Key != "", i < outboxLimit)
	}
	Equal(t, "that of a rejection", Must(b.Outbox.Add(b.Ctx, "key", []byte("{}"), outboxLimit)), store.OutboxEntry{})
	counts := resultCounts(b)
	Equal(t, "kept and dropped", []int{counts.Outbox, counts.Dropped}, []int{outboxLimit, 3})
}

func TestResultsForTheURLHaveACapOfTheirOwnAndNoResult(t *testing.T) {
	b := NewBenchAtFormat2(t)
	accept := func(id, owner string) (store.Result, error) {
		record := Sample(id)
		record.Owner = owner
		return b.Accept(b.Ctx, store.Acceptance{Record: record, MaxPending: 1})()
	}
	result := b.Gives(store.Accepted)(accept("result", store.ResultsOwner))
	b.Gives(store.Full)(accept("another result", store.ResultsOwner))
	b.Gives(store.Accepted)(accept("payment", "billing"))
	b.Gives(store.Full)(accept("another payment", "billing"))
	Equal(t, "pending results", resultCounts(b).Pending, 1)
	b.Audit()

	end(b, result, "acknowledged")
	Equal(t, "counts", resultCounts(b), store.ResultCounts{})
}

func TestASearchOfTheOutboxReachesEveryResultOfALongOne(t *testing.T) {
	b := NewBench(t)
	const count = 1200 // more than one command reads
	ids, keys := map[string]bool{}, map[string][]string{}
	for i := range count {
		id := fmt.Sprint(i)
		entry := Must(b.Outbox.Add(b.Ctx, "1 0 delivered "+id, []byte(id), count))
		if i%2 == 0 {
			ids[id], keys[id] = true, []string{entry.Key}
		}
	}
	Equal(t, "keys", Must(b.Outbox.KeysAbout(b.Ctx, ids)), keys)

	seen := map[string]bool{}
	found := Must(b.Outbox.Any(b.Ctx, func(result ledger.OutboxResult) bool {
		seen[string(result.Document)] = true
		return false
	}))
	Equal(t, "found, if none matches", found, false)
	Equal(t, "results seen", len(seen), count)
	Equal(t, "found, if one matches", Must(b.Outbox.Any(b.Ctx, func(result ledger.OutboxResult) bool { return string(result.Document) == "7" })), true)
}
