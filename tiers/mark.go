package tiers

import (
	"context"
	"errors"

	amqp "github.com/rabbitmq/amqp091-go"
)

// SetMark keeps one fact about the namespace in RabbitMQ, for as long as RabbitMQ keeps its data.
// A mark is a durable exchange with no bindings, which costs the broker much less than a queue.
func (b *Broker) SetMark(ctx context.Context, name string) error {
	return b.withChannel(ctx, func(s *session, channel *amqp.Channel) error {
		return channel.ExchangeDeclare(s.namespace+"."+name, amqp.ExchangeFanout, true, false, true, false, nil)
	})
}

// HasMark reports whether the mark is set. RabbitMQ logs an error each time that it is not.
func (b *Broker) HasMark(ctx context.Context, name string) (bool, error) {
	err := b.withChannel(ctx, func(s *session, channel *amqp.Channel) error {
		return channel.ExchangeDeclarePassive(s.namespace+"."+name, amqp.ExchangeFanout, true, false, true, false, nil)
	})
	if isNotFound(err) {
		return false, nil
	}
	return err == nil, err
}

func isNotFound(err error) bool {
	refusal, refused := errors.AsType[*amqp.Error](err)
	return refused && refusal.Code == amqp.NotFound
}
