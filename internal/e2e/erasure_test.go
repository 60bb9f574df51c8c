package e2e

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redial-notifier/redial/internal/e2e/faults"
	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

func erase(t *testing.T, r *rig.Redial, id string) wire.Record {
	t.Helper()
	record, err := r.API.Erase(t.Context(), id)
	rig.Check(t, err)
	return record
}

func asJSON[Document wire.Record | wire.Notification | wire.Result](t *testing.T, document Document) string {
	encoded, err := json.Marshal(document)
	rig.Check(t, err)
	return string(encoded)
}

func TestAnErasureLeavesOnlyTheProofAndNothingBringsTheContentBack(t *testing.T) {
	producer := rig.NewMerchant(t, acknowledge)
	config := fmt.Sprintf("results.url = %q\n", producer.URL) + leaveAtOnce + ladder("0s", "1h") + strict + "[profiles.once]\nladder = ['0s']"
	rig.OnBothDatabases(t, config, func(t *testing.T, r *rig.Redial, db rig.Database) {
		client, m, kept := ownRedis(t, r), newMarks(), newMarks()
		refusing, accepting := rig.NewMerchant(t, m.refusal()), rig.NewMerchant(t, acknowledge)
		broker, once := connect(t, r.Start()), m.notification("exhausted", refusing)
		once.Profile = "once"
		r.SendAll(m.notification("waiting", refusing), once, m.notification("archived", refusing), kept.notification("kept", accepting))
		awaitRung(r, "waiting", 1)
		awaitRung(r, "archived", 1)
		run(t, r, "retry", "archived", "--notify-url", m.urlAt(accepting))
		r.Reaches("archived", wire.Delivered)
		rig.Eventually(t, "three results have been delivered", func() bool {
			return len(r.ListAll(wire.Query{Filter: wire.Filter{Host: producer.Host, State: wire.Delivered}}, nil)) == 3
		})
		r.AwaitMovedOut()
		rig.Eventually(t, "Redis has every mark", func() bool { return len(marksIn(dumpRedis(t, client), m.all()...)) == len(m.all()) })
		rig.Equal(t, "the marks in the database before", marksIn(dumpDatabase(t, db), m.all()...), m.all())
		report := r.Report(wire.ByDay).Total()

		left := map[string]wire.Record{}
		for id, state := range map[string]wire.State{"waiting": wire.Cancelled, "exhausted": wire.Cancelled, "archived": wire.Delivered} {
			record := erase(t, r, id)
			first, last := record.History[0], record.History[len(record.History)-1]
			if record.State != state || record.ErasedAt.IsZero() || record.FinishedAt.IsZero() || record.Host == "" || record.Merchant != "shop" ||
				record.BodySHA256 != fmt.Sprintf("%x", sha256.Sum256([]byte(once.Body))) || first.Outcome != wire.OutcomeNotAcknowledged ||
				first.Status != http.StatusOK || last.Action != "erase" || last.By != "local" {
				t.Errorf("%+v", record)
			}
			rig.Equal(t, "a second erasure", erase(t, r, id), record)
			left[id] = record
		}
		expectGone := func(when string) {
			t.Helper()
			// The database is read first and at once, since it must have committed before the answer.
			rig.Equal(t, "the marks in the database "+when, marksIn(dumpDatabase(t, db), append(m.all(), kept.body)...), []string{kept.body})
			rig.Equal(t, "the marks in Redis "+when, marksIn(dumpRedis(t, client), m.all()...), nil)
			for id, record := range left {
				rig.Equal(t, id+" "+when, r.Reaches(id, record.State), record)
				lacks(t, asJSON(t, record), m.all()...)
			}
			rig.Equal(t, "found by reference", len(r.ListAll(wire.Query{Filter: wire.Filter{Reference: m.reference}}, nil)), 0)
		}
		expectGone("after the answer")
		if db.File != "" {
			rig.Equal(t, "the marks in SQLite's files", marksInFiles(t, filepath.Dir(db.File), m.all()...), nil)
		}
		awaitDepth(t, broker, "exhausted", 0)
		report.Exhausted, report.Cancelled = 0, 2
		rig.Equal(t, "the report", r.Report(wire.ByDay).Total(), report)

		calls := len(refusing.Calls()) + len(accepting.Calls())
		for range 2 { // in Redis, and then in the archive alone
			for id := range left {
				call(t, r, submit+"/"+id+"/retry", "").expect(t, http.StatusConflict, "erased")
			}
			call(t, r, submit, asJSON(t, once)).expect(t, http.StatusOK)
			lacks(t, run(t, r, "export", "--state", "cancelled,delivered"), m.all()...)
			contains(t, run(t, r, "retry", "--state", "cancelled", "--yes"), "0 match")
			r.AwaitMovedOut()
		}
		expectGone("after replays and a repeat")

		r.Stop()
		rig.Check(t, client.FlushAll(t.Context()).Err())
		surface(t, broker, "delay.1h")
		r.Start().AwaitMetrics(`redial_recoveries_total{kind="record"} 2`)
		r.AwaitMessages(0)
		expectGone("after the timers have met an empty Redis")
		rig.Equal(t, "calls", len(refusing.Calls())+len(accepting.Calls()), calls)
	})
}

func TestAnAttemptInFlightAtAnErasureRecordsNoContent(t *testing.T) {
	t.Parallel()
	r, m := rig.New(t, "results.queue = true\n"+ladder("0s", "1ms")+strict), newMarks()
	client, erased := ownRedis(t, r), make(chan struct{})
	merchant := rig.NewMerchant(t, func(w http.ResponseWriter, request *http.Request, call rig.Call) {
		select {
		case <-erased:
		case <-request.Context().Done():
		}
		fmt.Fprint(w, map[string]string{"refused": m.reply, "acknowledged": "success"}[call.ID])
	})
	r.Start().SendAll(m.notification("refused", merchant), m.notification("acknowledged", merchant))
	merchant.Await(2)
	erase(t, r, "refused")
	erase(t, r, "acknowledged")
	close(erased)

	for id, state := range map[string]wire.State{"refused": wire.Cancelled, "acknowledged": wire.Delivered} {
		record := r.Record(id, "has its attempt", func(record wire.Record) bool { return len(record.History) == 2 })
		if attempt := record.History[1]; record.State != state || attempt.Status != http.StatusOK || attempt.Reply+attempt.Error+attempt.URL != "" {
			t.Errorf("%+v", record)
		}
	}
	results := rig.ConsumeResults(t, r.Namespace(), rig.Shared.RabbitMQ.URL())
	lacks(t, asJSON(t, results.Await("refused", wire.Cancelled))+asJSON(t, results.Await("acknowledged", wire.Delivered)), m.all()...)
	rig.Eventually(t, "the host's failure is counted", func() bool { return strings.Contains(run(t, r, "hosts", "--json"), "last_error_at") })
	rig.Equal(t, "the marks in Redis", marksIn(dumpRedis(t, client), m.all()...), nil)
	rig.Equal(t, "calls", len(merchant.Calls()), 2)
}

func TestAResultInTheOutboxAndTheHostsLastErrorAreErasedWhereverTheRecordIs(t *testing.T) {
	for where, hot := range map[string]string{"in Redis": stayInRedis, "in the archive": leaveAtOnce} {
		t.Run(where, func(t *testing.T) {
			t.Parallel()
			key, m, producer := rig.NewKey(), newMarks(), rig.NewResults(t)
			resultsOn, config := fmt.Sprintf("results.url = %q\n", rig.NewMerchant(t, producer.Reply).URL), hot+ladder("0s", "1h")+strict
			r := rig.New(t, resultsOn+config)
			first, second := rig.NewMerchant(t, m.refusal()), rig.NewMerchant(t, m.refusal())
			awaitRung(r, r.Use(rig.NewSQLite(t)).GiveKeys(key).Start().Send(m.notification("a", first)), 1)
			run(t, r, "retry", "a", "--notify-url", m.urlAt(second))
			rig.Eventually(t, "both hosts quote the reply", func() bool { return strings.Count(run(t, r, "hosts", "--json"), m.reply) == 2 })
			// The result cannot leave without its key, and then cannot while results are off.
			r.Reload("store.key", rig.NewKey().Line)
			r.Cancel("a")
			r.Reload("config.toml", config)
			r.Reload("store.key", key.Line)
			if hot == leaveAtOnce {
				r.AwaitMovedOut()
			}

			erase(t, r, "a")
			lacks(t, run(t, r, "hosts", "--json"), m.reply)
			r.Reload("config.toml", resultsOn+config)
			if result := producer.Await("a", wire.Cancelled); result.ErasedAt.IsZero() || len(marksIn(asJSON(t, result), m.all()...)) > 0 {
				t.Errorf("%+v", result)
			}
		})
	}
}

func TestAnErasureThatRedisHasForgottenIsMadeAgainFromTheArchive(t *testing.T) {
	t.Parallel()
	db, m, redis := rig.NewSQLite(t), newMarks(), faults.StartRedis(t, "--appendfsync", "always", "--rdbcompression", "no")
	r := rig.New(t, ladder("0s")+strict).Use(db)
	r.Env["REDIAL_REDIS_URL"] = redis.URL()
	merchant := rig.NewMerchant(t, m.refusal())
	r.Start().SetPaused(merchant.Host, true)
	awaitHeld(r, r.Send(m.notification("a", merchant)), "paused")
	r.AwaitArchived()
	r.Stop()
	snapshot := t.TempDir()
	rig.Check(t, os.CopyFS(snapshot, os.DirFS(redis.Dir)))
	erase(t, r.Start(), "a")

	redis.Kill()
	rig.Check(t, errors.Join(os.RemoveAll(redis.Dir), os.CopyFS(redis.Dir, os.DirFS(snapshot)), redis.Restart(t.Context())))
	rig.Eventually(t, "the host is resumed", func() bool { _, err := r.API.SetPaused(t.Context(), merchant.Host, false); return err == nil })
	merchant.Await(1) // which nothing could prevent
	r.Record("a", "is erased again", func(record wire.Record) bool { return !record.ErasedAt.IsZero() })
	rig.Equal(t, "the marks", marksIn(dumpRedis(t, faults.Client(t, redis))+dumpDatabase(t, db), m.all()...), nil)
}

func TestAnErasureWhoseCommitFailsIsInTheTrailAndIsCompletedLater(t *testing.T) {
	t.Parallel()
	db, m := rig.NewSQLite(t), newMarks()
	r := rig.New(t, ladder("0s")).Use(db).Start()
	r.SendMany(3, m.notification("", rig.NewMerchant(t, acknowledge)))
	awaitCount(r, wire.Delivered, 3)
	r.AwaitArchived()
	db.KeepWritersOut(func() {
		call(t, r, "POST /v1/erase", `{"filter":{"merchant":"shop"}}`).expect(t, http.StatusServiceUnavailable, "not complete")
	})
	rig.Eventually(t, "the trail has it", func() bool { return slices.Contains(trailOf(t, r, "erase"), "local erase merchant=shop 3") })
	rig.Eventually(t, "the rows are erased", func() bool { return len(marksIn(dumpDatabase(t, db), m.all()...)) == 0 })
}

func TestABulkErasureCountsAsksAndTakesOnlyWhatItsFilterNames(t *testing.T) {
	rig.OnBothDatabases(t, leaveAtOnce+ladder("0s"), func(t *testing.T, r *rig.Redial, db rig.Database) {
		client, merchant := ownRedis(t, r), rig.NewMerchant(t, acknowledge)
		person, shop, neighbour := newMarks(), newMarks(), newMarks()
		r.Start()
		for m, name := range map[marks]string{person: "shop-2", shop: "shop", neighbour: "shop-2"} {
			notification := m.notification("", merchant)
			notification.Merchant = name
			r.SendMany(300, notification)
			notification.Delay = wire.Duration(time.Hour)
			r.SendMany(2, notification)
		}
		awaitCount(r, wire.Pending, 6)
		r.AwaitMovedOut()

		contains(t, fail(t, r, "erase", "--state", "delivered", "--yes"), "--merchant, --reference or --reference-prefix")
		call(t, r, "POST /v1/erase", `{"filter":{"host":"`+merchant.Host+`"}}`).expect(t, http.StatusBadRequest, "a merchant or a reference")
		contains(t, fail(t, r, "erase", "--reference", person.reference), "302 match. Go on and erase them?", "cannot be undone", "nothing was changed")
		contains(t, fail(t, r, "erase", "an-id"), "erase 1 notification?")
		contains(t, run(t, r, "erase", "--reference", person.reference, "--yes"), "302 matched, 302 changed")
		for bulk, changed := (wire.Bulk{Query: wire.Query{Filter: wire.Filter{Merchant: "shop"}, Limit: 200}}), 0; changed < 302; {
			result, err := r.API.EraseMany(t.Context(), bulk)
			rig.Check(t, err)
			bulk.Cursor, changed = result.NextCursor, changed+result.Changed
			rig.Equal(t, "whether more follow", bulk.Cursor != "", changed < 302)
		}

		all := append(append(person.all(), shop.all()...), neighbour.body, neighbour.reference)
		rig.Equal(t, "the marks in the database", marksIn(dumpDatabase(t, db), all...), []string{neighbour.body, neighbour.reference})
		rig.Equal(t, "the marks in Redis", marksIn(dumpRedis(t, client), all...), []string{neighbour.body, neighbour.reference})
		awaitCount(r, wire.Pending, 2)
		contains(t, run(t, r, "erase", "--merchant", "shop", "--dry-run"), "0 match")
		expectTrail(t, r, "erase", "local erase merchant=shop 302",
			fmt.Sprintf("local erase reference=sha256:%.8x 302", sha256.Sum256([]byte(person.reference))))
	})
}

func TestAnIDThatWasReusedIsErasedWholeButAFilterSparesItsOtherUses(t *testing.T) {
	t.Parallel()
	db, merchant, uses := rig.NewSQLite(t), rig.NewMerchant(t, acknowledge), []marks{newMarks(), newMarks(), newMarks(), newMarks()}
	r := rig.New(t, "recovery.grace = '100ms'\nretention.finished = '0s'\n"+ladder("0s")).Use(db)
	client := ownRedis(t, r)
	r.Start()
	for i, m := range uses {
		notification := m.notification("reused", merchant)
		notification.Delay = wire.Duration(time.Duration(i/3) * time.Hour)
		rig.Eventually(t, "the id is free", func() bool { _, err := r.API.Send(t.Context(), notification); return err == nil })
	}
	bodies := []string{uses[0].body, uses[1].body, uses[2].body}
	run(t, r, "erase", "--reference", uses[0].reference, "--yes")
	rig.Equal(t, "after the filter", marksIn(dumpDatabase(t, db), bodies...), bodies[1:])
	contains(t, r.Reaches("reused", wire.Pending).Body, uses[3].body)
	rig.Check(t, client.Set(t.Context(), r.Key("d:reused"), "damaged", 0).Err())
	run(t, r, "erase", "--reference", uses[1].reference, "--yes")
	r.Reaches("reused", wire.Pending)
	rig.Equal(t, "the latest", erase(t, r, "reused").State, wire.Cancelled)
	rig.Equal(t, "after the id", marksIn(dumpDatabase(t, db), bodies...), nil)
	call(t, r, submit+"/never-used/erase", "").expect(t, http.StatusNotFound)
}

func TestAnErasureIsRefusedWhileItCouldNotBeKept(t *testing.T) {
	t.Parallel()
	r, db, m := rig.New(t, ladder("1h")), rig.NewPostgres(t, rig.SharedPostgres(t)), newMarks()
	client := ownRedis(t, r)
	r.Use(db).Start().Send(m.notification("a", rig.NewMerchant(t, acknowledge)))
	r.AwaitArchived()
	db.KeepAllOut(func() {
		r.AwaitWarning("cannot use")
		call(t, r, submit+"/a/erase", "").expect(t, http.StatusServiceUnavailable, "nothing was erased")
		contains(t, r.Reaches("a", wire.Pending).Body, m.body)
	})

	fresh := rig.New(t, ladder("1h"))
	fresh.Env["REDIAL_REDIS_URL"] = r.Env["REDIAL_REDIS_URL"]
	remove := faults.PlantOldInstance(t, fresh, client)
	fresh.Start().Send(m.notification("a", rig.NewMerchant(t, acknowledge)))
	call(t, fresh, submit+"/a/erase", "").expect(t, http.StatusServiceUnavailable, "earlier release")
	remove()
	rig.Equal(t, "once that has gone", erase(t, fresh, "a").Body, "")
}
