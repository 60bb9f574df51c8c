package deliverer

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/redial-notifier/redial/notifier/internal/enginetest"
	"github.com/redial-notifier/redial/notifier/internal/stored"
	"github.com/redial-notifier/redial/store"
	"github.com/redial-notifier/redial/tiers"
)

// heldQueues publishes to the real RabbitMQ, and at once takes each message without acknowledging it.
// RabbitMQ still holds it, and the property test chooses when it comes up and in what order.
type heldQueues struct {
	world *enginetest.World

	mu        sync.Mutex
	messages  []*heldMessage
	published map[store.Version]bool
}

type heldMessage struct {
	amqp.Delivery
	entry  stored.Entry
	inHand bool // of an actor
	shared bool // it stands for a part of a shared message, which comes again unless all its neighbours are settled too
}

func (q *heldQueues) Publish(ctx context.Context, queue tiers.Queue, body []byte) error {
	return q.hold(queue, q.world.Broker.Publish(ctx, queue, body))
}

func (q *heldQueues) Share(ctx context.Context, document []byte) error {
	if err := q.hold(tiers.Ready, q.world.Broker.Share(ctx, document)); err != nil {
		return err
	}
	q.messages[len(q.messages)-1].shared = true
	return nil
}

// Schedule relies on the test's ladder, which has no waits.
func (q *heldQueues) Schedule(ctx context.Context, due time.Time, rung time.Duration, body []byte) error {
	return q.hold(tiers.Ready, q.world.Broker.Schedule(ctx, due, rung, body))
}

func (q *heldQueues) Reject(_ context.Context, _ tiers.Message, reason string) error {
	return errors.New("no notification here is bad, but one was rejected: " + reason)
}

func (q *heldQueues) hold(queue tiers.Queue, publishErr error) error {
	if publishErr != nil {
		return publishErr
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	delivery, _, err := q.world.Channel.Get(q.world.Name(queue), false)
	if err != nil {
		return err
	}
	e, err := stored.FromMessage(q.world.Keys, delivery.Body)
	q.messages, q.published[e.Version] = append(q.messages, &heldMessage{Delivery: delivery, entry: e.Entry}), true
	return err
}

// acknowledge does nothing to a message that has been lost meanwhile.
func (q *heldQueues) acknowledge(message *heldMessage) {
	if i := slices.Index(q.messages, message); i >= 0 {
		q.world.Check(message.Ack(false))
		q.messages = slices.Delete(q.messages, i, i+1)
	}
}

func (q *heldQueues) loseAll() {
	for len(q.messages) > 0 {
		q.acknowledge(q.messages[0])
	}
}

// ready returns the messages that a worker could be given now.
func (q *heldQueues) ready() []*heldMessage {
	return slices.DeleteFunc(slices.Clone(q.messages), func(m *heldMessage) bool { return m.inHand || m.entry.State != store.Pending })
}

// partsInHand returns those that could be let go now.
func (q *heldQueues) partsInHand() []*heldMessage {
	return slices.DeleteFunc(slices.Clone(q.messages), func(m *heldMessage) bool { return !m.inHand || !m.shared })
}

func (q *heldQueues) has(matches func(stored.Entry) bool) bool {
	return slices.ContainsFunc(q.messages, func(m *heldMessage) bool { return matches(m.entry) })
}
