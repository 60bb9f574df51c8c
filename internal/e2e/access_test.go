package e2e

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers/legacy"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/internal/localstack"
	"github.com/redial-notifier/redial/notifier/client"
	"github.com/redial-notifier/redial/notifier/wire"
)

// withTokens starts an instance with a token for each role, named after it, and a second producer's.
func withTokens(t *testing.T, config string) *rig.Redial {
	t.Parallel()
	r := rig.New(t, "")
	for name, role := range map[string]string{"producer": "producer", "rival": "producer", "viewer": "viewer", "operator": "operator"} {
		config += fmt.Sprintf("\n[[tokens]]\nname = %q\nrole = %q\ntoken_file = %q", name, role, name)
		r.Write(name, secretOf(name)+"\n")
	}
	r.Write("config.toml", config)
	r.API = r.Client(secretOf("operator"))
	return r.Start()
}

func secretOf(name string) string { return "the-secret-of-" + name }

// servedSpec loads the spec from the binary, and closes its objects, so that a field that it lacks fails the test.
func servedSpec(t *testing.T, r *rig.Redial) *openapi3.T {
	text := call(t, r, "GET /openapi.yaml", "").expect(t, http.StatusOK).body
	spec, err := openapi3.NewLoader().LoadFromData([]byte(text))
	rig.Check(t, err)
	rig.Check(t, spec.Validate(t.Context()))
	var closeObjects func(*openapi3.SchemaRef)
	closeObjects = func(schema *openapi3.SchemaRef) {
		if schema == nil {
			return
		}
		for _, property := range schema.Value.Properties {
			schema.Value.WithoutAdditionalProperties()
			closeObjects(property)
		}
		closeObjects(schema.Value.Items)
	}
	for _, path := range spec.Paths.Map() {
		for _, operation := range path.Operations() {
			for _, response := range operation.Responses.Map() {
				for _, content := range response.Value.Content {
					closeObjects(content.Schema)
				}
			}
		}
	}
	return spec
}

func TestEveryRouteKeepsToItsRolesAndToTheSpec(t *testing.T) {
	r := withTokens(t, ladder("0s")+"[database]\nurl = 'sqlite:redial.db'")
	merchant, broker := rig.NewMerchant(t, refuse), connect(t, r)
	document := fmt.Sprintf(`{"notify_url":%q,"merchant":42,"body":{"a":1},"headers":{"X-A":"b"},"delay":"1ms","profile":null}`, merchant.URL)
	for _, id := range []string{"own", "stays"} {
		call(t, r, submit, document, "Idempotency-Key: "+id, "Authorization: Bearer "+secretOf("producer")).expect(t, http.StatusAccepted)
		r.Reaches(id, wire.Exhausted)
	}
	broker.Publish("", amqp.Publishing{MessageId: "bad", Body: []byte("{")})
	awaitDepth(t, broker, "rejected", 1)
	rejected, err := r.API.Rejected(t.Context(), 1)
	rig.Check(t, err)
	key := rejected.Items[0].Key

	r.AwaitArchived()

	spec := servedSpec(t, r)
	router, err := legacy.NewRouter(spec)
	rig.Check(t, err)
	const anyone, bulk = "nobody stranger producer viewer", `{"filter":{"state":"exhausted"},"dry_run":true,"limit":1}`
	tried := map[*openapi3.Operation]bool{}
	for _, c := range []struct{ route, body, alsoAllowed string }{
		{submit, document, "producer"}, {submit + "/batch", `{"notifications":[` + document + `]}`, "producer"},
		{"GET /v1/notifications?state=exhausted&limit=1", "", "producer viewer"}, {"GET /v1/notifications/own", "", "producer viewer"},
		{submit + "/own/cancel", "", "producer"}, {submit + "/own/retry", `{"notify_url":"` + merchant.URL + `/2"}`, ""},
		{"POST /v1/retry", bulk, ""}, {"POST /v1/cancel", bulk, ""},
		{"GET /v1/export?limit=1", "", "viewer"}, {"GET /v1/export/with-credentials", "", ""}, {"GET /v1/exhausted", "", "viewer"},
		{"POST /v1/retry", `{"filter":{"state":"pending,exhausted","scheduled":"exclude"},"origin":"http://127.0.0.1:1","dry_run":true,"pin":"a"}`, ""},
		{"GET /v1/notifications?state=pending,exhausted&order=oldest&total=true&cursor=1.a", "", "producer viewer"},
		{"GET /v1/rejected/messages/" + key, "", "viewer"}, {"GET /v1/rejected/messages/" + key + "/body", "", ""},
		{"POST /v1/rejected/resend", `{"keys":["` + key + `"]}`, ""}, {"POST /v1/rejected/remove", `{"keys":["none"]}`, ""},
		{"GET /v1/rejected", "", "viewer"}, {"POST /v1/rejected/clear", `{"limit":1}`, ""},
		{"POST /v1/hosts/" + merchant.Host + "/pause", "", ""}, {"GET /v1/hosts", "", "viewer"}, {"POST /v1/hosts/" + merchant.Host + "/resume", "", ""},
		{"GET /v1/status", "", "viewer"}, {"POST /v1/ladders/plan", `{"ladders":{"default":["0s","7s"]}}`, "viewer"}, {"POST /v1/ladders/prune", `{"dry_run":true}`, ""},
		{"GET /v1/report?by=merchant&since=2020-01-01", "", "viewer"}, {"POST /v1/archive/adopt", "", ""},
		{"GET /v1/notifications?reference_prefix=a", "", "producer viewer"},
		{"GET /healthz", "", anyone}, {"GET /readyz", "", anyone}, {"GET /metrics", "", anyone},
	} {
		for who, refusal := range map[string]int{"nobody": 401, "stranger": 401, "producer": 403, "viewer": 403, "operator": 0} {
			headers := []string{"Content-Type: application/json"}
			if who != "nobody" {
				headers = append(headers, "Authorization: Bearer "+secretOf(who))
			}
			got := call(t, r, c.route, c.body, headers...)
			if allowed := strings.Contains(c.alsoAllowed+" operator", who); allowed && got.status/100 != 2 || !allowed && got.status != refusal {
				t.Errorf("%s as %s: %d %s", c.route, who, got.status, got.body)
			}
			input := &openapi3filter.RequestValidationInput{Request: newRequest(t, r, c.route, c.body, headers...),
				Options: &openapi3filter.Options{AuthenticationFunc: openapi3filter.NoopAuthenticationFunc}}
			input.Route, input.PathParams, err = router.FindRoute(input.Request)
			rig.Check(t, err)
			tried[input.Route.Operation] = true
			if err := errors.Join(openapi3filter.ValidateRequest(t.Context(), input), openapi3filter.ValidateResponse(t.Context(), &openapi3filter.ResponseValidationInput{
				RequestValidationInput: input, Status: got.status, Header: got.header, Body: io.NopCloser(strings.NewReader(got.body))})); err != nil {
				t.Errorf("%s as %s: %v", c.route, who, err)
			}
		}
	}
	for name, path := range spec.Paths.Map() {
		for method, operation := range path.Operations() {
			if !tried[operation] {
				t.Errorf("%s %s was not tried", method, name)
			}
		}
	}
}

func TestAProducerSeesOnlyItsOwnAndActionsCarryTheTokensName(t *testing.T) {
	r := withTokens(t, ladder("1h"))
	rival := r.Client(secretOf("rival"))
	record, err := r.Client(secretOf("producer")).Send(t.Context(), wire.Notification{NotifyURL: "http://127.0.0.1:1/"})
	rig.Check(t, err)
	_, getErr := rival.Get(t.Context(), record.ID)
	_, cancelErr := rival.Cancel(t.Context(), record.ID)
	page, err := rival.List(t.Context(), wire.Query{})
	if !errors.Is(getErr, client.ErrNotFound) || !errors.Is(cancelErr, client.ErrNotFound) || err != nil || len(page.Items) > 0 {
		t.Errorf("the rival got %v, %v, %v, %v", getErr, cancelErr, page, err)
	}
	contains(t, fail(t, r, "cancel", record.ID), "Authorization")
	run(t, r, "cancel", record.ID, "--token", secretOf("operator"))
	record = r.Reaches(record.ID, wire.Cancelled)
	if record.SubmittedBy != "producer" || record.History[0].By != "operator" {
		t.Errorf("%+v", record)
	}

	reload(t, r, "viewer", "a-new-secret-for-the-viewer")
	call(t, r, "GET /v1/status", "", "Authorization: Bearer "+secretOf("viewer")).expect(t, http.StatusUnauthorized)
	call(t, r, "GET /v1/status", "", "Authorization: bearer a-new-secret-for-the-viewer", "Host: redial.example").expect(t, http.StatusOK)
	lacks(t, r.Log(), "secret-")
}

func TestWithoutTokensOnlyThisMachineIsServed(t *testing.T) {
	r := start(t, ladder("0s"))
	call(t, r, "GET /v1/status", "", "Host: localhost:8080").expect(t, http.StatusOK)
	call(t, r, "GET /v1/status", "", "Host: rebound.example").expect(t, http.StatusForbidden, "Host: ")
	call(t, r, "GET /", "", "Host: rebound.example").expect(t, http.StatusForbidden)
	call(t, r, "POST /v1/hosts/a/pause", "", "Origin: https://page.example").expect(t, http.StatusForbidden, "cross-origin")
	call(t, r, "POST /v1/hosts/a/pause", "", "Sec-Fetch-Site: cross-site").expect(t, http.StatusForbidden, "cross-origin")
	wide := r.Sibling("")
	wide.Env["REDIAL_HTTP_LISTEN"] = "0.0.0.0:0"
	contains(t, fail(t, wide, "config", "check"), "beyond loopback")
}

// loopbackCertificate borrows the pair that httptest serves with.
func loopbackCertificate(t *testing.T) (certificate, key string) {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	private, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	rig.Check(t, err)
	encode := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	return encode("CERTIFICATE", server.Certificate().Raw), encode("PRIVATE KEY", private)
}

func TestTLSServesTheAPIAndReachesAMerchantWithItsOwnCA(t *testing.T) {
	t.Parallel()
	r := rig.New(t, ladder("0s")+"[http]\ncert_file = 'cert'\nkey_file = 'key'\n"+
		"[profiles.bank]\nhttps_only = true\nca_file = 'cert'\nclient_cert_file = 'cert'\nclient_key_file = 'key'")
	certificate, key := loopbackCertificate(t)
	r.Write("cert", certificate)
	r.Write("key", key)
	bank := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	bank.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	bank.StartTLS()
	defer bank.Close()

	var err error
	r.Process, err = localstack.Spawn(r.Command("serve"), filepath.Join(r.Dir, "log"))
	rig.Check(t, err)
	rig.Eventually(t, "it is ready", func() bool { output, _ := r.Command("ready").Output(); return bytes.Equal(output, []byte("ready\n")) })
	r.API, err = client.New(strings.Replace(r.URL, "http:", "https:", 1), client.Options{HTTPClient: bank.Client()})
	rig.Check(t, err)
	r.Reaches(r.Send(wire.Notification{NotifyURL: bank.URL, Profile: "bank"}), wire.Delivered)
	if record := r.Reaches(r.Send(wire.Notification{NotifyURL: bank.URL}), wire.Exhausted); record.Outcome != wire.OutcomeTLS {
		t.Errorf("without the CA: %+v", record)
	}
	if _, err := r.API.Send(t.Context(), wire.Notification{NotifyURL: "http://127.0.0.1:1/", Profile: "bank"}); !errors.Is(err, client.ErrInvalid) {
		t.Errorf("plain HTTP under https_only: %v", err)
	}
}
