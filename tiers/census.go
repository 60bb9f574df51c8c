package tiers

// This file lets a caller notice that RabbitMQ has lost messages: it counts what goes into the tiers, and what they hold.

import (
	"context"
	"errors"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// Entered counts confirmed publishes to one tier.
type Entered struct {
	Since    time.Time // when the earliest of them was begun
	Messages int
}

// entries gather Entered, by tier.
type entries struct {
	mu     sync.Mutex
	byTier map[time.Duration]Entered
}

func (e *entries) add(queue Queue, begun time.Time) {
	if queue.delay == 0 {
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.byTier == nil {
		e.byTier = map[time.Duration]Entered{}
	}
	entered := e.byTier[queue.delay]
	if entered.Messages == 0 || begun.Before(entered.Since) {
		entered.Since = begun
	}
	entered.Messages++
	e.byTier[queue.delay] = entered
}

// TakeEntered returns what this broker has put in each tier since the last call.
func (b *Broker) TakeEntered() map[time.Duration]Entered {
	b.entries.mu.Lock()
	defer b.entries.mu.Unlock()
	taken := b.entries.byTier
	b.entries.byTier = nil
	return taken
}

// ExactDepth is Depth for a caller that acts on a zero. It checks a zero by asking the queue for a message, which it leaves there.
// A queue that does not exist holds none.
func (b *Broker) ExactDepth(ctx context.Context, queue Queue) (int, error) {
	depth, err := b.Depth(ctx, queue)
	if errors.Is(err, ErrNoQueue) {
		return 0, nil
	} else if err != nil || depth > 0 {
		return depth, err
	}
	answer := make(chan int, 1)
	err = b.withChannel(ctx, func(s *session, channel *amqp.Channel) error {
		first, found, err := channel.Get(queue.Name(s.namespace), false)
		if !found {
			answer <- 0
			return err
		}
		answer <- 1 + int(first.MessageCount)
		return first.Nack(false, true)
	})
	if err != nil {
		return 0, err
	}
	return <-answer, nil
}
