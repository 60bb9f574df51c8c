package enginetest

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"time"

	"github.com/redial-notifier/redial/internal/seal"
	"github.com/redial-notifier/redial/notifier/internal/stored"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
	"github.com/redial-notifier/redial/tiers"
)

// Nowhere is a notify_url on loopback for a notification that is never sent.
const Nowhere = "http://127.0.0.1:1/notify"

// NewKeys makes encryption keys.
func NewKeys(count int) (keys []*seal.Key) {
	for range count {
		line, _ := seal.NewLine()
		keys = append(keys, Must(seal.ParseKeys(line))...)
	}
	return keys
}

// Create gives a notification a record, due after its Delay, but no message.
func (w *World) Create(notification wire.Notification, owner string) (stored.Entry, store.Result) {
	e := stored.NewEntry(w.Keys, notification, Must(wire.ParseTarget(notification.NotifyURL)), stored.Origin{Digest: notification.Digest(), Owner: owner})
	created := Must(w.Store.Accept(w.Context(), store.Acceptance{Record: e.ToRecord(), Wait: time.Duration(notification.Delay)})())
	e.Record = created.Record
	return e, created
}

// Submit puts a notification in both stores.
func (w *World) Submit(notification wire.Notification) stored.Entry {
	e, created := w.Create(notification, "")
	w.Check(w.Copies.Enqueue(w.Context(), e, created, 0))
	return e
}

// End gives a new notification one attempt, its last, with this outcome, and whatever message it then needs.
func (w *World) End(id string, outcome wire.Outcome) stored.Entry {
	e, _ := w.Create(wire.Notification{ID: id, NotifyURL: Nowhere, Body: "body of " + id}, "")
	Must(w.Store.Lease(w.Context(), store.Lease{Version: e.Version, Token: "lease", DurationMS: 60_000}))
	ended := Must(w.Store.Finish(w.Context(), store.Finish{Version: e.Version, Last: true, Event: store.Event{Token: "lease", Outcome: string(outcome)}}))
	w.Check(w.Copies.Enqueue(w.Context(), e, ended, 0))
	e.Record = ended.Record
	return e
}

// Record reads one, which is zero if there is none.
func (w *World) Record(id string) store.Record {
	return Must(w.Store.Read(w.Context(), store.Read{ID: id})).Record
}

// Key is the whole name of one of the namespace's keys in Redis.
func (w *World) Key(name string) string { return "{" + w.Settings.Load().Namespace + "}:" + name }

// EmptyRedis is FLUSHALL for this namespace.
func (w *World) EmptyRedis() {
	w.Check(w.RawRedis.Eval(w.Context(), "for _, key in ipairs(redis.call('KEYS', ARGV[1])) do redis.call('DEL', key) end return 1", nil, w.Key("*")).Err())
}

// Name is the whole name of one of the namespace's queues.
func (w *World) Name(queue tiers.Queue) string { return queue.Name(w.Settings.Load().Namespace) }

// Depth counts a queue's messages.
func (w *World) Depth(queue tiers.Queue) int { return Must(w.Broker.ExactDepth(w.Context(), queue)) }

// Take waits for a queue's first message, and removes it.
func (w *World) Take(queue tiers.Queue) tiers.Message {
	w.Helper()
	w.Eventually(w.Name(queue)+" has a message", func() bool { return w.Depth(queue) > 0 })
	delivery, _, err := w.Channel.Get(w.Name(queue), true)
	w.Check(err)
	return tiers.Message{Body: delivery.Body}
}

// Merchant is a mock on loopback.
type Merchant struct {
	URL, Host string

	mu     sync.Mutex
	bodies []string
}

// Merchant answers each request with the status that reply returns.
func (w *World) Merchant(reply func(*http.Request) int) *Merchant {
	m := &Merchant{}
	server := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		m.mu.Lock()
		m.bodies = append(m.bodies, string(body))
		m.mu.Unlock()
		response.WriteHeader(reply(request))
	}))
	w.Cleanup(server.Close)
	m.URL, m.Host = server.URL+"/notify", server.Listener.Addr().String()
	return m
}

// Bodies returns those of the requests so far.
func (m *Merchant) Bodies() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.bodies)
}
