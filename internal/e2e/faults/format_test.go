package faults

import (
	"bytes"
	"encoding/json"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

// fixture is a message as the first release with its format wrote it. Never change one: a new format gets new files.
func fixture(t *testing.T, name string) []byte {
	message, err := os.ReadFile("testdata/" + name)
	rig.Check(t, err)
	return message
}

func TestMessagesOfFormat1AreStillRead(t *testing.T) {
	t.Parallel()
	// The merchant stands in as the profile's proxy, since a fixture cannot know its port.
	merchant := rig.NewMerchant(t, rig.Status(http.StatusOK, ""))
	redial := rig.New(t, `profiles.shop.proxy = "http://`+merchant.Host+`"`).Start()
	broker := rig.Connect(t, rig.Shared.RabbitMQ.URL(), redial.Namespace())
	broker.Publish("ready", amqp.Publishing{Body: fixture(t, "format1-pending.json")})
	broker.Publish("exhausted", amqp.Publishing{Body: fixture(t, "format1-exhausted.json")})

	call := merchant.Await(1, "pending-1")[0]
	if call.Method != http.MethodPut || call.URI != "http://127.0.0.1:18099/notify?b=2&a=1" || call.Body != body("1") || call.Attempt != 2 ||
		call.Header.Get("X-Shop") != "7" || call.Header.Get("Content-Type") != "text/plain" {
		t.Errorf("the pending one arrived as %+v", call)
	}
	if record := redial.Reaches("pending-1", wire.Delivered); record.Rung != 1 || record.Merchant != "m-7" || record.Reference != "order-1" {
		t.Errorf("the pending one became %+v", record)
	}

	redial.Reaches("exhausted-1", wire.Exhausted)
	page, err := redial.API.List(t.Context(), wire.Query{Filter: wire.Filter{State: wire.Exhausted, Merchant: "m-7", Outcome: wire.OutcomeStatus}})
	if err != nil || len(page.Items) != 1 || page.Items[0].Attempts != 2 || !strings.Contains(page.Items[0].LastError, "500") {
		t.Fatalf("the exhausted are listed as %+v, %v", page.Items, err)
	}
	_, err = redial.API.Retry(t.Context(), "exhausted-1", wire.Retarget{})
	rig.Check(t, err)
	if call := merchant.Await(1, "exhausted-1")[0]; call.Body != "\xb6\xa9\xb5\xa5=1" || call.Attempt != 3 {
		t.Errorf("the exhausted one was replayed as %+v", call)
	}
}

func TestEachPartOfASharedMessageGoesItsOwnWay(t *testing.T) {
	t.Parallel()
	merchant := rig.NewMerchant(t, func(w http.ResponseWriter, _ *http.Request, call rig.Call) {
		if call.ID == "shared-2" {
			w.WriteHeader(http.StatusInternalServerError)
		}
	})
	redial := rig.New(t, `profiles.shop = { ladder = ["0s", "250ms"], proxy = "http://`+merchant.Host+`" }`).Start()
	broker := rig.Connect(t, rig.Shared.RabbitMQ.URL(), redial.Namespace())
	const damaged = `{"format":1,"id":"damaged"}`
	broker.Publish("ready", amqp.Publishing{Body: bytes.Replace(fixture(t, "format2-shared.json"), []byte(",\n"), []byte(",\n"+damaged+",\n"), 1)})

	redial.Reaches("shared-1", wire.Delivered)
	redial.Reaches("shared-2", wire.Exhausted)
	redial.Reaches("shared-3", wire.Delivered)
	for id, requests := range map[string]int{"1": 1, "2": 2, "3": 1} {
		if calls := merchant.Calls("shared-" + id); len(calls) != requests || calls[0].Body != body(id) {
			t.Errorf("part %s arrived as %+v", id, calls)
		}
	}
	var exhausted struct {
		Format int
		ID     string
	}
	rig.Check(t, json.Unmarshal(broker.Peek("exhausted").Body, &exhausted))
	if exhausted.Format != 1 || exhausted.ID != "shared-2" {
		t.Errorf("the exhausted queue has %+v", exhausted)
	}
	if rejected := broker.Peek("rejected").Body; string(rejected) != damaged {
		t.Errorf("the rejected queue has %s", rejected)
	}
	redial.Stop()
	rig.Eventually(t, "only those two messages are left", func() bool {
		return broker.Depth("ready") == 0 && broker.Depth("exhausted") == 1 && broker.Depth("rejected") == 1
	})
}

func TestTheMessageOfAFollowerStillWaitsForItsPredecessor(t *testing.T) {
	t.Parallel()
	merchant := rig.NewMerchant(t, rig.Status(http.StatusOK, ""))
	redial := rig.New(t, `profiles.shop.proxy = "http://`+merchant.Host+`"`).Start()
	redial.Send(wire.Notification{ID: "payment-1", NotifyURL: merchant.URL, Delay: wire.Duration(time.Hour)})
	rig.Connect(t, rig.Shared.RabbitMQ.URL(), redial.Namespace()).Publish("ready", amqp.Publishing{Body: fixture(t, "format2-follower.json")})
	redial.Record("refund-1", "is held", func(record wire.Record) bool { return record.Held == "after" })
	redial.Cancel("payment-1")
	if call := merchant.Await(1, "refund-1")[0]; call.Body != "refunded" {
		t.Errorf("it arrived as %+v", call)
	}
}

func TestASealedMessageStillOpens(t *testing.T) {
	t.Parallel()
	merchant, allZeros := rig.NewMerchant(t, rig.Status(http.StatusOK, "")), rig.Key{Line: "redial_key_" + strings.Repeat("A", 43) + "="}
	redial := rig.New(t, `profiles.shop.proxy = "http://`+merchant.Host+`"`).GiveKeys(allZeros).Start()
	rig.Connect(t, rig.Shared.RabbitMQ.URL(), redial.Namespace()).Publish("ready", amqp.Publishing{Body: fixture(t, "format2-sealed.json")})
	if call := merchant.Await(1, "sealed-1")[0]; call.Body != "paid" || call.URI != "http://127.0.0.1:18099/notify?a=1" || call.Header.Get("X-Shop") != "7" {
		t.Errorf("it arrived as %+v", call)
	}
}

func TestAMessageThatCannotBeReadIsSetAsideWithTheReason(t *testing.T) {
	t.Parallel()
	redial := rig.New(t, "").Start()
	broker := rig.Connect(t, rig.Shared.RabbitMQ.URL(), redial.Namespace())
	newer := func(name string) []byte {
		return bytes.Replace(fixture(t, name), []byte(`"format":1`), []byte(`"format":3`), 1)
	}
	for _, bad := range []struct {
		queue, reason string
		body          []byte
	}{
		{"ready", "unknown message format 3", newer("format1-pending.json")},
		{"exhausted", "unknown message format 3", newer("format1-exhausted.json")},
		{"exhausted", "unknown message format 2", fixture(t, "format2-shared.json")},
		{"ready", "not a message of Redial's own format", []byte("no JSON")},
	} {
		broker.Publish(bad.queue, amqp.Publishing{Body: bad.body})
		rig.Eventually(t, "it is rejected whole, as "+bad.reason, func() bool {
			rejected, _ := redial.API.Rejected(t.Context(), 10)
			return broker.Depth(bad.queue) == 0 && slices.ContainsFunc(rejected.Items, func(r wire.Rejected) bool {
				return strings.Contains(r.Reason, bad.reason) && r.Body == string(bad.body)
			})
		})
	}
}
