package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/redial-notifier/redial/internal/e2e/faults"
	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

const resultsOnQueue = "results.queue = true\n"

func consumeResults(t *testing.T, r *rig.Redial) *rig.Results {
	return rig.ConsumeResults(t, r.Namespace(), rig.Shared.RabbitMQ.URL())
}

func TestEachEndGivesTheSameResultOnTheQueueAndAtTheURL(t *testing.T) {
	atURL := rig.NewResults(t)
	producer := rig.NewMerchant(t, atURL.Reply)
	r := start(t, resultsOnQueue+"results.url = '"+producer.URL+"'\n"+ladder("0s", "100ms"))
	onQueue := consumeResults(t, r)
	good, bad := rig.NewMerchant(t, acknowledge), rig.NewMerchant(t, refuse)
	r.SendAll(
		wire.Notification{ID: "delivered", NotifyURL: "http://user:hunter2@" + good.Host + "/", Body: "card", Headers: map[string]string{"X-Key": "hunter2"}},
		wire.Notification{ID: "exhausted", NotifyURL: bad.URL, BodyBase64: []byte{0xff}, Merchant: "m-7", Reference: "order-1"},
		wire.Notification{ID: "cancelled", NotifyURL: good.URL, Delay: wire.Duration(rig.Patience)})
	r.Cancel("cancelled")

	for _, state := range []wire.State{wire.Delivered, wire.Exhausted, wire.Cancelled} {
		id := string(state)
		want := wire.Result{ResultID: onQueue.Await(id, state).ResultID, Record: r.Reaches(id, state)}
		want.Body, want.BodyBase64, want.BodyText, want.Headers = "", nil, "", nil
		for where, results := range map[string]*rig.Results{"queue": onQueue, "URL": atURL} {
			if diff := cmp.Diff(want, results.Await(id, state)); diff != "" {
				t.Errorf("%s, at the %s (-record +result):\n%s", id, where, diff)
			}
		}
	}
	awaitCount(r, wire.Pending, 0)
	faults.AwaitWorkers(t, r)
	for _, call := range producer.Await(4) { // the fourth is that of AwaitWorkers
		lacks(t, call.Body, "hunter2", `"body"`, `"body_base64"`, `"headers"`, "redial-result:")
	}
}

func TestAReplayThatEndsAgainHasANewResultID(t *testing.T) {
	r := start(t, resultsOnQueue+ladder("0s"))
	results := consumeResults(t, r)
	id := r.Send(wire.Notification{NotifyURL: rig.NewMerchant(t, refuse).URL})
	first := results.Await(id, wire.Exhausted)
	r.Retry(id)
	rig.Eventually(t, "a second result has come", func() bool { return len(results.Of(id)) == 2 })
	if second := results.Of(id)[1]; second.ResultID == first.ResultID || second.State != wire.Exhausted || second.Attempts != 2 {
		t.Errorf("after %+v came %+v", first, second)
	}
}

func TestAnIntakeMessageThatIsSetAsideGivesAResultWithWhateverIDItHas(t *testing.T) {
	r := start(t, resultsOnQueue)
	broker, results := connect(t, r), consumeResults(t, r)
	for id, message := range map[string]amqp.Publishing{
		"no-url":        {Body: []byte(`{"id":"no-url"}`)},
		"1001":          {Body: []byte(`{"id":1001,"notify_url":"http://127.0.0.1:1/","start_rung":-1}`)},
		"cut-short":     {Body: []byte(`{"id":"cut-short","notify_u`)},
		"of-a-property": {Body: []byte("no JSON"), MessageId: "of-a-property"},
		"":              {Body: []byte("\xff")},
	} {
		broker.Publish("", message)
		if result := results.Await(id, wire.RejectedAtIntake); result.LastError == "" {
			t.Errorf("%+v gives no reason", result)
		}
	}
	awaitDepth(t, broker, "rejected", 5)
}

func TestResultsBeginWithAReloadAndLeaveNothingBehindUntilThen(t *testing.T) {
	r, redis := startWithOwnRedis(t, "")
	broker, merchant := connect(t, r), rig.NewMerchant(t, acknowledge)
	r.Reaches(r.Send(wire.Notification{NotifyURL: merchant.URL}), wire.Delivered)
	if depth, keys := broker.Depth("results"), redis.Keys(t.Context(), r.Key("outbox*")).Val(); depth != -1 || len(keys) > 0 {
		t.Errorf("while results are off, their queue has the depth %d and Redis has %q", depth, keys)
	}
	r.Reload("config.toml", resultsOnQueue)
	id := r.Send(wire.Notification{NotifyURL: merchant.URL})
	message := broker.Peek("results")
	result := decode[wire.Result](t, string(message.Body))
	if result.ID != id || message.MessageId != result.ResultID || message.DeliveryMode != amqp.Persistent || message.ContentType != "application/json" {
		t.Errorf("%+v", message)
	}
}

func TestAQueueThatNobodyConsumesWarnsEarlyStopsAtItsLimitAndStopsNoDelivery(t *testing.T) {
	const limit = 50
	r := start(t, resultsOnQueue+"results.limit = 50")
	broker, model := connect(t, r), wire.Notification{NotifyURL: rig.NewMerchant(t, acknowledge).URL}
	sendOneByOne := func(count int) {
		for range count {
			r.Reaches(r.Send(model), wire.Delivered)
		}
	}
	sendOneByOne(limit / 10)
	r.AwaitWarning("5 results wait for a consumer", "results.limit")
	sendOneByOne(limit)
	status := r.Status("each result is queued or dropped", func(s wire.Status) bool {
		return s.Results.Outbox == 0 && s.Results.InQueue+s.Results.Dropped == limit+limit/10
	})
	// The depth that Redial goes by can lack the result that was on its way when it asked.
	if depth := broker.Depth("results"); depth < limit || depth > limit+1 || !rig.Warns(status, "results have been dropped") {
		t.Errorf("the queue has %d, and the warnings are %q", depth, status.Warnings)
	}
	r.AwaitMetrics(fmt.Sprint(`redial_results_waiting{in="queue"} `, status.Results.InQueue), "redial_results_limit 50",
		fmt.Sprint("redial_results_dropped_total ", status.Results.Dropped))
	contains(t, run(t, r, "status"), "results waiting", "in the queue")

	results := consumeResults(t, r)
	r.Status("the queue is empty", func(s wire.Status) bool { return s.Results.InQueue == 0 })
	rig.Eventually(t, "results are published again", func() bool {
		id := r.Send(model)
		r.Reaches(id, wire.Delivered)
		return len(results.Of(id)) > 0
	})
}

func TestAResultsURLThatIsDownStopsNoProducerAndGetsAllThatFitOnceItIsBack(t *testing.T) {
	const limit, sent = 20, 25
	producer := rig.NewMerchant(t, rig.Status(http.StatusGone, ""))
	r := start(t, "limits.pending = 5\nresults = { url = '"+producer.URL+"', profile = 'results', limit = 20 }\n"+
		"profiles.results = { ladder = ['0s'], stop_status = ['410'] }")
	merchant := rig.NewMerchant(t, acknowledge)
	var ids []string
	for range sent {
		ids = append(ids, r.Reaches(r.Send(wire.Notification{NotifyURL: merchant.URL}), wire.Delivered).ID)
	}
	r.Status("the rest are dropped", func(s wire.Status) bool {
		return *s.Results == wire.ResultBacklog{Limit: limit, ForURL: limit, Dropped: sent - limit, LastDroppedAt: s.Results.LastDroppedAt}
	})
	r.AwaitWarning("20 results wait for results.url")
	first := producer.Calls()[0].ID
	producer.Await(3, first) // past its ladder, and past its stop_status
	if record := r.Reaches(first, wire.Pending); record.Reference != ids[0] || !strings.HasPrefix(first, "redial-result:") {
		t.Errorf("%+v", record)
	}

	results := rig.NewResults(t)
	producer.Answer(results.Reply)
	for _, id := range ids[:limit] {
		results.Await(id, wire.Delivered)
	}
	r.Status("none waits", func(s wire.Status) bool { return s.Results.ForURL == 0 && s.Counts[wire.Exhausted] == 0 })
}
