package faults

import (
	"slices"
	"strconv"
	"time"

	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

// consumerLag is the longest that a result is expected to take from the merchant's answer to the consumer.
const consumerLag = 2 * time.Second

// WipeRabbitMQ brings the broker back with no data. That alone may lose results: those that the consumer had yet to take.
func (tr *Trial) WipeRabbitMQ() {
	tr.RabbitMQ.Kill()
	tr.wipedAt = time.Now()
	Wipe(tr, tr.RabbitMQ)
}

// end is what the merchant's log says that the producer must hear of a notification.
type end struct {
	id       string
	state    wire.State
	requests []time.Time
}

func (tr *Trial) endsFrom(order, refund int) (ends []end) {
	for i, o := range tr.load.ordersFrom(order) {
		state := wire.Delivered
		if o.refused {
			state = wire.Exhausted
		}
		ends = append(ends, end{id: strconv.Itoa(order + i), state: state, requests: o.requests})
	}
	requests := map[string][]time.Time{}
	for _, call := range tr.refunds.shop.Calls() {
		requests[call.ID] = append(requests[call.ID], call.At)
	}
	for _, id := range tr.refunds.idsFrom(refund) {
		if !tr.refunds.shop.HasAcknowledged(id) {
			tr.Errorf("nothing is pending, but the shop has not acknowledged %s", id)
		}
		ends = append(ends, end{id: id, state: wire.Delivered, requests: requests[id]})
	}
	return ends
}

// judgeResults requires the right result for each end, and the same result_id on a repeat. It returns how many never came.
func (tr *Trial) judgeResults(fault Fault, ends []end) (lost int) {
	results := tr.refunds.results
	unheard := slices.Clone(ends)
	isUnexcused := func(e end) bool {
		return !slices.ContainsFunc(e.requests, func(at time.Time) bool { return at.Before(tr.wipedAt) && tr.wipedAt.Sub(at) < consumerLag })
	}
	for deadline := time.Now().Add(rig.Patience); ; time.Sleep(100 * time.Millisecond) {
		unheard = slices.DeleteFunc(unheard, func(e end) bool { return len(results.Of(e.id)) > 0 })
		first := slices.IndexFunc(unheard, isUnexcused)
		if first < 0 {
			break
		}
		if time.Now().After(deadline) {
			tr.Errorf("%d results never came, among them that of %+v", len(unheard), unheard[first])
			break
		}
	}
	for _, e := range ends {
		heard := results.Of(e.id)
		// A submission that is repeated after Redis has forgotten it is a new notification, with a result_id of its own.
		isWrong := func(result wire.Result) bool {
			return result.State != e.state || result.ResultID != heard[0].ResultID && (fault.Repeats != Forgotten || result.CreatedAt.Equal(heard[0].CreatedAt))
		}
		if slices.ContainsFunc(heard, isWrong) {
			tr.Errorf("%s is %s, and the producer heard %+v", e.id, e.state, heard)
			break
		}
	}
	return len(unheard)
}
