package tiers

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// Queue is one of Redial's queues, whatever the namespace.
type Queue struct {
	role  string
	delay time.Duration
}

// The queues that every namespace has.
var (
	Intake    = Queue{role: "intake"}
	Ready     = Queue{role: "ready"}
	Exhausted = Queue{role: "exhausted"}
	Rejected  = Queue{role: "rejected"}
)

// Results is the queue that producers consume. It exists only once it has been asked for.
var Results = Queue{role: "results"}

// Tier is the TTL queue that holds a message for delay and then dead-letters it to Ready. Tier(0) is Ready.
func Tier(delay time.Duration) Queue {
	if delay == 0 {
		return Ready
	}
	size, unit := time.Millisecond, "ms"
	switch {
	case delay%time.Hour == 0:
		size, unit = time.Hour, "h"
	case delay%time.Minute == 0:
		size, unit = time.Minute, "m"
	case delay%time.Second == 0:
		size, unit = time.Second, "s"
	}
	return Queue{role: fmt.Sprintf("delay.%d%s", delay/size, unit), delay: delay}
}

// Name is the queue's name in RabbitMQ.
func (q Queue) Name(namespace string) string { return namespace + "." + q.role }

// Delay is how long a tier holds a message, and zero for any other queue.
func (q Queue) Delay() time.Duration { return q.delay }

// arguments are a stored format: RabbitMQ refuses to declare an existing queue with any others.
func (q Queue) arguments(namespace string) amqp.Table {
	// RabbitMQ 4 drops a message after 21 deliveries unless told otherwise, and 3.10 takes -1 for "at once".
	arguments := amqp.Table{"x-queue-type": "quorum", "x-delivery-limit": int32(math.MaxInt32)}
	next := Rejected
	if q.delay > 0 {
		next = Ready
		arguments["x-message-ttl"] = q.delay.Milliseconds()
	} else if q != Intake {
		return arguments
	}
	arguments["x-dead-letter-exchange"] = ""
	arguments["x-dead-letter-routing-key"] = next.Name(namespace)
	// Without both of these, a crash of the broker loses messages that are being dead-lettered.
	arguments["x-dead-letter-strategy"] = "at-least-once"
	arguments["x-overflow"] = "reject-publish"
	return arguments
}

func (s *session) declare(channel *amqp.Channel, queues ...Queue) error {
	for _, queue := range queues {
		name := queue.Name(s.namespace)
		if _, err := channel.QueueDeclare(name, true, false, false, false, queue.arguments(s.namespace)); err != nil {
			return fmt.Errorf("declare %s: %w", name, err)
		}
		s.declared.Store(queue, true)
	}
	return nil
}

// declareBase puts targets before their sources: a dead letter with nowhere to go is tried again only after 180 s.
func (s *session) declareBase(channel *amqp.Channel) error {
	if err := s.declare(channel, Ready, Rejected, Exhausted, Intake); err != nil {
		return err
	}
	intake := Intake.Name(s.namespace)
	if err := channel.ExchangeDeclare(intake, amqp.ExchangeFanout, true, false, false, false, nil); err != nil {
		return fmt.Errorf("declare the exchange %s: %w", intake, err)
	}
	return channel.QueueBind(intake, "", intake, false, nil)
}

// Declare makes the given tiers, and whatever else of the namespace is missing.
func (b *Broker) Declare(ctx context.Context, tiers []time.Duration) error {
	return b.withChannel(ctx, func(s *session, channel *amqp.Channel) error {
		return s.declareAll(channel, tiers)
	})
}

// tryDeclaringResults lets the session begin even if the queue is refused, as when a consumer has made it with other arguments.
// Each publish of a result then says so.
func (s *session) tryDeclaringResults() {
	if channel, err := s.control.Channel(); err == nil {
		_ = s.declare(channel, Results)
		_ = channel.Close()
	}
}

// DeclareResults makes the Results queue, so that it can be consumed before the first result.
func (b *Broker) DeclareResults(ctx context.Context) error {
	return b.withChannel(ctx, func(s *session, channel *amqp.Channel) error { return s.declare(channel, Results) })
}

func (s *session) declareAll(channel *amqp.Channel, tiers []time.Duration) error {
	err := s.declareBase(channel)
	for _, delay := range tiers {
		if err == nil {
			err = s.declare(channel, Tier(delay))
		}
	}
	return err
}

// HopsUsed lists the fixed tiers that this broker has published to.
func (b *Broker) HopsUsed() []time.Duration {
	return slices.DeleteFunc(slices.Clone(hops), func(hop time.Duration) bool {
		_, used := b.used.Load(Tier(hop))
		return !used
	})
}

// ErrNoQueue is the answer about a queue that does not exist.
var ErrNoQueue = errors.New("no such queue")

// Depth counts a queue's waiting messages. Those that are unacknowledged or being dead-lettered are left out,
// and RabbitMQ also says zero when the queue takes over 250 ms to answer. So zero does not prove it empty.
func (b *Broker) Depth(ctx context.Context, queue Queue) (int, error) {
	found, err := b.inspect(ctx, queue)
	return found.Messages, err
}

// Drained reports whether nothing waits in a queue that is being consumed. A queue that did not answer shows no consumer.
func (b *Broker) Drained(ctx context.Context, queue Queue) (bool, error) {
	found, err := b.inspect(ctx, queue)
	return found.Messages == 0 && found.Consumers > 0 && b.caughtUp(ctx, queue), err
}

func (b *Broker) inspect(ctx context.Context, queue Queue) (amqp.Queue, error) {
	answer := make(chan amqp.Queue, 1)
	err := b.withChannel(ctx, func(s *session, channel *amqp.Channel) error {
		found, err := channel.QueueDeclarePassive(queue.Name(s.namespace), true, false, false, false, nil)
		if isNotFound(err) {
			return ErrNoQueue
		}
		answer <- found
		return err
	})
	if err != nil {
		return amqp.Queue{}, err
	}
	return <-answer, nil
}

// DeleteTier removes a tier with whatever it holds: a quorum queue cannot be deleted "if empty".
func (b *Broker) DeleteTier(ctx context.Context, delay time.Duration) error {
	if delay <= 0 {
		return ErrNoQueue
	}
	return b.withChannel(ctx, func(s *session, channel *amqp.Channel) error {
		s.declared.Delete(Tier(delay))
		_, err := channel.QueueDelete(Tier(delay).Name(s.namespace), false, false, false)
		return err
	})
}
