package webhook

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/redial-notifier/redial/notifier/wire"
)

// TestMain replaces the resolver, so that no test can ask a real one.
func TestMain(m *testing.M) {
	server, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	log.SetOutput(io.Discard) // net/http reports each reply that is longer than it declares
	go serveDNS(server)
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "udp", server.LocalAddr().String())
	}}
	os.Exit(m.Run())
}

// serveDNS puts shop.test on loopback, never answers for silent.test, and knows no other name.
func serveDNS(server net.PacketConn) {
	for packet := make([]byte, 1500); ; {
		size, from, err := server.ReadFrom(packet)
		var message dnsmessage.Message
		if err != nil || message.Unpack(packet[:size]) != nil {
			return
		}
		message.Response, message.RecursionAvailable = true, true
		switch question := message.Questions[0]; {
		case strings.HasPrefix(question.Name.String(), "silent.test."):
			continue
		case question.Name.String() != "shop.test.":
			message.RCode = dnsmessage.RCodeNameError
		case question.Type == dnsmessage.TypeA:
			message.Answers = []dnsmessage.Resource{{Header: dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class},
				Body: &dnsmessage.AResource{A: [4]byte{127, 0, 0, 1}}}}
		}
		answer, _ := message.Pack()
		_, _ = server.WriteTo(answer, from)
	}
}

var (
	loopback = Network{Guard: prefixes("127.0.0.0/8"), IdleKept: 8}
	any2xx   = AckRule{Status: []string{"2xx"}}
	word     = AckRule{Status: any2xx.Status, Body: []string{"success"}}
)

// received is a request as a mock saw it.
type received struct {
	*http.Request
	body string
	// connection is the one that the request came on. Its address would not tell, as the kernel may reuse a closed connection's port.
	connection net.Conn
}

type connectionKey struct{}

// mock is a merchant or a proxy on loopback, which keeps what it receives.
type mock struct {
	*httptest.Server
	mu  sync.Mutex
	log []received
}

func unstartedMock(t *testing.T, handle http.HandlerFunc) *mock {
	m := &mock{}
	m.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		m.mu.Lock()
		m.log = append(m.log, received{Request: r, body: string(body), connection: r.Context().Value(connectionKey{}).(net.Conn)})
		m.mu.Unlock()
		handle(w, r)
	}))
	m.Config.ConnContext = func(ctx context.Context, connection net.Conn) context.Context {
		return context.WithValue(ctx, connectionKey{}, connection)
	}
	m.Config.ErrorLog = log.New(io.Discard, "", 0)
	t.Cleanup(m.Close)
	return m
}

func newMock(t *testing.T, handle http.HandlerFunc) *mock {
	m := unstartedMock(t, handle)
	m.Start()
	return m
}

// named is the mock's URL under a name that needs a lookup.
func (m *mock) named() string { return strings.Replace(m.URL, "127.0.0.1", "shop.test", 1) }

// take returns the requests since the last call, which must be as many as want.
func (m *mock) take(t *testing.T, want int) []received {
	t.Helper()
	m.mu.Lock()
	defer m.mu.Unlock()
	taken := m.log
	m.log = nil
	if len(taken) != want {
		t.Fatalf("the mock received %d requests, want %d", len(taken), want)
	}
	return taken
}

// replies answers with a status, a body and headers, given as names and values in turn.
func replies(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func hangsUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

// stallsAfter writes these bytes in place of a reply, and waits for the client to leave.
func stallsAfter(raw string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		_, _ = io.WriteString(conn, raw)
		_, _ = io.Copy(io.Discard, conn)
		_ = conn.Close()
	}
}

// listen serves bare connections on loopback, and returns its address.
func listen(t *testing.T, serve func(net.Conn)) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				serve(conn)
				_ = conn.Close()
			}()
		}
	}()
	return listener.Addr().String()
}

// refusing is an address where nothing listens. It is the near end of a live connection, so no other test can take its port.
func refusing(t *testing.T) string {
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}}
	conn, err := dialer.Dial("tcp", listen(t, staysSilent))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return conn.LocalAddr().String()
}

func staysSilent(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) }

// patient returns a Sender whose timeout no passing test reaches.
func patient(t *testing.T, network Network, ack AckRule) *Sender {
	sender := NewSender(network, time.Minute, ack)
	t.Cleanup(sender.CloseIdle)
	return sender
}

func post(t *testing.T, notifyURL string) Request {
	t.Helper()
	target, err := wire.ParseTarget(notifyURL)
	if err != nil {
		t.Fatal(err)
	}
	return Request{ID: "pay_1", Attempt: 3, Method: http.MethodPost, Target: target,
		ContentType: "application/json", UserAgent: "Redial/test", Body: []byte(`{"b":2.50, "a":"<"}`)}
}

// expect makes the attempt, and checks its outcome and that its error has these words.
func expect(t *testing.T, sender *Sender, request Request, outcome wire.Outcome, words string) Result {
	t.Helper()
	got := sender.Send(t.Context(), request)
	if got.Outcome != outcome || !strings.Contains(got.Error, words) || (got.Error == "") != (outcome == wire.OutcomeAcknowledged) {
		t.Errorf("%s%s: got %s %q, want %s with %q", request.Target.Host, request.Target.RequestURI, got.Outcome, got.Error, outcome, words)
	}
	return got
}
