//go:build adoption

package adoption

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

// oldWaits are the queues of the ladder in docs/moving-in.md, by their rung.
var oldWaits = []struct {
	queue string
	wait  time.Duration
}{{"notify", 0}, {"notify.wait.5s", 5 * time.Second}, {"notify.wait.30s", 30 * time.Second}, {"notify.wait.5m", 5 * time.Minute}}

// oldLadder is a hand-built one whose workers have been stopped.
type oldLadder struct {
	t        *testing.T
	channel  *amqp.Channel
	merchant *rig.Merchant
}

func buildOldLadder(t *testing.T, merchant *rig.Merchant) oldLadder {
	channel, err := rig.Connect(t, rig.Shared.RabbitMQ.URL(), "").Channel()
	rig.Check(t, err)
	rig.Check(t, channel.Confirm(false))
	queues := map[string]amqp.Table{"notify": nil, "notify.dead": nil}
	for _, rung := range oldWaits[1:] {
		queues[rung.queue] = amqp.Table{"x-message-ttl": rung.wait.Milliseconds(), "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "notify"}
	}
	for queue, arguments := range queues {
		_, err = channel.QueueDeclare(queue, true, false, false, false, arguments)
		rig.Check(t, err)
	}
	return oldLadder{t, channel, merchant}
}

func (l oldLadder) publish(queue string, message amqp.Publishing) {
	confirmation, err := l.channel.PublishWithDeferredConfirm("", queue, false, false, message)
	if err != nil || !confirmation.Wait() {
		l.t.Fatalf("%s did not take a message: %v", queue, err)
	}
}

// owe leaves an order in a queue as the old worker would, and returns its id in Redial.
func (l oldLadder) owe(queue, order string, message amqp.Publishing) string {
	message.Body = fmt.Appendf(nil, `{"order": %q, "url": %q, "payload": "total=1.10&é"}`, order, l.merchant.URL)
	l.publish(queue, message)
	return "paid-" + order
}

func (l oldLadder) depth(queue string) int {
	found, err := l.channel.QueueDeclarePassive(queue, true, false, false, false, nil)
	rig.Check(l.t, err)
	return found.Messages
}

func TestTheStepsForMovingInLoseNoCallbackAndRestartNone(t *testing.T) {
	const flowing = 200
	page := read(t, "docs/moving-in.md")
	r := rig.New(t, find(t, page, "(?s)```toml\n(.*?)```")).Start()
	steps := find(t, page, "(?s)```sh\n(.*?)```")
	r.Write("move_in.py", read(t, "docs/examples/move_in.py"))
	follow := func(steps string) (string, error) {
		said, err := command(r.Dir, []string{"PATH=" + filepath.Dir(r.Binary) + ":" + filepath.Dir(python),
			"AMQP_URL=" + rig.Shared.RabbitMQ.URL(), "REDIAL_SERVER=" + r.URL}, "sh", "-ec", steps).CombinedOutput()
		return string(said), err
	}
	merchant := rig.NewMerchant(t, rig.Status(http.StatusInternalServerError, ""))
	old, rungs := buildOldLadder(t, merchant), map[string]int{}

	aMinuteAgo := time.Now().Add(-time.Minute).Truncate(time.Second)
	stamped := old.owe("notify.wait.5m", "stamped", amqp.Publishing{Timestamp: aMinuteAgo})
	unstamped := old.owe("notify.wait.5m", "unstamped", amqp.Publishing{})
	rungs[old.owe("notify", "new", amqp.Publishing{})] = 0
	rungs[old.owe("notify.wait.30s", "expired", amqp.Publishing{Expiration: "0"})] = 2
	for i := range flowing { // these expire one after another while the script reads
		rungs[old.owe("notify.wait.5s", fmt.Sprint(i), amqp.Publishing{Timestamp: time.Now(), Expiration: fmt.Sprint(5 * i)})] = 1
	}
	rig.Eventually(t, "some have come back to the work queue", func() bool { return old.depth("notify") > 2 })

	// The host is paused, so that each can be seen on the rung on which it arrived.
	r.SetPaused(merchant.Host, true)
	began := time.Now()
	rig.Eventually(t, "a run accepts nothing new", func() bool {
		said, err := follow(steps)
		if err != nil {
			t.Fatalf("%v: %s", err, said)
		}
		return strings.HasPrefix(said, "0 accepted")
	})
	for id, due := range map[string]time.Time{stamped: aMinuteAgo.Add(5 * time.Minute), unstamped: began.Add(5 * time.Minute)} {
		if record := r.Reaches(id, wire.Pending); record.Rung != 3 || record.NextAttemptAt.Before(due) || record.NextAttemptAt.Sub(due) > 30*time.Second {
			t.Errorf("%+v was due at %v", record, due)
		}
	}
	for id, rung := range rungs {
		if record := r.Reaches(id, wire.Pending); record.Rung != rung {
			t.Errorf("%s was on rung %d, and is on %d", id, rung, record.Rung)
		}
	}
	r.SetPaused(merchant.Host, false)
	for id := range rungs {
		if call := merchant.Await(1, id)[0]; call.Body != "total=1.10&é" {
			t.Errorf("%+v", call)
		}
	}

	dead := old.owe("notify.dead", "dead", amqp.Publishing{})
	if said, err := follow(strings.Replace(steps, " >", " notify.dead=0 >", 1)); err != nil || r.Reaches(dead, wire.Exhausted).Attempts != 1 {
		t.Errorf("with the dead-letter queue: %v: %s", err, said)
	}
	old.publish("notify", amqp.Publishing{Body: []byte("no JSON")})
	if said, err := follow(steps); err == nil || !strings.Contains(said, "cannot convert b'no JSON'") {
		t.Errorf("with an unreadable message: %v: %s", err, said)
	}
	rig.Eventually(t, "the old ladder still has every message", func() bool {
		return old.depth("notify")+old.depth("notify.wait.5m") == len(rungs)+3
	})
}
