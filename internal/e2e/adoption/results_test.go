//go:build adoption

package adoption

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/internal/localstack"
	"github.com/redial-notifier/redial/notifier/wire"
)

func (p production) testResultsConsumer(t *testing.T) {
	merchant, admin, dir := rig.NewMerchant(t, rig.Status(http.StatusOK, "")), rig.Connect(t, p.node.URL(), "redial"), t.TempDir()
	first := admin.Peek("results")
	admin.Publish("results", amqp.Publishing{Body: first.Body}) // a repeat
	admin.Publish("", amqp.Publishing{Body: []byte(`{"id": "no-url"}`)})

	consumer, err := localstack.Spawn(command("docs/examples", []string{"AMQP_URL=" + p.resultsURL}, python, "results.py", dir+"/results"),
		filepath.Join(dir, "log"))
	rig.Check(t, err)
	defer consumer.Kill()
	p.redial.Send(wire.Notification{ID: "last", NotifyURL: merchant.URL})
	rig.Eventually(t, "the consumer has every result", func() bool {
		return strings.Contains(consumer.Log(), "delivered last\n") && strings.Contains(consumer.Log(), "rejected no-url\n") &&
			strings.Contains(p.control(t, "list_queues", "name", "messages"), "redial.results\t0\n")
	})
	if times := strings.Count(consumer.Log(), " "+decode[wire.Result](t, string(first.Body)).ID+"\n"); times != 1 {
		t.Errorf("a repeated result was acted on %d times:\n%s", times, consumer.Log())
	}
}
