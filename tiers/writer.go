package tiers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	// channelRenewal is how often, at most, the publishing channel is replaced because the broker has refused a message.
	channelRenewal = time.Second
	// renewalPatience is short, as nothing is published to any queue while the old channel's confirms are waited for.
	renewalPatience = time.Second
)

// publication is a message on its way to the session's writer.
type publication struct {
	ctx     context.Context
	queue   Queue
	message amqp.Publishing
	written chan *amqp.DeferredConfirmation
}

// write is the one goroutine that may be stuck in the library's publish, which ignores its context.
//
// It takes a new channel after a refusal. If a channel's first message to a queue comes while that queue's leader is down,
// RabbitMQ 3.10 goes on asking the dead node, and refuses all that the channel sends there. The session itself is kept:
// a queue that an operator's policy has filled refuses messages too, and that must not interrupt the consumers.
func (s *session) write(channel *amqp.Channel) {
	for {
		s.wasRefused.Store(false)
		returns := channel.NotifyReturn(make(chan amqp.Return))
		var watching sync.WaitGroup
		watching.Go(func() { s.watchReturns(returns) })
		if err := s.writeUntilRefused(channel); err != nil {
			s.fail(err)
		}
		watching.Wait() // or the next channel's watcher could vouch for a message that this one has returned
		if s.ctx.Err() != nil {
			return
		}
		var err error
		channel, err = s.openPublishingChannel()
		if err != nil {
			s.fail(err)
			return
		}
	}
}

// openPublishingChannel returns a channel on which the broker confirms each message.
func (s *session) openPublishingChannel() (*amqp.Channel, error) {
	channel, err := s.publishing.Channel()
	if err == nil {
		err = channel.Confirm(false)
	}
	if err != nil {
		return nil, fmt.Errorf("open a publishing channel: %w", err)
	}
	return channel, nil
}

// writeUntilRefused returns nil once it has closed the channel in good order.
func (s *session) writeUntilRefused(channel *amqp.Channel) error {
	closed := channel.NotifyClose(make(chan *amqp.Error, 1))
	renewal := time.Tick(channelRenewal)
	var unanswered []*amqp.DeferredConfirmation // the broker answers for different queues in no set order
	for {
		select {
		case p := <-s.outbox:
			if p.ctx.Err() != nil {
				continue
			}
			confirmation, err := channel.PublishWithDeferredConfirm("", p.queue.Name(s.namespace), true, false, p.message)
			if err != nil {
				return err
			}
			s.lastWritten.Store(confirmation)
			p.written <- confirmation
			unanswered = append(unanswered, confirmation)
		case <-renewal:
			if s.wasRefused.Load() {
				return s.closeOnceAnswered(channel, unanswered)
			}
			unanswered = slices.DeleteFunc(unanswered, isAnswered)
		case reason := <-closed:
			return fmt.Errorf("the publishing channel closed: %w", closeReason(reason))
		}
	}
}

// closeOnceAnswered waits first, because a message that is unconfirmed when its channel closes has to be published again.
func (s *session) closeOnceAnswered(channel *amqp.Channel, confirmations []*amqp.DeferredConfirmation) error {
	ctx, cancel := context.WithTimeout(s.ctx, renewalPatience)
	defer cancel()
	for _, confirmation := range confirmations {
		_, _ = confirmation.WaitContext(ctx) // its publisher reads the answer
	}
	if channel.IsClosed() {
		return errors.New("the publishing channel closed")
	}
	return channel.Close()
}

func isAnswered(confirmation *amqp.DeferredConfirmation) bool {
	select {
	case <-confirmation.Done():
		return true
	default:
		return false
	}
}

// watchReturns ends the session when a queue turns out to be missing, and the next one declares it again.
// The broker returns such a message and then confirms it. The library hands over the return first,
// so whoever gets through noReturns after a confirm knows that its message was routed.
func (s *session) watchReturns(returns <-chan amqp.Return) {
	for noReturns := s.noReturns; ; {
		select {
		case <-noReturns:
		case returned, open := <-returns:
			if !open {
				return
			}
			noReturns = nil
			s.fail(fmt.Errorf("the queue %s is gone", returned.RoutingKey))
		}
	}
}

func closeReason(reason *amqp.Error) error {
	if reason == nil {
		return errClosed
	}
	return reason
}
