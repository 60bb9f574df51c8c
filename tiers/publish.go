package tiers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// confirmTimeout is how long a broker with no alarm may keep a confirm back before its connection is given up.
const confirmTimeout = 30 * time.Second

// Publish returns nil once the broker has confirmed the message, and keeps trying until ctx ends.
// After an error, and after a try that had to be repeated, the queue may hold a copy.
func (b *Broker) Publish(ctx context.Context, queue Queue, body []byte) error {
	return b.publish(ctx, func() Queue { return queue }, document(body))
}

// Schedule publishes a message so that it reaches Ready at due, or earlier on its way there.
// A rung's wait, if given, has its own tier; any other wait is made of hops.
func (b *Broker) Schedule(ctx context.Context, due time.Time, rung time.Duration, body []byte) error {
	return b.publish(ctx, func() Queue { return Tier(route(time.Until(due), rung)) }, document(body))
}

// PublishResult is Publish to Results, with a message_id by which a consumer can tell a repeat.
func (b *Broker) PublishResult(ctx context.Context, id string, body []byte) error {
	message := document(body)
	message.MessageId = id
	return b.publish(ctx, func() Queue { return Results }, message)
}

// AwaitPublished waits until the broker has taken every message that was written to it before the call.
// That includes those whose publisher gave up: an alarm keeps them in the socket, and they reach their queues when it ends.
func (b *Broker) AwaitPublished(ctx context.Context) error {
	s, err := b.session(ctx)
	if err != nil {
		return err
	}
	last := s.lastWritten.Load() // the broker reads a channel's messages in order
	if last == nil {
		return nil
	}
	// A refusal is an answer too, unless it is the library's own for a lost connection.
	if confirmed, err := last.WaitContext(ctx); err != nil || !confirmed && s.publishing.IsClosed() {
		return &AwayError{cmp.Or(err, errUnconfirmed)}
	}
	return nil
}

var errUnconfirmed = errors.New("the broker did not confirm it")

func errNoConfirmInTime(ctx context.Context) error {
	return fmt.Errorf("no confirm in time: %w", ctx.Err())
}

// document has no headers from an earlier life: an old x-death can make RabbitMQ 3.10 see a cycle and drop it.
func document(body []byte) amqp.Publishing {
	return amqp.Publishing{ContentType: "application/json", Body: body}
}

// publish chooses the queue afresh after anything that took time.
func (b *Broker) publish(ctx context.Context, choose func() Queue, message amqp.Publishing) error {
	message.DeliveryMode = amqp.Persistent
	for {
		s, err := b.session(ctx)
		if err != nil {
			return err
		}
		queue, begun := choose(), time.Now()
		b.used.LoadOrStore(queue, true)
		if _, declared := s.declared.Load(queue); declared {
			err = s.publish(ctx, queue, message)
			if err == nil {
				b.entries.add(queue, begun)
				return nil
			}
			err = &AwayError{fmt.Errorf("publish to %s: %w", queue.Name(s.namespace), err)}
		} else {
			err = b.declareOnce(ctx, s, queue)
		}
		if err != nil && sleep(ctx, 200*time.Millisecond) != nil {
			return err
		}
	}
}

// declareOnce has publishers take turns, or a burst to a new tier would open a channel for each of its messages.
func (b *Broker) declareOnce(ctx context.Context, s *session, queue Queue) error {
	select {
	case s.declaring <- struct{}{}:
		defer func() { <-s.declaring }()
	case <-ctx.Done():
		return &AwayError{fmt.Errorf("declare %s: %w", queue.Name(s.namespace), ctx.Err())}
	}
	if _, declared := s.declared.Load(queue); declared || s.ctx.Err() != nil {
		return nil
	}
	return b.withChannel(ctx, func(s *session, channel *amqp.Channel) error { return s.declare(channel, queue) })
}

func (s *session) publish(ctx context.Context, queue Queue, message amqp.Publishing) error {
	if s.blocked.Load() { // what is written now would arrive long after its caller gave up
		return errBlocked
	}
	// RabbitMQ 3.10 gives a new queue its TTL a moment after others can publish to it. A message that got in
	// before would never expire, and nor would any behind it. The same TTL on each message closes that gap.
	if queue.delay > 0 {
		message.Expiration = strconv.FormatInt(queue.delay.Milliseconds(), 10)
	}
	p := &publication{ctx: ctx, queue: queue, message: message, written: make(chan *amqp.DeferredConfirmation, 1)}
	overdue := time.NewTicker(confirmTimeout)
	defer overdue.Stop()
	var (
		outbox       = s.outbox
		confirmation *amqp.DeferredConfirmation
		answered     <-chan struct{}
		noReturns    chan struct{}
	)
	for { // each step arms the next
		select {
		case outbox <- p:
			outbox = nil
		case confirmation = <-p.written:
			answered = confirmation.Done()
		case <-answered:
			if !confirmation.Acked() {
				s.wasRefused.Store(true)
				return errUnconfirmed
			}
			answered, noReturns = nil, s.noReturns
		case noReturns <- struct{}{}:
			return nil
		case <-overdue.C:
			if !s.blocked.Load() {
				s.fail(fmt.Errorf("no confirm in %v", confirmTimeout))
			}
		case <-s.ctx.Done():
			return context.Cause(s.ctx)
		case <-ctx.Done():
			return errNoConfirmInTime(ctx)
		}
	}
}
