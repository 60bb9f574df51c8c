package tiers

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// Options say where RabbitMQ is.
type Options struct {
	Namespace string
	URLs      []string // the nodes of one cluster, tried in turn
	TLS       *tls.Config
	// Tiers returns the tiers to declare on each new connection.
	Tiers func() []time.Duration
	// Results, if set, reports whether to declare the Results queue with them.
	Results func() bool
	// Sealer, if set, seals what goes into the Rejected queue.
	Sealer Sealer
	Logger *slog.Logger
}

// Broker keeps a namespace's connections to RabbitMQ alive. The client library's own recovery is not used:
// after it, acknowledging an old delivery can remove a different message.
type Broker struct {
	options         Options
	used            sync.Map      // the queues that have been published to
	subscriptions   sync.Map      // from each open *subscription to its Queue
	readingRejected chan struct{} // full while this process reads the Rejected queue

	mu        sync.Mutex
	current   *session      // nil between sessions
	connected chan struct{} // closed while there is a session
	lastError error

	entries entries
	sharing sharing
}

// New checks the options. Nothing connects until Run.
func New(options Options) (*Broker, error) {
	if len(options.URLs) == 0 {
		return nil, errors.New("needs at least one URL")
	}
	for i, url := range options.URLs {
		if _, err := amqp.ParseURI(url); err != nil { // err may quote the password
			return nil, fmt.Errorf("entry %d is not a URL of the form amqp[s]://user:password@host:port/vhost", i+1)
		}
	}
	if options.Tiers == nil {
		options.Tiers = func() []time.Duration { return nil }
	}
	options.Logger = cmp.Or(options.Logger, slog.Default())
	return &Broker{options: options, readingRejected: make(chan struct{}, 1), connected: make(chan struct{}), lastError: errors.New("not connected yet")}, nil
}

// Run connects, and connects again after every failure, until ctx ends.
func (b *Broker) Run(ctx context.Context) {
	var logged time.Time
	for turn, pause := 0, time.Duration(0); sleep(ctx, pause) == nil; turn++ {
		s, err := openSession(ctx, b.options, b.options.URLs[turn%len(b.options.URLs)])
		if err == nil {
			b.options.Logger.Info("connected to RabbitMQ")
			b.setSession(s, nil)
			err = s.wait(ctx)
			if time.Since(s.opened) > time.Second { // else a fault that ends every session would make this spin
				pause, logged = 0, time.Time{}
			}
		}
		b.setSession(nil, err)
		if ctx.Err() == nil && time.Since(logged) > 30*time.Second {
			b.options.Logger.Warn("waiting for RabbitMQ", "error", err)
			logged = time.Now()
		}
		pause = min(2*pause+50*time.Millisecond, time.Second)
	}
}

func (b *Broker) setSession(s *session, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if s != nil {
		close(b.connected)
	} else if b.current != nil {
		b.connected = make(chan struct{})
	}
	b.current, b.lastError = s, err
}

var errBlocked = errors.New("it has blocked publishers with a memory or disk alarm")

// Err says why a publish would not succeed now, or is nil.
func (b *Broker) Err() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.current == nil:
		return &AwayError{b.lastError}
	case b.current.blocked.Load():
		return &AwayError{errBlocked}
	}
	return nil
}

// Await returns nil as soon as a publish can be expected to succeed, or the obstacle when ctx ends.
func (b *Broker) Await(ctx context.Context) error {
	for {
		err := b.Err()
		if err == nil || sleep(ctx, 20*time.Millisecond) != nil {
			return err
		}
	}
}

// Uptime is the age of the present connection, or zero without one.
func (b *Broker) Uptime() time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.current == nil {
		return 0
	}
	return time.Since(b.current.opened)
}

// session waits for a live session.
func (b *Broker) session(ctx context.Context) (*session, error) {
	for {
		b.mu.Lock()
		s, connected, lastError := b.current, b.connected, b.lastError
		b.mu.Unlock()
		if s != nil {
			if s.ctx.Err() == nil {
				return s, nil
			}
			lastError = context.Cause(s.ctx)
			if sleep(ctx, 10*time.Millisecond) == nil { // Run is about to replace it
				continue
			}
		} else {
			select {
			case <-connected:
				continue
			case <-ctx.Done():
			}
		}
		return nil, &AwayError{lastError}
	}
}

// withChannel lends a channel of its own to use, since a refused request closes the channel that made it.
// The library's calls take no context, so use may still be running when ctx has ended.
func (b *Broker) withChannel(ctx context.Context, use func(*session, *amqp.Channel) error) error {
	s, err := b.session(ctx)
	if err != nil {
		return err
	}
	done := make(chan error, 1)
	go func() { // ends with the session at the latest
		channel, err := s.control.Channel()
		if err == nil {
			err = use(s, channel)
			_ = channel.Close() // returns what use left unacknowledged
		}
		done <- err
	}()
	select {
	case err = <-done:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		return &AwayError{err}
	}
	return nil
}

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
	case <-ctx.Done():
	}
	return ctx.Err()
}
