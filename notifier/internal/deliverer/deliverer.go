// Package deliverer makes the attempts.
//
// A notification comes up for an attempt in one of two ways: its message arrives on the ready queue (handleMessage),
// or it is claimed from its host's line in Redis (lines.go). Both ways then take the same two steps.
// attempt leases the record, sends the request, records the result and returns an outcome.
// settle acts on that outcome, so that the notification is left with the message that it needs next.
package deliverer

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/redial-notifier/redial/internal/ledger"
	"github.com/redial-notifier/redial/notifier/internal/copies"
	"github.com/redial-notifier/redial/notifier/internal/health"
	"github.com/redial-notifier/redial/notifier/internal/settings"
	"github.com/redial-notifier/redial/notifier/internal/slots"
	"github.com/redial-notifier/redial/notifier/internal/stored"
	"github.com/redial-notifier/redial/notifier/internal/telemetry"
	"github.com/redial-notifier/redial/store"
	"github.com/redial-notifier/redial/tiers"
)

// Store is the part of *store.Store that the deliverer uses.
type Store interface {
	Lease(context.Context, store.Lease) (store.Result, error)
	Finish(context.Context, store.Finish) (store.Result, error)
	ClaimWithin(context.Context, store.ClaimLimits) (store.Claim, error)
}

// Lines is the part of ledger.Lines that the deliverer uses.
type Lines interface {
	DueHosts(ctx context.Context, skip int) (ledger.DueHosts, error)
	WillPark(ctx context.Context, id string, tier time.Duration) (store.Result, error)
}

// Needs are what a Deliverer works with.
type Needs struct {
	Settings *settings.Current
	Store    Store
	Lines    Lines
	Redis    *health.Redis
	Broker   *tiers.Broker
	Copies   *copies.Copies
	Slots    *slots.Slots
	Metrics  *telemetry.Metrics
	Tallies  *telemetry.Tallies
	Tracer   telemetry.Tracer
	Log      *slog.Logger

	ReportResult     func(store.OutboxEntry) // hands on the result of a notification that has just ended
	PredecessorEnded func()                  // is called when a notification that has followers ends
}

// Deliverer makes the attempts of one instance.
type Deliverer struct {
	Needs
	// Consumer feeds the ready queue to the deliverer while Run runs.
	Consumer *tiers.Consumer

	lines       *lines
	suspensions health.Suspensions
	// requesting is held for reading from each lease to the end of its request, so that a stop can wait for all of them.
	requesting sync.RWMutex
	unsentLog  rate.Sometimes

	// finishing outlasts a stop, and a lost connection, so that a request that has begun is still finished and recorded.
	finishing     context.Context
	stopFinishing context.CancelFunc
}

// New returns a deliverer that does nothing until Run.
func New(needs Needs) *Deliverer {
	d := &Deliverer{Needs: needs, lines: newLines(), unsentLog: rate.Sometimes{Interval: 10 * time.Second}}
	d.Consumer = needs.Broker.Consumer(tiers.Ready, max(2*needs.Slots.Total(), 64), d.handleMessage)
	d.finishing, d.stopFinishing = context.WithCancel(context.Background())
	return d
}

// Run delivers until ctx ends. It then starts nothing new, and returns once the requests in flight are recorded.
func (d *Deliverer) Run(ctx context.Context) {
	var watching, working sync.WaitGroup
	defer watching.Wait()
	defer d.stopFinishing()
	watching.Go(func() { d.suspensions.Watch(d.finishing) })
	working.Go(func() { d.Consumer.Run(ctx) })
	working.Go(func() { d.followLines(ctx) })

	<-ctx.Done()
	// Each request ends by the timeout that it began with. The time for recording the results starts only after the last.
	d.requesting.Lock()
	deadline := time.AfterFunc(leaseMargin, d.stopFinishing)
	d.requesting.Unlock()
	defer deadline.Stop()
	working.Wait()
}

// job is one notification that has come up for an attempt.
type job struct {
	entry   stored.Entry
	message *tiers.Message // nil if it came from its host's line
	// slotHost is the host whose slot the attempt is given. A reload may have moved the notification to another since.
	slotHost string
	// lettingGo is nil unless the message is a part of a shared one, and its request has begun.
	lettingGo *lettingGo
}

// handleMessage works on one message of the ready queue. It returns nil, and so has the message acknowledged,
// only once another confirmed message has taken its place or its notification has ended.
func (d *Deliverer) handleMessage(ctx context.Context, message tiers.Message) error {
	e, err := d.Copies.ReadMessage(ctx, &message)
	if err != nil {
		return d.Copies.RejectOwn(ctx, message, err)
	}
	j := &job{entry: e, message: &message}
	defer func() { j.lettingGo.stop() }()
	for ctx.Err() == nil {
		current := d.Settings.Load()
		j.slotHost = current.Route(e.Target).Host
		slot := d.Slots.TakeSoon(ctx, slots.Want{Host: j.slotHost, Limit: current.Limits(j.slotHost).Concurrency, Bytes: len(message.Body)})
		if d.work(ctx, j, slot) {
			return nil
		}
	}
	return ctx.Err()
}

// Reroute applies the standing rules to a pending notification without waiting for its next attempt. It sends nothing.
func (d *Deliverer) Reroute(ctx context.Context, whole stored.Entry) {
	d.work(ctx, &job{entry: whole}, nil)
}

// work makes one attempt, settles it, and gives the slot back.
func (d *Deliverer) work(ctx context.Context, j *job, slot *slots.Slot) (settled bool) {
	defer slot.Release()
	o := d.attempt(ctx, j, slot)
	if j.message != nil { // settling may wait out a broker's alarm, and the consumer counts these bytes already
		slot.Release()
	}
	return d.settle(ctx, j, o)
}
