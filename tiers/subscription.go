package tiers

import (
	"context"
	"errors"
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// consumerTag need only be unique on its channel.
const consumerTag = "redial"

// terms say how much a subscription takes from its queue.
type terms struct {
	queue     Queue
	prefetch  int
	allowance allowance
	patience  time.Duration // how long a message may wait for room before it is skipped
	splits    bool          // whether its shared messages are taken apart
}

// subscription receives a queue's messages on a link. Whoever takes a delivery must claim its ticket from the gate.
type subscription struct {
	*link
	terms
	broker     *Broker
	began      time.Time
	gate       *gate
	deliveries <-chan amqp.Delivery
	// receiving ends when the subscriber's context does, or with the link. The link stays open for acknowledgements.
	receiving     context.Context
	stopReceiving context.CancelFunc
	// flushes takes a channel, and closes it once all that the broker had sent by then has been through the gate.
	flushes   chan chan struct{}
	cancelled chan struct{} // closed when makeRequests has returned
}

// subscribe declares the queue if it is missing. The caller must close the subscription.
func (b *Broker) subscribe(ctx context.Context, s *session, terms terms) (*subscription, error) {
	sub := &subscription{link: s.newLink(), terms: terms, broker: b, flushes: make(chan chan struct{}), cancelled: make(chan struct{})}
	sub.receiving, sub.stopReceiving = context.WithCancel(ctx)
	context.AfterFunc(sub.ctx, sub.stopReceiving)
	sub.gate = newGate(sub.receiving, terms.allowance, terms.patience)
	if terms.splits { // The prefetch counts a shared message as one, so the allowance has to keep the parts in hand to that number.
		sub.gate.partWeight = terms.allowance.limit / int64(max(terms.prefetch, 1))
	}
	b.subscriptions.Store(sub, terms.queue) // Drained must know of it before the broker sends it anything.
	if err := sub.setUp(ctx, func() error { return sub.open(s) }); err != nil {
		sub.forget()
		return nil, err
	}
	sub.began = time.Now()
	sub.running.Go(sub.makeRequests)
	return sub, nil
}

func (sub *subscription) open(s *session) (err error) {
	if err := sub.connect(s.endpoint, sub.queue, sub.gate); err != nil {
		return err
	}
	if err := s.declareBase(sub.channel); err != nil {
		return err
	}
	if err := s.declare(sub.channel, sub.queue); err != nil {
		return err
	}
	if err := sub.channel.Qos(sub.prefetch, 0, false); err != nil {
		return err
	}
	closed := sub.channel.NotifyClose(make(chan *amqp.Error, 1))
	sub.running.Go(func() {
		if reason := <-closed; reason != nil {
			sub.fail(fmt.Errorf("the connection was lost: %w", reason))
		}
	})
	sub.deliveries, err = sub.channel.Consume(sub.queue.Name(s.namespace), consumerTag, false, false, false, false, nil)
	return err
}

// makeRequests makes the channel's requests while it receives, since the library allows only one at a time.
func (sub *subscription) makeRequests() {
	defer close(sub.cancelled)
	for {
		select {
		case <-sub.gate.fellBehind:
			sub.flush()
		case flushed := <-sub.flushes:
			if sub.flush() {
				close(flushed)
			}
		case <-sub.receiving.Done():
			_ = sub.channel.Cancel(consumerTag, false) // Other instances get the messages from now on.
			return
		}
	}
}

// flush repeats the prefetch, which changes nothing. The answer comes behind all that the channel has sent.
func (sub *subscription) flush() (answered bool) {
	asked := time.Now()
	if sub.channel.Qos(sub.prefetch, 0, false) != nil {
		return false
	}
	sub.gate.noteReadUpTo(asked)
	return true
}

// caughtUp reports whether the gate has seen every message that the broker has sent so far.
func (sub *subscription) caughtUp(ctx context.Context) bool {
	if sub.gate.isBehind() {
		return false
	}
	flushed := make(chan struct{})
	for flushes := sub.flushes; ; {
		select {
		case flushes <- flushed:
			flushes = nil
		case <-flushed:
			return true
		case <-sub.receiving.Done():
			return false
		case <-ctx.Done():
			return false
		}
	}
}

// caughtUp reports whether no message of a queue is still on its way to this process.
func (b *Broker) caughtUp(ctx context.Context, queue Queue) bool {
	for sub, subscribedTo := range b.subscriptions.Range {
		if subscribedTo == queue && !sub.(*subscription).caughtUp(ctx) {
			return false
		}
	}
	return true
}

// whyEnded explains why the deliveries have ended, or receiving has.
func (sub *subscription) whyEnded() error {
	if sub.ctx.Err() == nil && !sub.channel.IsClosed() {
		return errors.New("the broker cancelled the subscription, as it does when the queue is deleted")
	}
	<-sub.ctx.Done()
	return context.Cause(sub.ctx)
}

// close ends the link, after the acknowledgements that were made on it have taken effect.
func (sub *subscription) close() {
	sub.stopReceiving()
	sub.end(func() {
		<-sub.cancelled
		_ = sub.awaitAcknowledgements(sub.queue.Name(sub.broker.options.Namespace)) // or else their messages come again
		sub.goodbye()
	})
	sub.forget()
}

func (sub *subscription) forget() {
	sub.stopReceiving()
	sub.gate.close()
	sub.broker.subscriptions.Delete(sub)
}
