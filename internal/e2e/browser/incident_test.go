package browser

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/redial-notifier/redial/internal/e2e/faults"
	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

// throughProxy has the browser reach the console through a proxy, which shows meddle each answer to a POST before it passes it on.
func (d *desk) throughProxy(meddle func(*http.Response)) {
	target, err := url.Parse(d.redial.URL)
	rig.Check(d, err)
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.ModifyResponse = func(response *http.Response) error {
		if response.Request.Method == http.MethodPost {
			meddle(response)
		}
		return nil
	}
	proxy := httptest.NewServer(forward)
	d.Cleanup(proxy.Close)
	d.url = proxy.URL
}

func TestPagesNameARedisThatHasStoppedAndRecoverByThemselves(t *testing.T) {
	redis := faults.StartRedis(t)
	d := newDesk(t, func(r *rig.Redial) { r.Env["REDIAL_REDIS_URL"] = redis.URL() })
	d.lock()
	b := d.browse("/")
	b.signIn()
	b.await(isLive)

	redis.Stop()
	b.see("#health", "Redis is away. Submissions over HTTP get 503")
	b.await(isStale + " && !" + isLive)
	b.see("#age", " s ago")
	if said := b.value(`document.getElementById("stale").innerText`); strings.Contains(said, "session") || strings.Contains(said, "Redial") {
		t.Errorf("the page blames another: %s", said)
	}
	rig.Check(t, redis.Restart(t.Context()))
	b.await(isLive + ` && document.getElementById("health").innerText === ""`)

	b.open("/notifications") // which is not live
	redis.Stop()
	b.see("#health", "Redis is away")
	b.open("/hosts")
	b.see("h1", "A store is not answering")
	rig.Check(t, redis.Restart(t.Context()))
	b.see("h1", "Hosts")

	redis.Stop()
	b.follow(enter("#pause input", "shop.test"))
	b.see("#error", "may or may not have been done")
	rig.Check(t, redis.Restart(t.Context()))
	b.see("#notice", "This is how things stand now")
	b.see("h1", "Hosts")
}

func TestPressesOnTwoHostsOverASlowLinkAreBothMadeAndEachNoticeNamesItsHost(t *testing.T) {
	d := newDesk(t)
	d.setPaused("a.test", true)
	d.setPaused("b.test", true)
	var posts atomic.Int32
	second := make(chan struct{})
	d.throughProxy(func(response *http.Response) {
		if posts.Add(1) == 2 {
			close(second)
		}
		select {
		case <-second:
		case <-response.Request.Context().Done():
		}
	})
	b := d.browse("/hosts")
	b.value(`["a.test", "b.test"].forEach((host) => document.getElementById("pause-" + host).click())`)
	b.see("#notice", ".test: Resumed")
	b.see("#hosts", "No hosts yet")
}

func TestTheHostsPageIsLiveAndKeepsItsFocusAndScrollThroughAResume(t *testing.T) {
	d := newDesk(t)
	m := rig.NewMerchant(t, rig.Status(http.StatusOK, ""))
	for i := range 40 {
		d.setPaused(fmt.Sprintf("0%d.test", i), true)
	}
	d.setPaused(m.Host, true)
	d.submitMany("n", 5, wire.Notification{NotifyURL: m.URL})
	d.redial.Status("all are held", func(status wire.Status) bool { return status.Held == 5 })
	b := d.browse("/hosts")
	button, row := `[id="pause-`+m.Host+`"]`, `[id="host-`+m.Host+`"]`
	b.value(`document.querySelector('` + button + `').focus(), scrollTo(0, 120), window.isTheSamePage = true`)

	b.value(`document.activeElement.click()`)
	b.see("#notice", "Resumed")
	b.await(`document.querySelector('` + row + ` [data-label="Pending"]').innerText === "0"`)
	if got := b.value(`[window.isTheSamePage, scrollY >= 120, document.activeElement.ariaLabel]`); got != "true,true,Pause "+m.Host {
		t.Errorf("the page, its scroll and its focus are %s", got)
	}
}

func TestSendingAgainTwiceOnASlowLinkDeliversOnce(t *testing.T) {
	d := newDesk(t)
	m := rig.NewMerchant(t, rig.Status(http.StatusOK, ""))
	d.redial.Reaches(d.redial.Send(wire.Notification{ID: "n1", NotifyURL: m.URL}), wire.Delivered)
	var posts atomic.Int32
	d.throughProxy(func(response *http.Response) {
		if posts.Add(1) == 1 {
			<-response.Request.Context().Done() // the browser gives the first up when it makes the second
		}
	})
	b := d.browse("/notifications/n1")
	// Chromium runs no command of the test while a page is on its way, so the page makes the second press by itself.
	b.value(`(async () => {
		const press = () => document.querySelector("#again .primary").click();
		press();
		while (!(await (await fetch("/notifications/n1")).text()).includes("Attempt 2"));
		press();
	})()`)
	b.see("#notice", "That press did nothing")
	faults.AwaitWorkers(t, d.redial)
	if posts.Load() != 2 || len(m.Calls()) != 2 {
		t.Errorf("%d presses made %d requests", posts.Load(), len(m.Calls())-1)
	}
}

func TestARunWhoseAnswerIsA504ShowsItsTrueTallyAndAReloadBeginsNoOther(t *testing.T) {
	d := newDesk(t)
	m := rig.NewMerchant(t, rig.Status(http.StatusOK, ""))
	d.submitMany("n", 10, wire.Notification{NotifyURL: m.URL})
	d.awaitCount(wire.Delivered, 10)
	d.throughProxy(func(response *http.Response) {
		response.StatusCode, response.Body, response.Header = http.StatusGatewayTimeout, http.NoBody, http.Header{}
	})
	b := d.browse("/bulk/retry?state=delivered")
	b.do(click("#go"))
	b.see("#tally", "10 of 10")
	b.do(chromedp.Reload())
	b.see("h1", "Send: done")
	m.Await(20)
}

func TestAfterGoingBackTheBoxesTheListAndTheActionAgree(t *testing.T) {
	d := newDesk(t)
	for _, merchant := range []string{"a", "b"} {
		d.submitMany(merchant, 2, wire.Notification{NotifyURL: "http://127.0.0.1:1/", Merchant: merchant, Delay: wire.Duration(wire.MaxDelay)})
	}
	const box = `[name="merchant"]`
	b := d.browse("/notifications?state=pending")
	b.do(chromedp.SendKeys(chromedp.CSS(box), "a"))
	b.await(`!document.getElementById("cancel-all").checkVisibility()`)
	b.follow(enter(box, ""))
	b.see("#total", "2 notifications")

	b.value("history.back()")
	b.see("#total", "4 notifications")
	b.see("#cancel-all", "Cancel")
	if typed := b.value(`document.querySelector('` + box + `').value`); typed != "" {
		t.Errorf("the box shows the merchant %q over a list of all", typed)
	}
}
