package e2e

import (
	"encoding/csv"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

func TestAnOrderIsFoundExplainedAndSentAgain(t *testing.T) {
	r := start(t, ladder("0s"))
	merchant := rig.NewMerchant(t, rig.Status(200, "ok \x1b[2J\u202e"))
	r.Send(wire.Notification{NotifyURL: merchant.URL, Reference: "other"})
	id := strings.Fields(run(t, r, "send", merchant.URL, "--reference", "20241015001234567890", "--body", `{"n":12345678901234567890}`, "-H", "X-Shop: 7"))[0]
	r.Reaches(id, wire.Delivered)
	found := decode[wire.Page[wire.Record]](t, run(t, r, "list", "--reference", "20241015001234567890", "--json")).Items
	if len(found) != 1 || found[0].ID != id || found[0].Body != "" {
		t.Fatalf("%+v", found)
	}
	run(t, r, "retry", id)
	record := r.Record(id, "is delivered again", func(record wire.Record) bool { return record.Attempts == 2 && record.State == wire.Delivered })
	if again := record.History[2]; record.History[1].By != "local" || again.Trigger != "operator" || len(merchant.Calls(id)) != 2 {
		t.Errorf("%+v", record.History)
	}
	shown := run(t, r, "show", id)
	contains(t, shown, "acknowledged", "200", "127.0.0.1", `reply: ok \u001b[2J\u202e`, `{"n":12345678901234567890}`, "by local", "X-Shop: 7")
	lacks(t, shown+run(t, r, "show", id, "--json"), "\x1b", "\u202e")
	contains(t, fail(t, r, "show", "none"), "no such notification")
}

func TestTheExhaustedQueueIsGroupedExportedReplayedAndDiscarded(t *testing.T) {
	r := start(t, ladder("0s"))
	kept, dropped, broker := rig.NewMerchant(t, refuse), rig.NewMerchant(t, refuse), connect(t, r)
	sendMany(t, r, 150, wire.Notification{NotifyURL: kept.URL, Merchant: "=HYPERLINK(1)", BodyBase64: []byte("\xb3\xc9")})
	sendMany(t, r, 120, wire.Notification{NotifyURL: dropped.URL})
	awaitCount(r, wire.Exhausted, 270)
	contains(t, strings.Join(strings.Fields(run(t, r, "dlq", "list", "--group")), " "), "150 "+kept.Host+" status 120 "+dropped.Host+" status")
	if lines := strings.Count(run(t, r, "dlq", "list", "--host", dropped.Host, "--outcome", "status", "--since", "1h", "--limit", "500"), "\n"); lines != 1+120 {
		t.Errorf("%d lines", lines)
	}
	rows, err := csv.NewReader(strings.NewReader(run(t, r, "dlq", "export", "--format", "csv", "--host", kept.Host))).ReadAll()
	rig.Check(t, err)
	if len(rows) != 1+150 || !slices.Contains(rows[1], "'=HYPERLINK(1)") {
		t.Errorf("%d rows, as %q", len(rows), rows[1])
	}
	exported := run(t, r, "dlq", "export", "--host", kept.Host)
	contains(t, run(t, r, "dlq", "discard", "--dry-run"), "270 match")
	contains(t, fail(t, r, "dlq", "discard"), "270 match", "nothing was changed")
	contains(t, fail(t, r, "dlq", "discard", "--host", "", "--yes"), "--host: is empty")
	awaitDepth(t, broker, "exhausted", 270)

	asked := r.Command("dlq", "discard", "--host", dropped.Host)
	asked.Stdin = strings.NewReader("y\n")
	rig.Check(t, asked.Run())
	awaitDepth(t, broker, "exhausted", 150)
	kept.Answer(acknowledge)
	contains(t, run(t, r, "dlq", "replay", "--yes"), "150 matched, 150 changed")
	contains(t, run(t, r, "dlq", "replay", "--yes"), "0 match")
	if status := awaitCount(r, wire.Delivered, 150); status.Counts[wire.Cancelled] != 120 || len(kept.Calls()) != 300 || len(dropped.Calls()) != 120 {
		t.Errorf("%v; %d and %d requests", status.Counts, len(kept.Calls()), len(dropped.Calls()))
	}
	awaitDepth(t, broker, "exhausted", 0)

	elsewhere := rig.New(t, ladder("0s")).Start()
	elsewhere.Write("exported.jsonl", exported)
	contains(t, run(t, elsewhere, "send", "--file", "exported.jsonl"), "150 accepted")
	if last := kept.Await(450)[449]; last.Body != "\xb3\xc9" {
		t.Errorf("%q", last.Body)
	}
}

func TestABacklogIsSentNowAtARateAndItsOldTimersSendNothing(t *testing.T) {
	r := start(t, ladder("0s", "12h")+"[profiles.soon]\nladder = ['0s', '8s']")
	merchant, other, broker := rig.NewMerchant(t, refuse), rig.NewMerchant(t, refuse), connect(t, r)
	stays := awaitRung(r, r.Send(wire.Notification{NotifyURL: other.URL}), 1)
	for _, id := range sendMany(t, r, 40, wire.Notification{NotifyURL: merchant.URL}) {
		awaitRung(r, id, 1)
	}
	awaitRung(r, r.Send(wire.Notification{NotifyURL: merchant.URL, Profile: "soon"}), 1)
	r.Send(wire.Notification{NotifyURL: merchant.URL, Delay: wire.Duration(time.Hour)})
	merchant.Answer(acknowledge)
	began := time.Now()
	run(t, r, "retry", "--host", merchant.Host, "--state", "pending", "--attempted", "--rate", "20", "--yes")
	if took := time.Since(began); took < 1900*ms {
		t.Errorf("40 were retried in %v, at a rate of 20", took)
	}
	awaitCount(r, wire.Delivered, 41)
	awaitDepth(t, broker, "delay.8s", 0)
	run(t, r, "retry", stays.ID) // behind the old timer in the ready queue
	after := r.Record(stays.ID, "failed again", func(record wire.Record) bool { return len(record.History) == 3 })
	if len(merchant.Calls()) != 82 || after.Rung != 1 || !after.NextAttemptAt.Equal(stays.NextAttemptAt) {
		t.Errorf("%d requests; the pending one that failed again is %+v", len(merchant.Calls()), after)
	}
}

func TestAMerchantThatMovedIsRetargetedWithoutItsOldCredentials(t *testing.T) {
	r := start(t, ladder("0s", "12h")+"[profiles.once]\nladder = ['0s']")
	old, moved := rig.NewMerchant(t, refuse), rig.NewMerchant(t, acknowledge)
	headers := map[string]string{"Authorization": "Bearer old", "X-Shop": "7"}
	pending := awaitRung(r, r.Send(wire.Notification{NotifyURL: old.URL + "/a?z=1&a=%2f", Headers: headers}), 1).ID
	exhausted := r.Reaches(r.Send(wire.Notification{NotifyURL: old.URL + "/b", Profile: "once"}), wire.Exhausted).ID
	contains(t, fail(t, r, "retry", pending, "--notify-url", "shop.test/cb"), "the scheme is missing")
	contains(t, fail(t, r, "retry", "--host", old.Host, "--origin", "http://"+moved.Host), "--state")
	contains(t, run(t, r, "retry", "--host", old.Host, "--state", "exhausted,pending", "--origin", "http://"+moved.Host, "--yes"), "2 changed")
	record := r.Reaches(pending, wire.Delivered)
	if got := moved.Calls(pending)[0]; got.URI != "/notify/a?z=1&a=%2f" || got.Header.Get("Authorization") != "" || got.Header.Get("X-Shop") != "7" {
		t.Errorf("%+v", got)
	}
	if h := record.History; record.Host != moved.Host || !strings.Contains(h[0].URL, old.Host) || h[1].Action != "retarget" || !strings.Contains(h[2].URL, moved.Host) {
		t.Errorf("%+v", record)
	}
	r.Reaches(exhausted, wire.Delivered)
	run(t, r, "retry", exhausted, "--notify-url", moved.URL+"/c")
	if calls := moved.Await(2, exhausted); calls[0].URI != "/notify/b" || calls[1].URI != "/notify/c" {
		t.Errorf("%+v", calls)
	}
}

func TestAListPagesNewestFirstThroughEachFilter(t *testing.T) {
	r := start(t, ladder("1h")+"[profiles.shop]")
	var records []wire.Record
	for i := range 12 {
		record, err := r.API.Send(t.Context(), wire.Notification{ID: fmt.Sprintf("%x", i), NotifyURL: fmt.Sprintf("http://127.0.0.1:%d/", 1+i%2),
			Merchant: []string{"a:b", "a", "商户 *"}[i%3], Profile: []string{"shop", "", "", ""}[i%4]})
		rig.Check(t, err)
		records = append(records, record)
	}
	run(t, r, "cancel", "4", "5")
	for want, filter := range map[string]wire.Filter{"ba9876543210": {}, "54": {State: wire.Cancelled}, "b97531": {Host: "127.0.0.1:2"},
		"b852": {Merchant: "商户 *"}, "a71": {Merchant: "a", State: wire.Pending}, "840": {Profile: "shop"},
		"543": {Since: records[3].CreatedAt, Until: records[6].CreatedAt}, "": {Outcome: wire.OutcomeTLS}} {
		got := ""
		for query, more := (wire.Query{Filter: filter, Limit: 2}), true; more; more = query.Cursor != "" {
			page, err := r.API.List(t.Context(), query)
			rig.Check(t, err)
			for _, record := range page.Items {
				got += record.ID
			}
			query.Cursor = page.NextCursor
		}
		if got != want {
			t.Errorf("%+v gave %s, want %s", filter, got, want)
		}
	}
}

func TestAListTakesPastedSpacesAndSeveralStatesAndHasATotalAndAWayBack(t *testing.T) {
	r := start(t, ladder("1h")+"[profiles.once]\nladder = ['0s']")
	merchant := rig.NewMerchant(t, refuse)
	model := wire.Notification{NotifyURL: merchant.URL, Merchant: "42", Reference: "1001"}
	ids := r.SendMany(6, model)
	r.Cancel(ids[0])
	model.Profile = "once"
	ids = append(ids[1:], exhaust(r, 2, model)...)
	r.Send(wire.Notification{NotifyURL: merchant.URL, Merchant: " 7"})
	r.Send(wire.Notification{NotifyURL: merchant.URL, Merchant: "7"})
	for want, filter := range map[int][]string{8: {"--reference", "1001 "}, 7: {"--merchant", "\u00a042\u200b", "--state", "pending, exhausted"},
		2: {"--profile", " once"}, 1: {"--merchant", " 7"}} {
		if got := decode[wire.Page[wire.Record]](t, run(t, r, append([]string{"list", "--json"}, filter...)...)).Items; len(got) != want {
			t.Errorf("%q finds %d, want %d", filter, len(got), want)
		}
	}
	for _, filter := range [][]string{{"--merchant", "42"}, {"--merchant", "42", "--host", merchant.Host}} { // with an index, and without
		output, err := r.Command(append([]string{"list", "--state", "pending,exhausted", "--limit", "3"}, filter...)...).CombinedOutput()
		rig.Check(t, err)
		contains(t, string(output), "These are 3 of 7.")
	}

	const list = "GET /v1/notifications?merchant=42&state=pending,exhausted&limit=3"
	second := decode[wire.Page[wire.Record]](t, call(t, r, list+"&cursor="+decode[wire.Page[wire.Record]](t, call(t, r, list, "").body).NextCursor, "").body)
	var back []string
	for _, record := range decode[wire.Page[wire.Record]](t, call(t, r, list+"&order=oldest&cursor="+second.PreviousCursor, "").body).Items {
		back = append(back, record.ID)
	}
	if !slices.Equal(back, ids[4:]) {
		t.Errorf("the way back has %q, want %q", back, ids[4:])
	}
}
