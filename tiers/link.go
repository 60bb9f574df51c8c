package tiers

import (
	"context"
	"errors"
	"fmt"

	amqp "github.com/rabbitmq/amqp091-go"
)

var errCannotConnect = errors.New("cannot open a connection")

// link is a connection with one channel, for one reader of a queue. Each reader has its own, because RabbitMQ closes
// the whole connection at a message that it cannot convert, and because a reader with no room stops its socket.
// A link goes to its session's node and ends with the session, but the session outlives the loss of a link.
type link struct {
	lifetime
	connection *amqp.Connection
	channel    *amqp.Channel
}

func (s *session) newLink() *link {
	l := &link{}
	l.ctx, l.fail = context.WithCancelCause(s.ctx)
	return l
}

func (l *link) connect(to endpoint, queue Queue, gate *gate) (err error) {
	l.connection, err = l.dial(to, queue.role, gate)
	if err != nil {
		return fmt.Errorf("%w: %w", errCannotConnect, err)
	}
	l.channel, err = l.connection.Channel()
	return err
}

// awaitAcknowledgements is needed because a channel keeps acknowledgements back while its quorum queue is busy, and
// drops them when it closes. Subscribing and cancelling each go through the queue's log, behind what came before.
// The one message that this may take goes back when the channel closes.
func (l *link) awaitAcknowledgements(queue string) error {
	if err := l.channel.Qos(1, 0, false); err != nil {
		return err
	}
	const tag = "closing"
	if _, err := l.channel.Consume(queue, tag, false, false, false, false, nil); err != nil {
		return err
	}
	return l.channel.Cancel(tag, false)
}

// goodbye returns to the queue whatever is unacknowledged.
func (l *link) goodbye() {
	_ = l.channel.Close()
	_ = l.connection.Close()
}
