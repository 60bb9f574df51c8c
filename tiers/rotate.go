package tiers

import (
	"cmp"
	"context"
	"crypto/rand"
	"math"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"golang.org/x/sync/errgroup"
)

const (
	rotationHeader = "redial-rotation"
	rotationBatch  = 128
	// rotationBytes bounds the batch in hand together with what has been read ahead. A batch ends at half of it.
	rotationBytes = 8 << 20
	// rotationPatience is how long a rotation waits for a message that a purge or another consumer may have taken.
	rotationPatience = time.Second
)

// Rotate shows choose every message that is in a queue now, a batch at a time. Those that it keeps are published
// to the back, and only then is the batch removed, so an interruption can make copies but lose nothing.
func (b *Broker) Rotate(ctx context.Context, queue Queue, choose func(batch []Message) (keep []Message, err error)) error {
	left, err := b.Depth(ctx, queue)
	if err != nil {
		return err
	}
	if left == 0 { // it may only have been slow to answer, so go on until it runs dry
		left = math.MaxInt
	}
	s, err := b.session(ctx)
	if err != nil {
		return err
	}
	// One acknowledgement covers a whole batch, and would cover a skipped message too. So none is ever skipped.
	sub, err := b.subscribe(ctx, s, terms{queue: queue, prefetch: min(left, rotationBatch), allowance: newAllowance(rotationBytes), patience: math.MaxInt64})
	if err != nil {
		return err
	}
	defer sub.close()
	rotation := rand.Text()
	for left > 0 {
		batch, err := b.takeBatch(ctx, sub, min(left, rotationBatch), rotation)
		if err != nil || len(batch.messages) == 0 {
			return err
		}
		keep, err := choose(batch.messages)
		if err != nil {
			return err
		}
		var publishes errgroup.Group
		for _, message := range keep {
			again := document(message.Body)
			again.Headers = amqp.Table{rotationHeader: rotation}
			publishes.Go(func() error { return b.publish(ctx, func() Queue { return queue }, again) })
		}
		if err := publishes.Wait(); err != nil {
			return err
		}
		if err := sub.channel.Ack(batch.lastTag, true); err != nil || batch.final {
			return err
		}
		left -= len(batch.messages)
		for _, ticket := range batch.tickets {
			sub.gate.settle(ticket)
		}
	}
	return nil
}

// batch is some messages that follow each other in a rotation.
type batch struct {
	messages []Message
	tickets  []*ticket
	bytes    int64
	lastTag  uint64
	final    bool // the queue has run dry or has come full circle
}

// takeBatch returns up to size messages, and fewer if they are large or the last.
func (b *Broker) takeBatch(ctx context.Context, sub *subscription, size int, rotation string) (taken batch, err error) {
	for dry := false; len(taken.messages) < size && taken.bytes < rotationBytes/2 && !taken.final; {
		select {
		case delivery, open := <-sub.deliveries:
			if !open || sub.receiving.Err() != nil {
				return batch{}, cmp.Or(ctx.Err(), errClosed)
			}
			message, ticket := newMessage(delivery), sub.gate.claim()
			taken.final, dry = message.Header(rotationHeader) == rotation, false
			if !taken.final {
				taken.messages, taken.tickets = append(taken.messages, message), append(taken.tickets, ticket)
				taken.bytes, taken.lastTag = taken.bytes+ticket.weight, delivery.DeliveryTag
			}
		case <-time.After(rotationPatience):
			switch {
			case len(taken.messages) > 0 && sub.gate.isBehind(): // The next message may need this batch's room.
				return taken, nil
			case dry:
				taken.final = true
			default: // Silence may be a slow broker. Its answer comes behind whatever it has already sent.
				dry, err = b.Drained(ctx, sub.queue)
				if err != nil {
					return batch{}, err
				}
			}
		case <-ctx.Done():
			return batch{}, ctx.Err()
		}
	}
	return taken, nil
}
