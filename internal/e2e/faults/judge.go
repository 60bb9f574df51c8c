package faults

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

// Verdict is what the merchant's log says of a fault.
type Verdict struct {
	Fault                    string
	Accepted, Lost, Repeated int
	ResultsLost              int
	// RowsLost counts the delivered notifications that Redis lost before they were archived.
	RowsLost int
	// Recovery runs from the fault's end until all that was submitted by then has had every request that it needs.
	Recovery time.Duration
}

// Repeats is which requests a fault may cause to be made again.
type Repeats int

// From the strictest to the most lenient.
const (
	None      Repeats = iota
	InFlight          // those whose result could not be recorded within their lease
	Forgotten         // those that Redis had recorded, and lost; see loss.judge
)

// served reports whether the merchant has had a request for each rung that the order needs, none of them early.
func (o order) served() bool {
	rung, due := 0, o.submitted.Add(o.delay)
	for _, at := range o.requests {
		if !at.Before(due) {
			rung++
			if rung == o.needs {
				return true
			}
			due = at.Add(ladder[rung])
		}
	}
	// A repeat may be the request that the merchant acknowledges, and then no later rung is owed.
	return !o.refused && len(o.requests) >= o.needs && rung > 0
}

type tally struct {
	submitted, accepted, repeated int
	exhausted                     int // refused on every rung
	owed                          int // accepted and not served
	served                        int // how many orders, from the first, are all served
}

func (l *load) tally() tally {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.sumUp()
}

// settle counts the orders so far for the last time.
func (l *load) settle() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.settled = l.sumUp()
}

func (l *load) submitted() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.orders)
}

// sumUp needs the lock.
func (l *load) sumUp() tally {
	sum := l.settled
	sum.submitted = len(l.orders)
	for index := l.settled.submitted; index < len(l.orders); index++ {
		o := l.orders[index]
		sum.repeated += max(len(o.requests)-o.needs, 0)
		served := o.served()
		if served && sum.served == index {
			sum.served++
		}
		if served && o.refused {
			sum.exhausted++
		}
		if !o.accepted.IsZero() {
			sum.accepted++
			if !served {
				sum.owed++
			}
		}
	}
	return sum
}

// await waits until the first count orders are served. It does not end the test, so that the lost are counted.
func (l *load) await(count int) {
	for deadline := time.Now().Add(rig.Patience); ; time.Sleep(100 * time.Millisecond) {
		sum := l.tally()
		if sum.served >= count {
			return
		}
		if time.Now().After(deadline) {
			l.t.Errorf("notification %d never had its requests: %+v, of %+v", sum.served, l.order(min(sum.served, sum.submitted-1)), sum)
			return
		}
	}
}

func (l *load) order(index int) order {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.orders[index]
}

func (l *load) ordersFrom(index int) []order {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.orders[index:])
}

// judgeMessages allows each notification its message and one stale copy.
func (tr *Trial) judgeMessages(ctx context.Context) {
	status, _ := tr.Instances[len(tr.Instances)-1].API.Status(ctx) // there is none during some faults
	messages := rig.Messages(status)
	if status.Results != nil {
		messages -= status.Results.InQueue
	}
	if submitted := tr.load.submitted() + tr.refunds.submitted(); messages > 2*submitted {
		tr.Errorf("%d notifications have %d messages: %+v", submitted, messages, status.Queues)
	}
}

// awaitRest waits until nothing is pending, and each refused notification, and nothing else, is in both stores.
func (tr *Trial) awaitRest() {
	exhausted := tr.load.tally().exhausted + tr.AlsoExhausted
	var status wire.Status
	defer func() {
		if tr.Failed() {
			tr.Logf("the last status: %v %v %q", status.Counts, status.Queues, status.Warnings)
		}
	}()
	tr.Instances[0].Status(fmt.Sprintf("only %d exhausted notifications are left", exhausted), func(now wire.Status) bool {
		status = now
		return now.Counts[wire.Pending] == 0 && now.Counts[wire.Exhausted] == exhausted && len(now.Queues) > 0 &&
			!slices.ContainsFunc(now.Queues, func(queue wire.Queue) bool {
				if strings.HasSuffix(queue.Name, ".exhausted") {
					return queue.Depth != exhausted
				}
				return queue.Depth != 0
			})
	})
	for _, instance := range tr.Instances {
		rig.Eventually(tr, "every instance is ready", instance.Ready)
	}
}

// judgeRecords reads the record of each refused notification, which must blame the merchant for nothing but its refusals.
func (tr *Trial) judgeRecords(from int) {
	for i, o := range tr.load.ordersFrom(from) {
		if !o.refused {
			continue
		}
		record, err := tr.Instances[0].API.Get(tr.Context(), strconv.Itoa(from+i))
		rig.Check(tr, err)
		if record.State != wire.Exhausted || record.Rung != len(ladder)-1 || record.Body != body(record.ID) ||
			slices.ContainsFunc(record.History, func(event wire.Event) bool {
				return event.Outcome != wire.OutcomeStatus && event.Outcome != wire.OutcomeInterrupted
			}) {
			tr.Errorf("the merchant refused each request at once, but the record is %+v", record)
			return
		}
	}
}
