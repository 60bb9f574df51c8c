package e2e

import (
	"testing"

	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

// The hung hosts' timeout is longer than the test waits, so the healthy one is served beside them or not at all.
func TestHungHostsThatOutnumberTheSlotsDoNotStarveOneThatHasAnswered(t *testing.T) {
	const hungHosts, each = 40, 3
	r := start(t, ladder("0s")+"timeout = '10m'\n[delivery]\nconcurrency = 16")
	healthy := rig.NewMerchant(t, acknowledge)
	r.Reaches(r.Send(wire.Notification{NotifyURL: healthy.URL}), wire.Delivered)
	for range hungHosts {
		r.SendMany(each, wire.Notification{NotifyURL: rig.NewMerchant(t, hang).URL})
	}
	r.Status("the hung hosts have all the slots that they can get", func(s wire.Status) bool { return s.Held+s.Instances[0].InFlight >= hungHosts*each })

	r.SendMany(50, wire.Notification{NotifyURL: healthy.URL})
	if status := awaitCount(r, wire.Delivered, 51); status.Counts[wire.Pending] != hungHosts*each {
		t.Errorf("waiting for a slot cost a rung: %v", status.Counts)
	}
}
