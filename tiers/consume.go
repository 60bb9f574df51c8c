package tiers

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	// stuckAfter is how many subscriptions in a row must fail before a consumer counts as stuck.
	stuckAfter = 3
	// steadyAfter is how long a subscription must last to end such a row.
	steadyAfter = 3 * time.Second
	// maxResubscribePause spares the broker, which logs a crash report at each try of a stuck consumer.
	maxResubscribePause = 5 * time.Second
	// requeueTime is ample for a message that was sent back to be counted in its queue again.
	requeueTime = time.Second
)

// Handler settles a message and returns nil, or returns an error once ctx has ended.
// Its ctx also ends with the connection, since the broker then gives the message to someone else.
type Handler func(ctx context.Context, message Message) error

// Consumer feeds one queue's messages to a handler, each in a goroutine of its own. So it does each part of a shared message.
// It has a connection of its own, so its troubles do not reach publishers or other consumers.
type Consumer struct {
	broker *Broker
	terms  terms
	handle Handler

	mu      sync.Mutex
	current *subscription // nil while not consuming
	tries   tries
	// resumed is nil unless the consumer is suspended, and is closed when that ends.
	resumed chan struct{}
}

// tries is how subscribing has gone during one session of the broker.
type tries struct {
	session     *session
	subscribed  bool
	failures    int // in a row
	lastFailure error
}

// Consumer prepares to hold up to prefetch messages of a queue at once.
func (b *Broker) Consumer(queue Queue, prefetch int, handle Handler) *Consumer {
	return &Consumer{broker: b, handle: handle,
		terms: terms{queue: queue, prefetch: prefetch, allowance: newAllowance(math.MaxInt64), patience: maxUnreadTime, splits: queue == Ready}}
}

// LimitBytes keeps the bodies and headers in hand within limit, by reading no further until handlers have returned.
// A message that is larger than the limit goes alone. Call it before Run.
func (c *Consumer) LimitBytes(limit int) { c.terms.allowance = newAllowance(int64(max(limit, 1))) }

// Run consumes across reconnections until ctx ends, and then waits for its handlers.
func (c *Consumer) Run(ctx context.Context) {
	var handlers sync.WaitGroup
	defer handlers.Wait()
	var logged time.Time
	for c.awaitResume(ctx) == nil {
		s, err := c.broker.session(ctx)
		if err != nil {
			return
		}
		c.locked(func() {
			if c.tries.session != s {
				c.tries = tries{session: s}
			}
		})
		err = c.consume(ctx, s, &handlers)
		if ctx.Err() != nil {
			return
		}
		if errors.Is(err, errSuspended) {
			continue
		}
		failures := c.noteFailure(err)
		if errors.Is(err, errCannotConnect) && failures >= stuckAfter && len(c.broker.options.URLs) > 1 {
			s.fail(err) // The node keeps its old connections but takes no new one, so the broker moves on to the next.
		}
		select {
		case <-ctx.Done():
		case <-s.ctx.Done(): // The trouble is the whole broker's, and Broker.Run logs it.
		case <-time.After(min(50*time.Millisecond<<min(failures, 10), maxResubscribePause)):
			if failures == stuckAfter || time.Since(logged) > time.Minute {
				c.broker.options.Logger.Warn("cannot consume a queue, and will try again",
					"queue", c.terms.queue.Name(s.namespace), "failures", failures, "error", err)
				logged = time.Now()
			}
		}
	}
}

// Oldest returns when the oldest unsettled message arrived (now, if there is none), and whether it is consuming.
// A message that waits in the socket for room has arrived, and is unsettled.
func (c *Consumer) Oldest() (oldest time.Time, consuming bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.current == nil || c.current.receiving.Err() != nil {
		return time.Now(), false
	}
	return c.current.gate.oldest(), true
}

// Since returns when the present subscription began, and whether there is one.
func (c *Consumer) Since() (since time.Time, consuming bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.current == nil || c.current.receiving.Err() != nil {
		return time.Time{}, false
	}
	return c.current.began, true
}

// Stuck says why the consumer keeps losing its connection, or cannot subscribe, although the broker is connected.
// Otherwise it is nil. The usual cause is a message that RabbitMQ cannot convert to AMQP 0-9-1.
func (c *Consumer) Stuck() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.tries.failures < stuckAfter || c.tries.session.ctx.Err() != nil {
		return nil
	}
	return fmt.Errorf("every try to read %s fails, although the connection to RabbitMQ works: %w",
		c.terms.queue.Name(c.tries.session.namespace), c.tries.lastFailure)
}

// Started reports whether the consumer has subscribed, or has got stuck, since the broker last connected.
// Unlike Oldest's answer, it stays true while the consumer replaces a connection of its own.
func (c *Consumer) Started() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return (c.tries.subscribed || c.tries.failures >= stuckAfter) && c.tries.session.ctx.Err() == nil
}

func (c *Consumer) locked(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
}

func (c *Consumer) noteFailure(err error) (failures int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tries.failures++
	c.tries.lastFailure = err
	return c.tries.failures
}

func (c *Consumer) noteSteady() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.tries.failures >= stuckAfter {
		c.broker.options.Logger.Info("consuming a queue again", "queue", c.terms.queue.Name(c.tries.session.namespace))
	}
	c.tries.failures = 0
}

// consume runs one subscription, and returns why it ended.
func (c *Consumer) consume(ctx context.Context, s *session, handlers *sync.WaitGroup) error {
	sub, err := c.broker.subscribe(ctx, s, c.terms)
	if err != nil {
		return err
	}
	defer sub.close()
	c.locked(func() {
		c.current, c.tries.subscribed = sub, true
		if c.resumed != nil { // It was suspended while it subscribed.
			sub.fail(errSuspended)
		}
	})
	c.dispatch(sub, handlers)
	c.locked(func() { c.current = nil })
	if ctx.Err() != nil {
		handlers.Wait() // Their acknowledgements need the connection.
		return ctx.Err()
	}
	return sub.whyEnded()
}

func (c *Consumer) dispatch(sub *subscription, handlers *sync.WaitGroup) {
	steady := time.After(steadyAfter)
	for {
		select {
		case <-sub.receiving.Done():
			return
		case <-steady:
			c.noteSteady()
		case delivery, open := <-sub.deliveries:
			if !open || sub.receiving.Err() != nil { // From then on the gate skips messages and issues no tickets.
				return
			}
			c.startHandlers(sub, delivery, handlers)
		}
	}
}

// startHandlers starts one for a message, or one for each part of a shared one. If an answer to the broker is lost, the message comes again.
func (c *Consumer) startHandlers(sub *subscription, delivery amqp.Delivery, handlers *sync.WaitGroup) {
	message, tag, ticket := newMessage(delivery), delivery.DeliveryTag, sub.gate.claim()
	acknowledge := func() { _ = sub.channel.Ack(tag, false) }
	start := func(message Message, settled func()) {
		handlers.Go(func() {
			defer sub.gate.settle(ticket)
			if ticket.skipped {
				sendBack(sub, tag, ticket)
			} else if c.handle(sub.receiving, message) == nil {
				settled()
			}
		})
	}
	var parts []Message
	if sub.splits {
		parts = splitParts(message, acknowledge)
	}
	if parts == nil {
		start(message, acknowledge)
		return
	}
	sub.gate.divide(ticket, len(parts))
	for _, part := range parts {
		start(part, part.LetGo)
	}
}

// sendBack returns a skipped message to its queue once there is room for it.
// Until then it fills a place of the prefetch, which keeps the broker from sending more.
func sendBack(sub *subscription, tag uint64, ticket *ticket) {
	if sub.gate.awaitSecondChance(ticket) == nil {
		_ = sub.channel.Nack(tag, false, true)
		_ = sleep(sub.receiving, requeueTime)
	}
}
