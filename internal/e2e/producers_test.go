package e2e

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

func TestWhatCouldNeverBeSentAsMeantIsRefusedAtEveryIntake(t *testing.T) {
	t.Parallel()
	r := rig.New(t, `profiles.form.content_type = "Application/x-www-form-urlencoded; charset=utf-8"
profiles.xml.content_type = "text/xml"
profiles.text.content_type = "text/plain"
profiles.keyed = { signing = "standard", secrets_dir = "keys" }`)
	r.Write("keys/known", "whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3")
	merchant, broker := rig.NewMerchant(t, acknowledge), connect(t, r.Start())
	document := func(members string) string { return `{"notify_url":"` + merchant.URL + `",` + members + "}" }
	refused := map[string]string{
		`"profile":"form","body":{"a":1}`:                                "the encoded form as a string",
		`"profile":"form","body":[1]`:                                    "the encoded form as a string",
		`"profile":"xml","body":{"a":1}`:                                 "the XML as a string",
		`"profile":"keyed"`:                                              "merchant: is required",
		`"profile":"keyed","merchant":"acme/7"`:                          "merchant: must be able to name a key file",
		`"profile":"keyed","merchant":".acme"`:                           "merchant: must be able to name a key file",
		`"profile":"keyed","merchant":"` + strings.Repeat("商", 86) + `"`: "merchant: must be able to name a key file",
		`"deliver_at":1700000000`:                                        "2030-01-01T00:00:00Z",
	}
	for members, words := range refused {
		call(t, r, submit, document(members)).expect(t, http.StatusBadRequest, words)
		call(t, r, submit+"/batch", `{"notifications":[`+document(members)+"]}").expect(t, http.StatusOK, `"status":400`, words)
		r.Write("in.jsonl", document(members))
		contains(t, fail(t, r, "send", "--file", "in.jsonl"), "line 1: ", words)
		broker.Publish("", amqp.Publishing{Body: []byte(document(members))})
	}
	awaitDepth(t, broker, "rejected", len(refused))
	contains(t, fail(t, r, "send", merchant.URL, "--profile", "form", "--body", `{"a": 1}`), "the encoded form as a string")
	call(t, r, "GET /v1/notifications", "").expect(t, http.StatusOK, `{"items":[]}`)

	for members, want := range map[string]string{
		`"profile":"form","body":"a=1"`:                                                       "Application/x-www-form-urlencoded; charset=utf-8 a=1",
		`"profile":"form","body":"{\"a\":1}"`:                                                 `Application/x-www-form-urlencoded; charset=utf-8 {"a":1}`,
		`"profile":"form","body":{"a": 1},"content_type":"application/json"`:                  `application/json {"a": 1}`,
		`"profile":"form","body":{"a": 1},"content_type":"application/x-www-form-urlencoded"`: `application/x-www-form-urlencoded {"a": 1}`,
		`"profile":"text","body":{"a": 1}`:                                                    `text/plain {"a": 1}`,
		`"profile":"keyed","merchant":"known"`:                                                "application/json ",
	} {
		id := decode[wire.Record](t, call(t, r, submit, document(members)).expect(t, http.StatusAccepted).body).ID
		if got := merchant.Await(1, id)[0]; got.Header.Get("Content-Type")+" "+got.Body != want {
			t.Errorf("%s arrived as %+v", members, got)
		}
		run(t, r, "retry", id, "--notify-url", merchant.URL+"/moved") // a retarget is not a new submission, and names no merchant
	}
	awaitHeld(r, r.Send(wire.Notification{NotifyURL: merchant.URL, Profile: "keyed", Merchant: "soon"}), "key")
}

func hashOf(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func TestATransportsKeyAlwaysGivesTheSameID(t *testing.T) {
	r := start(t, ladder("0s"))
	merchant, broker := rig.NewMerchant(t, acknowledge), connect(t, r)
	document := `{"notify_url":"` + merchant.URL + `"}`
	for key, id := range map[string]string{"paid-8": "paid-8", "payment.succeeded.8": hashOf("payment.succeeded.8"),
		"订单 8/a+b=": hashOf("订单 8/a+b="), strings.Repeat("k", 255): hashOf(strings.Repeat("k", 255))} {
		broker.Publish("", amqp.Publishing{MessageId: key, Body: []byte(document)})
		r.Reaches(id, wire.Delivered)
		call(t, r, submit, document, "Idempotency-Key: "+key).expect(t, http.StatusOK, `"id":"`+id+`"`)
		call(t, r, submit, document, `Idempotency-Key: "`+key+`"`).expect(t, http.StatusOK, `"id":"`+id+`"`)
	}
	call(t, r, submit, `{"id":"payment.succeeded.8",`+document[1:]).expect(t, http.StatusBadRequest, "id: must be")

	statuses := func(key string, documents ...string) (got string) {
		answer := call(t, r, submit+"/batch", `{"notifications":[`+strings.Join(documents, ",")+"]}", "Idempotency-Key: "+key)
		for _, result := range decode[wire.BatchResults](t, answer.body).Results {
			got += fmt.Sprint(result.Status, " ")
		}
		return got
	}
	other, third, own := `{"body":1,`+document[1:], `{"body":2,`+document[1:], `{"id":"own",`+document[1:]
	for _, c := range [][2]string{
		{statuses("night.1", document, own, other, document), "202 202 202 202 "},
		{statuses("night.1", document, own, other, document), "200 200 200 200 "},
		{statuses("night.1", other, third), "200 202 "}, // a part of it again, and more under the same key
		{statuses("night.2", other, own), "202 200 "},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
	awaitCount(r, wire.Delivered, 10)
}

// RabbitMQ takes a user_id only from the account of that name, and the tests' account is guest.
func TestAMessageBelongsToTheProducerThatItsUserIDNames(t *testing.T) {
	t.Parallel()
	config := func(role string) string {
		return fmt.Sprintf(`tokens = [{name = "guest", role = %q, token_file = "guest"}, {name = "rival", role = "producer", token_file = "rival"}]`, role)
	}
	r := rig.New(t, config("viewer"))
	r.Write("guest", secretOf("guest"))
	r.Write("rival", secretOf("rival"))
	r.API = r.Client(secretOf("guest"))
	broker := connect(t, r.Start())
	publish := func(id, user string) {
		broker.Publish("", amqp.Publishing{MessageId: id, UserId: user, Body: []byte(`{"notify_url":"http://127.0.0.1:1/","delay":"1h"}`)})
	}
	publish("by-a-viewer", "guest")
	publish("unsigned", "")
	if owner := r.Reaches("by-a-viewer", wire.Pending).SubmittedBy + r.Reaches("unsigned", wire.Pending).SubmittedBy; owner != "" {
		t.Errorf("a message that names no producer belongs to %q", owner)
	}

	r.Reload("config.toml", config("producer"))
	publish("owned", "guest")
	r.Reaches("owned", wire.Pending)
	as := func(name string) string { return "Authorization: Bearer " + secretOf(name) }
	call(t, r, "GET /v1/notifications/unsigned", "", as("guest")).expect(t, http.StatusNotFound)
	call(t, r, submit+"/owned/cancel", "", as("rival")).expect(t, http.StatusNotFound)
	call(t, r, submit+"/owned/cancel", "", as("guest")).expect(t, http.StatusOK, `"state":"cancelled"`, `"submitted_by":"guest"`)
}

func TestSendingAJSONArrayGivesOneMessage(t *testing.T) {
	r := start(t, ladder("0s"))
	r.Write("all.json", "[\n"+strings.Repeat(`  {"notify_url": "http://127.0.0.1:1/"},`+"\n", 3)+`  {"notify_url": "http://127.0.0.1:1/"}`+"\n]\n")
	printed := fail(t, r, "send", "--file", "all.json")
	contains(t, printed, "one JSON array", "JSON Lines", "jq -c")
	lacks(t, printed, "line 1", "line 2")
	call(t, r, "GET /v1/notifications", "").expect(t, http.StatusOK, `{"items":[]}`)
}
