package e2e

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/internal/localstack"
	"github.com/redial-notifier/redial/notifier/wire"
)

func submission(merchant *rig.Merchant) []byte {
	return []byte(`{"notify_url":"` + merchant.URL + `"}`)
}

func nestedHeaders(depth int) amqp.Table {
	headers := amqp.Table{}
	for range depth {
		headers = amqp.Table{"deep": headers}
	}
	return headers
}

func TestAnIntakeMessageIsTakenOrSetAsideWhateverItsHeaders(t *testing.T) {
	r := start(t, ladder("0s"))
	merchant, broker := rig.NewMerchant(t, acknowledge), connect(t, r)
	publish := func(id string, headers amqp.Table) {
		broker.Publish("", amqp.Publishing{MessageId: id, Headers: headers, Body: submission(merchant)})
	}
	// RabbitMQ allows a frame of this size, and the library does not.
	broker.Publish("", amqp.Publishing{Headers: amqp.Table{"h": strings.Repeat("x", 131_046)}, Body: []byte(`{"id":"big","notify_url":"` + merchant.URL + `"}`)})
	publish("deep", nestedHeaders(33))
	publish("long", amqp.Table{"long": make([]any, 8193)})
	publish("later", amqp.Table{"x-delay": int32(3_600_000), "deep": nestedHeaders(33)})
	publish("unknown-delay", amqp.Table{"x-delay": nestedHeaders(33)})
	publish("plain", nil)
	for _, id := range []string{"big", "deep", "long", "plain"} {
		r.Reaches(id, wire.Delivered)
	}
	if later := r.Reaches("later", wire.Pending); time.Until(later.NextAttemptAt) < 50*time.Minute {
		t.Errorf("its x-delay was an hour, and it is due at %v", later.NextAttemptAt)
	}
	awaitDepth(t, broker, "rejected", 1)
	contains(t, run(t, r, "dlq", "rejected"), "x-delay")
	if calls, connections := len(merchant.Calls()), strings.Count(r.Log(), "connected to RabbitMQ"); calls != 4 || connections != 1 {
		t.Errorf("%d requests, and it connected %d times", calls, connections)
	}
}

// poisoner makes a message at which every AMQP 0-9-1 reader loses its connection, and cures it.
type poisoner struct {
	url     string // for Redial
	publish func(queue, id string, body []byte)
	cure    func(queue string)
}

// newPoisoner uses a real AMQP 1.0 publisher and the runbook's cure on RabbitMQ 4. RabbitMQ 3.10 stores no such
// message, so there a relay drops the connection that is sent one.
func newPoisoner(t *testing.T, r *rig.Redial, broker *rig.Broker) poisoner {
	url := rig.Shared.RabbitMQ.URL()
	if strings.HasPrefix(fmt.Sprint(broker.Properties["version"]), "3.") {
		const mark = "drop the connection here"
		var cured atomic.Bool
		address := startCuttingRelay(t, func(sent []byte) bool { return !cured.Load() && bytes.Contains(sent, []byte(mark)) })
		return poisoner{url: "amqp://guest:guest@" + address + "/%2F", cure: func(string) { cured.Store(true) },
			publish: func(queue, id string, body []byte) {
				broker.Publish(queue, amqp.Publishing{MessageId: id, Type: mark, Body: body})
			}}
	}
	python := func(arguments ...string) string {
		command := exec.CommandContext(t.Context(), "/usr/bin/python3", arguments...) // Debian's, which has Qpid Proton
		command.Env = append(os.Environ(), "AMQP_URL="+url)
		output, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", arguments[0], err, output)
		}
		return string(output)
	}
	return poisoner{url: url,
		publish: func(queue, id string, body []byte) {
			python("testdata/publish_amqp10.py", url, "/queues/"+r.Namespace()+"."+queue, id, string(body))
		},
		cure: func(queue string) {
			contains(t, python("../../docs/examples/unstick.py", r.Namespace()+"."+queue), "1 fixed")
		}}
}

// startCuttingRelay passes connections on to the shared RabbitMQ, and closes one instead of passing back what cut picks.
func startCuttingRelay(t *testing.T, cut func(sent []byte) bool) (address string) {
	listener, err := (&net.ListenConfig{}).Listen(t.Context(), "tcp", localstack.Loopback(0))
	rig.Check(t, err)
	var relays sync.WaitGroup
	t.Cleanup(func() { _ = listener.Close(); relays.Wait() })
	relay := func(client net.Conn) {
		defer func() { _ = client.Close() }()
		context.AfterFunc(t.Context(), func() { _ = client.Close() })
		server, err := (&net.Dialer{}).DialContext(t.Context(), "tcp", localstack.Loopback(rig.Shared.RabbitMQ.Port))
		if err != nil {
			return
		}
		relays.Go(func() { _, _ = io.Copy(server, client); _ = server.Close() })
		for sent := make([]byte, 64<<10); ; {
			size, err := server.Read(sent)
			if err != nil || cut(sent[:size]) {
				return
			}
			_, _ = client.Write(sent[:size])
		}
	}
	relays.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			relays.Go(func() { relay(client) })
		}
	})
	return listener.Addr().String()
}

func startWithPoisoner(t *testing.T) (*rig.Redial, *rig.Broker, poisoner) {
	t.Parallel()
	r := rig.New(t, ladder("0s"))
	broker := connect(t, r)
	poison := newPoisoner(t, r, broker)
	r.Env["REDIAL_RABBITMQ_URLS"] = poison.url
	return r.Start(), broker, poison
}

func saysIntakeIsStuck(status wire.Status) bool {
	return slices.ContainsFunc(status.Warnings, func(warning string) bool { return strings.Contains(warning, "intake is stuck") })
}

func TestAMessageThatBreaksIntakesConnectionHarmsNothingElseAndTheCureLosesNothing(t *testing.T) {
	r, broker, poison := startWithPoisoner(t)
	merchant, answer := rig.NewMerchant(t, acknowledge), make(chan struct{})
	slow := rig.NewMerchant(t, func(w http.ResponseWriter, request *http.Request, call rig.Call) {
		select {
		case <-answer:
			acknowledge(w, request, call)
		case <-request.Context().Done():
		}
	})
	inFlight := r.Send(wire.Notification{NotifyURL: slow.URL})
	slow.Await(1)

	poison.publish("intake", "poison", submission(merchant))
	behind := []string{"first", "second", "third"}
	for _, id := range behind {
		broker.Publish("", amqp.Publishing{MessageId: id, Body: submission(merchant)})
	}
	status := r.Status("intake is stuck", func(status wire.Status) bool {
		if !r.Ready() {
			t.Fatal("the instance is not ready")
		}
		return saysIntakeIsStuck(status)
	})
	contains(t, strings.Join(status.Warnings, "\n"), r.Namespace()+".intake", "runbook")
	close(answer)
	r.Reaches(inFlight, wire.Delivered)
	r.Reaches(r.Send(wire.Notification{NotifyURL: merchant.URL}), wire.Delivered)
	second := r.Sibling(ladder("0s")).Start() // An instance that starts now becomes ready too.
	second.Status("intake is stuck", saysIntakeIsStuck)

	poison.cure("intake")
	for _, id := range append(behind, "poison") {
		r.Reaches(id, wire.Delivered)
	}
	r.Status("the warning is gone", func(status wire.Status) bool { return !saysIntakeIsStuck(status) })
	log := r.Log()
	contains(t, log, r.Namespace()+".intake")
	lacks(t, log, r.Namespace()+".ready", "waiting for RabbitMQ")
	if warnings := strings.Count(log, "cannot consume"); warnings > 4 || len(merchant.Calls()) != 5 || len(slow.Calls()) != 1 {
		t.Errorf("%d warnings; %d and %d requests", warnings, len(merchant.Calls()), len(slow.Calls()))
	}
}

func TestSuchAMessageAmongTheRejectedFailsOnlyTheirList(t *testing.T) {
	r, broker, poison := startWithPoisoner(t)
	broker.Publish("", amqp.Publishing{MessageId: "ahead", Body: []byte("not JSON")})
	awaitDepth(t, broker, "rejected", 1)
	poison.publish("rejected", "poison", []byte("the poison's body"))
	contains(t, fail(t, r, "dlq", "rejected", "--clear", "--yes"), r.Namespace()+".rejected")
	r.Reaches(r.Send(wire.Notification{NotifyURL: rig.NewMerchant(t, acknowledge).URL}), wire.Delivered)
	lacks(t, r.Log(), "waiting for RabbitMQ")

	poison.cure("rejected")
	awaitDepth(t, broker, "rejected", 2)
	contains(t, run(t, r, "dlq", "rejected", "--json"), "not JSON", "the poison's body")
}
