package store

import (
	"fmt"
	"slices"
	"testing"
)

// page scans to the end, and returns the ids.
func (b bench) page(scan Scan) (ids []string) {
	for {
		records := must(b.Scan(b.ctx, scan))
		for _, record := range records {
			ids, scan.Before = append(ids, record.ID), Position{record.Created, record.ID}
		}
		if len(records) < scan.Limit {
			return ids
		}
	}
}

func TestPagingThroughTiesShowsEachRecordOnceNewestFirst(t *testing.T) {
	b := newBench(t)
	var want []string
	for created := range int64(3) {
		for i, id := range []string{"-z", "B", "Z", "_", "a", "a-", "b"} { // in the order of their bytes
			record := sample(fmt.Sprint(created, id))
			record.State, record.Created = []string{Pending, Pending, Exhausted}[i%3], 1_800_000_000_000_001+created
			b.gives(Restored)(b.Restore(b.ctx, record))
			want = append(want, record.ID)
		}
	}
	slices.Reverse(want)
	for _, limit := range []int{1, 2, 5, 7, 100} {
		equal(t, "ids", b.page(Scan{Limit: limit}), want)
	}
	equal(t, "between two times", b.page(Scan{Limit: 3, Since: 1_800_000_000_000_002, Before: Position{Created: 1_800_000_000_000_003}}), want[7:14])
}

func TestScanReadsTheNarrowestIndexAndNoBodies(t *testing.T) {
	b := newBench(t)
	other := sample("c")
	other.Host, other.Merchant, other.Head = "other.example", "m2", nil
	b.attempt(b.accept(sample("a"), 0), "acknowledged", false)
	b.accept(sample("b"), 0)
	b.accept(other, 0)
	for scan, want := range map[Scan][]string{
		{}: {"c", "b", "a"}, {State: Pending}: {"c", "b"}, {State: Cancelled}: nil, {Host: host}: {"b", "a"},
		{Host: host, State: Delivered}: {"a"}, {Merchant: "m2"}: {"c"}, {Reference: "order b"}: {"b"},
	} {
		scan.Limit = 2
		equal(t, fmt.Sprintf("%+v", scan), b.page(scan), want)
	}
	records := must(b.Scan(b.ctx, Scan{Limit: 2}))
	equal(t, "documents", []Document{records[0].Document, records[1].Document}, []Document{{}, {Head: sample("b").Head}})
}

func TestABurstIsCreatedInTheOrderOfItsCalls(t *testing.T) {
	b := newBench(t)
	var waits []func() (Result, error)
	var want []string
	for i := range 3 * maxPipeline {
		waits, want = append(waits, b.Accept(b.ctx, Acceptance{Record: sample(fmt.Sprint(i))})), append(want, fmt.Sprint(i))
	}
	for i, wait := range waits {
		equal(t, "the answer's id", b.gives(Accepted)(wait()).ID, want[i])
	}
	slices.Reverse(want)
	equal(t, "ids", b.page(Scan{Limit: 200}), want)
}

func TestTheSummaryCountsStatesRungsAndCauses(t *testing.T) {
	b := newBench(t)
	oldest := b.attempt(b.accept(sample("climbed"), 0), "status", false)
	b.attempt(b.accept(sample("delivered"), 0), "acknowledged", false)
	for i, outcome := range []string{"dns", "dns", "tls"} {
		b.attempt(b.accept(sample(fmt.Sprint(i)), 0), outcome, true)
	}
	b.hold(b.accept(sample("held"), 0), HoldKey)
	got := must(b.Summary(b.ctx))
	equal(t, "summary", got, Summary{Now: got.Now, Minutes: got.Minutes, Held: 1, Oldest: oldest.Created, CauseTotal: 2, Format: 1, Readable: 1,
		Counts: map[string]int{Pending: 2, Delivered: 1, Exhausted: 3, Cancelled: 0}, Aside: []Count{{"default/m1", 1}},
		Archive: ArchiveProgress{Waiting: 1, Oldest: b.get("delivered").Finished},
		Rungs:   []Count{{"1 default", 1}, {"0 default", 1}}, Causes: []Count{{"dns " + host, 2}, {"tls " + host, 1}}})
	equal(t, "hosts", must(b.Hosts(b.ctx, host)), []Host{{Host: host, Pending: 2, Held: 1, Exhausted: 3}})
}
