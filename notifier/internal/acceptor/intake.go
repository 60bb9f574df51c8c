package acceptor

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/redial-notifier/redial/notifier/internal/failure"
	"github.com/redial-notifier/redial/notifier/internal/stored"
	"github.com/redial-notifier/redial/notifier/internal/wait"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/tiers"
)

const (
	// intakePrefetch is how many AMQP submissions are being accepted at once.
	intakePrefetch = 256
	// intakeRetryPause is the time between two tries at a submission that the stores cannot take yet.
	intakeRetryPause = 500 * time.Millisecond
)

// handleIntake accepts a submission from the intake queue. For as long as it cannot, RabbitMQ keeps the message.
func (a *Acceptor) handleIntake(ctx context.Context, message tiers.Message) error {
	for {
		_, err := a.AcceptMessage(ctx, message)
		if failure.IsBad(err) {
			err = a.reject(ctx, message, err)
		}
		if err == nil || wait.For(ctx, intakeRetryPause) != nil {
			return err
		}
	}
}

// reject sets a message aside. Its result comes first, because that may be repeated, while the rejected queue would show a repeat.
func (a *Acceptor) reject(ctx context.Context, message tiers.Message, reason error) error {
	if err := a.awaitReady(ctx); err != nil {
		return err
	}
	if a.Settings.Load().Results.IsOn() {
		if err := a.Results.ReportRejected(ctx, message, reason); err != nil {
			return err
		}
	}
	return a.Copies.Reject(ctx, message, reason)
}

// AcceptMessage makes one try at a submission that came over AMQP. The same message always gets the same id.
func (a *Acceptor) AcceptMessage(ctx context.Context, message tiers.Message) (id string, _ error) {
	current := a.Settings.Load()
	notification, err := parseIntake(message, current.MaxBodyBytes)
	if err != nil {
		return "", err
	}
	ctx = a.Tracer.Resume(ctx, stored.Trace{Parent: message.Header("traceparent"), State: message.Header("tracestate")})
	var by Submitter
	if slices.Contains(current.Producers, message.User) {
		by.Name = message.User
	}
	return notification.ID, a.Accept(ctx, by, notification)[0].Err
}

func parseIntake(message tiers.Message, maxBodyBytes int) (wire.Notification, error) {
	// This is the longest spelling of the longest body, with room for the other fields.
	if limit := 6*maxBodyBytes + 256<<10; len(message.Body) > limit {
		return wire.Notification{}, wire.TooLarge("message", len(message.Body), limit, "bytes")
	}
	notification, err := wire.ParseSubmission(message.Body)
	if err != nil {
		return notification, err
	}
	if notification.ID == "" {
		notification.ID = idOf(message)
	}
	delay, err := message.Delay()
	if err != nil {
		return notification, &failure.UnreadableError{Err: err}
	}
	if notification.Delay == 0 && notification.DeliverAt.IsZero() {
		notification.Delay = wire.Duration(delay)
	}
	return notification, nil
}

// idOf gives the same id each time that RabbitMQ delivers the same message.
func idOf(message tiers.Message) string {
	if message.ID != "" {
		return wire.IDForKey(message.ID)
	}
	return fmt.Sprintf("%x", sha256.Sum256(message.Body))
}
