package tiers

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// Message is one delivery from a queue.
type Message struct {
	ID   string // the producer's message_id
	Body []byte
	// User is its user_id. RabbitMQ refuses one that is not the publisher's own account, unless that may impersonate others.
	User string
	// LetGo is nil unless this is one part of a shared message, which is acknowledged only once every part is settled.
	// A handler that will take long calls it after it has published the part elsewhere, so that the others need not wait.
	LetGo func()

	contentType string
	headers     amqp.Table
	arrived     time.Time // at this process
}

func newMessage(delivery amqp.Delivery) Message {
	return Message{ID: delivery.MessageId, Body: delivery.Body, User: delivery.UserId, contentType: delivery.ContentType, headers: delivery.Headers,
		arrived: time.Now()}
}

// Header returns a header as text, whichever type its client chose, or "" if there is none.
// A header that the client library cannot read counts as none, and so do those that Redial has no use for when
// the headers together are too many or too long.
func (m Message) Header(name string) string {
	switch value := m.headers[name].(type) {
	case nil:
		return ""
	case []byte:
		return string(value)
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	default:
		return fmt.Sprint(value)
	}
}

// Delay reads the x-delay header. As with the delayed-message plugin, a negative one is no delay.
func (m Message) Delay() (time.Duration, error) {
	text := strings.TrimSpace(m.Header(delayHeader))
	if text == "" {
		return 0, nil
	}
	milliseconds, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(milliseconds) || milliseconds > float64(maxWait.Milliseconds()) {
		return 0, fmt.Errorf("x-delay: %.40q is not a number of milliseconds up to 365 days", text)
	}
	return time.Duration(math.Ceil(max(milliseconds, 0))) * time.Millisecond, nil
}
