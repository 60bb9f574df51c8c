package release

import (
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

// tour calls every route with every field, and notes the status of each answer and the type of each field in it. Redial refuses a
// field that it does not know, so a request's field that is gone shows as another status. The requests are written out, since
// today's Go types would follow a rename. For a new route or field, add a request, and keep those that are there.
type tour struct {
	*testing.T
	redial   *rig.Redial
	merchant *rig.Merchant
	found    facts
	// varying has the values that an earlier answer gave, by the names in braces that stand for them.
	varying map[string]string
}

const tourConfig = `
profiles.default.ladder = ["0s"]
profiles.slow.ladder = ["0s", "2h"]
profiles.strict.https_only = true
`

func observeRoutes(t *testing.T) facts {
	merchant := rig.NewMerchant(t, func(w http.ResponseWriter, _ *http.Request, call rig.Call) {
		w.WriteHeader(http.StatusInternalServerError)
		fmt.Fprint(w, call.Body) // so that a binary body has a binary reply
	})
	alerts := rig.NewMerchant(t, rig.Status(http.StatusOK, ""))
	redial := rig.New(t, tourConfig)
	redial.Env["REDIAL_ALERTS_URL"] = alerts.URL
	tr := tour{T: t, redial: redial.Start(), merchant: merchant, found: facts{}, varying: map[string]string{}}

	tr.submit()
	tr.read()
	tr.reject()
	for header := range merchant.Await(1, "text")[0].Header {
		if strings.HasPrefix(header, "Webhook-") || strings.HasPrefix(header, "Redial-") {
			tr.found.add("a merchant is sent the header %s", header)
		}
	}
	tr.noteFields("an alert has", alerts.Await(1)[0].Body)
	tr.operate()
	tr.changeLadders()
	tr.visitTheOptionalParts()
	return tr.found
}

// visit makes a request, and notes its answer under the given name. URL, HOST and LATER stand for what differs between runs.
func (tr tour) visit(name, route, body string, headers ...string) string {
	tr.Helper()
	pairs := []string{"URL", tr.merchant.URL, "HOST", tr.merchant.Host, "LATER", time.Now().Add(time.Hour).UTC().Format(time.RFC3339)}
	for name, value := range tr.varying {
		pairs = append(pairs, name, value)
	}
	fill := strings.NewReplacer(pairs...)
	answer := call(tr.T, tr.redial, fill.Replace(route), fill.Replace(body), headers...)
	path, _, _ := strings.Cut(route, "?")
	subject := strings.TrimSuffix(path+", "+name, ", ")
	tr.found.add("%s: answers %d as %s", subject, answer.status, answer.mediaType)
	if strings.HasSuffix(answer.mediaType, "json") {
		tr.noteFields(subject+": has", answer.body)
	}
	return answer.body
}

var itemNumber = regexp.MustCompile(`\[\d+\]`)

func (tr tour) noteFields(subject, document string) {
	eachValue("", decode[any](tr.T, document), func(path string, value any) {
		kind := "number"
		switch value.(type) {
		case map[string]any, []any, nil:
			return // their own fields tell of them
		case string:
			kind = "string"
		case bool:
			kind = "boolean"
		}
		tr.found.add("%s the %s %s", subject, kind, itemNumber.ReplaceAllString(path, "[]"))
	})
}

func (tr tour) submit() {
	const route = "POST /v1/notifications"
	const text = `{"id":"text","notify_url":"URL","body":"paid","content_type":"text/plain","method":"PUT","headers":{"X-Shop":"7"},
		"profile":"default","merchant":"m-1","reference":"order-1"}`
	tr.visit("new", route, text, "traceparent: 00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01")
	tr.redial.Reaches("text", wire.Exhausted)
	tr.visit("repeated", route, text)
	tr.visit("with other content", route, `{"id":"text","notify_url":"URL"}`)
	tr.visit("with an unknown field", route, `{"notify_url":"URL","no_such_field":1}`)
	tr.visit("binary", route, `{"notify_url":"URL","body_base64":"/wA=","merchant":"m-1","reference":"order-1"}`, "Idempotency-Key: binary")
	tr.visit("delayed", route, `{"id":7,"notify_url":"URL","body":{"a":1},"merchant":1,"reference":2,"profile":null,"delay":"1h"}`)
	tr.visit("scheduled", route, `{"id":"scheduled","notify_url":"URL","method":"GET","deliver_at":"LATER"}`)
	tr.visit("", route+"/batch", `{"notifications":[{"id":"slow","notify_url":"URL","profile":"slow"},{"id":"bad","notify_url":"ftp://HOST"}]}`)
	tr.redial.Reaches("binary", wire.Exhausted)
	tr.redial.Record("slow", "is on its second rung", func(record wire.Record) bool { return record.Rung == 1 })
}

func (tr tour) read() {
	for _, id := range []string{"text", "binary", "slow", "unknown"} {
		tr.visit("", "GET /v1/notifications/"+id, "")
	}
	const everyFilter = "?state=exhausted&host=HOST&merchant=m-1&reference=order-1&profile=default&outcome=status&attempted=true" +
		"&since=2020-01-01T00:00:00Z&until=LATER&limit=1"
	for _, route := range []string{"GET /v1/notifications", "GET /v1/export", "GET /v1/export/with-credentials"} {
		page := decode[struct {
			Cursor string `json:"next_cursor"`
		}](tr.T, tr.visit("first page", route+everyFilter, ""))
		tr.visit("second page", route+everyFilter+"&cursor="+page.Cursor, "")
	}
	tr.visit("with an unknown parameter", "GET /v1/notifications?no_such_parameter=1", "")
	for _, path := range []string{"/v1/exhausted", "/healthz", "/readyz", "/metrics", "/openapi.yaml",
		// People keep links to the console's pages. Its forms are posted only by those pages.
		"/", "/sign-in", "/find?q=text", "/notifications", "/notifications/text", "/notifications/text/body", "/exhausted", "/rejected", "/hosts",
		"/bulk/retry?state=exhausted"} {
		tr.visit("", "GET "+path, "")
	}
}

func (tr tour) reject() {
	broker := rig.Connect(tr, rig.Shared.RabbitMQ.URL(), tr.redial.Namespace())
	broker.Publish("", amqp.Publishing{MessageId: "text", Body: []byte("{")})
	broker.Publish("", amqp.Publishing{MessageId: "binary", Body: []byte("\xff")})
	awaitBoth := func() {
		rig.Eventually(tr, "both wait in the rejected queue", func() bool { return broker.Depth("rejected") == 2 })
	}
	awaitBoth()
	tr.visit("", "GET /v1/rejected?limit=2", "")
	awaitBoth() // reading takes them out for a moment
	tr.visit("", "POST /v1/rejected/clear", `{"limit":2}`)
}

func (tr tour) operate() {
	rig.Eventually(tr, "the host's failures are counted", func() bool {
		hosts, err := tr.redial.API.Hosts(tr.Context())
		return err == nil && slices.ContainsFunc(hosts.Items, func(host wire.Host) bool { return host.LastError != "" })
	})
	tr.visit("", "POST /v1/hosts/HOST/pause", "")
	tr.visit("", "GET /v1/hosts", "")

	const everyFilter = `"filter":{"state":"exhausted","host":"HOST","merchant":"m-1","reference":"order-1","profile":"default","outcome":"status",
		"attempted":true,"since":"2020-01-01T00:00:00Z","until":"LATER"}`
	tr.visit("as a dry run", "POST /v1/cancel", `{`+everyFilter+`,"dry_run":true,"limit":1,"cursor":""}`)
	tr.visit("as a dry run", "POST /v1/retry", `{`+everyFilter+`,"dry_run":true,"limit":1,"cursor":"","notify_url":"URL"}`)
	tr.visit("to an origin", "POST /v1/retry", `{`+everyFilter+`,"limit":1,"origin":"http://HOST"}`)
	tr.redial.Send(wire.Notification{NotifyURL: "https://" + tr.merchant.Host, Profile: "strict"})
	tr.visit("to a refused origin", "POST /v1/retry", `{"filter":{"state":"pending","profile":"strict"},"origin":"http://HOST"}`)

	tr.visit("to a URL", "POST /v1/notifications/text/retry", `{"notify_url":"URL/moved"}`)
	tr.visit("to an origin", "POST /v1/notifications/text/retry", `{"origin":"http://HOST"}`)
	tr.visit("with no body", "POST /v1/notifications/text/retry", "")
	// Whether a worker has met the pause by the time a retry is answered is a race, and so no promise.
	maps.DeleteFunc(tr.found, func(fact string, _ bool) bool {
		return strings.Contains(fact, "/retry") && strings.HasSuffix(fact, ".held")
	})
	tr.redial.Record("text", "is held", func(record wire.Record) bool { return record.Held != "" })
	tr.visit("held", "GET /v1/notifications/text", "")
	tr.visit("", "POST /v1/notifications/scheduled/cancel", "")
	tr.visit("", "POST /v1/hosts/HOST/resume", "")
}

// changeLadders ends with a broken config, so that the status has every field.
func (tr tour) changeLadders() {
	tr.visit("", "POST /v1/ladders/plan", `{"ladders":{"default":["0s","7s"]}}`)
	reload := func(config, what string, taken func(wire.Status) bool) {
		tr.redial.Write("config.toml", config)
		tr.redial.Signal(syscall.SIGHUP)
		tr.redial.Status(what, taken)
	}
	reload(strings.Replace(tourConfig, "2h", "3h", 1), "a tier is retired", func(status wire.Status) bool {
		return slices.ContainsFunc(status.Queues, func(queue wire.Queue) bool { return queue.Retired })
	})
	tr.visit("", "POST /v1/ladders/prune", `{"dry_run":true}`)
	reload("broken", "the config is reported broken", func(status wire.Status) bool {
		return len(status.Instances) == 1 && status.Instances[0].ConfigProblem != ""
	})
	tr.visit("", "GET /v1/status", "")
}
