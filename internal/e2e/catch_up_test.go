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

const (
	probeInterval = 2 * time.Second
	// catchingUp has a second rung that no test waits for, so every request after the first is an extra attempt.
	catchingUp = `delivery.failing_after = "500ms"
delivery.probe_interval = "2s"
profiles.default = { ladder = ["0s", "1h", "1h"], catch_up = true }
`
)

func awaitHost(t *testing.T, r *rig.Redial, name, what string, wanted func(wire.Host) bool) {
	t.Helper()
	rig.Eventually(t, name+" "+what, func() bool {
		hosts, err := r.API.Hosts(t.Context())
		return err == nil && slices.ContainsFunc(hosts.Items, func(host wire.Host) bool { return host.Host == name && wanted(host) })
	})
}

func isFailing(host wire.Host) bool    { return !host.FailingSince.IsZero() }
func isCatchingUp(host wire.Host) bool { return !host.CatchUp.Since.IsZero() }
func isWell(host wire.Host) bool       { return !isFailing(host) && !isCatchingUp(host) }

// leaveWaiting returns once the merchant counts as failing, with notifications on their second rung.
func leaveWaiting(t *testing.T, r *rig.Redial, merchant *rig.Merchant, count int) []string {
	ids := r.SendMany(count, wire.Notification{NotifyURL: merchant.URL})
	for _, id := range ids {
		awaitRung(r, id, 1)
	}
	awaitHost(t, r, merchant.Host, "is failing", isFailing)
	return ids
}

func TestWithNoNewTrafficAProbeFindsThatAHostIsBackAndItCatchesUpOldestFirstAtTheRate(t *testing.T) {
	const count, rate = 40, 8
	r := start(t, catchingUp+"delivery.catch_up_rate = 8\ndelivery.host_concurrency = 1")
	merchant := rig.NewMerchant(t, refuse)
	ids := leaveWaiting(t, r, merchant, count)
	r.AwaitMetrics(`redial_hosts{state="failing"} 1`, `redial_host_failing_since_timestamp_seconds{host="`+merchant.Host+`"} 1…`)
	call(t, r, "GET /hosts", "").expect(t, http.StatusOK, "failing</span> since")
	contains(t, run(t, r, "hosts"), "failing since")

	// The merchant keeps one request waiting, which stops the catch-up halfway.
	halfway := make(chan struct{})
	merchant.Answer(func(_ http.ResponseWriter, _ *http.Request, call rig.Call) {
		if call.ID == ids[count/2] {
			select {
			case <-halfway:
			case <-t.Context().Done(): // or a test that has failed could not close its merchant
			}
		}
	})
	merchant.Await(2, ids[count/2])
	r.AwaitMetrics(`redial_hosts{state="catching_up"} 1`, `redial_hosts{state="failing"} 0`, `redial_host_catch_up{host="`+merchant.Host+`",part="left"} 1…`) // 10 to 19
	call(t, r, "GET /hosts", "").expect(t, http.StatusOK, "catching up</span>", " tried, 1")
	contains(t, run(t, r, "hosts"), "catching up since")
	close(halfway)

	awaitCount(r, wire.Delivered, count)
	awaitHost(t, r, merchant.Host, "is well", isWell)
	calls := merchant.Calls()
	last := calls[len(calls)-count/2:] // none of these was a probe
	if !slices.Equal(idsOf(last), ids[count/2:]) {
		t.Errorf("%q arrived as %q", ids[count/2:], idsOf(last))
	}
	// Two may have been readied while the merchant kept one waiting, and a tenth of a second's worth may go at once.
	if took, least := last[len(last)-1].At.Sub(last[0].At), time.Duration(len(last)-4)*time.Second/rate; took < least {
		t.Errorf("%d requests took %v, where the rate asks for %v", len(last), took, least)
	}
	if record := r.Reaches(ids[count-1], wire.Delivered); record.Rung != 1 || record.History[1].Trigger != "catch_up" {
		t.Errorf("%+v", record)
	}
	contains(t, run(t, r, "show", ids[count-1]), "catch_up")
	r.AwaitMetrics(fmt.Sprint("redial_catch_up_attempts_total ", len(calls)-count))
}

// mostProbes is how many fit into the time since a host began to fail.
func mostProbes(since time.Time) int { return int(time.Since(since) / probeInterval) }

func TestAHostThatFlapsGetsOneExtraAttemptOfEachNotificationAndItsProbes(t *testing.T) {
	const count, flaps = 30, 4
	began := time.Now()
	r := start(t, catchingUp)
	r.Sibling(catchingUp).Start()
	merchant := rig.NewMerchant(t, func(w http.ResponseWriter, r *http.Request, call rig.Call) {
		if call.Body != "lucky" {
			refuse(w, r, call)
		}
	})
	ids := leaveWaiting(t, r, merchant, count)
	for flap := range flaps {
		r.Reaches(r.Send(wire.Notification{NotifyURL: merchant.URL, Body: "lucky"}), wire.Delivered)
		back := time.Now()
		rig.Eventually(t, "each has had an extra attempt", func() bool { return len(merchant.Calls(ids...)) >= 2*count })
		awaitHost(t, r, merchant.Host, fmt.Sprint("is failing again after flap ", flap), func(host wire.Host) bool {
			if !isFailing(host) && !isCatchingUp(host) {
				r.Reaches(r.Send(wire.Notification{NotifyURL: merchant.URL, StartRung: new(2)}), wire.Exhausted)
			}
			return host.FailingSince.After(back.Add(-time.Millisecond)) && !isCatchingUp(host)
		})
	}
	if requests, most := len(merchant.Calls(ids...)), 2*count+mostProbes(began); requests > most {
		t.Errorf("%d requests, where the bound is %d", requests, most)
	}
	for _, id := range ids {
		awaitRung(r, id, 1)
	}
}

func TestAHostThatRefusesOneOrderAndTakesTheRestIsAskedAboutItOnlyByTheLadder(t *testing.T) {
	r := start(t, strings.Replace(catchingUp, `failing_after = "500ms"`, `failing_after = "1m"`, 1))
	merchant := rig.NewMerchant(t, func(w http.ResponseWriter, r *http.Request, call rig.Call) {
		if call.ID == "refused" {
			refuse(w, r, call)
		}
	})
	awaitRung(r, r.Send(wire.Notification{ID: "refused", NotifyURL: merchant.URL}), 1)
	faults.Throughout(t, r, 2*probeInterval, "the refused order has had one request", func(wire.Status) bool {
		r.Send(wire.Notification{NotifyURL: merchant.URL})
		return len(merchant.Calls("refused")) == 1
	})
}

func TestAQuietHostThatRefusesOneOrderGetsOneExtraAttemptOfItAndItsProbes(t *testing.T) {
	began := time.Now()
	r := start(t, catchingUp)
	merchant := rig.NewMerchant(t, refuse)
	refused := leaveWaiting(t, r, merchant, 1)[0]
	merchant.Answer(func(w http.ResponseWriter, r *http.Request, call rig.Call) {
		if call.ID == refused {
			refuse(w, r, call)
		}
	})
	for range 3 {
		r.Reaches(r.Send(wire.Notification{NotifyURL: merchant.URL}), wire.Delivered)
		faults.Throughout(t, r, probeInterval, "the refused order keeps within its bound", func(wire.Status) bool {
			return len(merchant.Calls(refused)) <= 2+mostProbes(began)
		})
	}
	merchant.Await(2, refused)
}

func TestAHostThatAsksForTimeGetsNoExtraAttemptUntilThen(t *testing.T) {
	r := start(t, catchingUp)
	merchant := rig.NewMerchant(t, func(w http.ResponseWriter, _ *http.Request, call rig.Call) {
		if call.Body != "lucky" {
			w.Header().Set("Retry-After", "6")
			w.WriteHeader(http.StatusTooManyRequests)
		}
	})
	ids := leaveWaiting(t, r, merchant, 3)
	r.Send(wire.Notification{NotifyURL: merchant.URL, Body: "lucky"})
	calls := merchant.Await(len(ids)+1, ids...)
	if waited := calls[len(ids)].At.Sub(calls[len(ids)-1].At); waited < 6*time.Second {
		t.Errorf("an extra attempt came after %v", waited)
	}
}

func TestWithoutCatchUpAHostThatIsBackGetsNoExtraAttempt(t *testing.T) {
	r := start(t, strings.Replace(catchingUp, "catch_up = true", "catch_up = false", 1))
	merchant := rig.NewMerchant(t, refuse)
	ids := leaveWaiting(t, r, merchant, 3)
	merchant.Answer(acknowledge)
	r.Send(wire.Notification{NotifyURL: merchant.URL})
	awaitHost(t, r, merchant.Host, "is well", isWell)
	faults.Throughout(t, r, probeInterval, "each has had one request", func(wire.Status) bool { return len(merchant.Calls(ids...)) == len(ids) })
}
