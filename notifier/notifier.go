// Package notifier is Redial's engine. It accepts notifications, makes their attempts, moves them up the ladder,
// recovers from the loss of either store, and carries out what operators ask.
package notifier

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/redial-notifier/redial/internal/budget"
	"github.com/redial-notifier/redial/store"
	"github.com/redial-notifier/redial/tiers"
)

// An error of a Notifier's method is one of these, a *wire.InvalidError, or else a store's passing trouble.
var (
	ErrNotFound = errors.New("no such notification")
	ErrConflict = errors.New("conflict")
)

const (
	// patience is how long a caller is kept waiting for the stores.
	patience = 4 * time.Second
	// leaseMargin is how much longer than its timeout an attempt is leased.
	leaseMargin = 3 * time.Second
	// maxAccepting bounds the notifications on their way into the stores, so that a flood of batches
	// waits outside, and not in front of the workers' own scripts and messages.
	maxAccepting = 512
	// intakePrefetch is how many AMQP submissions are being accepted at once.
	intakePrefetch = 256
)

// Notifier is one instance of the engine. Any number may share a namespace.
type Notifier struct {
	name      string
	startedAt time.Time
	log       *slog.Logger
	settings  atomic.Pointer[settings]

	store         *store.Store
	broker        *tiers.Broker
	intake, ready *tiers.Consumer
	accepting     *semaphore.Weighted
	slots         *slots
	lines         *lines
	health        health
	tallies       tallies
	metrics       *metrics
	tracer        tracer

	// working outlasts Run's context by the time that the attempts in flight need to finish.
	working     context.Context
	stopWorking context.CancelFunc
}

// New checks the options and connects to nothing. The caller must then call Run, once.
func New(options Options) (*Notifier, error) {
	initial, err := newSettings(options)
	if err != nil {
		return nil, err
	}
	brokerRoots, brokerErr := parseRoots("rabbitmq.ca_file", options.RabbitMQCA)
	redisRoots, redisErr := parseRoots("redis.ca_file", options.RedisCA)
	if err := cmp.Or(brokerErr, redisErr); err != nil {
		return nil, err
	}
	machine, _ := os.Hostname()
	n := &Notifier{name: fmt.Sprintf("%s-%s", machine, store.NewToken()[:5]), startedAt: time.Now(), log: options.Logger,
		accepting: semaphore.NewWeighted(maxAccepting), slots: newSlots(options.Concurrency), tracer: newTracer(options.Tracing)}
	n.settings.Store(initial)
	n.lines = newLines(n)

	var brokerTLS *tls.Config // without one, the library reads the URL's own certfile, keyfile and cacertfile
	if brokerRoots != nil {
		brokerTLS = &tls.Config{RootCAs: brokerRoots}
	}
	n.broker, err = tiers.New(tiers.Options{Namespace: options.Namespace, URLs: options.RabbitMQURLs, Logger: n.log,
		TLS: brokerTLS, Tiers: func() []time.Duration { return n.settings.Load().tiers }})
	if err != nil {
		return nil, fmt.Errorf("rabbitmq.urls: %w", err)
	}
	n.intake = n.broker.Consumer(tiers.Intake, intakePrefetch, n.handleIntake)
	n.ready = n.broker.Consumer(tiers.Ready, max(2*options.Concurrency, 64), n.handleReady)
	shares := budget.Split(cmp.Or(options.BytesInHand, budget.Default))
	n.intake.LimitBytes(shares.Intake)
	n.ready.LimitBytes(shares.Ready + shares.Requests)

	n.store, err = store.Open(store.Options{Namespace: options.Namespace, URL: options.RedisURL, Mode: options.RedisMode,
		RootCAs: redisRoots, Grace: options.Grace})
	if err != nil {
		return nil, fmt.Errorf("redis.url: %w", err)
	}
	if n.metrics, err = newMetrics(n, options.Metrics); err != nil {
		n.store.Close()
		return nil, err
	}
	n.working, n.stopWorking = context.WithCancel(context.Background())
	return n, nil
}

// Run works until ctx ends, and outlasts any trouble of the stores. It then starts nothing new,
// and returns once the attempts in flight have finished and been recorded.
func (n *Notifier) Run(ctx context.Context) {
	n.logWarnings()
	_ = n.health.noteAwake(ctx)
	var connection, workers sync.WaitGroup
	connection.Go(func() { n.every(n.working, suspension/4, "watch for a suspension", n.health.noteAwake) })
	connection.Go(func() { n.broker.Run(n.working) })

	heart, mender := &heart{Notifier: n}, &mender{Notifier: n}
	workers.Go(func() { n.intake.Run(ctx) })
	workers.Go(func() { n.ready.Run(ctx) })
	workers.Go(func() { n.lines.run(ctx) })
	workers.Go(func() { n.every(ctx, time.Second, "heartbeat", heart.beat) })
	workers.Go(func() { n.every(ctx, time.Second, "recover", n.recoverOverdue) })
	workers.Go(func() { n.every(ctx, time.Second, "mend the exhausted queue", mender.tick) })
	workers.Go(func() { n.every(ctx, time.Second, "sweep", n.sweep) })
	workers.Go(func() { n.every(ctx, time.Second, "alert", n.alert) })
	workers.Go(func() { n.every(ctx, 10*time.Second, "declare", n.declare) })

	<-ctx.Done()
	n.health.stopping.Store(true)
	deadline := time.AfterFunc(n.settings.Load().longestTimeout()+leaseMargin, n.stopWorking)
	workers.Wait()
	deadline.Stop()
	n.stopWorking()
	connection.Wait()
	heart.leave(ctx)
	n.store.Close()
	n.settings.Load().closeIdleConnections()
}

// Reconfigure puts new profiles and limits in force, or changes nothing and says why.
// It leaves the first group of Options as it was.
func (n *Notifier) Reconfigure(ctx context.Context, options Options) error {
	merged := n.settings.Load().Options
	merged.Profiles, merged.EachHost, merged.Hosts, merged.AllowNetworks = options.Profiles, options.EachHost, options.Hosts, options.AllowNetworks
	merged.Retention, merged.MaxBodyBytes, merged.MaxPending, merged.Alerts = options.Retention, options.MaxBodyBytes, options.MaxPending, options.Alerts
	next, err := newSettings(merged)
	if err != nil {
		return err
	}
	if n.broker.Err() == nil { // a tier that cannot be declared now is declared by its first publisher
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		_ = n.broker.Declare(ctx, next.tiers)
	}
	n.settings.Swap(next).closeIdleConnections()
	n.logWarnings()
	return nil
}

// Warnings lists what is wrong with the options but does not stop the rest from working, such as a missing key.
func (o Options) Warnings() []string {
	checked, err := newSettings(o)
	if err != nil {
		return nil
	}
	return checked.warnings
}

func (n *Notifier) logWarnings() {
	for _, warning := range n.settings.Load().warnings {
		n.log.Warn(warning)
	}
}

// declare puts back a queue, or the intake exchange, that was deleted by hand.
func (n *Notifier) declare(ctx context.Context) error {
	return n.broker.Declare(ctx, n.settings.Load().tiers)
}

// every makes a pass now and after each pause. A store's outage is logged once, elsewhere, and not by each pass.
func (n *Notifier) every(ctx context.Context, pause time.Duration, name string, pass func(context.Context) error) {
	for {
		if err := pass(ctx); err != nil && ctx.Err() == nil && n.Ready() == nil {
			n.log.Warn("upkeep failed, and will be tried again", "task", name, "error", err)
		}
		if sleep(ctx, pause) != nil {
			return
		}
	}
}

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
	case <-ctx.Done():
	}
	return ctx.Err()
}
