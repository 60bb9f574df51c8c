package tiers

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// session is a pair of connections that live and die together: one publishes, and one declares and inspects queues.
// They are two because a broker's alarm blocks everything on a connection that publishes. Neither consumes
// a queue: see link.
type session struct {
	lifetime
	endpoint
	opened time.Time

	publishing, control *amqp.Connection
	declared            sync.Map      // of Queue
	declaring           chan struct{} // full while a publisher declares
	blocked             atomic.Bool
	outbox              chan *publication
	lastWritten         atomic.Pointer[amqp.DeferredConfirmation]
	wasRefused          atomic.Bool   // on the channel that the writer has now
	noReturns           chan struct{} // can be sent to only while no message has been returned
}

func openSession(ctx context.Context, options Options, url string) (*session, error) {
	s := &session{endpoint: endpoint{namespace: options.Namespace, url: url, tls: options.TLS}, opened: time.Now(),
		declaring: make(chan struct{}, 1), outbox: make(chan *publication, 256), noReturns: make(chan struct{})}
	s.ctx, s.fail = context.WithCancelCause(context.WithoutCancel(ctx))
	if err := s.setUp(ctx, func() error { return s.open(options) }); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *session) open(options Options) (err error) {
	s.control, err = s.dial(s.endpoint, "control", nil)
	if err != nil {
		return err
	}
	s.publishing, err = s.dial(s.endpoint, "publishing", nil)
	if err != nil {
		return err
	}
	channel, err := s.openPublishingChannel() // not left to the writer, as a session counts as able to publish once it is open
	if err != nil {
		return err
	}
	if err := s.declareAll(channel, options.Tiers()); err != nil {
		return err
	}
	if options.Results != nil && options.Results() {
		s.tryDeclaringResults()
	}
	alarms := s.publishing.NotifyBlocked(make(chan amqp.Blocking))
	s.running.Go(func() { s.write(channel) })
	s.running.Go(func() {
		for alarm := range alarms {
			s.blocked.Store(alarm.Active)
			options.Logger.Warn("RabbitMQ's alarm changed", "blocking", alarm.Active, "reason", alarm.Reason)
		}
	})
	return nil
}

// wait returns why the session ended. If ctx ends first, it closes the connections in good order.
func (s *session) wait(ctx context.Context) error {
	select {
	case <-s.ctx.Done():
	case <-ctx.Done():
	}
	s.end(func() {
		_ = s.control.Close()
		_ = s.publishing.Close()
	})
	return context.Cause(s.ctx)
}
