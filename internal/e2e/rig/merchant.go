package rig

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"
)

// Call is a request as the merchant logged it.
type Call struct {
	ID, Method, URI, Body string
	Attempt               int
	Header                http.Header
	At                    time.Time
}

// Reply answers a call. It may block until the request's context ends.
type Reply func(w http.ResponseWriter, r *http.Request, call Call)

// Status replies with a status and a body.
func Status(status int, body string) Reply {
	return func(w http.ResponseWriter, _ *http.Request, _ Call) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

// Merchant is a mock on loopback, whose log is the tests' judge.
type Merchant struct {
	URL  string // a notify_url
	Host string

	t     testing.TB
	mu    sync.Mutex
	reply Reply
	calls []Call
}

// NewMerchant serves until the test ends.
func NewMerchant(t testing.TB, reply Reply) *Merchant {
	m := &Merchant{t: t, reply: reply}
	server := httptest.NewServer(m)
	t.Cleanup(func() {
		_ = server.Config.Close() // also ends the replies that hang
		server.Close()
	})
	m.URL, m.Host = server.URL+"/notify", server.Listener.Addr().String()
	return m
}

func (m *Merchant) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	call := Call{ID: r.Header.Get("Webhook-Id"), Method: r.Method, URI: r.RequestURI, Header: r.Header, At: time.Now()}
	call.Attempt, _ = strconv.Atoi(r.Header.Get("Redial-Attempt"))
	body, _ := io.ReadAll(r.Body)
	call.Body = string(body)
	m.mu.Lock()
	m.calls = append(m.calls, call)
	reply := m.reply
	m.mu.Unlock()
	reply(w, r, call)
}

// Answer changes how the merchant replies.
func (m *Merchant) Answer(reply Reply) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.reply = reply
}

// Forget empties the log.
func (m *Merchant) Forget() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.calls = nil
}

// Calls returns the log so far: all of it, or that of the given ids.
func (m *Merchant) Calls(ids ...string) []Call {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(m.calls), func(call Call) bool { return len(ids) > 0 && !slices.Contains(ids, call.ID) })
}

// Await is Calls, once there are at least count.
func (m *Merchant) Await(count int, ids ...string) []Call {
	m.t.Helper()
	Eventually(m.t, fmt.Sprintf("the merchant has had %d calls %v", count, ids), func() bool { return len(m.Calls(ids...)) >= count })
	return m.Calls(ids...)
}
