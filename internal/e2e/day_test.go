package e2e

import (
	"testing"

	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

// The ladder's second rung is six hours away, and nobody touches Redial, so only the probe and the catch-up can end this day.
// The shop itself fails the test if a refund comes before its payment.
func TestADayWithNobodyAwake(t *testing.T) {
	const orders = 1000
	r := start(t, `results.queue = true
delivery = { failing_after = "1s", probe_interval = "1s", catch_up_rate = 500 }
profiles.default = { ladder = ["0s", "6h"], catch_up = true }`)
	shop, results := rig.NewShop(t), consumeResults(t, r)

	shop.Down.Store(true)
	var day []wire.Notification
	for number := range orders {
		payment, refund := shop.Order(number)
		day = append(day, payment, refund)
	}
	ids := r.SendAll(day...)
	r.Status("each refund is held", func(status wire.Status) bool { return status.Followers == orders })
	for number := range orders {
		payment, _ := shop.Order(number)
		awaitRung(r, payment.ID, 1)
	}
	awaitHost(t, r, shop.Host, "is failing", isFailing)

	shop.Down.Store(false)
	for _, id := range ids {
		results.Await(id, wire.Delivered)
		if !shop.HasAcknowledged(id) {
			t.Errorf("the producer has a result for %s, which the shop never acknowledged", id)
		}
	}
}
