package browser

import (
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

// bulkPage is how many notifications the console acts on in one request.
const bulkPage = 500

func TestAnOperatorFindsAnOrderByKeyboardAndSendsItAgain(t *testing.T) {
	d := newDesk(t)
	m := rig.NewMerchant(t, rig.Status(http.StatusOK, `<img src="/assets/icon.svg">ok`))
	d.redial.Send(wire.Notification{ID: "n1", Reference: "order-7", NotifyURL: m.URL})
	d.redial.Reaches("n1", wire.Delivered)
	d.lock()

	b := d.browse("/hosts")
	b.signIn()
	b.see("h1", "Hosts")
	if cookies := b.value("document.cookie"); cookies != "" {
		t.Errorf("a script can read %q", cookies)
	}
	b.do(chromedp.KeyEvent("/" + kb.Backspace)) // unlike a keyboard, chromedp types a key whose default was prevented
	b.follow(chromedp.KeyEvent("order-7" + kb.Enter))
	b.see(".reply", `<img src="/assets/icon.svg">ok`)

	d.setPaused(m.Host, true)
	b.do(enter("#ask-again", ""))
	b.follow(chromedp.KeyEvent(kb.Tab + kb.Enter))
	b.see("#timeline", "Retried by on-call")
	b.see("#timeline", "host is paused")
	d.setPaused(m.Host, false)
	b.see("#summary", "delivered") // with no reload
	if requests := len(m.Calls()); requests != 2 {
		t.Errorf("the merchant got %d requests, want 2", requests)
	}

	b.follow(click("#sign-out"))
	b.open("/notifications/n1")
	b.see("h1", "Sign in")
}

func TestAReplayOfManyPagesFinishesByItself(t *testing.T) {
	d := newDesk(t)
	back, gone := d.failingMerchant(""), d.failingMerchant("")
	d.submitMany("back", bulkPage+10, wire.Notification{NotifyURL: back.URL})
	d.redial.Send(wire.Notification{ID: "gone", NotifyURL: gone.URL})
	d.awaitCount(wire.Exhausted, bulkPage+11)
	back.Answer(rig.Status(http.StatusOK, ""))

	b := d.browse("/exhausted")
	b.follow(click(`a[aria-label^="Replay ` + back.Host + `"]`))
	b.see("h1", "Replay 510 notifications?")
	b.do(click("#go"))
	b.see("#tally", "510 of 510")
	d.awaitCount(wire.Delivered, bulkPage+10)
	b.follow(chromedp.KeyEvent(kb.Enter))
	b.see("h2", "1 notification by host")
	if again, others := len(back.Calls())-(bulkPage+10), len(gone.Calls())-1; again != bulkPage+10 || others != 0 {
		t.Errorf("the replay sent %d to its host and %d to another", again, others)
	}
}

func TestEveryActionWorksWithoutTheScript(t *testing.T) {
	d := newDesk(t)
	old, moved := d.failingMerchant("gone"), rig.NewMerchant(t, rig.Status(http.StatusOK, "success"))
	d.submitMany("n", 4, wire.Notification{NotifyURL: old.URL})
	d.awaitCount(wire.Exhausted, 4)
	d.reject("not JSON", `{"notify_uri":""}`)
	b := d.browse("/hosts")
	_, err := chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
	rig.Check(t, err)

	b.open("/notifications?state=exhausted")
	b.do(click(`[aria-label="Discard n-0"]`))
	b.follow(click("#discard-n-0 .danger"))
	d.redial.Reaches("n-0", wire.Cancelled)
	b.follow(click(`[aria-label="Replay n-1"]`))
	rig.Eventually(t, "the replay is sent", func() bool { return len(old.Calls()) == 5 })

	b.open("/hosts")
	b.follow(enter("#pause input", moved.URL))
	b.open("/notifications/n-2")
	b.follow(enter("#retarget input", moved.URL+"/new"))
	d.redial.Record("n-2", "is held, as its new host is paused", func(record wire.Record) bool { return record.Held == "paused" })
	b.open("/hosts")
	b.see("table", "paused by local")
	b.follow(click(`[aria-label="Resume ` + moved.Host + `"]`))
	d.redial.Reaches("n-2", wire.Delivered)

	d.awaitCount(wire.Exhausted, 2)
	b.open("/notifications?state=exhausted")
	b.follow(click("#cancel-all"))
	b.follow(click("#go"))
	b.see("#tally", "2 of 2 cancelled")

	b.open("/rejected")
	b.see(".messages", `unknown field "notify_uri"`)
	b.do(click(".messages input"), click("#ask-clear-chosen"))
	b.follow(click("#clear-chosen .danger"))
	b.see(".messages", `unknown field "notify_uri"`)
	b.do(click("#ask-clear"))
	b.follow(click("#clear .danger"))
	b.see("main", "1 removed")
	b.see("main", "Nothing is rejected")
}

func TestTheOverviewStaysLiveKeepsFocusAndSaysWhenItIsStale(t *testing.T) {
	d := newDesk(t)
	b := d.browse("/")
	b.do(chromedp.Focus(chromedp.CSS("#counts .pending")))
	d.submitMany("n", 3, wire.Notification{NotifyURL: d.failingMerchant("").URL, Profile: "slow"})
	b.see(".ladder tr:nth-child(2) .num", "3")
	if focused := b.value("document.activeElement.className"); focused != "card pending" {
		t.Errorf("the focus moved to %q", focused)
	}
	d.lock()
	b.see("#stale", "Your session has ended")
	b.await(isStale + " && !" + isLive)
}

func TestNoPageIsWiderThanAPhoneAndItsButtonsFitAFinger(t *testing.T) {
	d := newDesk(t)
	long := strings.Repeat("W", 128)
	d.redial.Send(wire.Notification{ID: long, Reference: long, Merchant: long, NotifyURL: d.failingMerchant(long).URL + "/" + long, Body: long})
	d.redial.Reaches(long, wire.Exhausted)
	d.reject(long)
	d.lockAs(long[:64])
	b := d.browse("/")
	b.signIn()
	rejected, err := d.redial.API.Rejected(t.Context(), 1)
	rig.Check(t, err)
	b.do(chromedp.EmulateViewport(375, 700))
	for _, path := range []string{"/", "/notifications?state=exhausted", "/notifications/" + long, "/exhausted", "/hosts", "/rejected",
		"/bulk/retry?state=exhausted&merchant=" + long, "/bulk/move?state=exhausted", "/rejected/" + rejected.Items[0].Key} {
		b.open(path)
		if excess := b.value("document.documentElement.scrollWidth - document.documentElement.clientWidth"); excess != "0" {
			t.Errorf("%s is %s pixels too wide", path, excess)
		}
		const small = `[...document.querySelectorAll("button, .button")].filter((b) => b.checkVisibility() && b.offsetHeight < 44).map((b) => b.innerText)`
		if names := b.value(small); names != "" {
			t.Errorf("%s has small buttons: %s", path, names)
		}
	}
}
