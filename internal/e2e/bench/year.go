package main

import (
	"crypto/rand"
	"crypto/sha256"
	"database/sql"
	"encoding/base64"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"os"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/redial-notifier/redial/internal/database"
	"github.com/redial-notifier/redial/internal/ledger"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
)

const (
	yearRows, yearDays = 5_000_000, 365
	yearMerchants      = 1000 // each with a host of its own
	firstOrder         = 10_000_000
	day                = 24 * time.Hour
	// hotRecords are in Redis while the archive is searched: five minutes' worth, at two million a day.
	hotRecords = 7000
)

// history is a year's notifications, evenly spread and numbered from the oldest, which are put straight into an archive.
type history struct {
	bench *bench
	db    *database.DB
	url   string
	began time.Time
	gap   time.Duration
	ids   []string // one from each batch
	rows  int
}

func (b *bench) newHistory(e engine, namespace string) *history {
	h := &history{bench: b, url: b.newDatabase(e, namespace), began: time.Now().Add(-yearDays * day), gap: yearDays * day / time.Duration(b.sized(yearRows))}
	h.db = must(database.Open(h.url, namespace))
	check(h.db.Migrate(b.ctx))
	return h
}

// grow adds rows whose bodies cannot be compressed.
func (h *history) grow(to, bodySize int) {
	for h.rows < to {
		var batch []ledger.WholeRecord
		for ; h.rows < to && len(batch) < 4000; h.rows++ {
			batch = append(batch, h.row(h.rows, bodySize))
		}
		h.ids = append(h.ids, batch[0].Record.ID)
		must(h.db.Put(h.bench.ctx, batch, func(store.Record) bool { return true }))
	}
}

func (h *history) row(n, bodySize int) ledger.WholeRecord {
	created, merchant, body := h.began.Add(time.Duration(n)*h.gap), mathrand.IntN(yearMerchants), make([]byte, bodySize)
	must(rand.Read(body))
	host, hash := fmt.Sprintf("shop-%d.example", merchant), sha256.Sum256(body)
	return ledger.WholeRecord{
		Record: store.Record{Version: store.Version{ID: uuid.Must(uuid.NewV7()).String(), Digest: rand.Text()[:20], State: store.Delivered, Epoch: created.UnixMilli(), Step: 1},
			Created: created.UnixMicro(), Due: created.UnixMilli(), Finished: created.UnixMilli() + 50, Attempts: 1, Host: host, Profile: "default",
			Merchant: fmt.Sprint("merchant-", merchant), Reference: fmt.Sprint("order-", firstOrder+n), Owner: "billing", Outcome: "acknowledged",
			Document: store.Document{Head: fmt.Appendf(nil, `{"notify_url":"https://%s/payments/notify","sha":%q}`, host, base64.StdEncoding.EncodeToString(hash[:])), Body: body}},
		History: []store.Event{{Token: store.NewToken(), Number: 1, At: created.UnixMilli(), DurationMS: 50, Outcome: "acknowledged", Status: 200,
			RemoteIP: "203.0.113.10", Reply: "success"}},
	}
}

// bytesOnDisk counts the tables and their indexes, and not the write-ahead log, which does not grow with them.
func (h *history) bytesOnDisk() (size int) {
	path, isSQLite := database.SQLitePath(h.url)
	if isSQLite {
		h.db.Close() // which empties the log into the file
		return int(must(os.Stat(path)).Size())
	}
	pool := must(sql.Open("pgx", h.url))
	check(pool.QueryRow("SELECT pg_total_relation_size('redial_notifications') + pg_total_relation_size('redial_totals')").Scan(&size), pool.Close())
	h.db.Close()
	return size
}

// year measures searches and reports through the API, with a tenth of a year's rows and then with all of them.
func (b *bench) year() {
	b.withEngines(func(sqlite, postgres engine) {
		for _, e := range []engine{sqlite, postgres} {
			sized := b.newHistory(e, "sized")
			sized.grow(b.sized(200_000), bodyBytes)
			fmt.Printf("%s: %d bytes on disk for each row with a 1 KiB body\n", e.name, sized.bytesOnDisk()/sized.rows)

			namespace := b.newSubject().namespace
			h := b.newHistory(e, namespace)
			for _, rows := range []int{b.sized(yearRows / 10), b.sized(yearRows)} {
				began, before := time.Now(), h.rows
				h.grow(rows, 32)
				fmt.Printf("%s, %d rows (put at %.0f a second); the median and the slowest of 50:\n", e.name, rows, float64(rows-before)/time.Since(began).Seconds())
				h.measure(namespace)
			}
			fmt.Printf("%s: %d bytes on disk for each row with a 32-byte body\n", e.name, h.bytesOnDisk()/h.rows)
		}
	})
}

func (h *history) measure(namespace string) {
	b, s := h.bench, h.bench.newSubject()
	s.namespace = namespace
	s.startRedial(b.binary, fmt.Sprintf("database.url = %q\nretention.hot = '1h'", h.url))
	defer s.end()
	hot := b.newLoad(hotRecords, 1)
	defer hot.close()
	hot.fields = searchable
	hot.flood(s, 100, 8)
	s.awaitArchived()

	page := func(filter wire.Filter, oldestFirst bool) {
		for query := (wire.Query{Filter: filter, OldestFirst: oldestFirst}); ; {
			found := must(s.api.List(b.ctx, query))
			if len(found.Items) > 0 {
				return
			}
			if found.NextCursor == "" {
				check(fmt.Errorf("nothing matches %+v", filter))
			}
			query.Cursor = found.NextCursor
		}
	}
	reference := func() string { return fmt.Sprint("order-", firstOrder+mathrand.IntN(h.rows)) }
	withoutDigits := func(count int) wire.Filter {
		return wire.Filter{ReferencePrefix: reference()[:len("order-10000000")-count]}
	}
	month := func(by wire.Grouping, since time.Time) {
		if len(must(s.api.Report(b.ctx, wire.ReportQuery{By: by, Since: since, Until: since.Add(30 * day)})).Items) == 0 {
			check(errors.New("the report is empty"))
		}
	}
	midnight := h.began.UTC().Truncate(day).Add(day)
	for _, read := range []struct {
		name string
		do   func()
	}{
		{"a record by id", func() { must(s.api.Get(b.ctx, h.ids[mathrand.IntN(len(h.ids))])) }},
		{"a page by reference", func() { page(wire.Filter{Reference: reference()}, false) }},
		{"a page by a prefix of 100 references", func() { page(withoutDigits(2), false) }},
		{"a page by a prefix of 1,000,000", func() { page(withoutDigits(6), false) }},
		{"a page by a prefix of all, oldest first", func() { page(wire.Filter{ReferencePrefix: "order-"}, true) }},
		{"a page by merchant", func() { page(wire.Filter{Merchant: fmt.Sprint("merchant-", mathrand.IntN(yearMerchants))}, false) }},
		{"a page by host", func() { page(wire.Filter{Host: fmt.Sprintf("shop-%d.example", mathrand.IntN(yearMerchants))}, false) }},
		{"a month's report by day", func() { month(wire.ByDay, midnight) }},
		{"a month's report by merchant", func() { month(wire.ByMerchant, midnight) }},
		{"the same from noon to noon", func() { month(wire.ByMerchant, midnight.Add(day/2)) }},
	} {
		var took []time.Duration
		for range 50 {
			began := time.Now()
			read.do()
			took = append(took, time.Since(began))
		}
		fmt.Printf("  %s: %s, %s\n", read.name, ms(median(took)), ms(slices.Max(took)))
	}
}
