package console

import (
	"net/url"
	"strings"
	"testing"

	"github.com/redial-notifier/redial/notifier"
	"github.com/redial-notifier/redial/notifier/wire"
)

func TestAFilterOfManyPagesIsCountedExactlyAndItsTallyCanBeReadAgain(t *testing.T) {
	d := newDesk(t)
	big, small := d.merchant("down"), d.merchant("down")
	d.submitMany("big", 1010, wire.Notification{NotifyURL: big.url, Merchant: "m1"})
	d.submitMany("small", 3, wire.Notification{NotifyURL: small.url})
	d.awaitCount(wire.Exhausted, 1013)

	d.get("/exhausted").expect(200, "1,013 notifications", big.host+" Bad status 1,010", small.host+" Bad status 3")
	d.count("/bulk/cancel?state=exhausted&outcome=status").expect(200, "Discard 1,013 notifications?")
	d.count("/bulk/cancel?state=exhausted&merchant=m1").expect(200, "Discard 1,010 notifications?")
	action, form := d.count("/bulk/cancel?state=exhausted&host="+big.host).expect(200, "Discard 1,010 notifications?").run()

	must(d.engine.CancelMany(t.Context(), producer, wire.Bulk{Pin: must(url.Parse(action))(t).Query().Get("pin")}))(t)
	d.get(action).expect(200, "not finished yet", "100 of 1,010")
	d.post(action, form).expect(200, "Discard: done", "1,010 of 1,010")
	d.get("/exhausted").expect(200, "3 notifications by host")
}

// count opens a run, and presses its button for as long as it is being counted.
func (d *desk) count(target string) answer {
	page := d.get(target)
	for strings.Contains(page.text(), "Counting:") {
		page = d.post(page.run())
	}
	return page
}

func TestARunChangesOnlyThoseThatItCountedAndASecondPressNothing(t *testing.T) {
	d := newDesk(t)
	m := d.merchant("down")
	must(d.engine.SetPaused(t.Context(), producer, m.host, true))(t)
	d.submitMany("older", 3, wire.Notification{NotifyURL: m.url})
	seen := d.merchant("down")
	d.submitMany("seen", 6, wire.Notification{NotifyURL: seen.url})
	d.awaitCount(wire.Exhausted, 6)
	action, form := d.count("/bulk/retry?state=exhausted").expect(200, "Replay 6 notifications?").run()

	must(d.engine.SetPaused(t.Context(), producer, m.host, false))(t)
	d.submit(wire.Notification{ID: "newer", NotifyURL: m.url})
	d.awaitCount(wire.Exhausted, 10)
	if question := d.get(action).expect(200, "Replay 6 notifications?", "seen-0").text(); strings.Contains(question, "older") {
		t.Errorf("the question shows some that were not counted: %s", question)
	}
	for range 2 {
		d.post(action, form).expect(200, "Replay: done", "6 of 6")
		d.awaitCount(wire.Exhausted, 10) // they fail again, and so match again
	}
	if seen.requests.Load() != 12 || m.requests.Load() != 4 {
		t.Errorf("the counted had %d requests, and the others %d", seen.requests.Load(), m.requests.Load())
	}
}

func TestTheScheduledAreLeftOutUnlessAskedFor(t *testing.T) {
	d := newDesk(t)
	m := d.merchant("down")
	d.submitMany("waiting", 2, wire.Notification{NotifyURL: m.url, Profile: "slow"})
	d.submitMany("scheduled", 3, wire.Notification{NotifyURL: m.url, Delay: 15 * 24 * anHour})
	eventually(t, "both have failed", func() bool { return d.record("waiting-0").Rung+d.record("waiting-1").Rung == 2 })
	m.up.Store(true)
	question := d.count("/bulk/retry?state=pending&host="+m.host).expect(200, "Send 2 notifications?", "scheduled for later: 3. Include them")
	d.post(question.run()).expect(200, "2 of 2")
	d.awaitCount(wire.Delivered, 2)
	d.count(question.link("Include them")).expect(200, "Send 3 notifications?", "would be sent now: 3.")
	d.count("/bulk/cancel?state=pending").expect(200, "Cancel 3 notifications?", "Scheduled for later: 3.")
}

func TestAMoveSaysWhatItDropsAndNamesTheAddress(t *testing.T) {
	d := newDesk(t, func(options *notifier.Options) {
		strict := options.Profiles["default"]
		strict.HTTPSOnly = true
		options.Profiles["strict"] = strict
	})
	old, moved := d.merchant("gone"), d.healthyMerchant()
	d.submitMany("n", 2, wire.Notification{NotifyURL: old.url + "/pay?sig=7", Delay: anHour, Headers: map[string]string{"X-Api-Key": "hunter2"}})
	d.submit(wire.Notification{ID: "tls", NotifyURL: "https://" + old.host, Profile: "strict", Delay: anHour})
	page := "/bulk/move?state=pending&scheduled=include&host=" + old.host
	d.get(page).expect(200, "Move to a new address")
	for target, reason := range map[string]string{moved.url + "/path": "origin: must be", " ": "address: is required"} {
		d.post(page, url.Values{"target": {target}}).expect(400, reason, "Move to a new address")
	}
	whole := d.post(page, url.Values{"target": {"http://user:hunter2@" + moved.host + "/new"}, "whole": {"true"}}).
		expect(200, "To http://***@"+moved.host+"/new", "signed one, which will be dropped: 2.")
	if strings.Contains(whole.Body.String(), "hunter2") {
		t.Error("the page carries the password")
	}

	question := d.post(page, url.Values{"target": {moved.url}}).expect(200, "Move 3 notifications?", "or the headers, which will be dropped: 2.")
	d.post(question.run()).expect(200, "2 of 3 moved to "+moved.url, "1 refused, such as tls: notify_url: must be https")
	d.awaitCount(wire.Delivered, 2)
	if uri := moved.lastURI.Load(); uri != "/pay?sig=7" || old.requests.Load() != 0 {
		t.Errorf("the new origin got %v, and the old one %d requests", uri, old.requests.Load())
	}
}

func TestAWholeHostsExhaustedAreOneRunWhateverTheirCauses(t *testing.T) {
	d := newDesk(t)
	m := d.merchant("down")
	d.submit(wire.Notification{ID: "status", NotifyURL: m.url}, wire.Notification{ID: "tls", NotifyURL: "https://" + m.host})
	d.await("status", wire.Exhausted)
	d.await("tls", wire.Exhausted)
	page := d.get("/exhausted").expect(200, m.host+" All causes 2", "Bad status 1", "TLS failure 1")
	d.count(page.link("Replay…")).expect(200, "Replay 2 notifications?")
	d.count(d.get("/notifications?host="+m.host).link("Cancel…")).expect(200, "Cancel 2 notifications?")
}
