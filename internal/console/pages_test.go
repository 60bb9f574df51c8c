package console

import (
	"html"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redial-notifier/redial/internal/localstack"
	"github.com/redial-notifier/redial/notifier"
	"github.com/redial-notifier/redial/notifier/wire"
)

const anHour = wire.Duration(time.Hour)

func TestEmptyPagesSayWhatWouldFillThem(t *testing.T) {
	d := newDesk(t)
	for target, text := range map[string]string{"/": "No attempts in the last hour", "/notifications": "No notifications yet",
		"/notifications?merchant=m": "Nothing matches", "/exhausted": "Nothing is exhausted", "/hosts": "No hosts yet",
		"/rejected": "Nothing is rejected", "/bulk/retry?state=exhausted": "Nothing matches"} {
		d.get(target).expect(200, text)
	}
}

func TestMistakesAreExplained(t *testing.T) {
	d := newDesk(t)
	m := d.healthyMerchant()
	d.submit(wire.Notification{ID: "n1", NotifyURL: m.url})
	d.await("n1", wire.Delivered)

	d.get("/notifications/n2").expect(404, "No such notification")
	d.get("/assets/missing.css").expect(404, "No such page")
	d.get("/bulk/shred?state=pending").expect(404, "No such page")
	d.get("/bulk/erase?state=pending").expect(400, "a merchant or a reference")
	d.get("/notifications?state=lost").expect(400, "state: must be one of")
	d.get("/notifications?cursor=x").expect(400, "cursor:")
	d.get("/bulk/retry?state=pending&hots=a").expect(400, `unknown parameter "hots"`)
	d.get("/bulk/retry").expect(400, "state: is required")
	d.get("/bulk/cancel?state=delivered").expect(400, "cannot be cancelled")
	d.post("/bulk/retry?state=delivered", nil).expect(400, "malformed")
	d.post("/notifications/n1/cancel", nil).expect(409, "already delivered")
	d.post("/notifications/n1/retarget", nil).expect(400, "notify_url: is required", "Timeline")
	d.post("/notifications/n1/retarget", url.Values{"notify_url": {strings.Repeat("x", MaxFormBytes)}}).expect(400, "too large")
	d.post("/hosts/pause", url.Values{"host": {"not a host"}}).expect(400, "host: must be")
	d.get("/rejected/none").expect(404, "No such rejected message")
	d.post("/bulk/cancel?pin=unknown", url.Values{"agreed": {"true"}}).expect(409, "no such count is known")
	if history := d.record("n1").History; len(history) != 1 {
		t.Errorf("a refused action left a trace: %+v", history)
	}
}

func TestTheLossOfRedisIsShownAndARunContinuesAfterIt(t *testing.T) {
	redis := must(localstack.StartRedis(t.Context(), t.TempDir()))(t)
	t.Cleanup(func() { redis.Stop() }) // a restart replaces the process
	d := newDesk(t, func(options *notifier.Options) { options.RedisURL = redis.URL() })
	d.submitMany("n", 3, wire.Notification{NotifyURL: d.merchant("").url, Delay: anHour})
	action, form := d.count("/bulk/cancel?state=pending").run()

	redis.Stop()
	d.get("/").expect(503, "Redis is away", "Try again")
	action, form = d.post(action, form).expect(503, "Cancel: interrupted", "How many were changed is not known").run()

	if err := redis.Restart(t.Context()); err != nil {
		t.Fatal(err)
	}
	d.awaitCount(wire.Pending, 3)
	d.post(action, form).expect(200, "Cancel: done", "3 of 3")
}

func TestTheOverviewShowsRungsOutcomesTroubleAndWarnings(t *testing.T) {
	d := newDesk(t)
	down, up := d.merchant("down"), d.healthyMerchant()
	d.submitMany("waiting", 3, wire.Notification{NotifyURL: down.url, Profile: "slow"})
	d.submitMany("done", 2, wire.Notification{NotifyURL: up.url})
	d.engine.SetConfigProblem("line 3 is not TOML")
	eventually(t, "the attempts are counted", func() bool { return strings.Contains(d.get("/").text(), "2 acknowledged 3 failed") })

	page := d.get("/").expect(200, "Pending3", "Delivered2", "line 3 is not TOML", down.host+" 3 0 0 100%", "10s 0 21h 3")
	if strings.Contains(page.text(), up.host) {
		t.Error("a healthy host is listed as in trouble")
	}
}

func TestTheSearchBoxTakesAnIDOrAReference(t *testing.T) {
	d := newDesk(t)
	target := d.merchant("").url
	for id, reference := range map[string]string{"a": "订单 1/2", "b": "shared", "c": "shared", "d": "b", "e:1": "e:1"} {
		d.submit(wire.Notification{ID: id, Reference: reference, NotifyURL: target, Delay: anHour})
	}
	for text, to := range map[string]string{" a ": "/notifications/a", "订单 1/2": "/notifications/a", "e:1": "/notifications/e:1", "": "/notifications",
		"shared": "/notifications?reference=shared", "b": "/notifications?reference=b", "../none": "/notifications?reference=..%2Fnone"} {
		d.get("/find?q=" + url.QueryEscape(text)).expectRedirect(to)
	}
	d.get("/notifications?reference=b").expect(200, "has this text as its id: b")
}

func TestPagingKeepsTheFilterAndListsEachOnce(t *testing.T) {
	d := newDesk(t)
	target := d.merchant("").url
	d.submitMany("ours", 2*pageSize+1, wire.Notification{NotifyURL: target, Merchant: "a&b", Delay: anHour})
	d.submitMany("other", 5, wire.Notification{NotifyURL: target, Merchant: "c", Delay: anHour})
	row, older := regexp.MustCompile(`href="/notifications/([\w-]+)"`), regexp.MustCompile(`rel="next" href="([^"]*)"`)
	var ids []string
	for next := []string{"", "/notifications?merchant=a%26b&state=&since=2020-01-01T00:00&until="}; next != nil; {
		page := d.get(html.UnescapeString(next[1])).expect(200).Body.String()
		for _, found := range row.FindAllStringSubmatch(page, -1) {
			ids = append(ids, found[1])
		}
		next = older.FindStringSubmatch(page)
	}
	if distinct := slices.Compact(slices.Sorted(slices.Values(ids))); len(ids) != 2*pageSize+1 || len(distinct) != len(ids) {
		t.Errorf("listed %d, of which %d differ: %v", len(ids), len(distinct), ids)
	}
	last := d.get(d.get("/notifications?merchant=a%26b").link("Oldest")).expect(200, "101 notifications", "ours-0 ", "ours-49 ")
	d.get(d.get(last.link("Newer")).expect(200, "ours-50 ", "ours-99 ").link("Older")).expect(200, "ours-0 ", "ours-49 ")
	d.get("/notifications?until=2020-01-01T00:00:30.5").expect(200, "Nothing matches")
}

func TestOthersTextStaysTextAndCredentialsStayMasked(t *testing.T) {
	const markup, shown = "<b id=\"planted\">\u202egnp\x1b", `<b id="planted">‹U+202E›gnp‹U+001B›`
	d := newDesk(t)
	m := d.merchant(markup + "\xff")
	body := `{"order":12345678901234567890123,"amount":1.10,"note":"` + markup + `"}`
	d.submit(wire.Notification{ID: "n1", NotifyURL: "http://user:hunter2@" + m.host + "/<b>\u202e", Body: body, Reference: markup, Merchant: markup,
		Headers: map[string]string{"Authorization": "Bearer hunter2", "X-Note": `<b id="planted">`}})
	d.await("n1", wire.Exhausted)
	d.reject(markup + ` "notify_url":"http://user:hunter2@127.0.0.1/"`)

	for _, page := range []answer{
		d.get("/notifications/n1").expect(200, `12345678901234567890123,"amount":1.10`, `<b id="planted">\xE2\x80\xAEgnp\x1B\xFF`, "http://***@"+m.host, "Authorization: ***"),
		d.get("/notifications?host=" + url.QueryEscape("http://user:hunter2@"+m.host)).expect(200),
		d.get("/bulk/cancel?state=exhausted&merchant=" + url.QueryEscape(markup)).expect(200),
		d.post("/notifications/n1/retarget", url.Values{"notify_url": {"ftp://user:hunter2@127.0.0.1/"}}).expect(400),
		d.get("/rejected"),
	} {
		page.expect(page.Code, shown)
		for _, leak := range []string{"<b id", "\u202e", "\x1b", "hunter2", `href="http`} {
			if strings.Contains(page.Body.String(), leak) {
				t.Errorf("%q is in: %s", leak, page.text())
			}
		}
	}
	download := d.get("/notifications/n1/body").expect(200)
	if download.Body.String() != body || !strings.HasPrefix(download.Header().Get("Content-Disposition"), "attachment") {
		t.Errorf("downloaded %q with %v", download.Body, download.Header())
	}
	if strings.Contains(d.get("/hosts?done=planted").text(), "planted") {
		t.Error("a link put its own words in a notice")
	}
}

func TestAnActionOnAPageThatIsOutOfDateChangesNothing(t *testing.T) {
	d := newDesk(t)
	m := d.merchant("success")
	d.submit(wire.Notification{ID: "n1", NotifyURL: m.url})
	d.await("n1", wire.Exhausted)
	row, page := d.get("/notifications?state=exhausted").hidden(), d.get("/notifications/n1").hidden()
	m.up.Store(true)
	d.post("/notifications/n1/retry", row).expectRedirect("/notifications?done=retry&state=exhausted")
	d.await("n1", wire.Delivered)
	page.Set("notify_url", m.url+"/new")
	for _, action := range []string{"retry", "retarget", "cancel"} {
		d.post("/notifications/n1/"+action, page).expectRedirect("/notifications/n1?done=changed")
	}
	d.post("/notifications/n1/retry", row).expectRedirect("/notifications/n1?done=changed")
	if history := d.record("n1").History; len(history) != 3 {
		t.Errorf("the history is %+v", history)
	}
}
