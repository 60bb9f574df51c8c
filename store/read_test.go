package store_test

import (
	"fmt"
	"slices"
	"testing"

	. "github.com/redial-notifier/redial/internal/storetest"
	"github.com/redial-notifier/redial/store"
)

func TestPagingThroughTiesShowsEachRecordOnceNewestFirst(t *testing.T) {
	b := NewBench(t)
	var want []string
	for created := range int64(3) {
		for i, id := range []string{"-z", "B", "Z", "_", "a", "a-", "b"} { // in the order of their bytes
			record := Sample(fmt.Sprint(created, id))
			record.State, record.Created = []string{store.Pending, store.Pending, store.Exhausted}[i%3], 1_800_000_000_000_001+created
			b.Gives(store.Restored)(b.Restore(b.Ctx, record))
			want = append(want, record.ID)
		}
	}
	slices.Reverse(want)
	for _, limit := range []int{1, 2, 5, 7, 100} {
		Equal(t, "ids", b.Page(store.Scan{Limit: limit}), want)
	}
	Equal(t, "between two times", b.Page(store.Scan{Limit: 3, Since: 1_800_000_000_000_002, Before: store.Position{Created: 1_800_000_000_000_003}}), want[7:14])
}

func TestScanReadsTheNarrowestIndexAndNoBodies(t *testing.T) {
	b := NewBench(t)
	other := Sample("c")
	other.Host, other.Merchant, other.Head = "other.example", "m2", nil
	b.Attempt(b.Submit(Sample("a"), 0), "acknowledged", false)
	b.Submit(Sample("b"), 0)
	b.Submit(other, 0)
	for scan, want := range map[store.Scan][]string{
		{}: {"c", "b", "a"}, {State: store.Pending}: {"c", "b"}, {State: store.Cancelled}: nil, {Host: ShopHost}: {"b", "a"},
		{Host: ShopHost, State: store.Delivered}: {"a"}, {Merchant: "m2"}: {"c"}, {Reference: "order b"}: {"b"},
	} {
		scan.Limit = 2
		Equal(t, fmt.Sprintf("%+v", scan), b.Page(scan), want)
	}
	records := Must(b.Scan(b.Ctx, store.Scan{Limit: 2}))
	Equal(t, "documents", []store.Document{records[0].Document, records[1].Document}, []store.Document{{}, {Head: Sample("b").Head}})
}

func TestTheSummaryCountsStatesRungsAndCauses(t *testing.T) {
	b := NewBench(t)
	oldest := b.Attempt(b.Submit(Sample("climbed"), 0), "status", false)
	b.Attempt(b.Submit(Sample("delivered"), 0), "acknowledged", false)
	for i, outcome := range []string{"dns", "dns", "tls"} {
		b.Attempt(b.Submit(Sample(fmt.Sprint(i)), 0), outcome, true)
	}
	b.Hold(b.Submit(Sample("held"), 0), store.HoldKey)
	got := Must(b.Summary(b.Ctx))
	Equal(t, "summary", got, store.Summary{Now: got.Now, Minutes: got.Minutes, Held: 1, Oldest: oldest.Created, CauseTotal: 2, Format: 1, Readable: 1,
		Counts: map[string]int{store.Pending: 2, store.Delivered: 1, store.Exhausted: 3, store.Cancelled: 0}, Aside: []store.Count{{"default/m1", 1}},
		Archive: store.ArchiveProgress{Waiting: 1, Oldest: b.Record("delivered").Finished},
		Rungs:   []store.Count{{"1 default", 1}, {"0 default", 1}}, Causes: []store.Count{{"dns " + ShopHost, 2}, {"tls " + ShopHost, 1}}})
	Equal(t, "hosts", Must(b.Hosts(b.Ctx, ShopHost)), []store.Host{{Host: ShopHost, Pending: 2, Held: 1, Exhausted: 3}})
}

func TestAScanByPrefixFindsEveryMatchAcrossItsWindows(t *testing.T) {
	b := NewBench(t)
	var want []string
	var waits []func() (store.Result, error)
	for i := range 4500 {
		record := Sample(fmt.Sprint(i))
		record.Merchant = "50%." // where the prefix must not be looked for
		if i%1000 == 0 || i%2000 == 1999 || i == 2499 {
			record.Reference, want = "50%.off", append(want, record.ID)
		}
		waits = append(waits, b.Accept(b.Ctx, store.Acceptance{Record: record}))
	}
	for _, wait := range waits {
		b.Gives(store.Accepted)(wait())
	}
	b.Gives(store.Done)(b.Operate(b.Ctx, Cancel("3000")))
	for _, oldestFirst := range []bool{true, false} {
		scan, got := store.Scan{OldestFirst: oldestFirst, Limit: 9}, []string{}
		for steps := 1; ; steps++ {
			records, through, err := b.ScanByPrefix(b.Ctx, scan, "50%.")
			Equal(t, "scanning", err, nil)
			for _, record := range records {
				got = append(got, record.ID)
			}
			if through == 0 {
				Equal(t, "steps", steps, 3)
				break
			}
			if oldestFirst {
				scan.After = store.Position{Created: through, ID: "~"}
			} else {
				scan.Before = store.Position{Created: through, ID: "!"}
			}
		}
		Equal(t, "ids", got, want)
		slices.Reverse(want)
	}
}
