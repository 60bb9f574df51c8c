package deliverer

import (
	"context"

	"github.com/redial-notifier/redial/internal/ledger"
	"github.com/redial-notifier/redial/notifier/internal/failure"
	"github.com/redial-notifier/redial/notifier/internal/stored"
	"github.com/redial-notifier/redial/notifier/internal/wait"
	"github.com/redial-notifier/redial/store"
	"github.com/redial-notifier/redial/tiers"
)

// settle acts on an outcome, and reports whether the job is over. A message whose job is over is acknowledged,
// so settle says yes only once RabbitMQ has confirmed whatever takes its place. Otherwise the message is attempted again.
func (d *Deliverer) settle(ctx context.Context, j *job, o outcome) (settled bool) {
	if o.kind == movedOn {
		d.announceEnd(o.result)
		return d.enqueueNext(ctx, j, o)
	}
	if j.message == nil {
		return true // the record is still in its line, which brings it back when it can be sent
	}
	switch o.kind {
	case held:
		d.Metrics.CountParking(ledger.HeldFor(o.result.Record))
		if record := o.result.Record; record.Held == store.HoldBusy || record.Held == store.HoldRate {
			d.lines.wake(record.Host) // so that it starts as soon as its host allows, and not at the next tick
		}
		parkedAlready := j.lettingGo.stop()
		return parkedAlready || d.Copies.Park(ctx, *j.message, stored.Duration(o.result.Park)) == nil
	case early:
		remaining := stored.Duration(o.result.Record.Due - o.result.Now)
		if tiers.Hop(remaining) > 0 {
			return d.Copies.Postpone(ctx, *j.message, remaining) == nil
		}
		_ = wait.For(ctx, remaining) // no tier is this short
	case undecided: // the line tries it again, so that its message does not stay in hand for as long as the trouble lasts
		return d.settle(ctx, j, d.attempt(ctx, j, nil))
	case forgotten:
		return d.rejectIfBad(ctx, j, d.Copies.Restore(ctx, j.entry))
	case bad:
		return d.rejectIfBad(ctx, j, o.reason)
	}
	return false
}

// announceEnd tells those who wait for a record that has just ended: its followers, and its producer.
// The result goes before the message is acknowledged, so that a loss of Redis cannot take both.
func (d *Deliverer) announceEnd(ended store.Result) {
	if ended.Followed {
		d.PredecessorEnded()
	}
	if ended.OutboxEntry.Key != "" {
		d.ReportResult(ended.OutboxEntry)
	}
}

// enqueueNext publishes the message of the version that the record has moved on to, if that still needs one.
func (d *Deliverer) enqueueNext(ctx context.Context, j *job, o outcome) (settled bool) {
	if j.message == nil {
		if j.slotHost != "" && j.entry.Held == "" && o.result.Record.Version != j.entry.Version {
			d.Metrics.AttemptsWithoutMessage.Inc()
		}
		// The lines must go on while RabbitMQ is away. Upkeep publishes whatever is left unqueued here.
		if d.Broker.Err() == nil {
			publishing, cancel := context.WithTimeout(d.finishing, wait.Patience)
			defer cancel()
			_ = d.Copies.Enqueue(publishing, j.entry, o.result, o.rung)
		}
		return true
	}
	err := d.Copies.Enqueue(d.finishing, j.entry, o.result, o.rung)
	if err == nil || d.rejectIfBad(ctx, j, err) {
		return true
	}
	_ = wait.For(ctx, d.Redis.RetryPause)
	return false
}

// rejectIfBad moves the job's message to the rejected queue if err says that the notification is bad, and reports whether it did.
func (d *Deliverer) rejectIfBad(ctx context.Context, j *job, err error) bool {
	return failure.IsBad(err) && d.Copies.RejectOwn(ctx, *j.message, err) == nil
}
