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

const submit = "POST /v1/notifications"

func TestTheBytesThatCameInGoOutOnEveryAttemptAndReplay(t *testing.T) {
	r := start(t, ladder("0s", "50ms"))
	merchant := rig.NewMerchant(t, refuse)
	for _, c := range []struct{ document, method, uri, contentType, body string }{
		{`{"notify_url":"URL","body":{"b":2.50, "a":"<"}}`, "POST", "/notify", "application/json", `{"b":2.50, "a":"<"}`},
		{`{"notify_url":"URL","body":"a=1&b=%20","content_type":"application/x-www-form-urlencoded"}`, "POST", "/notify", "application/x-www-form-urlencoded", "a=1&b=%20"},
		{`{"notify_url":" URL?z=7&a=%2f 中 ","body":"a=1","method":"PUT"}`, "PUT", "/notify?z=7&a=%2f%20%E4%B8%AD", "application/json", "a=1"},
		{`{"notify_url":"URL","body_base64":"s8m5pgA="}`, "POST", "/notify", "application/json", "\xb3\xc9\xb9\xa6\x00"},
		{`{"notify_url":"URL","body":12345678901234567890123}`, "POST", "/notify", "application/json", "12345678901234567890123"},
		{`{"notify_url":"URL?a=1","method":"GET"}`, "GET", "/notify?a=1", "", ""},
	} {
		accepted := call(t, r, submit, strings.Replace(c.document, "URL", merchant.URL, 1), "Content-Type: application/x-www-form-urlencoded")
		id := decode[wire.Record](t, accepted.expect(t, http.StatusAccepted).body).ID
		if record := r.Reaches(id, wire.Exhausted); string(record.Bytes()) != c.body {
			t.Errorf("the record of %s has the body %q", c.document, record.Bytes())
		}
		call(t, r, submit+"/"+id+"/retry", "").expect(t, http.StatusOK)
		for _, got := range merchant.Await(4, id) {
			if got.Method != c.method || got.URI != c.uri || got.Body != c.body || got.Header.Get("Content-Type") != c.contentType ||
				got.Header.Get("Content-Length") != fmt.Sprint(len(c.body)) || !strings.HasPrefix(got.Header.Get("User-Agent"), "Redial/") {
				t.Errorf("%s arrived as %+v", c.document, got)
			}
		}
	}
}

func TestAnIDIsDeliveredOnceAndBelongsToOneContent(t *testing.T) {
	r := start(t, ladder("0s"))
	merchant := rig.NewMerchant(t, acknowledge)
	url := `"notify_url":"` + merchant.URL + `"`
	call(t, r, submit, `{"id":20241015001,"merchant":42,`+url+`,"profile":null}`).
		expect(t, http.StatusAccepted, `"id":"20241015001"`, `"merchant":"42"`, `"profile":"default"`)
	r.Reaches("20241015001", wire.Delivered)
	call(t, r, submit, `{`+url+`,"merchant":"42","id":"20241015001","delay":"1h"}`).expect(t, http.StatusOK, `"state":"delivered"`)
	call(t, r, submit, `{`+url+`,"merchant":42}`, "Idempotency-Key: 20241015001").expect(t, http.StatusOK)
	call(t, r, submit, `{`+url+`,"merchant":43}`, "Idempotency-Key: 20241015001").expect(t, http.StatusConflict, "other content")

	batch := call(t, r, submit+"/batch", strings.ReplaceAll(
		`{"notifications":[{"id":"a",URL},{"id":"a",URL},{"id":"a",URL,"body":1},{"id":"b","notify_url":"shop.test"},{"id":"c","nope":1},7,{"id":"d",URL}]}`, "URL", url))
	var got []string
	for _, result := range decode[wire.BatchResults](t, batch.expect(t, http.StatusOK, "the scheme is missing").body).Results {
		got = append(got, fmt.Sprint(result.ID, result.Status))
	}
	if strings.Join(got, " ") != "a202 a200 a409 b400 c400 400 d202" {
		t.Errorf("results: %v", got)
	}
	awaitCount(r, wire.Delivered, 3)
	if len(merchant.Calls()) != 3 {
		t.Errorf("%d requests for 3 ids", len(merchant.Calls()))
	}
}

func TestBadInputIsAProblemThatNamesItsFieldAndStoresNothing(t *testing.T) {
	r := start(t, ladder("0s")+"[limits]\nbody_bytes = 100\nrequest_bytes = 100000")
	const url = `{"notify_url":"http://127.0.0.1:1/"`
	for _, c := range []struct {
		route, body string
		status      int
		detail      string
	}{
		{submit, `{"notify_url":"shop.test/cb"}`, 400, "notify_url: the scheme is missing"},
		{submit, url + `,"delay":30}`, 400, "has no unit"},
		{submit, url + `,"deliver_at":"2030-01-01 08:00:00"}`, 400, "time zone"},
		{submit, url + `,"profile":"gone"}`, 400, "profile: "},
		{submit, url + `,"headers":{"X-A":"b\r\nc"}}`, 400, "headers: "},
		{submit, url, 400, "not valid JSON"},
		{submit, url + `,"body":"` + strings.Repeat("x", 101) + `"}`, 413, "body: 101 bytes is over the limit of 100"},
		{submit, url + `,"headers":{"X-A":"` + strings.Repeat("x", 17000) + `"}}`, 413, "headers: "},
		{submit, `{"notify_url":"http://127.0.0.1:1/` + strings.Repeat("x", 9000) + `"}`, 413, "notify_url: "},
		{submit, strings.Repeat(" ", 100001), 413, "limits.request_bytes"},
		{submit + "/batch", `{"notifications":[` + strings.Repeat(url+"},", 1000) + url + "}]}", 413, "limit of 1000"},
		{"GET /v1/notifications?stat=pending", "", 400, "unknown parameter"},
		{"GET /v1/notifications?merchant=a;b", "", 400, "query: "},
		{"GET /v1/notifications?cursor=x", "", 400, "cursor: "},
		{"GET /v1/notifications/none", "", 404, "no such notification"},
		{"POST /v1/retry", `{"filter":{"host":"a"}}`, 400, "filter.state: "},
		{"POST /v1/cancel", `{"filter":{"state":"pending","hots":"a"}}`, 400, "hots"},
		{"POST /v1/cancel", `{"filter":{"state":"pending"},"limit":"all"}`, 400, `"limit: cannot be a JSON string`},
		{"POST /v1/cancel", `{"filter":{"state":"pending","host": ""}}`, 400, "host: is empty"},
		{"POST /v1/hosts/a%20b/pause", "", 400, "host: "},
		{"DELETE /v1/notifications", "", 405, "GET or POST"},
		{"GET /v1/nothing", "", 404, "no such route"},
	} {
		if got := call(t, r, c.route, c.body).expect(t, c.status, c.detail); got.header.Get("Content-Type") != "application/problem+json" {
			t.Errorf("%s answered with %s", c.route, got.header.Get("Content-Type"))
		}
	}
	call(t, r, "GET /v1/notifications", "").expect(t, http.StatusOK, `{"items":[]}`)
}

func TestAMQPIntakeFindsAnIDAndSetsAsideWhatIsInvalid(t *testing.T) {
	r := start(t, ladder("0s"))
	merchant, broker := rig.NewMerchant(t, acknowledge), connect(t, r)
	plain, broken := []byte(`{"notify_url":"`+merchant.URL+`","body":[1.0]}`), []byte("{\"notify_url\":\"http://u:hunter2@a/\" \x1b\xff")
	broker.Publish("", amqp.Publishing{Body: broken})
	if rejected := broker.Peek("rejected"); string(rejected.Body) != string(broken) || rejected.Headers["redial-reason"] == nil {
		t.Errorf("rejected: %+v", rejected)
	}
	broker.Publish("", amqp.Publishing{Body: plain})
	broker.Publish("", amqp.Publishing{Body: plain})
	broker.Publish("", amqp.Publishing{Body: plain, MessageId: "named"})
	r.Reaches(fmt.Sprintf("%x", sha256.Sum256(plain)), wire.Delivered)
	r.Reaches("named", wire.Delivered)
	broker.Publish("", amqp.Publishing{Body: []byte(`{"notify_url":"` + merchant.URL + `"}`), MessageId: "named"})
	awaitDepth(t, broker, "rejected", 2)
	if calls := merchant.Calls(); len(calls) != 2 || calls[0].Body != "[1.0]" {
		t.Errorf("%+v", calls)
	}

	shown := run(t, r, "dlq", "rejected")
	contains(t, shown, "is not UTF-8", "other content")
	lacks(t, shown+r.Log(), "hunter2", "\x1b")
	contains(t, fail(t, r, "dlq", "rejected", "--clear"), "nothing was changed")
	awaitDepth(t, broker, "rejected", 2)
	contains(t, run(t, r, "dlq", "rejected", "--clear", "--yes"), "2 removed")
	contains(t, run(t, r, "dlq", "rejected"), "No message")
}

func TestAMessageFromAUsersOwnTTLQueueWorksLikeAnyOther(t *testing.T) {
	r := start(t, ladder("0s", "100ms", "100ms"))
	merchant, broker := rig.NewMerchant(t, refuse), connect(t, r)
	rig.Check(t, broker.Use(func(channel *amqp.Channel) error {
		_, err := channel.QueueDeclare(r.Namespace()+".own", true, false, false, false, amqp.Table{"x-dead-letter-exchange": r.Namespace() + ".intake"})
		return err
	}))
	broker.Publish("own", amqp.Publishing{MessageId: "own", Expiration: "50", Body: []byte(`{"notify_url":"` + merchant.URL + `"}`)})
	r.Reaches("own", wire.Exhausted)
	if len(merchant.Calls()) != 3 {
		t.Errorf("%d requests", len(merchant.Calls()))
	}
}

func TestAPathThatARedirectRepeatsIsInTheRecordButNotInTheLog(t *testing.T) {
	r := start(t, ladder("0s"))
	merchant := rig.NewMerchant(t, func(w http.ResponseWriter, request *http.Request, _ rig.Call) {
		http.Redirect(w, request, "https://"+request.Host+request.RequestURI, http.StatusMovedPermanently)
	})
	id := r.Send(wire.Notification{NotifyURL: merchant.URL + "/hunter2?key=hunter3"})
	contains(t, r.Reaches(id, wire.Exhausted).LastError, "https://"+merchant.Host+"/notify/hunter2")
	rig.Eventually(t, "the attempt is logged", func() bool { return strings.Contains(r.Log(), "a redirect to") })
	lacks(t, r.Log(), "hunter")
}

func TestCredentialsReachTheMerchantAndNobodyElse(t *testing.T) {
	r := start(t, ladder("0s"))
	merchant := rig.NewMerchant(t, refuse)
	id := r.Send(wire.Notification{NotifyURL: "http://shop:hunter2@" + merchant.Host + "/", Headers: map[string]string{"X-Api-Key": "hunter3", "X-Shop": "7"}})
	r.Reaches(id, wire.Exhausted)
	if header := merchant.Calls()[0].Header; header.Get("Authorization") != "Basic c2hvcDpodW50ZXIy" || header.Get("X-Api-Key") != "hunter3" {
		t.Errorf("%v", header)
	}
	shown := run(t, r, "show", id) + run(t, r, "show", id, "--json") + run(t, r, "list", "--json") + run(t, r, "dlq", "export") +
		run(t, r, "dlq", "export", "--format", "csv") + run(t, r, "hosts") + r.Log()
	contains(t, shown, "http://***@", "X-Shop: 7")
	lacks(t, shown, "hunter")
	contains(t, run(t, r, "dlq", "export", "--with-credentials"), "hunter2", "hunter3")
}
