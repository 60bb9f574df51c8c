package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/redial-notifier/redial/internal/e2e/faults"
	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

// manyRungs outlasts any test, with a failure every second.
var manyRungs = ladder(append([]string{"0s"}, slices.Repeat([]string{"1s"}, 99)...)...)

// holdRefund leaves a payment failing at a shop that is down, and its refund held for it.
func holdRefund(t *testing.T, r *rig.Redial) *rig.Shop {
	shop := rig.NewShop(t)
	shop.Down.Store(true)
	r.SendAll(shop.Order(1))
	awaitHeld(r, "refund-1", "after")
	shop.Await(1, "payment-1")
	return shop
}

func idsOf(calls []rig.Call) (ids []string) {
	for _, call := range calls {
		ids = append(ids, call.ID)
	}
	return ids
}

func TestARefundWaitsThroughItsPaymentsRetriesAndSaysWhatFor(t *testing.T) {
	r := start(t, manyRungs)
	shop := holdRefund(t, r)
	shop.Await(3, "payment-1")
	call(t, r, "POST /v1/notifications/refund-1/retry", "").expect(t, http.StatusOK, `"held":"after"`, `"after":"payment-1"`)
	awaitHeld(r, "refund-1", "after")

	const link = `href="/notifications/payment-1"`
	call(t, r, "GET /notifications/refund-1", "").expect(t, http.StatusOK, "it waits for its predecessor", link)
	call(t, r, "GET /notifications?reference=&state=pending", "").expect(t, http.StatusOK, "waits for <a class=\"mono\" "+link)
	contains(t, run(t, r, "show", "refund-1"), "redial show payment-1")
	contains(t, run(t, r, "list"), "held: after payment-1")
	r.AwaitMetrics("redial_followers 1")

	shop.Down.Store(false)
	if refund := r.Reaches("refund-1", wire.Delivered); refund.Attempts != 1 || refund.Rung != 0 {
		t.Errorf("its wait has cost it something: %+v", refund)
	}
}

func TestARefundThatArrivesFirstWaitsForItsPayment(t *testing.T) {
	r := start(t, "recovery.grace = '1h'")
	shop := rig.NewShop(t)
	payment, refund := shop.Order(1)
	document, err := json.Marshal(refund)
	rig.Check(t, err)
	connect(t, r).Publish("", amqp.Publishing{Body: document})
	awaitHeld(r, refund.ID, "after")
	r.Send(payment)
	r.Reaches(refund.ID, wire.Delivered)
}

func TestAPredecessorThatNeverComesOrIsAnotherProducersCostsOnlyTheGrace(t *testing.T) {
	r := withTokens(t, "recovery.grace = '1s'")
	merchant := rig.NewMerchant(t, acknowledge)
	_, err := r.Client(secretOf("rival")).Send(t.Context(), wire.Notification{ID: "foreign", NotifyURL: merchant.URL, Delay: wire.Duration(2 * rig.Patience)})
	rig.Check(t, err)
	for _, after := range []string{"foreign", "never"} {
		r.Reaches(r.Send(wire.Notification{NotifyURL: merchant.URL, After: after}), wire.Delivered)
	}
}

func TestARefundWaitsThroughARestartAndTheLossOfEitherStore(t *testing.T) {
	type fault func(t *testing.T, r *rig.Redial, flushRedis func())
	harms := map[string]fault{
		"kill -9":       func(_ *testing.T, r *rig.Redial, _ func()) { r.Kill(); r.Start() },
		"Redis emptied": func(_ *testing.T, _ *rig.Redial, flushRedis func()) { flushRedis() },
		"Redis emptied while Redial is down": func(_ *testing.T, r *rig.Redial, flushRedis func()) {
			r.Kill()
			flushRedis()
			r.Start()
		},
		"RabbitMQ purged": func(t *testing.T, r *rig.Redial, _ func()) {
			broker := connect(t, r)
			rig.Eventually(t, "both messages wait in tiers", func() bool { return broker.Depth("delay.5s") > 0 && broker.Depth("delay.12s") > 0 })
			broker.Purge("delay.5s", "delay.12s")
		},
	}
	rig.Together(t, harms, func(t *testing.T, harm fault) {
		// The refund's parked message surfaces, and its grace runs out, well before the payment's next attempt.
		r := rig.New(t, "recovery.grace = '1s'\n"+ladder("0s", "12s", "12s"))
		redis, broker := faults.GiveRedis(t, r), connect(t, r)
		r.Start().AwaitFormat(2)
		shop := holdRefund(t, r)
		awaitRung(r, "payment-1", 1)
		rig.Eventually(t, "the payment's message waits in its tier", func() bool { return broker.Depth("delay.12s") > 0 })
		harm(t, r, func() { rig.Check(t, redis.FlushAll(t.Context()).Err()) })
		shop.Down.Store(false)
		r.Reaches("refund-1", wire.Delivered)
	})
}

func TestAChainKeepsItsOrderAcrossTwoInstancesThoughItArrivesBackwards(t *testing.T) {
	const length, config = 300, "recovery.grace = '1h'"
	first := start(t, config)
	instances, merchant := []*rig.Redial{first, first.Sibling(config).Start()}, rig.NewMerchant(t, acknowledge)
	var ids []string
	for i := range length {
		ids = append(ids, fmt.Sprint("link-", i))
	}
	for i, id := range slices.Backward(ids) {
		link := wire.Notification{ID: id, NotifyURL: merchant.URL}
		if i > 0 {
			link.After = ids[i-1]
		}
		instances[i%2].Send(link)
	}
	if arrived := idsOf(merchant.Await(length)); !slices.Equal(arrived, ids) {
		t.Errorf("they arrived as %q", arrived)
	}
}

func TestABulkReplayKeepsEachRefundAfterItsPayment(t *testing.T) {
	const orders = 150
	t.Parallel()
	for name, replay := range map[string]func(*testing.T, *rig.Redial){
		"with a pin": func(t *testing.T, r *rig.Redial) { run(t, r, "dlq", "replay", "--yes") },
		"page by page": func(t *testing.T, r *rig.Redial) {
			bulk := wire.Bulk{Query: wire.Query{Filter: wire.Filter{State: wire.Exhausted}, Limit: 40}}
			for more := true; more; more = bulk.Cursor != "" {
				page, err := r.API.RetryMany(t.Context(), bulk)
				rig.Check(t, err)
				bulk.Cursor = page.NextCursor
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, "recovery.grace = '1h'\n"+ladder("0s"))
			shop := rig.NewShop(t)
			shop.Answer(refuse) // and take no offence at a refund whose payment was exhausted
			var payments, refunds []wire.Notification
			for number := range orders {
				payment, refund := shop.Order(number)
				payments, refunds = append(payments, payment), append(refunds, refund)
			}
			r.SendAll(slices.Concat(refunds, payments)...) // so that oldest first is the wrong order
			awaitCount(r, wire.Exhausted, 2*orders)
			shop.Answer(shop.Reply)
			replay(t, r)
			awaitCount(r, wire.Delivered, 2*orders)
		})
	}
}

func TestACycleIsRefusedOrBrokenAtItsOldestMember(t *testing.T) {
	r := start(t, "recovery.grace = '1h'")
	merchant := rig.NewMerchant(t, acknowledge)
	call(t, r, "POST /v1/notifications", `{"id":"a","after":"a","notify_url":"`+merchant.URL+`"}`).expect(t, http.StatusBadRequest, "after: ")
	for _, pair := range [][2]string{{"a", "c"}, {"c", "b"}, {"b", "a"}} {
		run(t, r, "send", merchant.URL, "--id", pair[0], "--after", pair[1])
	}
	if arrived := idsOf(merchant.Await(3)); !slices.Equal(arrived, []string{"a", "b", "c"}) {
		t.Errorf("they arrived as %q", arrived)
	}
	if freed := r.Reaches("a", wire.Delivered); freed.After != "" {
		t.Errorf("it still names %s", freed.After)
	}
	contains(t, run(t, r, "show", "a"), "break_cycle", "waited for each other")
	call(t, r, "GET /notifications/a", "").expect(t, http.StatusOK, "Freed from a cycle")
}

func TestAfterIsRefusedForNowWhileAnInstanceOfTheFirstReleaseRuns(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "recovery.grace = '1s'")
	stopOld := faults.PlantOldInstance(t, r, faults.Client(t, rig.Shared.Redis))
	document := `{"after":"a","notify_url":"` + rig.NewMerchant(t, acknowledge).URL + `"}`
	call(t, r.Start(), "POST /v1/notifications", document).expect(t, http.StatusServiceUnavailable, "after: an instance of an earlier release")
	stopOld()
	call(t, r, "POST /v1/notifications", document).expect(t, http.StatusAccepted)
}
