package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redial-notifier/redial/internal/e2e/faults"
	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

// These go before the tables of a config.
const stayInRedis, leaveAtOnce = "retention.hot = '1h'\n", "retention.hot = '0s'\n"

const aMonth = wire.Duration(30 * 24 * time.Hour)

func recordIDs(records []wire.Record) (ids []string) {
	for _, record := range records {
		ids = append(ids, record.ID)
	}
	return ids
}

func refuseFirstTry(w http.ResponseWriter, _ *http.Request, call rig.Call) {
	if call.Attempt == 1 {
		w.Header().Set("Content-Type", "text/plain; charset=gbk")
		w.WriteHeader(http.StatusBadGateway)
		fmt.Fprint(w, "\xca\xa7\xb0\xdc")
	}
}

func TestARecordReadsTheSameAfterItHasMovedAndItsIDStaysTaken(t *testing.T) {
	rig.OnBothDatabases(t, stayInRedis+ladder("0s", "100ms"), func(t *testing.T, r *rig.Redial, _ rig.Database) {
		client := faults.GiveRedis(t, r, "--rdbcompression", "no")
		merchant := rig.NewMerchant(t, refuseFirstTry)
		document := func(body string) string {
			return fmt.Sprintf(`{"id":"paid","notify_url":"http://user:pass@%s/private-path","headers":{"X-Key":"private-header"},`+
				`"merchant":"商户\u0000","reference":"private-reference","body_base64":%q}`, merchant.Host, body)
		}
		call(t, r.Start(), submit, document("/wA=")).expect(t, http.StatusAccepted)
		r.Send(wire.Notification{ID: "large", NotifyURL: merchant.URL, Body: strings.Repeat("private-body", 50_000), After: "paid"})
		r.Cancel(r.Send(wire.Notification{ID: "dropped", NotifyURL: merchant.URL, Delay: aMonth}))
		r.Reaches("large", wire.Delivered)
		r.AwaitArchived()
		read := func() (answers []string) {
			for _, route := range []string{"/v1/notifications/paid", "/v1/notifications/large", "/v1/notifications/dropped", "/v1/notifications?total=true",
				"/v1/notifications?state=delivered&order=oldest&limit=1&total=true", "/v1/notifications?host=" + merchant.Host,
				"/v1/notifications?merchant=%E5%95%86%E6%88%B7%00", "/v1/notifications?reference=+private-reference", "/v1/notifications?attempted=true",
				"/v1/export?keep_schedule=true", "/v1/export/with-credentials?state=delivered", "/notifications/paid/body", "/notifications/paid/replies/1"} {
				answers = append(answers, call(t, r, "GET "+route, "").expect(t, http.StatusOK).body)
			}
			return append(answers, run(t, r, "show", "paid"))
		}
		before, content := read(), []string{"private-body", "private-path", "private-header", "private-reference"}
		contains(t, dumpRedis(t, client), content...)
		lacks(t, strings.Join(before, ""), `"items":[]`)

		r.Reload("config.toml", leaveAtOnce+ladder("0s", "100ms"))
		r.AwaitMovedOut()
		lacks(t, dumpRedis(t, client), content...)
		rig.Equal(t, "the answers", read(), before)
		call(t, r, "GET /find?q=private-reference", "").expect(t, http.StatusOK, "Timeline", "502")
		call(t, r, "GET /v1/notifications/none", "").expect(t, http.StatusNotFound)
		call(t, r, "GET /v1/notifications/%00%ff", "").expect(t, http.StatusNotFound)

		original, repeat := decode[wire.Record](t, before[0]), decode[wire.Record](t, call(t, r, submit, document("/wA=")).expect(t, http.StatusOK).body)
		original.History = nil
		rig.Equal(t, "the answer to a repeat", repeat, original)
		call(t, r, submit, document("AAA=")).expect(t, http.StatusConflict)
		call(t, r, submit+"/paid/cancel", "").expect(t, http.StatusConflict)
		call(t, r, submit+"/dropped/cancel", "").expect(t, http.StatusOK, `"cancelled"`)
		rig.Equal(t, "requests", len(merchant.Calls()), 4)
	})
}

func TestAnArchivedRecordIsSentAgainAloneOrInBulkAndKeepsItsHistory(t *testing.T) {
	rig.OnBothDatabases(t, leaveAtOnce+ladder("0s"), func(t *testing.T, r *rig.Redial, _ rig.Database) {
		old, moved := rig.NewMerchant(t, acknowledge), rig.NewMerchant(t, acknowledge)
		ids := r.Start().SendMany(30, wire.Notification{NotifyURL: old.URL, BodyBase64: []byte("\xb3\xc9"), Headers: map[string]string{"X-Shop": "7"}})
		old.Await(30)
		awaitCount(r, wire.Pending, 0)
		r.AwaitMovedOut()

		// While the replay is pending, its row still says delivered.
		r.SetPaused(old.Host, true)
		revision := r.Reaches(ids[0], wire.Delivered).Revision
		call(t, r, submit+"/"+ids[0]+"/retry?if_revision="+revision, "").expect(t, http.StatusOK, `"pending"`)
		call(t, r, submit+"/"+ids[0]+"/retry?if_revision="+revision, "").expect(t, http.StatusConflict)
		call(t, r, "GET /v1/notifications?state=delivered&limit=1&total=true", "").expect(t, http.StatusOK, `"total":29`)
		rig.Equal(t, "all, oldest first", recordIDs(r.ListAll(wire.Query{OldestFirst: true, Limit: 7}, nil)), ids)
		r.SetPaused(old.Host, false)
		again := old.Await(2, ids[0])[1]
		rig.Equal(t, "the replay", fmt.Sprint(again.Attempt, again.Body, again.Header.Get("X-Shop")), "2\xb3\xc97")
		r.Reaches(ids[0], wire.Delivered)
		r.AwaitMovedOut()

		contains(t, run(t, r, "retry", "--state", "delivered", "--host", old.Host, "--origin", "http://"+moved.Host, "--yes"), "30")
		moved.Await(30)
		awaitCount(r, wire.Pending, 0)
		r.AwaitMovedOut()
		var events []string
		for _, event := range r.Reaches(ids[0], wire.Delivered).History {
			events = append(events, event.Action+string(event.Outcome)+" "+event.URL)
		}
		rig.Equal(t, "history", events, []string{"acknowledged " + old.URL, "retry " + old.URL, "acknowledged " + old.URL,
			"retarget " + moved.URL, "acknowledged " + moved.URL})
		rig.Equal(t, "under the old host", r.ListAll(wire.Query{Filter: wire.Filter{Host: old.Host}}, nil), nil)
		rig.Equal(t, "the report", r.Report(wire.ByHost).Items, []wire.ReportLine{{Key: moved.Host, Delivered: 30, FirstTry: 30}})
		rig.Equal(t, "requests", len(old.Calls())+len(moved.Calls()), 61)
	})
}

func TestPagesHaveNoGapOrRepeatWhileRecordsMoveBothWays(t *testing.T) {
	rig.OnBothDatabases(t, leaveAtOnce+ladder("0s"), func(t *testing.T, r *rig.Redial, _ rig.Database) {
		merchant := rig.NewMerchant(t, acknowledge)
		ids := r.Start().SendMany(120, wire.Notification{NotifyURL: merchant.URL, Merchant: "m", Reference: "order", Delay: aMonth})
		r.AwaitFormat(2)
		turn, hadMoved := 0, 0
		// The records end in an order of their own. Once all have, each comes back and ends again.
		stir := func() {
			if id := ids[turn*49%len(ids)]; turn < len(ids) {
				r.Cancel(id)
			} else {
				r.Retry(id)
			}
			turn++
			if turn%40 == 0 {
				awaitCount(r, wire.Pending, max(len(ids)-turn, 0))
				r.AwaitMovedOut()
				hadMoved++
			}
		}
		for hadMoved < 5 {
			for _, filter := range []wire.Filter{{}, {Merchant: "m"}, {Reference: "order"}, {ReferencePrefix: "ord"}} {
				rig.Equal(t, "oldest first", recordIDs(r.ListAll(wire.Query{Filter: filter, Limit: 9, OldestFirst: true}, stir)), ids)
				newestFirst := recordIDs(r.ListAll(wire.Query{Filter: filter, Limit: 9}, stir))
				slices.Reverse(newestFirst)
				rig.Equal(t, "newest first", newestFirst, ids)
			}
		}
	})
}

func TestAReferenceIsFoundByItsStartTakenAsText(t *testing.T) {
	rig.OnBothDatabases(t, leaveAtOnce+ladder("0s"), func(t *testing.T, r *rig.Redial, _ rig.Database) {
		merchant := rig.NewMerchant(t, acknowledge)
		r.Start()
		for i, reference := range []string{"50%_off", "50%x", "500", "5", "订单-1"} {
			r.Reaches(r.Send(wire.Notification{ID: fmt.Sprint("archived-", i), NotifyURL: merchant.URL, Reference: reference}), wire.Delivered)
			r.Send(wire.Notification{ID: fmt.Sprint("pending-", i), NotifyURL: merchant.URL, Reference: reference, Merchant: "50%_", Delay: aMonth})
		}
		r.AwaitMovedOut()
		for prefix, want := range map[string][]string{"50%": {"archived-0", "pending-0", "archived-1", "pending-1"}, "50%_": {"archived-0", "pending-0"},
			"5_": nil, "%": nil, "50%_OFF": nil, "订": {"archived-4", "pending-4"}} {
			page := decode[wire.Page[wire.Record]](t, run(t, r, "list", "--reference-prefix", prefix, "--oldest-first", "--json"))
			rig.Equal(t, prefix, recordIDs(page.Items), want)
		}
		call(t, r, "GET /notifications?reference_prefix=50", "").expect(t, http.StatusOK, "6 notifications")
		contains(t, run(t, r, "cancel", "--state", "pending", "--reference-prefix", "50%", "--dry-run"), "2 match")
		contains(t, fail(t, r, "cancel", "--state", "pending", "--reference-prefix", "", "--yes"), "is empty")
		call(t, r, "POST /v1/cancel", `{"filter":{"state":"pending","reference_prefix":null}}`).expect(t, http.StatusBadRequest, "is empty")
	})
}

func TestAnIDIsFreeAfterItsRetentionAndItsRowsGoAfterTheArchives(t *testing.T) {
	config := "retention.finished = '1s'\nrecovery.grace = '200ms'\n" + ladder("0s")
	rig.OnBothDatabases(t, config, func(t *testing.T, r *rig.Redial, db rig.Database) {
		client, merchant := faults.GiveRedis(t, r), rig.NewMerchant(t, acknowledge)
		r.Start()
		for _, body := range []string{"first", "second"} {
			r.Send(wire.Notification{ID: "twice", NotifyURL: merchant.URL, Body: body, Reference: body})
			faults.AwaitNothingStored(t, r, client)
		}
		rig.Equal(t, "by its id", r.Reaches("twice", wire.Delivered).Body, "second")
		contains(t, call(t, r, "GET /v1/export?reference=first", "").body, `"body":"first"`)
		call(t, r, "POST /v1/retry", `{"filter":{"state":"delivered","reference":"first"}}`).expect(t, http.StatusOK, `"matched":1,"changed":0`)
		rig.Equal(t, "rows", db.Rows(), 2)

		r.Reload("config.toml", "retention.archive = '1s'\n"+config)
		rig.Eventually(t, "the rows are deleted", func() bool { return db.Rows() == 0 })
		call(t, r, "GET /v1/notifications/twice", "").expect(t, http.StatusNotFound)
		rig.Equal(t, "the report", r.Report(wire.ByDay).Items, nil)
		rig.Equal(t, "requests", len(merchant.Calls()), 2)
	})
}

func TestWithoutADatabaseWhatNeedsOneNamesItsKey(t *testing.T) {
	r := start(t, "")
	for _, route := range []string{"GET /v1/report?by=day", "GET /v1/notifications?reference_prefix=a&state=pending", "POST /v1/archive/adopt", "GET /report"} {
		call(t, r, route, "").expect(t, http.StatusNotImplemented, "database.url")
	}
	contains(t, fail(t, r, "report"), "database.url")
	lacks(t, call(t, r, "GET /v1/status", "").body+r.Metrics()+call(t, r, "GET /notifications", "").body, "archive", "redial_database", `"database`, "/report")
}
