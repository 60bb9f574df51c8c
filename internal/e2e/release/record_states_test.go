//go:build record

package release

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/redial-notifier/redial/internal/e2e/faults"
	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/internal/localstack"
	"github.com/redial-notifier/redial/internal/testproxy"
	"github.com/redial-notifier/redial/notifier/wire"
)

// A wait of 20s outlasts the recording, and is short enough for the upgrade test to sit through.
const (
	baseConfig = `recovery.grace = "2s"
retention.finished = "36500d"
profiles.default = { ladder = ["0s", "1s", "20s", "1s"], timeout = "30s" }
profiles.patient.ladder = ["20s", "1s"]
profiles.once.ladder = ["0s"]
profiles.stuck.ladder = ["0s", "20s", "1s"]
profiles.signed = { signing = "standard", secrets_dir = "secrets" }
results.queue = true
retention.hot = "0s"
retention.archive = "36500d"
retention.audit = "36500d"
`
	passingProfile = `profiles.passing.ladder = ["0s", "1s"]` + "\n"

	shop, movedShop, pausedShop, busyShop, limitedShop = "127.0.0.11:9", "127.0.0.12:9", "127.0.0.13:9", "127.0.0.14:9", "127.0.0.15:9"

	hostLimits = `hosts."` + busyShop + `".concurrency = 1
hosts."` + limitedShop + `".rate = 0.01
`
)

// recorder leads a release into every state that it can store.
type recorder struct {
	*testing.T
	snapshot
	redial    *rig.Redial
	merchant  *rig.Merchant
	broker    *rig.Broker
	toBroker  *testproxy.Proxy
	brokerCut chan struct{}
}

// With no database, all is stored in the clear. With one, the first notification is, and the rest are sealed.
func TestRecordStates(t *testing.T) {
	for file, database := range map[string]string{"snapshot.json": "", "snapshot-sqlite.json": sqlite, "snapshot-postgresql.json": postgres} {
		t.Run(file, func(t *testing.T) { recordStates(t, file, database) })
	}
}

func recordStates(t *testing.T, file, database string) {
	release := recordingOf(t)
	r := &recorder{T: t, brokerCut: make(chan struct{})}
	r.Namespace = strings.ToLower("release-" + strings.ReplaceAll(*releaseName, ".", "-") + database)
	r.Config, r.Database = baseConfig+passingProfile, database
	redis := faults.StartRedis(t)
	r.merchant, r.broker = rig.NewMerchant(t, r.reply), rig.Connect(t, rig.Shared.RabbitMQ.URL(), r.Namespace)
	r.redial, r.toBroker = r.prepare(t, r.merchant, redis), testproxy.Start(t, localstack.Loopback(rig.Shared.RabbitMQ.Port))
	r.redial.Env["REDIAL_RABBITMQ_URLS"] = "amqp://guest:guest@" + r.toBroker.Address
	var db rig.Database
	if database != "" {
		db = newDatabase(t, database)
	}
	r.redial.Use(db).Start().AwaitFormat(2)

	if database != "" {
		r.archiveSomeAndBeginSealing()
	}
	r.loseAProfileAndAKey()
	r.finishSome()
	r.leaveSomeWaiting()
	r.holdSome()
	r.Answers = map[string]json.RawMessage{}
	r.keepAnswer("GET /v1/rejected")
	r.cutTheBroker()
	r.keepAnswers()
	r.redial.Kill()

	r.Keys, r.Queues, r.Marks = dumpRedis(t, redis), drainQueues(t, r.broker, r.Namespace), listMarks(t, r.Namespace)
	r.expectEveryMessage()
	if database != "" {
		release.write(t, dumpName(database), dumpDatabase(t, db))
	}
	encoded, err := json.MarshalIndent(r.snapshot, "", " ")
	rig.Check(t, err)
	release.write(t, file, string(encoded))
}

func (r *recorder) reply(w http.ResponseWriter, request *http.Request, call rig.Call) {
	switch call.ID {
	case "unreported":
		<-r.brokerCut
		fallthrough
	case "delivered", "erased", "took-the-rate", "archived-in-the-clear", "archived-sealed":
		fmt.Fprint(w, "success")
		return
	case "leased":
		<-request.Context().Done()
	case "unqueued":
		<-r.brokerCut
	case "exhausted":
		w.Header().Set("Content-Type", "text/plain; charset=gbk")
	}
	w.WriteHeader(http.StatusInternalServerError)
	fmt.Fprint(w, call.Body)
}

// add notes an order. The fields are more of its JSON, and a text body that would change if it were encoded again is the default.
func (r *recorder) add(id, host, fields string, owed ...int) order {
	if !strings.Contains(fields, `"body`) {
		fields += `,"body":{"total":1.10,  "note":"<é\u00e9>"}`
	}
	o := order{ID: id, Owed: owed, Submitted: fmt.Sprintf(`{"id":%q,"notify_url":"http://%s/notify?b=2&a=1"%s}`, id, host, fields)}
	r.Orders = append(r.Orders, o)
	return o
}

func (r *recorder) submit(id, host, fields string, owed ...int) {
	r.Helper()
	r.succeed("POST /v1/notifications", r.add(id, host, fields, owed...).Submitted)
}

func (r *recorder) succeed(route, body string) string {
	r.Helper()
	answer := call(r.T, r.redial, route, body)
	if answer.status/100 != 2 {
		r.Fatalf("%s: %+v", route, answer)
	}
	return answer.body
}

func (r *recorder) awaitRung(id string, rung int) {
	r.redial.Record(id, fmt.Sprint("is on rung ", rung), func(record wire.Record) bool { return record.Rung == rung })
}

func (r *recorder) awaitHeld(id, reason string) {
	r.redial.Record(id, "is held: "+reason, func(record wire.Record) bool { return record.Held == reason })
}

func (r *recorder) archiveSomeAndBeginSealing() {
	r.submit("archived-in-the-clear", shop, binaryWithHeaders)
	r.redial.Reaches("archived-in-the-clear", wire.Delivered)
	r.redial.AwaitMovedOut()
	r.Config += `encryption.key_file = "store.key"
profiles.kept = { signing = "standard", merchant_keys = true }
`
	r.redial.Reload("config.toml", r.Config)
	r.redial.Status("it seals", func(status wire.Status) bool {
		return len(status.Instances) == 1 && status.Instances[0].SealingKey != ""
	})
	r.submit("archived-sealed", shop, binaryWithHeaders)
	r.redial.Reaches("archived-sealed", wire.Delivered)
	r.succeed("POST /v1/merchants/m-1/keys", "")
	r.succeed("POST /v1/merchants/m-1/keys", `{"secret":"`+signingSecret+`"}`)
	r.succeed("POST /v1/merchants/m-1/keys", `{"scheme":"standard-ed25519"}`)
}

func (r *recorder) loseAProfileAndAKey() {
	r.submit("held-profile", shop, `,"profile":"passing","delay":"2s"`, 0, 1)
	r.submit("held-key", shop, `,"profile":"signed","merchant":"m-1","delay":"2s"`, 0, 1, 2, 3)
	r.redial.Stop()
	r.redial.Write("config.toml", strings.Replace(r.Config, passingProfile, "", 1)+hostLimits)
	rig.Check(r, os.Remove(filepath.Join(r.redial.Dir, "secrets", "m-1")))
	r.redial.Start()
	r.awaitHeld("held-profile", "profile")
	r.awaitHeld("held-key", "key")
}

const binaryWithHeaders = `,"method":"PUT","body_base64":"tqm1pT0xAP8=","content_type":"application/octet-stream",` +
	`"headers":{"X-Shop":"7","Authorization":"Bearer not-a-secret"},"merchant":"m-7","reference":"order-1"`

func (r *recorder) finishSome() {
	r.submit("delivered", shop, `,"merchant":"m-7","reference":"order-1"`)
	r.submit("exhausted", shop, `,"profile":"once"`+binaryWithHeaders)
	r.broker.Publish("", amqp.Publishing{MessageId: "rejected", ContentType: "application/json", Body: []byte(`{"notify_uri":""}`)})
	r.submit("erased", shop, `,"merchant":"m-7","reference":"order-2"`)
	r.redial.Reaches("erased", wire.Delivered)
	r.succeed("POST /v1/notifications/erased/erase", "")
	r.Unheard = []string{"delivered", "exhausted", "cancelled", "unreported"}
	r.redial.Reaches("delivered", wire.Delivered)
	r.redial.Reaches("exhausted", wire.Exhausted)
	rig.Eventually(r, "a message is rejected", func() bool { return r.broker.Depth("rejected") == 1 })
}

func (r *recorder) leaveSomeWaiting() {
	r.submit("first-rung", shop, `,"profile":"patient"`, 0, 1)
	r.submit("later-rung", shop, binaryWithHeaders, 2, 3)
	r.submit("scheduled", shop, `,"delay":"20s"`, 0, 1, 2, 3)
	r.submit("scheduled-for-next-year", shop, `,"delay":"365d"`, 0, 1, 2, 3)
	r.submit("follower", shop, `,"after":"first-rung"`, 0, 1, 2, 3)
	r.submit("moved-in", shop, `,"start_rung":2,"delay":"20s"`, 2, 3)
	if r.Database != "" {
		r.submit("with-a-kept-key", shop, `,"profile":"kept","merchant":"m-1","delay":"20s"`, 0, 1, 2, 3)
	}
	r.submit("cancelled", shop, "")
	r.submit("extra-attempt", pausedShop, "", 2, 2, 3) // an operator's attempt uses no rung
	r.submit("retargeted", shop, "", 2, 3)
	moved := "http://" + movedShop + "/moved"
	r.Orders[len(r.Orders)-1].MovedTo = moved
	for _, id := range []string{"later-rung", "cancelled", "extra-attempt", "retargeted"} {
		r.awaitRung(id, 2)
	}
	r.succeed("POST /v1/notifications/cancelled/cancel", "")
	r.succeed("POST /v1/notifications/retargeted/retry", `{"notify_url":"`+moved+`"}`)
	r.redial.Record("retargeted", "has failed at its new URL", func(record wire.Record) bool {
		return record.History[len(record.History)-1].Number == 3
	})
}

func (r *recorder) holdSome() {
	r.succeed("POST /v1/hosts/"+pausedShop+"/pause", "")
	r.succeed("POST /v1/notifications/extra-attempt/retry", "")
	r.submit("held-paused", pausedShop, "", 0, 1, 2, 3)
	r.submit("leased", busyShop, "", 0, 1, 2, 3) // an interrupted attempt uses no rung
	r.submit("took-the-rate", limitedShop, "")
	r.merchant.Await(1, "leased")
	r.redial.Reaches("took-the-rate", wire.Delivered)
	r.submit("held-busy", busyShop, "", 0, 1, 2, 3)
	r.submit("held-rate", limitedShop, "", 0, 1, 2, 3)
	for id, reason := range map[string]string{"follower": "after", "extra-attempt": "paused", "held-paused": "paused", "held-busy": "busy", "held-rate": "rate"} {
		r.awaitHeld(id, reason)
	}
}

// cutTheBroker leaves one record without the message for its next rung, one result in the outbox, and one submission unread.
func (r *recorder) cutTheBroker() {
	r.submit("unqueued", shop, `,"profile":"stuck"`, 1, 2)
	r.submit("unreported", shop, "")
	r.merchant.Await(2, "unqueued", "unreported")
	r.toBroker.Stop()
	close(r.brokerCut)
	r.awaitRung("unqueued", 1)
	r.redial.Reaches("unreported", wire.Delivered)
	r.redial.Status("every failure is counted", func(status wire.Status) bool { // or a host's statistics could still change
		attempts := 0
		for _, minute := range status.Recent {
			attempts += minute.Acknowledged + minute.Failed
		}
		return attempts == len(r.merchant.Calls())-1 // the leased one has not ended
	})
	r.broker.Publish("", amqp.Publishing{ContentType: "application/json", Body: []byte(r.add("in-intake", shop, "", 0, 1, 2, 3).Submitted)})
}

func (r *recorder) keepAnswers() {
	if r.Database != "" {
		r.redial.AwaitMovedOut()
		defer r.setArchiveAnswersApart()
	}
	for _, o := range r.Orders {
		if o.ID != "in-intake" {
			r.keepAnswer("GET /v1/notifications/" + o.ID)
		}
	}
	for _, path := range []string{"notifications", "notifications?state=pending&host=" + pausedShop, "notifications?merchant=m-7",
		"notifications?reference=order-1", "export/with-credentials", "exhausted", "hosts"} {
		r.keepAnswer("GET /v1/" + path)
	}
	// The rest of the status describes the moment, and not what is stored.
	status := decode[map[string]json.RawMessage](r.T, r.succeed("GET /v1/status", ""))
	r.Answers["GET /v1/status"] = fmt.Appendf(nil, `{"counts":%s,"held":%s,"rungs":%s,"oldest_pending":%s}`,
		status["counts"], status["held"], status["rungs"], status["oldest_pending"])
}

// setArchiveAnswersApart is needed because an instance cannot use its database while Redis refuses writes.
func (r *recorder) setArchiveAnswersApart() {
	r.ArchiveAnswers = map[string]json.RawMessage{}
	for route, answer := range r.Answers {
		switch state := decode[struct{ State wire.State }](r.T, string(answer)).State; {
		case state == wire.Delivered || state == wire.Cancelled:
			r.ArchiveAnswers[route] = answer
			delete(r.Answers, route)
		case strings.HasPrefix(route, "GET /v1/export") || strings.HasPrefix(route, "GET /v1/notifications") && state == "" && !strings.Contains(route, "state="):
			delete(r.Answers, route) // it has both kinds
		}
	}
	const ended = "state=delivered,cancelled"
	for _, path := range []string{"notifications?" + ended, "notifications?merchant=m-7&" + ended, "notifications?reference_prefix=order&" + ended,
		"export/with-credentials?" + ended, "merchants/m-1/keys",
		"audit?until=" + time.Now().UTC().Format(time.RFC3339Nano)} {
		r.ArchiveAnswers["GET /v1/"+path] = json.RawMessage(r.succeed("GET /v1/"+path, ""))
	}
	r.keepAnswer("GET /v1/export/with-credentials?state=pending,exhausted")
}

func (r *recorder) keepAnswer(route string) { r.Answers[route] = json.RawMessage(r.succeed(route, "")) }

// expectEveryMessage refuses a recording that missed a message on its way between two queues, or was so slow that a wait ran out.
func (r *recorder) expectEveryMessage() {
	holds := func(queue storedQueue, id string) bool {
		return slices.ContainsFunc(queue.Messages, func(message storedMessage) bool { return strings.Contains(string(message.Body), `"`+id+`"`) })
	}
	for _, o := range r.Orders {
		if len(o.Owed) > 0 && !slices.ContainsFunc(r.Queues, func(queue storedQueue) bool { return holds(queue, o.ID) }) {
			r.Errorf("no message of %s was found; record again", o.ID)
		}
	}
	for _, id := range []string{"first-rung", "later-rung", "cancelled"} {
		if !slices.ContainsFunc(r.Queues, func(queue storedQueue) bool { return queue.Name == "delay.20s" && holds(queue, id) }) {
			r.Errorf("%s is not in its tier; record again", id)
		}
	}
}
