package release

import (
	"encoding/json"
	"testing"
	"time"
	"unicode/utf8"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/internal/localstack"
)

// These protect nothing: they only let a profile sign, and an instance seal.
const (
	signingSecret = "whsec_dGhpcyBpcyBvbmx5IGZvciB0aGUgdGVzdHM="
	encryptionKey = "redial_key_dGhpcyBrZXkgaXMgb25seSBmb3IgdGhlIHRlc3RzLi4="
)

// snapshot is all that a release had stored at the moment it was killed, and what it said of that.
type snapshot struct {
	Namespace, Config string
	Orders            []order
	// Answers are the API's last answers, by route.
	Answers map[string]json.RawMessage
	Keys    []storedKey
	Queues  []storedQueue

	// The first release has none of the rest.

	// Marks are the exchanges by which RabbitMQ remembers a fact, without the namespace.
	Marks []string `json:",omitempty"`
	// Unheard are the ids whose results nobody has consumed.
	Unheard []string `json:",omitempty"`
	// Database is the kind of the archive, whose dump lies beside the snapshot.
	Database string `json:",omitempty"`
	// ArchiveAnswers are the Answers that need the database. They are about what has ended, and so they stay as they are.
	ArchiveAnswers map[string]json.RawMessage `json:",omitempty"`
}

// order is a notification, and what is still to become of it.
type order struct {
	ID string
	// Submitted is the producer's document. It is a string, so that its bytes stay as they were.
	Submitted string
	// MovedTo is the URL that an operator gave it.
	MovedTo string `json:",omitempty"`
	// Owed lists the rung of each request that it is still owed, if the merchant refuses them all.
	Owed []int
}

type storedKey struct {
	Name string
	Dump []byte        // as Redis's DUMP gives it
	TTL  time.Duration `json:",omitempty"`
}

type storedQueue struct {
	Name            string // without the namespace
	TextArguments   map[string]string
	NumberArguments map[string]int64
	Messages        []storedMessage
}

type storedMessage struct {
	ID, ContentType string          `json:",omitempty"`
	Time            time.Time       `json:",omitzero"`
	Headers         map[string]text `json:",omitempty"` // without those that RabbitMQ adds
	Body            text
}

// text is any bytes. It is written as a string if JSON can carry it, and else as {"base64": …}.
type text string

type binaryText struct {
	Bytes []byte `json:"base64"`
}

func (t text) MarshalJSON() ([]byte, error) {
	if utf8.ValidString(string(t)) {
		return json.Marshal(string(t))
	}
	return json.Marshal(binaryText{Bytes: []byte(t)})
}

func (t *text) UnmarshalJSON(encoded []byte) error {
	if encoded[0] == '"' {
		return json.Unmarshal(encoded, (*string)(t))
	}
	var binary binaryText
	err := json.Unmarshal(encoded, &binary)
	*t = text(binary.Bytes)
	return err
}

// prepare makes an instance with the snapshot's config and a Redis of its own. The merchant stands in as the proxy of every
// profile, since a recording cannot know its port. So nothing ever connects to the hosts that the notifications name.
func (s *snapshot) prepare(t *testing.T, merchant *rig.Merchant, redis *localstack.Redis) *rig.Redial {
	r := rig.New(t, s.Config)
	r.Env["REDIAL_NAMESPACE"] = s.Namespace
	r.Env["REDIAL_REDIS_URL"], r.Env["REDIAL_PROFILES_DEFAULT_PROXY"] = redis.URL(), "http://"+merchant.Host
	r.Write("secrets/m-1", signingSecret)
	r.Write("store.key", encryptionKey)
	return r
}

func restoreMark(t *testing.T, broker *rig.Broker, name string) {
	rig.Check(t, broker.Use(func(channel *amqp.Channel) error {
		return channel.ExchangeDeclare(name, amqp.ExchangeFanout, true, false, true, false, nil)
	}))
}

func (q storedQueue) restore(t *testing.T, broker *rig.Broker, namespace string) {
	arguments := amqp.Table{}
	for name, value := range q.TextArguments {
		arguments[name] = value
	}
	for name, number := range q.NumberArguments {
		arguments[name] = number
	}
	rig.Check(t, broker.Use(func(channel *amqp.Channel) error {
		_, err := channel.QueueDeclare(namespace+"."+q.Name, true, false, false, false, arguments)
		return err
	}))
	for _, message := range q.Messages {
		headers := amqp.Table{}
		for name, value := range message.Headers {
			headers[name] = string(value)
		}
		broker.Publish(q.Name, amqp.Publishing{MessageId: message.ID, ContentType: message.ContentType, Timestamp: message.Time,
			Headers: headers, Body: []byte(message.Body), DeliveryMode: amqp.Persistent})
	}
}
