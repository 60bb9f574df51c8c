package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

// The hung hosts' timeout is longer than the test waits, so the healthy one is served beside them or not at all.
func TestHungHostsLeaveRoomForAHealthyOneAndCostNoRung(t *testing.T) {
	r := start(t, ladder("0s")+"timeout = '10m'\n[delivery]\nconcurrency = 128")
	healthy, broker := rig.NewMerchant(t, acknowledge), connect(t, r)
	var hung []*rig.Merchant
	for range 20 { // together far more than the prefetch
		hung = append(hung, rig.NewMerchant(t, hang))
		sendMany(t, r, 40, wire.Notification{NotifyURL: hung[len(hung)-1].URL})
	}
	sendMany(t, r, 50, wire.Notification{NotifyURL: healthy.URL})
	awaitCount(r, wire.Delivered, 50)
	status := r.Status("the rest are held", func(s wire.Status) bool { return s.Held+s.Instances[0].InFlight == 800 })
	awaitDepth(t, broker, "ready", 0)
	if inFlight := status.Instances[0].InFlight; inFlight >= 128 || status.Counts[wire.Exhausted] > 0 {
		t.Errorf("%d in flight; %v", inFlight, status.Counts)
	}
}

func TestABurstToAHealthyHostTakesNoDetour(t *testing.T) {
	r := start(t, ladder("0s"))
	sendMany(t, r, 100, wire.Notification{NotifyURL: rig.NewMerchant(t, acknowledge).URL})
	if status := awaitCount(r, wire.Delivered, 100); len(status.Queues) != 4 { // a parked message would have made its tier
		t.Errorf("%v", status.Queues)
	}
}

func TestAPauseHoldsOnEveryInstanceAndResumesOldestFirst(t *testing.T) {
	merchant := rig.NewMerchant(t, acknowledge)
	config := ladder("0s") + fmt.Sprintf("[hosts.%q]\nconcurrency = 1", merchant.Host)
	r := start(t, config)
	other := r.Sibling(config).Start()
	run(t, r, "hosts", "pause", merchant.URL)
	var ids []string
	for range 10 {
		ids = append(ids, awaitHeld(r, other.Send(wire.Notification{NotifyURL: merchant.URL}), "paused").ID)
	}
	contains(t, strings.Join(strings.Fields(run(t, other, "hosts")), " "), merchant.Host+" 10 10 0 0% by local")
	other.Stop()
	r.Stop()
	if len(merchant.Calls()) > 0 {
		t.Errorf("%d requests during the pause", len(merchant.Calls()))
	}
	run(t, r.Start(), "hosts", "resume", merchant.Host)
	awaitCount(r, wire.Delivered, 10)
	if !slices.EqualFunc(merchant.Calls(), ids, func(call rig.Call, id string) bool { return call.ID == id && call.Attempt == 1 }) {
		t.Errorf("want %v, got %+v", ids, merchant.Calls())
	}
}

func TestAHostsRateHoldsAcrossInstancesAndItsCapOnEach(t *testing.T) {
	limited, capped := rig.NewMerchant(t, refuse), rig.NewMerchant(t, hang)
	config := ladder("0s") + fmt.Sprintf("timeout = '10m'\n[hosts.%q]\nrate = 20\n[delivery]\nhost_concurrency = 3", limited.Host)
	r := start(t, config)
	r.Sibling(config).Start()
	began := time.Now()
	sendMany(t, r, 50, wire.Notification{NotifyURL: limited.URL})
	sendMany(t, r, 30, wire.Notification{NotifyURL: capped.URL})
	const burst = 3
	for i, call := range limited.Await(50) {
		if least := time.Duration(i-burst) * 50 * ms; call.At.Sub(began) < least {
			t.Errorf("request %d came after %v, want %v or more", i+1, call.At.Sub(began), least)
		}
	}
	r.Status("the capped host's rest are held", func(s wire.Status) bool { return s.Counts[wire.Exhausted] == 50 && s.Held == 24 })
	if len(limited.Calls()) != 50 || len(capped.Await(6)) != 6 {
		t.Errorf("%d and %d requests", len(limited.Calls()), len(capped.Calls()))
	}
	rig.Eventually(t, "the host's failures show", func() bool {
		return strings.Contains(strings.Join(strings.Fields(run(t, r, "hosts")), " "), limited.Host+" 0 0 50 100% no HTTP 500")
	})
}
