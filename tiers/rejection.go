package tiers

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// The headers that Reject adds.
const (
	reasonHeader = "redial-reason"
	keyHeader    = "redial-key"
	userHeader   = "redial-user" // RabbitMQ lets only its own publisher give a message a user_id
)

const (
	// maxHeaderText keeps the headers within one frame. Beyond it the broker closes the connection, at every try.
	maxHeaderText = 2000
	startBytes    = 64 << 10
)

// Rejection is a message of the Rejected queue.
type Rejection struct {
	ID     string
	Reason string
	At     time.Time
	Size   int
	Start  []byte // the first 64 KiB

	ContentType string
	// Key names the message for as long as it is in the queue. Keys sort by age.
	// Copies share one, and so do messages that expired in the same second with the same id and body.
	Key string
	// Seal is the start of its sealed body, which names the key. It is empty for a message in the clear.
	Seal []byte
	// Unopened says why a sealed message could not be opened. It then has no Start.
	Unopened error
}

// Reject keeps a message in the Rejected queue, byte for byte, with the reason and all else that intake reads of it.
func (b *Broker) Reject(ctx context.Context, message Message, reason string) error {
	if message.arrived.IsZero() {
		message.arrived = time.Now()
	}
	// Handlers run side by side, so only the time of arrival has the order in which the producer published.
	return b.putRejected(ctx, message, Rejection{Key: newKey(message.arrived, rand.Text()), Reason: reason, At: time.Now()})
}

func (b *Broker) putRejected(ctx context.Context, message Message, as Rejection) error {
	headers := amqp.Table{}
	for name, text := range map[string]string{
		keyHeader: as.Key, reasonHeader: as.Reason, userHeader: message.User,
		delayHeader: message.Header(delayHeader), "traceparent": message.Header("traceparent"), "tracestate": message.Header("tracestate"),
	} {
		if text != "" {
			headers[name] = cutShort(text, maxHeaderText)
		}
	}
	rejected := amqp.Publishing{Headers: headers, Timestamp: as.At, MessageId: message.ID, ContentType: message.contentType, Body: message.Body}
	sealRejection(b.options.Sealer, &rejected, as.Key, cutShort(as.Reason, maxHeaderText/2)) // the seal and base64 make it longer
	return b.publish(ctx, func() Queue { return Rejected }, rejected)
}

func cutShort(text string, bytes int) string {
	return strings.ToValidUTF8(text[:min(len(text), bytes)], "")
}

func newKey(at time.Time, distinct string) string {
	if at.IsZero() {
		at = time.Unix(0, 0)
	}
	return fmt.Sprintf("%016x-%.8s", at.UnixNano(), strings.ToLower(distinct))
}

// readRejection returns a delivery from the Rejected queue, and the message as it first came.
// The rejection's Start shares its memory with the whole body.
func readRejection(delivery amqp.Delivery, sealer Sealer) (Rejection, Message) {
	message := newMessage(delivery)
	rejection := Rejection{ID: message.ID, Reason: message.Header(reasonHeader), At: delivery.Timestamp, ContentType: delivery.ContentType,
		Size: len(message.Body)}
	// A message that the broker put here has its producer's headers, which must not pass for Redial's.
	if deaths, _ := delivery.Headers[deathHeader].([]any); len(deaths) > 0 {
		latest, _ := deaths[0].(amqp.Table)
		rejection.At, _ = latest["time"].(time.Time)
		rejection.Reason = ""
	}
	if rejection.Reason == "" {
		rejection.Reason = "its expiration ran out in the intake queue"
	} else {
		rejection.Key, message.User = message.Header(keyHeader), message.Header(userHeader)
		if sealer != nil && message.Header(sealHeader) != "" {
			rejection.open(sealer, &message)
		}
	}
	rejection.Start = message.Body[:min(len(message.Body), startBytes)]
	if rejection.Key == "" { // it expired, or the first release rejected it
		content := sha256.New()
		fmt.Fprintf(content, "%q %q %s", rejection.ID, rejection.Reason, message.Body)
		rejection.Key = newKey(rejection.At, fmt.Sprintf("%x", content.Sum(nil)))
	}
	return rejection, message
}
