// Package e2e tests the real binary on real servers, as its users meet it.
package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "6") // these tests mostly wait, so cores are not the limit
	rig.Main(m)
}

var (
	acknowledge = rig.Status(http.StatusOK, "success")
	refuse      = rig.Status(http.StatusInternalServerError, "out of order")
)

const asForm = "Content-Type: application/x-www-form-urlencoded"

func hang(_ http.ResponseWriter, r *http.Request, _ rig.Call) { <-r.Context().Done() }

// ladder is a config whose default profile has these waits. More of the profile's keys may follow it.
func ladder(waits ...string) string {
	return `[profiles.default]` + "\n" + `ladder = ["` + strings.Join(waits, `", "`) + `"]` + "\n"
}

// start runs the test in parallel, on an instance of its own.
func start(t *testing.T, config string) *rig.Redial {
	t.Helper()
	t.Parallel()
	return rig.New(t, config).Start()
}

// shortenGrace restarts the instance with a recovery.grace of one second. A test that counts messages calls it once they are in their
// tiers, because Redial publishes a second message if a busy RabbitMQ takes longer than the grace to confirm the first.
func shortenGrace(r *rig.Redial) {
	r.Stop()
	r.Env["REDIAL_RECOVERY_GRACE"] = "1s"
	r.Start()
}

func connect(t *testing.T, r *rig.Redial) *rig.Broker {
	return rig.Connect(t, rig.Shared.RabbitMQ.URL(), r.Namespace())
}

type reply struct {
	status int
	header http.Header
	body   string
}

func newRequest(t *testing.T, r *rig.Redial, route, body string, headers ...string) *http.Request {
	t.Helper()
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(t.Context(), method, r.URL+path, strings.NewReader(body))
	rig.Check(t, err)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
		if name == "Host" {
			request.Host = value
		}
	}
	return request
}

// call makes a request such as "POST /v1/notifications", with headers such as "Name: value".
func call(t *testing.T, r *rig.Redial, route, body string, headers ...string) reply {
	t.Helper()
	return exchangeWith(t, http.DefaultClient.Do, newRequest(t, r, route, body, headers...))
}

// exchangeOnce follows no redirect.
func exchangeOnce(t *testing.T, request *http.Request) reply {
	t.Helper()
	return exchangeWith(t, http.DefaultTransport.RoundTrip, request)
}

func exchangeWith(t *testing.T, send func(*http.Request) (*http.Response, error), request *http.Request) reply {
	t.Helper()
	response, err := send(request)
	rig.Check(t, err)
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	rig.Check(t, err)
	return reply{status: response.StatusCode, header: response.Header, body: string(text)}
}

func (r reply) expect(t *testing.T, status int, parts ...string) reply {
	t.Helper()
	if r.status != status {
		t.Fatalf("status %d, want %d: %s", r.status, status, r.body)
	}
	contains(t, r.body, parts...)
	return r
}

func decode[Document any](t *testing.T, text string) (document Document) {
	t.Helper()
	rig.Check(t, json.Unmarshal([]byte(text), &document))
	return document
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%s", part, text)
		}
	}
}

// run runs a command that must succeed, and returns its standard output.
func run(t *testing.T, r *rig.Redial, arguments ...string) string {
	t.Helper()
	var stderr strings.Builder
	command := r.Command(arguments...)
	command.Stderr = &stderr
	output, err := command.Output()
	if err != nil {
		t.Fatalf("redial %v: %v\n%s%s", arguments, err, output, &stderr)
	}
	return string(output)
}

// fail runs a command that must fail, and returns all that it printed.
func fail(t *testing.T, r *rig.Redial, arguments ...string) string {
	t.Helper()
	output, err := r.Command(arguments...).CombinedOutput()
	if err == nil {
		t.Fatalf("redial %v succeeded:\n%s", arguments, output)
	}
	return string(output)
}

func sendMany(t *testing.T, r *rig.Redial, count int, notification wire.Notification) (ids []string) {
	t.Helper()
	return r.SendMany(count, notification)
}

func awaitCount(r *rig.Redial, state wire.State, count int) wire.Status {
	return r.Status(fmt.Sprint(count, " are ", state), func(s wire.Status) bool { return s.Counts[state] == count })
}

func awaitRung(r *rig.Redial, id string, rung int) wire.Record {
	return r.Record(id, fmt.Sprint("is on rung ", rung), func(record wire.Record) bool { return record.Rung == rung })
}

func awaitHeld(r *rig.Redial, id, reason string) wire.Record {
	return r.Record(id, "is held: "+reason, func(record wire.Record) bool { return record.Held == reason })
}

func awaitDepth(t *testing.T, broker *rig.Broker, queue string, depth int) {
	t.Helper()
	rig.Eventually(t, fmt.Sprint(queue, " holds ", depth), func() bool { return broker.Depth(queue) == depth })
}
