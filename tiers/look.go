package tiers

// A queue can be read only by taking its messages. So a look at the Rejected queue takes them all without acknowledging
// any, and then gives them back. Only one look at a time is made, on all instances together, or each would see a part.

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	// A look ends at either of these, so that it takes seconds however long the queue is.
	maxLookMessages, maxLookBytes = 100_000, 512 << 20
	// lookBatch is how many messages the broker has in its memory for a look at once, and lookBytes what this process has.
	lookBatch, lookBytes = 128, 4 << 20
	// lookPatience is how long a look waits for a message that a purge or another consumer may have taken.
	lookPatience  = 5 * time.Second
	lockRetryTime = 50 * time.Millisecond
)

// look is one reading of the Rejected queue.
type look struct {
	*link
	queue  string
	gate   *gate
	sealer Sealer
	visit  func(seen, Message)

	messages, bytes int // taken so far
}

// seen is a rejection that a look has in hand.
type seen struct {
	Rejection
	tag uint64 // of its delivery
}

// lookAtRejected shows visit every message, and then removes those whose tags toRemove returns.
// It returns how many messages the queue held.
func (b *Broker) lookAtRejected(ctx context.Context, visit func(seen, Message), toRemove func() []uint64) (total int, _ error) {
	select {
	case b.readingRejected <- struct{}{}:
		defer func() { <-b.readingRejected }()
	case <-ctx.Done():
		return 0, &AwayError{fmt.Errorf("another reader has the rejected queue: %w", ctx.Err())}
	}
	s, err := b.session(ctx)
	if err != nil {
		return 0, err
	}
	l := &look{link: s.newLink(), queue: Rejected.Name(s.namespace), sealer: b.options.Sealer, visit: visit}
	l.gate = newGate(l.ctx, newAllowance(lookBytes), math.MaxInt64)
	err = l.setUp(ctx, func() error { return l.connect(s.endpoint, Rejected, l.gate) })
	if err == nil {
		defer l.end(l.goodbye)
		defer context.AfterFunc(ctx, func() { l.fail(ctx.Err()) })() // The library's calls take no context.
		total, err = l.run(toRemove)
	}
	if err != nil {
		if l.ctx.Err() != nil {
			err = context.Cause(l.ctx)
		}
		return 0, &AwayError{fmt.Errorf("read %s: %w", l.queue, err)}
	}
	return total, nil
}

func (l *look) run(toRemove func() []uint64) (total int, _ error) {
	if err := l.lock(); err != nil {
		return 0, err
	}
	// Unlike a declaration's count, that which comes with a message is never a false zero.
	first, found, err := l.channel.Get(l.queue, false)
	if !found {
		return 0, err
	}
	if l.ctx.Err() != nil { // From then on the gate issues no tickets.
		return 0, errClosed
	}
	l.take(first)
	total = 1 + int(first.MessageCount)
	for wanted := min(total, maxLookMessages); l.messages < wanted && l.bytes < maxLookBytes; {
		if err := l.takeBatch(min(wanted-l.messages, lookBatch)); err != nil {
			return 0, err
		}
	}
	removed := toRemove()
	if err := l.remove(removed); err != nil {
		return 0, err
	}
	if !slices.Contains(removed, first.DeliveryTag) {
		_ = first.Nack(false, true) // When the channel closes, RabbitMQ 4 would put it behind the others.
	}
	return total, nil
}

// lock waits until this connection has an exclusive queue. That stays empty, and ends with the connection.
func (l *look) lock() error {
	for {
		_, err := l.channel.QueueDeclare(l.queue+".lock", false, false, true, false, nil)
		if refusal, refused := errors.AsType[*amqp.Error](err); !refused || refusal.Code != amqp.ResourceLocked {
			return err
		}
		if err := sleep(l.ctx, lockRetryTime); err != nil {
			return err
		}
		reopened, err := l.connection.Channel() // the refusal closed the other
		if err != nil {
			return err
		}
		l.channel = reopened
	}
}

// takeBatch subscribes anew, because a subscription that has its fill of unacknowledged messages gets no more.
func (l *look) takeBatch(size int) error {
	tag := fmt.Sprintf("look-%06d", l.messages) // RabbitMQ takes the messages back in the order of these tags
	if err := l.channel.Qos(size, 0, false); err != nil {
		return err
	}
	deliveries, err := l.channel.Consume(l.queue, tag, false, false, false, false, nil)
	if err != nil {
		return err
	}
	for range size {
		select {
		case delivery, open := <-deliveries:
			if !open || l.ctx.Err() != nil { // From then on the gate issues no tickets.
				return errClosed
			}
			l.take(delivery)
		case <-time.After(lookPatience):
			return errors.New("something else took some of its messages meanwhile")
		}
	}
	return l.channel.Cancel(tag, false)
}

func (l *look) take(delivery amqp.Delivery) {
	defer l.gate.settle(l.gate.claim())
	rejection, message := readRejection(delivery, l.sealer)
	l.messages, l.bytes = l.messages+1, l.bytes+rejection.Size
	l.visit(seen{Rejection: rejection, tag: delivery.DeliveryTag}, message)
}

// remove returns once the queue has let the messages go. The others go back to it when the channel closes.
func (l *look) remove(tags []uint64) error {
	if len(tags) == 0 {
		return nil
	}
	for _, tag := range tags {
		if err := l.channel.Ack(tag, false); err != nil {
			return err
		}
	}
	return l.awaitAcknowledgements(l.queue)
}
