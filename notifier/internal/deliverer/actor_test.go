package deliverer

// An actor is one piece of work, such as a submission or one message's handling, done by the engine's real parts.
// Each of its calls to a store waits until the property test lets it go, and tells it what becomes of it.

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/redial-notifier/redial/internal/ledger"
	"github.com/redial-notifier/redial/internal/scripts"
	"github.com/redial-notifier/redial/notifier/internal/copies"
	"github.com/redial-notifier/redial/notifier/internal/health"
	"github.com/redial-notifier/redial/notifier/internal/settings"
	"github.com/redial-notifier/redial/notifier/internal/slots"
	"github.com/redial-notifier/redial/store"
	"github.com/redial-notifier/redial/tiers"
)

// fate is what becomes of one call to a store.
type fate int

const (
	answered  fate = iota
	neverMade      // the store does nothing, and the caller hears of an outage
	replyLost      // the store does it, and the caller hears of an outage
	repeated       // the store does it twice, as when its client repeats a call
)

type actor struct {
	system  *system
	ctx     context.Context
	crash   context.CancelFunc
	fates   chan fate
	waiting chan struct{} // signalled at each call, and closed when the work is over

	settings  *settings.Current
	copies    *copies.Copies
	deliverer *Deliverer
}

func newActor(s *system, current *settings.Settings) *actor {
	a := &actor{system: s, fates: make(chan fate), waiting: make(chan struct{}), settings: &settings.Current{}}
	a.ctx, a.crash = context.WithCancel(s.Context())
	a.settings.Store(current)
	quiet := slog.New(slog.DiscardHandler)
	redis := &health.Redis{Log: quiet}
	a.copies = &copies.Copies{Store: a, Repairs: a, Broker: a, Archive: s.Archive, Keys: s.Keys, Redis: redis, Metrics: s.Metrics, Log: quiet, MayShare: s.Copies.MayShare}
	a.deliverer = New(Needs{Settings: a.settings, Store: a, Lines: a, Redis: redis, Broker: s.Broker, Copies: a.copies,
		Slots: slots.New(4, 1<<20), Metrics: s.Metrics, Tallies: s.Tallies, Log: quiet})
	context.AfterFunc(a.ctx, a.deliverer.stopFinishing)
	return a
}

var errInjected = &scripts.AwayError{Err: errors.New("an injected fault")}

// call makes a call once the test allows it. After a crash, no call reaches a store.
func call[Answer any](a *actor, do func(context.Context) (Answer, error)) (nothing Answer, _ error) {
	select {
	case a.waiting <- struct{}{}:
	case <-a.ctx.Done():
		return nothing, errInjected
	}
	select {
	case fate := <-a.fates:
		if fate == neverMade {
			return nothing, errInjected
		}
		answer, err := do(a.system.Context())
		if err != nil {
			panic(err) // the servers are well, so only a mistake in the engine can cause this
		}
		switch fate {
		case replyLost:
			return nothing, errInjected
		case repeated:
			return do(a.system.Context())
		}
		return answer, nil
	case <-a.ctx.Done():
		return nothing, errInjected
	}
}

func callForError(a *actor, do func(context.Context) error) error {
	_, err := call(a, func(ctx context.Context) (struct{}, error) { return struct{}{}, do(ctx) })
	return err
}

func (a *actor) Accept(_ context.Context, acceptance store.Acceptance) func() (store.Result, error) {
	return func() (store.Result, error) {
		return call(a, func(ctx context.Context) (store.Result, error) { return a.system.Store.Accept(ctx, acceptance)() })
	}
}

func (a *actor) Revive(_ context.Context, revival ledger.Revival) (store.Result, error) {
	return call(a, func(ctx context.Context) (store.Result, error) { return a.system.Ledger.Repairs.Revive(ctx, revival) })
}

// Hosts only adds to an action's answer, so no fault is injected into it.
func (a *actor) Hosts(_ context.Context, only string) ([]store.Host, error) {
	return a.system.Store.Hosts(a.system.Context(), only)
}

func (a *actor) Lease(_ context.Context, lease store.Lease) (store.Result, error) {
	return call(a, func(ctx context.Context) (store.Result, error) {
		result, err := a.system.Store.Lease(ctx, lease)
		if result.Verdict == store.Leased {
			a.system.noteLease(lease)
		}
		return result, err
	})
}

func (a *actor) Finish(_ context.Context, finish store.Finish) (store.Result, error) {
	return call(a, func(ctx context.Context) (store.Result, error) {
		a.system.noteFinish(finish)
		return a.system.Store.Finish(ctx, finish)
	})
}

func (a *actor) Operate(_ context.Context, operation store.Operation) (store.Result, error) {
	return call(a, func(ctx context.Context) (store.Result, error) { return a.system.Store.Operate(ctx, operation) })
}

func (a *actor) Restore(_ context.Context, record store.Record) (store.Result, error) {
	return call(a, func(ctx context.Context) (store.Result, error) { return a.system.Store.Restore(ctx, record) })
}

func (a *actor) Read(_ context.Context, read store.Read) (store.Reading, error) {
	return call(a, func(ctx context.Context) (store.Reading, error) { return a.system.Store.Read(ctx, read) })
}

func (a *actor) DueHosts(_ context.Context, skip int) (ledger.DueHosts, error) {
	return call(a, func(ctx context.Context) (ledger.DueHosts, error) { return a.system.Ledger.Lines.DueHosts(ctx, skip) })
}

func (a *actor) ClaimWithin(_ context.Context, limits store.ClaimLimits) (store.Claim, error) {
	return call(a, func(ctx context.Context) (store.Claim, error) { return a.system.Store.ClaimWithin(ctx, limits) })
}

func (a *actor) QueuedLater(version store.Version) {
	_ = callForError(a, func(context.Context) error { a.system.Store.QueuedLater(version); return nil })
}

func (a *actor) WillPark(_ context.Context, id string, tier time.Duration) (store.Result, error) {
	return call(a, func(ctx context.Context) (store.Result, error) { return a.system.Ledger.Lines.WillPark(ctx, id, tier) })
}

func (a *actor) Queued(_ context.Context, version store.Version) error {
	return callForError(a, func(ctx context.Context) error { return a.system.Store.Queued(ctx, version) })
}

func (a *actor) MarkDamaged(_ context.Context, damage ledger.Damage) error {
	return callForError(a, func(ctx context.Context) error { return a.system.Ledger.Repairs.MarkDamaged(ctx, damage) })
}

func (a *actor) Publish(_ context.Context, queue tiers.Queue, body []byte) error {
	return callForError(a, func(ctx context.Context) error { return a.system.queues.Publish(ctx, queue, body) })
}

func (a *actor) Share(_ context.Context, document []byte) error {
	return callForError(a, func(ctx context.Context) error { return a.system.queues.Share(ctx, document) })
}

func (a *actor) Schedule(_ context.Context, due time.Time, rung time.Duration, body []byte) error {
	return callForError(a, func(ctx context.Context) error { return a.system.queues.Schedule(ctx, due, rung, body) })
}

func (a *actor) Reject(_ context.Context, message tiers.Message, reason string) error {
	return callForError(a, func(ctx context.Context) error { return a.system.queues.Reject(ctx, message, reason) })
}

func (a *actor) acknowledge(message *heldMessage) {
	_ = callForError(a, func(context.Context) error { a.system.queues.acknowledge(message); return nil })
}
