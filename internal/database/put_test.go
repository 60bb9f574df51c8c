package database

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/redial-notifier/redial/internal/ledger"
	"github.com/redial-notifier/redial/store"
)

func TestARecordReadsBackAsItWasPutWhateverItsBytes(t *testing.T) {
	onBoth(t, func(t *testing.T, url string) {
		a, odd, bare := open(t, url), sample("odd", store.Cancelled, 5), sample("bare", store.Exhausted, 6)
		r := &odd.Record
		r.Merchant, r.Reference, r.Error, r.Body = "\\x00 ' 商户", "a\x00b%_", "\xff\x00", bytes.Repeat([]byte{0, 0xff}, 1<<19)
		r.Due, r.Rung, r.Owner, r.After, r.Operator, r.Resume = 7, 3, "billing", "other", true, 9
		odd.History = append(odd.History, store.Event{Token: "t", Number: 2, At: 3, DurationMS: 4, Outcome: "status", Status: 500, RemoteIP: "::1",
			Reply: "\xb3\xc9\x00", Error: "e", Operator: true, URL: "u", Action: "a", By: "b", ReplyCharset: "gbk", ReplyCut: true, CatchUp: true})
		bare.Record.Merchant, bare.Record.Reference, bare.Record.Body, bare.History = "", "", nil, nil
		a.put(odd, bare)
		equal(t, "the odd one", a.get("odd"), odd)
		equal(t, "the bare one", a.get("bare"), bare)

		head := must(a.Read(a.ctx, Read{Read: store.Read{ID: "odd", MaxBytes: 1000}}))
		equal(t, "a large one without its body", []int{head.Size, len(head.Record.Body), len(head.History)}, []int{2 + 1<<20, 0, 0})
		equal(t, "in another namespace", must(open(t, url).Read(a.ctx, Read{Read: store.Read{ID: "odd"}})).Verdict, store.Missing)
	})
}

func TestAReplayCorrectsItsRowAndTheTotalsAndNothingTakesThemBack(t *testing.T) {
	onBoth(t, func(t *testing.T, url string) {
		a, first := open(t, url), sample("a", store.Exhausted, 0)
		a.put(first, first)
		equal(t, "after the first end", a.report(ByHost), []Line{{Key: "shop.example", Exhausted: 1}})

		replayed := sample("a", store.Delivered, 0)
		replayed.Record.Epoch, replayed.Record.Attempts, replayed.Record.Host, replayed.Record.Head = 2, 2, "new.example", []byte("moved")
		// Redis was lost meanwhile, so the record has only the newest event.
		replayed.History = []store.Event{{Token: "second", Number: 2, Outcome: "acknowledged"}}
		want := replayed
		want.History = slices.Concat(first.History, replayed.History)
		for i, again := range []ledger.WholeRecord{replayed, replayed, first} {
			equal(t, "commits", a.put(again), int64(i+2))
			equal(t, "the row", a.get("a"), want)
			equal(t, "by host", a.report(ByHost), []Line{{Key: "new.example", Delivered: 1}})
			equal(t, "by day", a.report(ByDay), []Line{{Key: "2024-02-28", Delivered: 1}})
		}
	})
}

func TestADeliveryOutranksAnExhaustionOfItsEpochAndADamagedBodyReplacesNone(t *testing.T) {
	onBoth(t, func(t *testing.T, url string) {
		a, exhausted, delivered := open(t, url), sample("a", store.Exhausted, 0), sample("a", store.Delivered, 0)
		exhausted.Record.Step, delivered.Record.Body = 8, []byte("damaged")
		a.put(exhausted)
		a.put(delivered)
		a.put(exhausted)
		equal(t, "the row", a.get("a").Record.State+", "+string(a.get("a").Record.Body), "delivered, body of a")
	})
}

func TestAnIDThatIsUsedAgainHasARowForEachUse(t *testing.T) {
	onBoth(t, func(t *testing.T, url string) {
		a, older, newer := open(t, url), sample("a", store.Delivered, 0), sample("a", store.Cancelled, 1)
		a.put(newer)
		a.put(older)
		equal(t, "by its id alone", a.get("a"), newer)
		equal(t, "the older", must(a.Read(a.ctx, Read{Read: store.Read{ID: "a"}, Created: older.Record.Created})).Record.State, store.Delivered)
		equal(t, "report", a.report(ByMerchant), []Line{{Key: "m1", Delivered: 1, FirstTry: 1, Cancelled: 1}})
	})
}

func TestTwoInstancesThatPutTheSameRecordsAtOnceCountThemOnce(t *testing.T) {
	onBoth(t, func(t *testing.T, url string) {
		a := open(t, url)
		twin := must(Open(url, a.namespace))
		defer twin.Close()
		var putting errgroup.Group
		for _, db := range []*DB{a.DB, twin} {
			putting.Go(func() error {
				for i := range 20 {
					if _, err := db.Put(a.ctx, []ledger.WholeRecord{sample(fmt.Sprint(i), store.Delivered, 0)}, func(store.Record) bool { return true }); err != nil &&
						!strings.Contains(err.Error(), "SQLITE_BUSY") { // the other has then put it
						return err
					}
				}
				return nil
			})
		}
		equal(t, "putting", putting.Wait(), nil)
		equal(t, "report", a.report(ByDay), []Line{{Key: "2024-02-28", Delivered: 20, FirstTry: 20}})
	})
}

func TestExpiryDeletesInBatchesAndTheSizeLevelsOff(t *testing.T) {
	onBoth(t, func(t *testing.T, url string) {
		const perDay, daysKept = 300, 3
		a, other := open(t, url), open(t, url)
		other.put(sample("old", store.Delivered, 0))
		var sizes []int
		for day := range int64(16) {
			var batch []ledger.WholeRecord
			for i := range int64(perDay) {
				ended := sample(fmt.Sprint(day, "-", i), store.Delivered, day*dayMicroseconds+i*1000)
				ended.Record.Body = bytes.Repeat([]byte("x"), 1024)
				batch = append(batch, ended)
			}
			a.put(batch...)
			before := (firstDay + (day+1-daysKept)*dayMicroseconds) / 1000
			if day >= daysKept {
				for _, want := range []int{200, 100} {
					equal(t, "deleted at once", must(a.Expire(a.ctx, before, 200)), want)
				}
			}
			equal(t, "deleted with none due", must(a.Expire(a.ctx, before, 200)), 0)
			sizes = append(sizes, a.size())
		}
		if early, late := sizes[7], sizes[15]; late > early+early/10 {
			t.Errorf("the size goes on growing: %v", sizes)
		}
		var totals int
		equal(t, "counting", a.searches.QueryRow("SELECT count(*) FROM redial_totals WHERE namespace = $1", a.namespace).Scan(&totals), nil)
		equal(t, "rows of totals", totals, 3*daysKept)
		equal(t, "the other namespace's", other.get("old").Record.ID, "old")
	})
}

// size first does what PostgreSQL's autovacuum would do within a minute.
func (a archive) size() (bytes int) {
	question := "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
	if _, isPostgres := a.dialect.(postgres); isPostgres {
		must(a.writer.Exec("VACUUM redial_notifications"))
		question = "SELECT pg_total_relation_size('redial_notifications')"
	}
	must(0, a.searches.QueryRow(question).Scan(&bytes))
	return bytes
}
