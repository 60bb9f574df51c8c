package database

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/redial-notifier/redial/internal/ledger"
	"github.com/redial-notifier/redial/store"
)

var (
	references = []string{"", "a", "a%", "a_", "ab", "a\x00", "A", "订单", "订", `a\`, "b"}
	merchants  = []string{"", "m1", "m10", "M1"}
	hosts      = []string{"a.example", "b.example"}
	// Few different times, so that many rows share a microsecond, and some stand on a midnight.
	offsets = rapid.Custom(func(t *rapid.T) int64 {
		return rapid.Int64Range(0, 4).Draw(t, "day")*dayMicroseconds + rapid.Int64Range(0, 3).Draw(t, "part")*dayMicroseconds/4
	})
)

// fill archives random records, some of them again after a replay, and returns each as it should now be.
func fill(t *rapid.T, a archive) (rows []ledger.WholeRecord) {
	states := rapid.SampledFrom([]string{store.Delivered, store.Delivered, store.Cancelled, store.Exhausted})
	for i := range rapid.IntRange(20, 70).Draw(t, "rows") {
		ended := sample(fmt.Sprintf("%c%d", "aB_-"[i%4], i), states.Draw(t, "state"), offsets.Draw(t, "created"))
		r := &ended.Record
		r.Reference, r.Merchant = rapid.SampledFrom(references).Draw(t, "reference"), rapid.SampledFrom(merchants).Draw(t, "merchant")
		r.Owner = rapid.SampledFrom([]string{"", "billing", "", store.ResultsOwner}).Draw(t, "owner")
		rows = append(rows, ended)
	}
	a.put(rows...)
	for i := range rows[:10] {
		r := &rows[i].Record
		r.Epoch, r.State, r.Host = 2, states.Draw(t, "replayed"), rapid.SampledFrom(hosts).Draw(t, "host")
	}
	a.put(rows[:15]...)
	return rows
}

func TestPagesGiveEveryMatchOnceAndInOrder(t *testing.T) {
	onBoth(t, func(t *testing.T, url string) {
		rapid.Check(t, func(t *rapid.T) {
			a := open(t, url)
			rows := fill(t, a)
			for range 8 {
				scan := drawScan(t)
				want := matching(rows, scan)
				counting := scan
				counting.Limit = 1000
				equal(t, "count", must(a.Count(a.ctx, counting)), len(want))
				var got []string
				for more := true; more; {
					page := must(a.Scan(a.ctx, scan))
					for _, record := range page {
						got = append(got, record.ID)
						if scan.OldestFirst {
							scan.After = store.Position{Created: record.Created, ID: record.ID}
						} else {
							scan.Before = store.Position{Created: record.Created, ID: record.ID}
						}
					}
					more = len(page) == scan.Limit
				}
				equal(t, "ids", got, want)
			}
		})
	})
}

func drawScan(t *rapid.T) (scan Scan) {
	scan.State = rapid.SampledFrom([]string{"", "delivered", "cancelled", "pending,cancelled"}).Draw(t, "states")
	scan.OldestFirst, scan.Limit = rapid.Bool().Draw(t, "oldest first"), rapid.IntRange(1, 7).Draw(t, "limit")
	switch rapid.IntRange(0, 4).Draw(t, "index") {
	case 0:
		scan.ReferencePrefix = rapid.SampledFrom(references).Draw(t, "prefix")
	case 1:
		scan.Reference = rapid.SampledFrom(references).Draw(t, "reference")
	case 2:
		scan.Merchant = rapid.SampledFrom(merchants).Draw(t, "merchant")
	case 3:
		scan.Host = rapid.SampledFrom(hosts).Draw(t, "host")
	}
	if scan.Reference+scan.ReferencePrefix != "" && rapid.Bool().Draw(t, "of one merchant") {
		scan.Merchant = rapid.SampledFrom(merchants).Draw(t, "merchant")
	}
	if rapid.Bool().Draw(t, "bounded") {
		scan.Since, scan.Before.Created = firstDay+offsets.Draw(t, "since")/2, firstDay+offsets.Draw(t, "until")*2
	}
	return scan
}

func matching(rows []ledger.WholeRecord, scan Scan) (ids []string) {
	is := func(wanted, actual string) bool { return wanted == "" || wanted == actual }
	for _, row := range slices.SortedFunc(slices.Values(rows), func(a, b ledger.WholeRecord) int {
		return cmp.Or(cmp.Compare(a.Record.Created, b.Record.Created), cmp.Compare(a.Record.ID, b.Record.ID))
	}) {
		r := row.Record
		if r.State != store.Exhausted && (scan.State == "" || strings.Contains(scan.State, r.State)) && is(scan.Merchant, r.Merchant) &&
			is(scan.Host, r.Host) && is(scan.Reference, r.Reference) && strings.HasPrefix(r.Reference, scan.ReferencePrefix) &&
			r.Created >= scan.Since && (scan.Before.Created == 0 || r.Created < scan.Before.Created) {
			ids = append(ids, r.ID)
		}
	}
	if !scan.OldestFirst {
		slices.Reverse(ids)
	}
	return ids
}

func TestAReportCountsExactlyTheRowsOfItsPeriod(t *testing.T) {
	onBoth(t, func(t *testing.T, url string) {
		rapid.Check(t, func(t *rapid.T) {
			a := open(t, url)
			rows := fill(t, a)
			expired := (firstDay + offsets.Draw(t, "expired")/3) / 1000
			for must(a.Expire(a.ctx, expired, 3)) > 0 {
			}
			rows = slices.DeleteFunc(rows, func(row ledger.WholeRecord) bool { return row.Record.Finished < expired })
			for _, by := range slices.Repeat([]Grouping{ByDay, ByMerchant, ByHost}, 3) {
				since := firstDay + offsets.Draw(t, "since") + rapid.Int64Range(-1, 1).Draw(t, "nudge")
				until := since + offsets.Draw(t, "length")
				equal(t, "lines", must(a.Report(a.ctx, by, since, until)), countByHand(rows, by, since, until))
			}
		})
	})
}

func countByHand(rows []ledger.WholeRecord, by Grouping, since, until int64) []Line {
	lines := map[string]Line{}
	for _, row := range rows {
		r := row.Record
		if r.Created < since || r.Created >= until || r.Owner == store.ResultsOwner {
			continue
		}
		key := map[Grouping]string{ByDay: time.UnixMicro(r.Created).UTC().Format(time.DateOnly), ByMerchant: r.Merchant, ByHost: r.Host}[by]
		line := lines[key]
		line.Key = key
		*map[string]*int{store.Delivered: &line.Delivered, store.Exhausted: &line.Exhausted, store.Cancelled: &line.Cancelled}[r.State]++
		if r.State == store.Delivered && row.History[0].Outcome == "acknowledged" {
			line.FirstTry++
		}
		lines[key] = line
	}
	return slices.SortedFunc(maps.Values(lines), func(a, b Line) int { return cmp.Compare(a.Key, b.Key) })
}

func TestACursorOfAnyBytesIsAnswered(t *testing.T) {
	onBoth(t, func(t *testing.T, url string) {
		a := open(t, url)
		a.put(sample("a", store.Delivered, 0))
		equal(t, "rows", len(must(a.Scan(a.ctx, Scan{Scan: store.Scan{Limit: 9, Before: store.Position{Created: firstDay + 1, ID: "\x00\xff'"}}}))), 1)
	})
}
