package release

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/redis/go-redis/v9"
	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/redial-notifier/redial/internal/e2e/faults"
	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

// upgrade is today's binary on the stores of a release. Their times are left as they were, so nearly everything is overdue.
type upgrade struct {
	*testing.T
	snapshot
	redial   *rig.Redial
	merchant *rig.Merchant
	broker   *rig.Broker
	redis    *redis.Client
}

func TestWhatAReleaseStoredOpensWholeAndGoesOnUpItsLadder(t *testing.T) {
	eachRelease(t, func(t *testing.T, release recording) {
		files, err := filepath.Glob(filepath.Join(string(release), "snapshot*.json"))
		if err != nil || len(files) == 0 {
			t.Fatalf("the release has no snapshot: %v", err)
		}
		for _, file := range files {
			t.Run(filepath.Base(file), func(t *testing.T) {
				t.Parallel()
				u := upgrade{T: t, snapshot: decode[snapshot](t, release.read(t, filepath.Base(file)))}
				u.merchant = rig.NewMerchant(t, rig.Status(http.StatusInternalServerError, "not yet"))
				server := faults.StartRedis(t)
				u.redis, u.redial = faults.Client(t, server), u.prepare(t, u.merchant, server)
				u.broker = rig.Connect(t, rig.Shared.RabbitMQ.URL(), u.Namespace)
				u.restoreTheStores(release)
				u.expectAllToOpenAndGoOn()
			})
		}
	})
}

func (u upgrade) restoreTheStores(release recording) {
	u.deleteQueuesAtTheEnd()
	for _, key := range u.Keys {
		rig.Check(u, u.redis.Restore(u.Context(), key.Name, key.TTL, string(key.Dump)).Err())
		if strings.Contains(key.Name, "}:host:") && u.redis.HExists(u.Context(), key.Name, "at").Val() {
			// A failure rate fades with age. Dated a little ahead, it is still as the release showed it when it is compared.
			rig.Check(u, u.redis.HSet(u.Context(), key.Name, "at", time.Now().Add(time.Minute).UnixMilli()).Err())
		}
	}
	if u.Database != "" {
		u.redial.Use(release.restoreDatabase(u.T, u.Database))
	}
	for _, mark := range u.Marks {
		restoreMark(u.T, u.broker, u.Namespace+"."+mark)
	}
	for _, queue := range u.Queues {
		queue.restore(u.T, u.broker, u.Namespace)
	}
}

func (u upgrade) expectAllToOpenAndGoOn() {
	// While Redis refuses writes no attempt can start, so the records stand still to be compared.
	rig.Check(u, u.redis.ACLSetUser(u.Context(), "default", "-@write").Err())
	u.redial.Launch()
	u.expectTheSameAnswers(u.Answers)
	u.redial.Kill()
	rig.Check(u, u.redis.ACLSetUser(u.Context(), "default", "+@all").Err())

	u.redial.Start()
	u.expectTheSameAnswers(u.ArchiveAnswers)
	u.resumeOnceTheRestHaveMoved()
	u.awaitRest()
	for _, o := range u.Orders {
		u.expectTheRestOfTheLadder(o)
		if repeat := call(u.T, u.redial, "POST /v1/notifications", o.Submitted); repeat.status != http.StatusOK {
			u.Errorf("%s: submitting it again gives %d, and not 200 for a repeat: %s", o.ID, repeat.status, repeat.body)
		}
	}
	u.expectOnlyTheExhaustedInTheLastQueues()
	u.expectTheUnheardResults()
	u.expectAReplayToArrive("exhausted")
	if u.Database != "" {
		u.expectAReplayToArrive("archived-in-the-clear")
		u.expectAReplayToArrive("archived-sealed")
		u.expectTheTotalsToMatchTheRows()
	}
}

// deleteQueuesAtTheEnd lets the test run again in one process, although its namespace is fixed.
func (u upgrade) deleteQueuesAtTheEnd() {
	u.Cleanup(func() {
		u.redial.Kill()
		for _, queue := range u.Queues {
			rig.Check(u, u.broker.Use(func(channel *amqp.Channel) error {
				_, err := channel.QueueDelete(u.Namespace+"."+queue.Name, false, false, false)
				return err
			}))
		}
	})
}

// expectTheSameAnswers lets an object have new fields, and nothing else differ.
func (u upgrade) expectTheSameAnswers(answers map[string]json.RawMessage) {
	for route, recorded := range answers {
		var answer reply
		rig.Eventually(u, route+" is answered", func() bool { // the connections may not be up yet
			answer = call(u.T, u.redial, route, "")
			return answer.status != http.StatusServiceUnavailable
		})
		if route == "GET /v1/hosts" {
			answer.body, recorded = u.byName(answer.body), []byte(u.byName(string(recorded)))
		}
		today := u.values(answer.body)
		for path, want := range u.values(string(recorded)) {
			if today[path] != want {
				u.Errorf("%s: %s was %s, and is %s", route, path, want, cmp.Or(today[path], "gone"))
			}
		}
	}
}

// byName sorts a list of hosts. Their own order is by the trouble of the moment, and is nothing that was stored.
func (u upgrade) byName(document string) string {
	list := decode[struct {
		Items []json.RawMessage `json:"items"`
		Total int               `json:"total"`
	}](u.T, document)
	name := func(item json.RawMessage) string { return decode[wire.Host](u.T, string(item)).Host }
	slices.SortFunc(list.Items, func(a, b json.RawMessage) int { return cmp.Compare(name(a), name(b)) })
	sorted, err := json.Marshal(list)
	rig.Check(u, err)
	return string(sorted)
}

// values describes each value of a JSON document, by its path.
func (u upgrade) values(document string) map[string]string {
	values := map[string]string{}
	eachValue("", decode[any](u.T, document), func(path string, value any) {
		switch value := value.(type) {
		case map[string]any:
		case []any:
			values[path] = fmt.Sprintf("a list of %d", len(value))
		default:
			values[path] = fmt.Sprintf("%#v", value)
		}
	})
	return values
}

// recorded is a record as the release showed it. It is empty for the notification that was still in the intake queue.
func (u upgrade) recorded(id string) wire.Record {
	for _, answers := range []map[string]json.RawMessage{u.Answers, u.ArchiveAnswers} {
		if answer, found := answers["GET /v1/notifications/"+id]; found {
			return decode[wire.Record](u.T, string(answer))
		}
	}
	return wire.Record{}
}

// resumeOnceTheRestHaveMoved checks that the release's pause is still in force, before it lifts it.
func (u upgrade) resumeOnceTheRestHaveMoved() {
	u.merchant.Await(2, "first-rung")
	u.merchant.Await(2, "in-intake")
	host := u.recorded("held-paused").Host
	for _, request := range u.merchant.Calls() {
		if strings.Contains(request.URI, host) {
			u.Errorf("%s was sent to a paused host", request.ID)
		}
	}
	_, err := u.redial.API.SetPaused(u.Context(), host, false)
	rig.Check(u, err)
}

// awaitRest waits for the end of every ladder, and for the messages of the finished notifications to surface and be dropped.
func (u upgrade) awaitRest() {
	for _, o := range u.Orders {
		if len(u.owed(o)) > 0 {
			u.redial.Reaches(o.ID, wire.Exhausted)
		}
	}
	for _, queue := range []string{"intake", "delay.20s", "delay.5s", "delay.1s", "ready"} {
		rig.Eventually(u, queue+" is empty", func() bool { return u.broker.Depth(queue) == 0 })
	}
}

// expectOnlyTheExhaustedInTheLastQueues looks for each exhausted notification once in its queue, and for no new rejection.
func (u upgrade) expectOnlyTheExhaustedInTheLastQueues() {
	exhausted := 0
	for _, o := range u.Orders {
		if len(u.owed(o)) > 0 || u.recorded(o.ID).State == wire.Exhausted {
			exhausted++
		}
	}
	rig.Eventually(u, fmt.Sprint("the exhausted queue holds ", exhausted), func() bool { return u.broker.Depth("exhausted") == exhausted })
	rejected, err := u.redial.API.Rejected(u.Context(), 100)
	rig.Check(u, err)
	if before := decode[wire.List[wire.Rejected]](u.T, string(u.Answers["GET /v1/rejected"])); len(rejected.Items) != len(before.Items) {
		u.Errorf("messages of the release were rejected: %+v", rejected.Items)
	}
}

// owed is the order's requests, or none if it is not due soon. One is scheduled as far ahead as can be, and falls due a year after
// its recording.
func (u upgrade) owed(o order) []int {
	if u.recorded(o.ID).NextAttemptAt.After(soon) {
		return nil
	}
	return o.Owed
}

// soon is the latest due time that the test waits for.
var soon = time.Now().Add(time.Minute)

func (u upgrade) expectTheRestOfTheLadder(o order) {
	before, requests, owed := u.recorded(o.ID), u.merchant.Calls(o.ID), u.owed(o)
	after, err := u.redial.API.Get(u.Context(), o.ID)
	rig.Check(u, err)
	if len(requests) != len(owed) {
		u.Errorf("%s had %d requests, and was owed one for each of the rungs %v", o.ID, len(requests), owed)
		return
	}
	if len(owed) == 0 && after.State != before.State {
		u.Errorf("%s was %s, and is %s", o.ID, before.State, after.State)
	}
	sameEvent := func(a, b wire.Event) bool { return reflect.DeepEqual(a, b) }
	if kept := len(before.History); len(after.History) < kept+len(owed) || !slices.EqualFunc(after.History[:kept], before.History, sameEvent) {
		u.Errorf("%s had the history %+v, and has %+v", o.ID, before.History, after.History)
	}
	status, err := u.redial.API.Status(u.Context())
	rig.Check(u, err)
	ladder := status.Ladders[after.Profile]
	for i, request := range requests {
		u.expectAsSubmitted(o, request)
		if want := before.Attempts + i + 1; request.Attempt != want {
			u.Errorf("%s: attempt %d came with the number %d", o.ID, want, request.Attempt)
		}
		due := before.NextAttemptAt
		if i > 0 && owed[i] != owed[i-1] {
			due = requests[i-1].At.Add(time.Duration(ladder[owed[i]]))
		}
		if request.At.Before(due) {
			u.Errorf("%s: the attempt of rung %d came %v early", o.ID, owed[i], due.Sub(request.At))
		}
	}
}

func (u upgrade) expectAsSubmitted(o order, request rig.Call) {
	submitted, err := wire.Parse([]byte(o.Submitted))
	rig.Check(u, err)
	if request.Method != cmp.Or(submitted.Method, http.MethodPost) || request.URI != cmp.Or(o.MovedTo, submitted.NotifyURL) ||
		request.Body != string(submitted.Bytes()) || request.Header.Get("Content-Type") != cmp.Or(submitted.ContentType, "application/json") {
		u.Errorf("%s arrived as %+v", o.Submitted, request)
	}
	if submitted.After != "" && slices.ContainsFunc(u.merchant.Calls(submitted.After), func(call rig.Call) bool { return call.At.After(request.At) }) {
		u.Errorf("%s arrived while %s was still pending", o.ID, submitted.After)
	}
	if submitted.Merchant == "m-1" { // who has signingSecret, in a file or in the database
		verifier, err := standard.NewWebhook(signingSecret)
		rig.Check(u, err)
		rig.Check(u, verifier.Verify([]byte(request.Body), request.Header))
	}
	for name, value := range submitted.Headers {
		if got := request.Header.Get(name); got != value {
			u.Errorf("%s arrived with %s: %q, want %q", o.ID, name, got, value)
		}
	}
}

func (u upgrade) expectAReplayToArrive(id string) {
	u.merchant.Answer(rig.Status(http.StatusOK, ""))
	u.redial.Retry(id)
	u.redial.Reaches(id, wire.Delivered)
	u.expectAsSubmitted(u.Orders[slices.IndexFunc(u.Orders, func(o order) bool { return o.ID == id })], u.merchant.Await(1, id)[0])
}

// expectTheUnheardResults consumes those that waited in the queue, and those that were still in Redis's outbox.
func (u upgrade) expectTheUnheardResults() {
	if len(u.Unheard) == 0 {
		return
	}
	results := rig.ConsumeResults(u, u.Namespace, rig.Shared.RabbitMQ.URL())
	for _, id := range u.Unheard {
		results.Await(id, u.recorded(id).State)
	}
}

// expectTheTotalsToMatchTheRows shows that the release's totals are read, and corrected by today's writes.
func (u upgrade) expectTheTotalsToMatchTheRows() {
	u.redial.AwaitArchived()
	listed, reported := map[wire.State]int{}, map[wire.State]int{}
	for _, record := range u.redial.ListAll(wire.Query{Filter: wire.Filter{State: "delivered,exhausted,cancelled"}}, nil) {
		listed[record.State]++
	}
	for _, line := range u.redial.Report(wire.ByHost).Items {
		reported[wire.Delivered] += line.Delivered
		reported[wire.Exhausted] += line.Exhausted
		reported[wire.Cancelled] += line.Cancelled
	}
	rig.Equal(u, "the report", reported, listed)
}
