//go:build record

package release

import (
	"cmp"
	"encoding/json"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/redial-notifier/redial/internal/e2e/faults"
	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/internal/localstack"
)

func dumpRedis(t *testing.T, server *localstack.Redis) (keys []storedKey) {
	redis := faults.Client(t, server)
	names, err := redis.Keys(t.Context(), "*").Result()
	rig.Check(t, err)
	for _, name := range slices.Sorted(slices.Values(names)) {
		dump, err := redis.Dump(t.Context(), name).Bytes()
		rig.Check(t, err)
		ttl, err := redis.PTTL(t.Context(), name).Result()
		rig.Check(t, err)
		keys = append(keys, storedKey{Name: name, Dump: dump, TTL: max(ttl, 0)})
	}
	return keys
}

// drainQueues takes every message of a namespace. It returns the tiers last, as their targets must be declared before them.
func drainQueues(t *testing.T, broker *rig.Broker, namespace string) []storedQueue {
	queues := listQueues(t, namespace)
	slices.SortFunc(queues, func(a, b storedQueue) int { return cmp.Compare(b.Name, a.Name) })
	rig.Check(t, broker.Use(func(channel *amqp.Channel) error {
		for i := range slices.Backward(queues) { // the tiers first, since they still expire into the ready queue
			for {
				delivery, found, err := channel.Get(namespace+"."+queues[i].Name, true)
				if err != nil {
					return err
				}
				if !found {
					break
				}
				queues[i].Messages = append(queues[i].Messages, newStoredMessage(delivery))
			}
		}
		return nil
	}))
	return queues
}

func newStoredMessage(delivery amqp.Delivery) storedMessage {
	headers := map[string]text{}
	for name, value := range delivery.Headers {
		if !strings.HasPrefix(name, "x-") {
			headers[name] = text(value.(string))
		}
	}
	return storedMessage{ID: delivery.MessageId, ContentType: delivery.ContentType, Time: delivery.Timestamp.UTC(), Headers: headers, Body: text(delivery.Body)}
}

// listQueues asks rabbitmqctl, because AMQP cannot tell a queue's arguments.
func listQueues(t *testing.T, namespace string) (queues []storedQueue) {
	listing, err := rig.Shared.RabbitMQ.Control(t.Context(), "list_queues", "--silent", "--formatter", "json", "name", "arguments")
	rig.Check(t, err)
	type listed struct {
		Name      string
		Arguments [][3]json.RawMessage // a name, a type and a value
	}
	for _, found := range decode[[]listed](t, listing) {
		name, ours := strings.CutPrefix(found.Name, namespace+".")
		if !ours {
			continue
		}
		queue := storedQueue{Name: name, TextArguments: map[string]string{}, NumberArguments: map[string]int64{}}
		for _, argument := range found.Arguments {
			name, kind, value := decode[string](t, string(argument[0])), decode[string](t, string(argument[1])), string(argument[2])
			if kind == "longstr" {
				queue.TextArguments[name] = decode[string](t, value)
			} else {
				queue.NumberArguments[name] = decode[int64](t, value)
			}
		}
		queues = append(queues, queue)
	}
	return queues
}

// listMarks returns a namespace's exchanges, but for the one that producers publish to.
func listMarks(t *testing.T, namespace string) (marks []string) {
	listing, err := rig.Shared.RabbitMQ.Control(t.Context(), "list_exchanges", "--silent", "name")
	rig.Check(t, err)
	for _, exchange := range strings.Fields(listing) {
		if name, ours := strings.CutPrefix(exchange, namespace+"."); ours && name != "intake" {
			marks = append(marks, name)
		}
	}
	return marks
}

// psqlCommand matches the lines that only a recent psql knows.
var psqlCommand = regexp.MustCompile(`(?m)^\\(un)?restrict .*\n`)

func dumpDatabase(t *testing.T, db rig.Database) string {
	command := exec.Command("sqlite3", db.File, ".dump")
	if db.Kind == postgres {
		command = exec.Command(filepath.Join(rig.SharedPostgres(t).Bin, "pg_dump"), "--no-owner", db.URL)
	}
	dump, err := command.Output()
	rig.Check(t, err)
	return strings.TrimSpace(psqlCommand.ReplaceAllString(string(dump), ""))
}
