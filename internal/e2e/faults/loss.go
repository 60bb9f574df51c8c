package faults

import (
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/redial-notifier/redial/internal/e2e/rig"
)

// loss is what Redis forgot: all that it had recorded from since until at. It was emptied if since is zero.
type loss struct {
	since, at time.Time
}

// LoseRedis runs harm, which makes Redis forget what it has recorded since a time, or everything if that is zero.
func (tr *Trial) LoseRedis(since time.Time, harm func()) {
	harm()
	tr.loss = &loss{since: since, at: time.Now()}
}

// EmptyRedis is FLUSHALL.
func (tr *Trial) EmptyRedis() {
	client := Client(tr, tr.Redis)
	tr.LoseRedis(time.Time{}, func() { rig.Check(tr, client.FlushAll(tr.Context()).Err()) })
}

// parkedButForOrder matches the metrics of an instance that has parked a message for any reason but a predecessor.
var parkedButForOrder = regexp.MustCompile(`(?m)^redial_parked_total\{reason="(busy|rate|paused|profile|key)"\} [1-9]`)

// longestParking is the longest tier that may have held the message of a held notification of the load, or zero if none was held.
// The load's ladder and delays use only shorter tiers, and a tier is made when it is first needed.
func (tr *Trial) longestParking() (longest time.Duration) {
	if !slices.ContainsFunc(tr.Instances, func(instance *rig.Redial) bool { return parkedButForOrder.MatchString(instance.Metrics()) }) {
		return 0
	}
	broker := tr.Broker()
	for name, delay := range map[string]time.Duration{"5s": 5 * time.Second, "30s": 30 * time.Second, "5m": 5 * time.Minute} {
		if broker.Depth("delay."+name) >= 0 {
			longest = max(longest, delay)
		}
	}
	return longest
}

// judgeRepeats holds the requests that were made again, by the orders from an index on, to what the fault allows.
func (tr *Trial) judgeRepeats(fault Fault, from, repeated int) {
	slots := len(tr.Instances) * concurrency / 2 // a host gets at most half of an instance's slots
	switch {
	case fault.Repeats == Forgotten && tr.loss == nil:
		tr.Error("the fault did not say, through LoseRedis, what Redis forgot")
	case fault.Repeats == Forgotten:
		if complaints := tr.loss.judge(tr.load.ordersFrom(from), tr.longestParking(), slots); len(complaints) > 0 {
			tr.Errorf("%d complaints about the orders counted from %d. The first: %s", len(complaints), from, complaints[0])
		}
	case fault.Repeats == InFlight && repeated > slots:
		tr.Errorf("%d requests were repeated, where at most %d were in flight", repeated, slots)
	case fault.Repeats == None && repeated > 0:
		tr.Errorf("%d requests were repeated, where none may be", repeated)
	}
}

// judge returns a complaint for each repeat that the loss does not explain. The bounds follow from the design:
//
//   - After the loss a record's version only rises, so each rung is requested at most once more. A notification therefore
//     repeats no more requests than Redis forgot, and just one if the merchant acknowledges it, as that ends it.
//   - After a rollback, Redis forgets the requests since the snapshot, and makes them again from the old record.
//   - After a total loss only a message can bring a notification back. A message is acknowledged once its successor is confirmed
//     or its notification has ended, so it is never behind the merchant's log, and nothing that was recorded is repeated.
//     The exception is the spare message that an attempt from the host's line leaves behind: see spareSince.
//   - A request that is in flight at the loss or at the snapshot loses its lease or its result, and may be made again. That is
//     one request of a notification at each of those moments, and no more of them in all than there are slots for.
func (l loss) judge(orders []order, parking time.Duration, slots int) (complaints []string) {
	moments := []time.Time{l.at}
	if !l.since.IsZero() {
		moments = append(moments, l.since)
	}
	spareSince, anySpare := l.spareSince(orders, parking)
	caught := 0
	for index, o := range orders {
		// A request that was leased just before the loss arrives within its timeout.
		canGoBack := !l.since.IsZero() || anySpare && o.repeatableBetween(spareSince, l.at.Add(Timeout)) > 0
		forgotten, inFlight := 0, 0
		if canGoBack {
			forgotten = o.repeatableBetween(l.since, l.at)
		}
		for _, moment := range moments {
			// An acknowledgement counts even without a lease, so it is repeated only from an older copy.
			if o.repeatableBetween(moment.Add(-Lease), moment.Add(Timeout)) > 0 && (o.refused || canGoBack) {
				inFlight++
			}
		}
		allowed, repeats := forgotten+inFlight, max(len(o.requests)-o.needs, 0)
		if !o.refused {
			allowed = min(allowed, 1)
		}
		if repeats > allowed {
			complaints = append(complaints, fmt.Sprintf("notification %d had %d repeats, where the loss at %v explains %d: %+v", index, repeats, l.at, allowed, o))
		}
		caught += max(repeats-forgotten, 0)
	}
	if allowed := slots * len(moments); caught > allowed {
		complaints = append(complaints, fmt.Sprintf("%d repeats can only be of requests in flight, of which there were at most %d", caught, allowed))
	}
	return complaints
}

// spareSince is the time of the earliest request that may have had a spare message left at the loss.
// An attempt starts from the line, without its message, in two cases. Its notification was held, and then the message is parked
// in a tier. Or the message was late by the grace, and then the request is as late and the message is still in the ready queue.
func (l loss) spareSince(orders []order, parking time.Duration) (since time.Time, anySpare bool) {
	drainedUpTo, wasBehind := l.at.Add(-grace), false
	for _, o := range orders {
		due := o.submitted.Add(o.delay)
		for i, at := range o.requests[:min(len(o.requests), o.needs)] {
			if at.Sub(due) >= grace && due.Before(l.at.Add(-grace)) {
				drainedUpTo, wasBehind = slices.MinFunc([]time.Time{drainedUpTo, due}, time.Time.Compare), true
			}
			due = at.Add(ladder[min(i+1, len(ladder)-1)])
		}
	}
	return drainedUpTo.Add(-parking), parking > 0 || wasBehind
}

// repeatableBetween counts an order's requests in a period, but for its last: that was not made again, and must not explain itself.
func (o order) repeatableBetween(from, to time.Time) (count int) {
	for _, at := range o.requests[:max(len(o.requests)-1, 0)] {
		if !at.Before(from) && !at.After(to) {
			count++
		}
	}
	return count
}
