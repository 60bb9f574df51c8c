package faults

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

// unattendedConfig turns on what runs with nobody awake. The shop's rungs are longer than its outages, so it has something
// to catch up on, and there are enough of them for any fault.
const unattendedConfig = `
results.queue = true
delivery.failing_after = "1s"
delivery.probe_interval = "1s"
delivery.catch_up_rate = 10
profiles.shop.catch_up = true
profiles.shop.ladder = ["0s", "7s", "7s", "7s", "7s", "7s", "7s", "7s", "7s", "7s", "7s", "7s", "7s", "7s", "7s"]`

const (
	orderGap = 200 * time.Millisecond
	shopFlap = 2500 * time.Millisecond
)

// refunds is a second load: payments, each with its refund after it, to a shop that comes and goes. The shop judges their order.
type refunds struct {
	shop    *rig.Shop
	results *rig.Results // of both loads

	mu  sync.Mutex
	ids []string // all that have been submitted
}

func (r *refunds) idsFrom(index int) []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.ids[index:])
}

func (r *refunds) submitted() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.ids)
}

// start submits until ctx ends, to a shop that is down.
func (r *refunds) start(ctx context.Context, running *sync.WaitGroup, insist func(document []byte)) {
	r.shop.Down.Store(true)
	running.Go(func() {
		every(ctx, orderGap, func() {
			payment, refund := r.shop.Order(r.submitted() / 2)
			for _, notification := range []wire.Notification{payment, refund} {
				notification.Profile, notification.Merchant = "shop", merchantOf(0)
				document, _ := json.Marshal(notification)
				r.mu.Lock()
				r.ids = append(r.ids, notification.ID)
				r.mu.Unlock()
				insist(document)
			}
		})
	})
}

// flap brings the shop back, and has it come and go until ctx ends. It is left up.
func (r *refunds) flap(ctx context.Context, running *sync.WaitGroup) {
	running.Go(func() {
		every(ctx, shopFlap, func() { r.shop.Down.Store(!r.shop.Down.Load()) })
		r.shop.Down.Store(false)
	})
}

// isCatchingUp reports whether the producer has heard of a payment, from an index on, that was delivered by an extra attempt.
func (r *refunds) isCatchingUp(from int) bool {
	return slices.ContainsFunc(r.idsFrom(from), func(id string) bool {
		return slices.ContainsFunc(r.results.Of(id), func(result wire.Result) bool {
			return len(result.History) > 0 && result.History[len(result.History)-1].Trigger == "catch_up"
		})
	})
}
