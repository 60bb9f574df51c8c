// Package acceptor takes notifications in, from the API and from the intake queue, and puts each in both stores.
package acceptor

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/redial-notifier/redial/internal/scripts"
	"github.com/redial-notifier/redial/notifier/internal/copies"
	"github.com/redial-notifier/redial/notifier/internal/failure"
	"github.com/redial-notifier/redial/notifier/internal/results"
	"github.com/redial-notifier/redial/notifier/internal/settings"
	"github.com/redial-notifier/redial/notifier/internal/stored"
	"github.com/redial-notifier/redial/notifier/internal/telemetry"
	"github.com/redial-notifier/redial/notifier/internal/wait"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
	"github.com/redial-notifier/redial/tiers"
)

// maxAccepting bounds the notifications on their way into the stores, so that a flood of batches
// waits outside, and not in front of the deliverer's own scripts and messages.
const maxAccepting = 512

var (
	errBusy      = errors.New("the stores are not keeping up with the submissions")
	errErased    = errors.New("the result is about a notification that has just been erased, so it is to be read again")
	errPremature = errors.New("after: an instance of an earlier release is running, which would not wait; stop it first")
	// errNoHeartbeat is an outage of Redis to those who sort errors.
	errNoHeartbeat = &scripts.AwayError{Err: errors.New("no answer since this instance started")}
)

// Store is the part of *store.Store that the acceptor uses.
type Store interface {
	Accept(context.Context, store.Acceptance) func() (store.Result, error)
}

// Needs are what an Acceptor works with.
type Needs struct {
	Settings *settings.Current
	Store    Store
	Broker   *tiers.Broker
	Copies   *copies.Copies
	Results  *results.Reporter
	Metrics  *telemetry.Metrics
	Tracer   telemetry.Tracer
	// KnowsPeers opens once the instance has heard which encryption keys the others hold.
	KnowsPeers *wait.Latch
}

// Acceptor validates and accepts notifications.
type Acceptor struct {
	Needs
	// Consumer feeds the intake queue to the acceptor while it is run.
	Consumer *tiers.Consumer

	accepting *semaphore.Weighted
}

// New returns an acceptor that is ready for Accept.
func New(needs Needs) *Acceptor {
	a := &Acceptor{Needs: needs, accepting: semaphore.NewWeighted(maxAccepting)}
	a.Consumer = needs.Broker.Consumer(tiers.Intake, intakePrefetch, a.handleIntake)
	return a
}

// Receipt answers one submission.
type Receipt struct {
	Record   wire.Record // has at least the id
	Repeated bool
	Err      error // nil once the notification is in both stores
}

// Submitter is who submits.
type Submitter struct {
	Name    string
	OwnOnly bool // it may see only what it submitted
}

// batch is what the notifications of one call to Accept share.
type batch struct {
	*Acceptor
	current *settings.Settings
	by      Submitter
	trace   stored.Trace
	// awaitStores is called only for a valid notification, so that a bad one is refused at once during an outage too.
	awaitStores func() error
}

// Accept creates the records in order, publishes their messages together, and gives an id to each that has none.
func (a *Acceptor) Accept(ctx context.Context, by Submitter, notifications ...wire.Notification) []Receipt {
	waiting, cancel := context.WithTimeout(ctx, wait.Patience)
	defer cancel()
	b := batch{Acceptor: a, by: by, awaitStores: func() error { return errBusy }}
	room := int64(min(len(notifications), maxAccepting))
	if a.accepting.Acquire(waiting, room) == nil {
		defer a.accepting.Release(room)
		// Check the broker first, so that a caller who gets 503 does not leave a record behind.
		b.awaitStores = sync.OnceValue(func() error { return a.awaitReady(waiting) })
	}

	ctx, cancel = context.WithTimeout(ctx, wait.Patience)
	defer cancel()
	trace, endSpan := a.Tracer.StartAcceptance(ctx, len(notifications))
	defer endSpan()
	b.current, b.trace = a.Settings.Load(), trace

	receipts := make([]Receipt, len(notifications))
	var completing sync.WaitGroup
	for i, notification := range notifications {
		if notification.ID == "" {
			notification.ID = wire.NewID()
		}
		complete := b.begin(ctx, notification)
		if i == len(notifications)-1 { // a single submission needs no goroutine
			receipts[i] = complete()
		} else {
			completing.Go(func() { receipts[i] = complete() })
		}
	}
	completing.Wait()
	for _, receipt := range receipts {
		if !receipt.Repeated {
			a.Metrics.CountSubmission(receipt.Err)
		}
	}
	return receipts
}

// awaitReady also waits for the first heartbeat, as the instance could until then seal with a key that the others lack.
func (a *Acceptor) awaitReady(ctx context.Context) error {
	if err := a.Broker.Await(ctx); err != nil || len(a.Settings.Load().EncryptionKeys) == 0 {
		return err
	}
	a.KnowsPeers.Await(ctx)
	if !a.KnowsPeers.IsOpen() {
		return errNoHeartbeat
	}
	return nil
}

// AcceptResult is Accept for a notification that carries a result to results.url.
func (a *Acceptor) AcceptResult(ctx context.Context, notification wire.Notification) error {
	return a.Accept(ctx, Submitter{Name: store.ResultsOwner}, notification)[0].Err
}

// begin validates a notification and asks Redis for its record. The function that it returns does the rest.
func (b batch) begin(ctx context.Context, notification wire.Notification) (complete func() Receipt) {
	admitted, err := b.current.AdmitFrom(b.by.Name, notification)
	if err == nil {
		err = b.awaitStores()
	}
	if err != nil {
		return func() Receipt { return refusal(notification.ID, err) }
	}
	e := stored.NewEntry(b.Copies.Keys, notification, admitted.Target, stored.Origin{Digest: notification.Digest(), Owner: b.by.Name, Trace: b.trace})
	e.Host, e.Rung = b.current.Route(e.Target).Host, admitted.Rung
	awaitRecord := b.Store.Accept(ctx, store.Acceptance{Record: e.ToRecord(), MaxPending: admitted.MaxPending, Rung: admitted.RungWait,
		Wait: max(admitted.RungWait, settings.RoundUp(time.Duration(notification.Delay))), NotBefore: stored.Millis(notification.DeliverAt)})
	return func() Receipt {
		result, err := awaitRecord()
		if err == nil {
			err = b.enqueue(ctx, e, result, admitted.RungWait)
		}
		if err != nil {
			return refusal(e.ID, err)
		}
		return Receipt{Record: b.present(e, result), Repeated: result.Verdict == store.Repeated}
	}
}

// present returns the submission with what its submitter may know of its record.
func (b batch) present(submitted stored.Entry, result store.Result) wire.Record {
	if b.by.OwnOnly && result.Record.Owner != b.by.Name {
		// Another producer submitted it first. This one learns nothing of that: it sees its own submission as if it were new.
		submitted.State, submitted.Created, submitted.Epoch = store.Pending, stored.Time(result.Now).UnixMicro(), result.Now
	} else {
		record := result.Record
		if record.Host == "" { // a tombstone keeps nothing that the submission can tell
			record.Host, record.Profile, record.After = submitted.Host, submitted.Profile, submitted.After
		}
		submitted.Record = record
	}
	return submitted.Present(b.current)
}

// enqueue acts on Redis's verdict, and returns nil once the notification is in RabbitMQ too.
func (b batch) enqueue(ctx context.Context, e stored.Entry, result store.Result, firstRung time.Duration) error {
	switch {
	case result.Verdict == store.Conflict:
		return fmt.Errorf("%w: id: %s was submitted before with other content", failure.ErrConflict, e.ID)
	case result.Verdict == store.Full:
		return failure.ErrFull
	case result.Verdict == store.Premature:
		return errPremature
	case result.Verdict == store.Stale:
		return errErased
	case result.Verdict == store.Accepted:
		return b.Copies.EnqueueAccepted(ctx, e, result, firstRung)
	case !result.Record.Queued: // a repeat, whose first submitter may have died before publishing
		return b.Copies.EnqueueStored(ctx, e.ID)
	}
	return nil
}

func refusal(id string, err error) Receipt {
	return Receipt{Record: wire.Record{Notification: wire.Notification{ID: id}}, Err: err}
}
