// Package results tells producers how their notifications ended, on a queue, at a URL or both.
//
// The script that ends a notification puts its result in an outbox in Redis. Whoever ran the script then hands the result on,
// and takes it out of the outbox. What that leaves behind, after a crash, an outage or a cancel, is found by Pass.
package results

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/redial-notifier/redial/internal/ledger"
	"github.com/redial-notifier/redial/internal/seal"
	"github.com/redial-notifier/redial/notifier/internal/failure"
	"github.com/redial-notifier/redial/notifier/internal/settings"
	"github.com/redial-notifier/redial/notifier/internal/wait"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
	"github.com/redial-notifier/redial/tiers"
)

// idPrefix starts the id of the notification that carries a result to the URL.
const idPrefix = "redial-result:"

// Intake takes the notifications that carry results to the URL.
type Intake interface {
	AcceptResult(context.Context, wire.Notification) error
}

// Reporter hands results on.
type Reporter struct {
	Settings *settings.Current
	Keys     *seal.Ring
	Outbox   ledger.Outbox
	Broker   *tiers.Broker
	Intake   Intake
	Log      *slog.Logger

	queued                atomic.Int64 // the queue's depth at the last pass, and what this instance has added since
	isStuck               atomic.Bool  // the last try at handing a result on failed
	droppedLog, sealedLog rate.Sometimes
}

// New returns a reporter whose Intake is still to be set, as the acceptor in turn needs the reporter.
func New(current *settings.Current, keys *seal.Ring, outbox ledger.Outbox, broker *tiers.Broker, log *slog.Logger) *Reporter {
	return &Reporter{Settings: current, Keys: keys, Outbox: outbox, Broker: broker, Log: log,
		droppedLog: rate.Sometimes{Interval: 10 * time.Second}, sealedLog: rate.Sometimes{Interval: 10 * time.Second}}
}

// Report hands on a result that a script has just left to the caller. If that fails, the result stays in the outbox.
// After one failure, it leaves all to Pass until that gets through, so that a broken destination keeps no delivery waiting.
func (r *Reporter) Report(entry store.OutboxEntry) {
	if r.isStuck.Load() || r.Broker.Err() != nil || r.handOnAndRemove(wait.Patient(), entry) != nil {
		// Redis has its only copy, so it is to go as soon as it can. If this fails too, it goes some seconds later.
		_ = r.Outbox.Release(wait.Patient(), entry.Key)
	}
}

// ReportRejected returns nil once the result of an intake message that is to be set aside is safe.
func (r *Reporter) ReportRejected(ctx context.Context, message tiers.Message, reason error) error {
	refusal := ofRejected(message, reason)
	ctx, cancel := context.WithTimeout(ctx, wait.Patience)
	defer cancel()
	entry, err := r.Outbox.Add(ctx, refusal.id, r.Keys.Sealing().Seal(refusal.body, refusalOf(refusal.id)), r.Settings.Load().Results.Limit)
	if err == nil && entry.Key != "" {
		r.Report(entry)
	}
	return err
}

// Pass hands on the results that nobody has in hand, and notes how full the queue is.
func (r *Reporter) Pass(ctx context.Context) error {
	for more := true; more; {
		wanted := r.Settings.Load().Results
		if !wanted.IsOn() || r.Broker.Err() != nil {
			return nil
		}
		var err error
		more, err = r.handOnBatch(ctx, wanted)
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *Reporter) handOnBatch(ctx context.Context, wanted settings.Results) (more bool, _ error) {
	ctx, cancel := context.WithTimeout(ctx, wait.Patience)
	defer cancel()
	if wanted.Queue {
		// A queue that is missing is declared by the next publish, and one that is slow to answer is asked again soon.
		if depth, err := r.Broker.Depth(ctx, tiers.Results); err == nil || errors.Is(err, tiers.ErrNoQueue) {
			r.queued.Store(int64(depth))
		}
	}
	batch, more, err := r.Outbox.Take(ctx)
	if err != nil {
		return false, err
	}
	var handing errgroup.Group
	for _, entry := range batch {
		handing.Go(func() error { return r.handOnAndRemove(ctx, entry) })
	}
	return more, handing.Wait()
}

// handOnAndRemove takes a result out of the outbox only once it has been handed on.
func (r *Reporter) handOnAndRemove(ctx context.Context, entry store.OutboxEntry) error {
	current := r.Settings.Load()
	result, err := open(r.Keys, entry, current)
	if seal.MissingKey(err) != "" { // it stays in the outbox, and keeps no other result waiting
		r.sealedLog.Do(func() { r.Log.Warn("a result waits for an encryption key", "error", err) })
		return nil
	}
	if err != nil {
		r.Log.Error("a result in Redis is damaged, and is dropped", "key", entry.Key)
		err = r.Outbox.CountDropped(ctx)
	} else {
		err = r.handOn(ctx, current.Results, result)
	}
	r.isStuck.Store(err != nil)
	if err == nil {
		r.Outbox.RemoveLater(entry.Key)
	}
	return err
}

// handOn begins with the URL, because a repeat costs nothing there, while the queue would get a second message.
func (r *Reporter) handOn(ctx context.Context, wanted settings.Results, result document) error {
	if wanted.URL != "" {
		if err := r.submit(ctx, wanted, result); err != nil {
			return err
		}
	}
	if wanted.Queue {
		return r.publish(ctx, wanted, result)
	}
	return nil
}

func (r *Reporter) submit(ctx context.Context, wanted settings.Results, result document) error {
	err := r.Intake.AcceptResult(ctx, wire.Notification{ID: idPrefix + result.id, NotifyURL: wanted.URL, Profile: wanted.Profile,
		ContentType: "application/json", Body: string(result.body), Reference: result.about})
	switch {
	case errors.Is(err, failure.ErrFull):
		return r.drop(ctx, "results.url")
	case errors.Is(err, failure.ErrConflict): // it was submitted before, under another config or with another history
		return nil
	}
	return err
}

// publish keeps the queue within the limit itself. One that filled RabbitMQ's disk would raise an alarm, and stop all delivery.
func (r *Reporter) publish(ctx context.Context, wanted settings.Results, result document) error {
	if r.queued.Add(1) > int64(wanted.Limit) {
		return r.drop(ctx, "results.queue")
	}
	return r.Broker.PublishResult(ctx, result.id, result.body)
}

func (r *Reporter) drop(ctx context.Context, destination string) error {
	r.droppedLog.Do(func() { r.Log.Error("results are dropped, as results.limit is reached", "for", destination) })
	return r.Outbox.CountDropped(ctx)
}
