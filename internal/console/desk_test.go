package console

import (
	"context"
	"fmt"
	"html"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"os"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/redial-notifier/redial/internal/access"
	"github.com/redial-notifier/redial/internal/localstack"
	"github.com/redial-notifier/redial/notifier"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/tiers"
)

var (
	stack      *localstack.Stack
	namespaces atomic.Int32
)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "redial-console-")
	if err == nil {
		stack, err = localstack.Start(context.Background(), dir)
	}
	code := 1
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	} else {
		code = m.Run()
		stack.Stop()
	}
	_ = os.RemoveAll(dir)
	os.Exit(code)
}

func must[Value any](value Value, err error) func(*testing.T) Value {
	return func(t *testing.T) Value {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	tick, deadline := time.Tick(25*time.Millisecond), time.After(time.Minute)
	for !holds() {
		select {
		case <-tick:
		case <-deadline:
			t.Fatalf("never happened: %s", what)
		}
	}
}

// desk is a console on an engine of its own. The default profile has one rung, and "slow" waits an hour for its second.
type desk struct {
	*testing.T
	engine    *notifier.Notifier
	gate      *access.Gate
	handler   http.Handler
	url       string
	namespace string
}

var producer = notifier.Caller{Name: "billing"}

func newDesk(t *testing.T, changes ...func(*notifier.Options)) *desk {
	t.Parallel()
	options := notifier.DefaultOptions()
	options.Namespace = fmt.Sprint("console", namespaces.Add(1))
	options.RabbitMQURLs, options.RedisURL = []string{stack.RabbitMQ.URL()}, stack.Redis.URL()
	options.AllowNetworks = []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}
	options.Logger = slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	once, slow := notifier.DefaultProfile(), notifier.DefaultProfile()
	once.Ladder, slow.Ladder = tiers.Ladder{0}, tiers.Ladder{0, time.Hour}
	options.Profiles = map[string]notifier.Profile{"default": once, "slow": slow}
	for _, change := range changes {
		change(&options)
	}
	d := &desk{T: t, engine: must(notifier.New(options))(t), gate: access.NewGate(access.Methods{}), namespace: options.Namespace}
	var running sync.WaitGroup
	running.Go(func() { d.engine.Run(t.Context()) })
	t.Cleanup(running.Wait)
	eventually(t, "the engine is ready", func() bool { return d.engine.Ready() == nil })

	d.handler = http.NewCrossOriginProtection().Handler(New(d.engine, d.gate))
	server := httptest.NewServer(d.handler)
	t.Cleanup(server.Close)
	d.url = server.URL
	return d
}

func secret(role access.Role) string { return "secret-of-the-" + string(role) }

// lock gives the gate a token for each role.
func (d *desk) lock() {
	var tokens []access.Token
	for role, name := range map[access.Role]string{access.Producer: "billing", access.Viewer: "auditor", access.Support: "helpdesk", access.Operator: "on-call"} {
		tokens = append(tokens, access.Token{Identity: access.Identity{Name: name, Role: role}, Secret: secret(role)})
	}
	d.gate.Set(access.Methods{Tokens: tokens})
}

func (d *desk) session(role access.Role) string {
	session, _, _ := d.gate.BeginSession(secret(role), time.Now())
	return session
}

func (d *desk) submit(notifications ...wire.Notification) {
	d.Helper()
	for _, receipt := range d.engine.Accept(d.Context(), producer, notifications...) {
		if receipt.Err != nil {
			d.Fatal(receipt.Err)
		}
	}
}

// submitMany submits copies of a notification, with the ids prefix-0, prefix-1 and so on.
func (d *desk) submitMany(prefix string, count int, model wire.Notification) {
	d.Helper()
	var batch []wire.Notification
	for i := range count {
		model.ID = fmt.Sprint(prefix, "-", i)
		batch = append(batch, model)
		if len(batch) == 100 || i == count-1 {
			d.submit(batch...)
			batch = nil
		}
	}
}

func (d *desk) record(id string) wire.Record {
	d.Helper()
	return must(d.engine.Get(d.Context(), producer, id))(d.T)
}

func (d *desk) await(id string, state wire.State) {
	d.Helper()
	eventually(d.T, fmt.Sprint(id, " is ", state), func() bool { return d.record(id).State == state })
}

func (d *desk) awaitCount(state wire.State, count int) {
	d.Helper()
	eventually(d.T, fmt.Sprint(count, " are ", state), func() bool {
		status, err := d.engine.Status(d.Context())
		return err == nil && status.Counts[state] == count
	})
}

// reject publishes messages that are not notifications, and waits until the console lists them.
func (d *desk) reject(bodies ...string) {
	connection := must(amqp.Dial(stack.RabbitMQ.URL()))(d.T)
	defer func() { _ = connection.Close() }()
	channel := must(connection.Channel())(d.T)
	for _, body := range bodies {
		if err := channel.Publish(d.namespace+".intake", "", false, false, amqp.Publishing{Body: []byte(body)}); err != nil {
			d.Fatal(err)
		}
	}
	eventually(d.T, "the messages are rejected", func() bool {
		return must(channel.QueueDeclarePassive(d.namespace+".rejected", true, false, false, false, nil))(d.T).Messages == len(bodies)
	})
}

type answer struct {
	*httptest.ResponseRecorder
	t *testing.T
}

func (d *desk) request(method, target, session string, form url.Values) answer {
	r := httptest.NewRequestWithContext(d.Context(), method, target, strings.NewReader(form.Encode()))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if session != "" {
		r.AddCookie(&http.Cookie{Name: sessionCookie, Value: session})
	}
	w := httptest.NewRecorder()
	d.handler.ServeHTTP(w, r)
	return answer{w, d.T}
}

func (d *desk) get(target string) answer { return d.request(http.MethodGet, target, "", nil) }

func (d *desk) post(target string, form url.Values) answer {
	return d.request(http.MethodPost, target, "", form)
}

var (
	tag         = regexp.MustCompile(`<[^>]*>`)
	runForm     = regexp.MustCompile(`<form id="run"[^>]* action="([^"]*)"`)
	hiddenField = regexp.MustCompile(`<input type="hidden" name="(\w+)" value="([^"]*)"`)
)

func (a answer) text() string {
	return strings.Join(strings.Fields(html.UnescapeString(tag.ReplaceAllString(a.Body.String(), ""))), " ")
}

func (a answer) expect(status int, texts ...string) answer {
	a.t.Helper()
	if a.Code != status {
		a.t.Fatalf("status %d, want %d: %s", a.Code, status, a.text())
	}
	for _, text := range texts {
		if !strings.Contains(a.text(), text) {
			a.t.Errorf("the page lacks %q: %s", text, a.text())
		}
	}
	return a
}

func (a answer) expectRedirect(to string) {
	a.t.Helper()
	if got := a.expect(http.StatusSeeOther).Header().Get("Location"); got != to {
		a.t.Errorf("sent to %q, want %q", got, to)
	}
}

// run returns what a browser would post from a page of a bulk run.
func (a answer) run() (action string, form url.Values) {
	a.t.Helper()
	found := runForm.FindStringSubmatch(a.Body.String())
	if found == nil {
		a.t.Fatalf("the page has no run: %s", a.text())
	}
	return html.UnescapeString(found[1]), a.hidden()
}

// link returns the address of the first link whose text begins so.
func (a answer) link(text string) string {
	a.t.Helper()
	found := regexp.MustCompile(`href="([^"]*)"[^>]*>` + regexp.QuoteMeta(text)).FindStringSubmatch(a.Body.String())
	if found == nil {
		a.t.Fatalf("the page has no link %q: %s", text, a.text())
	}
	return html.UnescapeString(found[1])
}

// hidden returns the page's hidden fields.
func (a answer) hidden() url.Values {
	form := url.Values{}
	for _, field := range hiddenField.FindAllStringSubmatch(a.Body.String(), -1) {
		form.Add(field[1], html.UnescapeString(field[2]))
	}
	return form
}

// merchant answers with its reply, and with 503 until it is up.
type merchant struct {
	url, host string
	up        atomic.Bool
	requests  atomic.Int32
	lastURI   atomic.Value
}

func (d *desk) merchant(reply string) *merchant {
	m := &merchant{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m.requests.Add(1)
		m.lastURI.Store(r.RequestURI)
		if !m.up.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_, _ = io.WriteString(w, reply)
	}))
	d.Cleanup(server.Close)
	m.url, m.host = server.URL, server.Listener.Addr().String()
	return m
}

func (d *desk) healthyMerchant() *merchant {
	m := d.merchant("success")
	m.up.Store(true)
	return m
}
