package e2e

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/legacy"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/redial-notifier/redial/internal/console"
	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

// callers are the columns of the table. A stranger has a token that is not known. A producer is given no session.
var callers = [...]string{"nobody", "stranger", "producer", "viewer", "support", "operator"}

type answers [len(callers)]int

// routeCase is one request. In it, HOST is the merchant's, KEY is a rejected message's, and the producer has submitted "own".
type routeCase struct {
	route, body string
	answers
}

const (
	ownDocument = `{"notify_url":"http://HOST/","merchant":42,"body":{"a":1},"headers":{"X-A":"b"},"delay":"1ms","profile":null}`
	countOne    = `{"filter":{"state":"exhausted"},"dry_run":true,"limit":1}`
)

var everyRouteAndPage = []routeCase{
	{"GET /healthz", "", answers{200, 200, 200, 200, 200, 200}},
	{"GET /readyz", "", answers{200, 200, 200, 200, 200, 200}},
	{"GET /metrics", "", answers{200, 200, 200, 200, 200, 200}},
	{"GET /v1/notifications?state=exhausted&limit=1", "", answers{401, 401, 200, 200, 200, 200}},
	{"GET /v1/notifications?state=pending,exhausted&order=oldest&total=true&cursor=1.a", "", answers{401, 401, 200, 200, 200, 200}},
	{"GET /v1/notifications?reference_prefix=a", "", answers{401, 401, 200, 200, 200, 200}},
	{"GET /v1/notifications/own", "", answers{401, 401, 200, 200, 200, 200}},
	{"GET /v1/export?limit=1", "", answers{401, 401, 403, 200, 200, 200}},
	{"GET /v1/export/with-credentials", "", answers{401, 401, 403, 403, 403, 200}},
	{"GET /v1/exhausted", "", answers{401, 401, 403, 200, 200, 200}},
	{"GET /v1/rejected", "", answers{401, 401, 403, 200, 200, 200}},
	{"GET /v1/rejected/messages/KEY", "", answers{401, 401, 403, 200, 200, 200}},
	{"GET /v1/rejected/messages/KEY/body", "", answers{401, 401, 403, 403, 403, 200}},
	{"GET /v1/hosts", "", answers{401, 401, 403, 200, 200, 200}},
	{"GET /v1/report?by=merchant&since=2020-01-01", "", answers{401, 401, 403, 200, 200, 200}},
	{"POST /v1/reseal", `{"again":true}`, answers{401, 401, 403, 403, 403, 200}},
	{"GET /v1/status", "", answers{401, 401, 403, 200, 200, 200}},
	{"GET /v1/audit?limit=5", "", answers{401, 401, 403, 403, 403, 200}},
	{"POST /v1/notifications", ownDocument, answers{401, 401, 202, 403, 403, 202}},
	{"POST /v1/notifications/batch", `{"notifications":[` + ownDocument + `]}`, answers{401, 401, 200, 403, 403, 200}},
	{"POST /v1/notifications/own/cancel", "", answers{401, 401, 200, 403, 403, 200}},
	{"POST /v1/notifications/own/retry", "", answers{401, 401, 403, 403, 200, 200}},
	{"POST /v1/notifications/own/retry", `{"notify_url":"http://HOST/2"}`, answers{401, 401, 403, 403, 403, 200}},
	{"POST /v1/notifications/own/retry", `{"origin":"http://HOST"}`, answers{401, 401, 403, 403, 403, 200}},
	{"POST /v1/notifications/to-erase/erase", "", answers{401, 401, 403, 403, 403, 200}},
	{"POST /v1/retry", countOne, answers{401, 401, 403, 403, 403, 200}},
	{"POST /v1/retry", `{"filter":{"state":"pending,exhausted","scheduled":"exclude"},"origin":"http://HOST","dry_run":true,"pin":"a"}`, answers{401, 401, 403, 403, 403, 200}},
	{"POST /v1/cancel", countOne, answers{401, 401, 403, 403, 403, 200}},
	{"POST /v1/erase", `{"filter":{"reference":"1001"},"dry_run":true,"pin":"b"}`, answers{401, 401, 403, 403, 403, 200}},
	{"POST /v1/rejected/resend", `{"keys":["KEY"]}`, answers{401, 401, 403, 403, 403, 200}},
	{"POST /v1/rejected/remove", `{"keys":["none"]}`, answers{401, 401, 403, 403, 403, 200}},
	{"POST /v1/hosts/HOST/pause", "", answers{401, 401, 403, 403, 403, 200}},
	{"POST /v1/hosts/HOST/resume", "", answers{401, 401, 403, 403, 403, 200}},
	{"POST /v1/ladders/plan", `{"ladders":{"default":["0s","7s"]}}`, answers{401, 401, 403, 200, 200, 200}},
	{"POST /v1/ladders/prune", `{"dry_run":true}`, answers{401, 401, 403, 403, 403, 200}},
	{"POST /v1/merchants/42/keys", `{"scheme":"standard"}`, answers{401, 401, 403, 403, 403, 201}},
	{"POST /v1/merchants/42/keys", `{"scheme":"wechatpay-v3","retire_others_after":"1h"}`, answers{401, 401, 403, 403, 403, 201}},
	{"POST /v1/merchants/42/keys", `{"scheme":"standard","retire_others_after":"1h"}`, answers{401, 401, 403, 403, 403, 201}},
	{"GET /v1/merchants/42/keys", "", answers{401, 401, 403, 403, 403, 200}},
	{"DELETE /v1/merchants/42/keys/none", "", answers{401, 401, 403, 403, 403, 404}},
	{"POST /v1/keys/import", `{"scheme":"stripe","files":[{"merchant":"7","content":"a"},{"merchant":"8","content":""}]}`, answers{401, 401, 403, 403, 403, 200}},
	{"POST /v1/merchants/42/portal", `{"valid_for":"5m"}`, answers{401, 401, 403, 403, 403, 201}},
	{"DELETE /v1/merchants/42/portal", "", answers{401, 401, 403, 403, 403, 200}},
	{"POST /v1/archive/adopt", "", answers{401, 401, 403, 403, 403, 200}},

	// The console sends a GET with no session to its sign-in page.
	{"GET /assets/console.css", "", answers{200, 200, 200, 200, 200, 200}},
	{"GET /sign-in", "", answers{200, 200, 200, 200, 200, 200}},
	{"POST /sign-in", "token=TOKEN", answers{401, 401, 403, 303, 303, 303}},
	{"GET /sign-in/oidc", "", answers{502, 502, 502, 502, 502, 502}}, // the provider is down
	{"GET /sign-in/oidc/callback?code=a&state=b", "", answers{401, 401, 401, 401, 401, 401}},
	{"GET /", "", answers{303, 303, 303, 200, 200, 200}},
	{"GET /banners", "", answers{303, 303, 303, 200, 200, 200}},
	{"GET /find?q=own", "", answers{303, 303, 303, 303, 303, 303}},
	{"GET /notifications", "", answers{303, 303, 303, 200, 200, 200}},
	{"GET /notifications/own", "", answers{303, 303, 303, 200, 200, 200}},
	{"GET /notifications/own/body", "", answers{303, 303, 303, 200, 200, 200}},
	{"GET /notifications/own/replies/1", "", answers{303, 303, 303, 200, 200, 200}},
	{"GET /exhausted", "", answers{303, 303, 303, 200, 200, 200}},
	{"GET /rejected", "", answers{303, 303, 303, 200, 200, 200}},
	{"GET /rejected/KEY", "", answers{303, 303, 303, 200, 200, 200}},
	{"GET /rejected/KEY/body", "", answers{303, 303, 303, 200, 200, 200}}, // masked for all but an operator
	{"GET /hosts", "", answers{303, 303, 303, 200, 200, 200}},
	{"GET /report", "", answers{303, 303, 303, 200, 200, 200}},
	{"GET /audit", "", answers{303, 303, 303, 403, 403, 200}},
	{"POST /notifications/own/retry", "", answers{401, 401, 401, 403, 303, 303}},
	{"POST /notifications/own/retarget", "notify_url=http://HOST/3", answers{401, 401, 401, 403, 403, 303}},
	{"POST /notifications/own/cancel", "", answers{401, 401, 401, 403, 403, 303}},
	{"POST /notifications/own/erase", "", answers{401, 401, 401, 403, 403, 303}},
	{"GET /bulk/retry?state=exhausted", "", answers{303, 303, 303, 403, 403, 200}},
	{"GET /bulk/erase?merchant=42", "", answers{303, 303, 303, 403, 403, 200}},
	{"POST /bulk/move?state=exhausted", "target=http://HOST", answers{401, 401, 401, 403, 403, 200}},
	{"POST /rejected/resend", "key=KEY", answers{401, 401, 401, 403, 403, 200}},
	{"POST /rejected/clear", "key=none", answers{401, 401, 401, 403, 403, 200}},
	{"POST /hosts/pause", "host=HOST", answers{401, 401, 401, 403, 403, 303}},
	{"POST /hosts/resume", "host=HOST", answers{401, 401, 401, 403, 403, 303}},
	{"GET /merchants?merchant=42", "", answers{303, 303, 303, 403, 403, 200}},
	{"POST /merchants/add-key", "merchant=43&scheme=stripe", answers{401, 401, 401, 403, 403, 200}},
	{"POST /merchants/delete-key", "merchant=43&id=none", answers{401, 401, 401, 403, 403, 303}},
	{"POST /merchants/link", "merchant=43", answers{401, 401, 401, 403, 403, 200}},
	{"POST /merchants/end-sessions", "merchant=43", answers{401, 401, 401, 403, 403, 303}},
	{"GET /nowhere", "", answers{404, 404, 404, 404, 404, 404}},

	// These end what the rows above use.
	{"POST /v1/rejected/clear", `{"limit":1}`, answers{401, 401, 403, 403, 403, 200}},
	{"POST /sign-out", "", answers{303, 303, 303, 303, 303, 303}},
}

func TestEveryRouteAndPageGivesEachRoleItsAnswer(t *testing.T) {
	t.Parallel()
	r := giveTokens(rig.New(t, ""), "database.url = 'sqlite:redial.db'\n"+ladder("0s")+
		"[oidc]\nissuer = 'http://127.0.0.1:1'\nclient_id = 'redial'\nclient_secret_file = 'rival'\nroles = { staff = 'viewer' }")
	merchant, broker := rig.NewMerchant(t, rig.Status(http.StatusInternalServerError, "\xff")), connect(t, r.GiveKeys(rig.NewKey()).ServePortal().Start())
	for _, id := range []string{"own", "to-erase", "stays"} {
		call(t, r, submit, strings.ReplaceAll(ownDocument, "HOST", merchant.Host), "Idempotency-Key: "+id, "Authorization: Bearer "+secretOf("producer")).expect(t, http.StatusAccepted)
		r.Reaches(id, wire.Exhausted)
	}
	broker.Publish("", amqp.Publishing{MessageId: "bad", Body: []byte("{")})
	awaitDepth(t, broker, "rejected", 1)
	rejected, err := r.API.Rejected(t.Context(), 1)
	rig.Check(t, err)
	r.AwaitArchived()
	sessions := map[string]string{}
	sessions["stranger"] = "redial_session=9999999999999.a..00"
	for _, who := range callers[2:] {
		sessions[who] = signInWith(t, r, secretOf(who))
	}

	coverage := newCoverage(t, r)
	for _, c := range everyRouteAndPage {
		for column, who := range callers {
			fill := strings.NewReplacer("HOST", merchant.Host, "KEY", rejected.Items[0].Key, "TOKEN", url.QueryEscape(secretOf(who)))
			headers := []string{asForm}
			if isAPI(c.route) {
				headers = []string{"Content-Type: application/json"}
			}
			if who != "nobody" { // each also has the credential of the other surface, which must not help
				headers = append(headers, "Authorization: Bearer "+secretOf(who), "Cookie: "+sessions[who])
			}
			request := func() *http.Request { return newRequest(t, r, fill.Replace(c.route), fill.Replace(c.body), headers...) }
			got := exchangeOnce(t, request())
			if wanted := c.answers[column]; got.status != wanted {
				t.Errorf("%s as %s: %d, want %d: %.300s", c.route, who, got.status, wanted, got.body)
			}
			if err := coverage.check(t, request(), got); err != nil {
				t.Errorf("%s as %s: %v", c.route, who, err)
			}
		}
	}
	for name := range coverage.untried {
		t.Errorf("%s has no row", name)
	}
}

func isAPI(route string) bool {
	_, path, _ := strings.Cut(route, " ")
	return strings.HasPrefix(path, "/v1/") || path == "/healthz" || path == "/readyz" || path == "/metrics"
}

// coverage knows every route of the spec and every page of the console.
type coverage struct {
	routes  routers.Router
	pages   *http.ServeMux
	untried map[string]bool
}

func newCoverage(t *testing.T, r *rig.Redial) coverage {
	spec := servedSpec(t, r)
	routes, err := legacy.NewRouter(spec)
	rig.Check(t, err)
	c := coverage{routes: routes, pages: http.NewServeMux(), untried: map[string]bool{}}
	for name, path := range spec.Paths.Map() {
		for method := range path.Operations() {
			c.untried[method+" "+name] = true
		}
	}
	for _, pattern := range console.Patterns() {
		c.pages.Handle(pattern, http.NotFoundHandler())
		c.untried[pattern] = true
	}
	return c
}

// check strikes a request off, and holds an exchange with the API against the spec.
func (c coverage) check(t *testing.T, request *http.Request, got reply) (err error) {
	if !isAPI(fmt.Sprint(request.Method, " ", request.URL.Path)) {
		_, pattern := c.pages.Handler(request)
		delete(c.untried, pattern)
		if policy := got.header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
			return fmt.Errorf("it has the policy %q", policy)
		}
		return nil
	}
	input := &openapi3filter.RequestValidationInput{Request: request, Options: &openapi3filter.Options{AuthenticationFunc: openapi3filter.NoopAuthenticationFunc}}
	input.Route, input.PathParams, err = c.routes.FindRoute(request)
	if err != nil {
		return err
	}
	delete(c.untried, request.Method+" "+input.Route.Path)
	return errors.Join(openapi3filter.ValidateRequest(t.Context(), input), openapi3filter.ValidateResponse(t.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: input, Status: got.status, Header: got.header, Body: io.NopCloser(strings.NewReader(got.body))}))
}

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
