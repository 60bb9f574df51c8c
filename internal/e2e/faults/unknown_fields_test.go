package faults

import (
	"bytes"
	"net/http"
	"slices"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

func TestAnUnknownFieldOfARecordSurvivesEveryRewrite(t *testing.T) {
	t.Parallel()
	redial, merchant := rig.New(t, `profiles.default.ladder = ["0s", "1ms"]`), rig.NewMerchant(t, rig.Status(http.StatusInternalServerError, ""))
	client := GiveRedis(t, redial)
	id := redial.Start().Send(wire.Notification{NotifyURL: merchant.URL, Delay: wire.Duration(wire.MaxDelay)})
	key := []string{redial.Key("r:" + id)}
	place, err := client.Eval(t.Context(), `local fields = cmsgpack.unpack(redis.call('GET', KEYS[1]))
		fields[29], fields[30], fields[31], fields[32] = fields[29] or 0, '', 0, 0 -- today's last fields, which may be left out
		fields[#fields + 1] = 'from a later release'
		redis.call('SET', KEYS[1], cmsgpack.pack(fields))
		return #fields`, key).Int()
	rig.Check(t, err)
	expectFieldIn := func(state wire.State) {
		t.Helper()
		redial.Reaches(id, state)
		field, err := client.Eval(t.Context(), `return cmsgpack.unpack(redis.call('GET', KEYS[1]))[tonumber(ARGV[1])]`, key, place).Text()
		if field != "from a later release" {
			t.Fatalf("once it is %s, field %d is %q: %v", state, place, field, err)
		}
	}

	redial.Cancel(id)
	expectFieldIn(wire.Cancelled)
	redial.Retry(id)
	expectFieldIn(wire.Exhausted)
	merchant.Answer(rig.Status(http.StatusOK, ""))
	redial.Retry(id)
	expectFieldIn(wire.Delivered)
}

func TestAnUnknownMemberOfAMessageSurvivesEveryRewrite(t *testing.T) {
	t.Parallel()
	// The fixture has had one attempt, and stands on the second rung. The merchant stands in as its profile's proxy.
	const id, member = "pending-1", `"later":{"exact":[12345678901234567890,"x"]}`
	merchant := rig.NewMerchant(t, rig.Status(http.StatusInternalServerError, ""))
	begin := func(t *testing.T, redial *rig.Redial) *rig.Broker {
		broker := rig.Connect(t, rig.Shared.RabbitMQ.URL(), redial.Start().Namespace())
		broker.Publish("ready", amqp.Publishing{Body: bytes.Replace(fixture(t, "format1-pending.json"), []byte("{"), []byte("{"+member+","), 1)})
		return broker
	}
	config := func(lastRung string) string {
		return `profiles.shop = { proxy = "http://` + merchant.Host + `", ladder = ["0s", "1ms", "` + lastRung + `"] }`
	}
	expectMember := func(t *testing.T, broker *rig.Broker, queue, attempts string) {
		t.Helper()
		var bodies []string
		rig.Eventually(t, queue+" has the message of attempt "+attempts, func() bool {
			bodies = slices.DeleteFunc(broker.Bodies(queue), func(body string) bool { return !strings.Contains(body, `"attempts":`+attempts+",") })
			return len(bodies) > 0
		})
		if !strings.Contains(bodies[0], member) {
			t.Fatalf("in %s, after attempt %s, the member is gone: %s", queue, attempts, bodies[0])
		}
	}

	t.Run("a climb", func(t *testing.T) {
		t.Parallel()
		expectMember(t, begin(t, rig.New(t, config("1h"))), "delay.1h", "2")
	})
	t.Run("exhaustion, the loss of each store, and a replay", func(t *testing.T) {
		t.Parallel()
		redial := rig.New(t, config("1ms"))
		client := GiveRedis(t, redial)
		broker := begin(t, redial)
		expectMember(t, broker, "exhausted", "3")

		rig.Check(t, client.FlushAll(t.Context()).Err())
		redial.Reaches(id, wire.Exhausted)
		rig.Eventually(t, "its message is destroyed", func() bool { return broker.Purge("exhausted") > 0 })
		expectMember(t, broker, "exhausted", "3")

		redial.Retry(id)
		expectMember(t, broker, "exhausted", "6")
	})
}
