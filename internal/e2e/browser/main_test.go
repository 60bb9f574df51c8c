// Package browser tests the real binary's console and portal in a headless Chromium.
package browser

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

func TestMain(m *testing.M) {
	stop := startChromium()
	defer stop()
	rig.Main(m)
}

// The default profile has one rung, and "slow" waits an hour for its second.
const profiles = `
profiles.default.ladder = ["0s"]
profiles.slow.ladder = ["0s", "1h"]
`

const operatorToken = "secret-of-the-operator"

// desk is a test with an instance of its own, which asks for no token until it is locked.
type desk struct {
	*testing.T
	redial *rig.Redial
	url    string // where the browser finds the console
}

// newDesk lets each of prepare change the instance before it starts.
func newDesk(t *testing.T, prepare ...func(*rig.Redial)) *desk {
	t.Parallel()
	redial := rig.New(t, profiles)
	for _, change := range prepare {
		change(redial)
	}
	return &desk{T: t, redial: redial.Start(), url: redial.URL}
}

// lock gives the running instance an operator's token, so that from now on it asks for one.
func (d *desk) lock() { d.lockAs("on-call") }

func giveToken(r *rig.Redial, name string) {
	r.Write("token", operatorToken)
	r.Write("config.toml", profiles+`tokens = [{ name = "`+name+`", role = "operator", token_file = "token" }]`)
}

func (d *desk) lockAs(name string) {
	giveToken(d.redial, name)
	d.redial.Signal(syscall.SIGHUP)
	rig.Eventually(d, "the config is reloaded", func() bool { return strings.Contains(d.redial.Log(), "config reloaded") })
	d.redial.API = d.redial.Client(operatorToken)
}

// submitMany submits copies of a notification, with the ids prefix-0, prefix-1 and so on.
func (d *desk) submitMany(prefix string, count int, model wire.Notification) {
	d.Helper()
	batch := make([]wire.Notification, count)
	for i := range batch {
		batch[i] = model
		batch[i].ID = fmt.Sprint(prefix, "-", i)
	}
	results, err := d.redial.API.SendBatch(d.Context(), batch)
	rig.Check(d, err)
	for _, result := range results {
		if result.Error != "" {
			d.Fatalf("%+v", result)
		}
	}
}

func (d *desk) awaitCount(state wire.State, count int) {
	d.Helper()
	d.redial.Status(fmt.Sprint(count, " are ", state), func(status wire.Status) bool { return status.Counts[state] == count })
}

func (d *desk) setPaused(host string, paused bool) {
	d.Helper()
	_, err := d.redial.API.SetPaused(d.Context(), host, paused)
	rig.Check(d, err)
}

// reject publishes messages that are not notifications, and waits until they are set aside.
func (d *desk) reject(bodies ...string) {
	broker := rig.Connect(d, rig.Shared.RabbitMQ.URL(), d.redial.Namespace())
	for _, body := range bodies {
		broker.Publish("", amqp.Publishing{Body: []byte(body)})
	}
	rig.Eventually(d, "the messages are rejected", func() bool { return broker.Depth("rejected") == len(bodies) })
}

// failingMerchant answers 503 with this reply.
func (d *desk) failingMerchant(reply string) *rig.Merchant {
	return rig.NewMerchant(d, rig.Status(http.StatusServiceUnavailable, reply))
}

// awaitTrail waits for any entry that has gone by way of Redis, because the database was slow to take it.
func (d *desk) awaitTrail() {
	d.redial.Status("no entry of the trail waits", func(status wire.Status) bool { return !rig.Warns(status, "audit trail") })
}
