package webhook

import (
	"crypto/tls"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/redial-notifier/redial/internal/testcert"
	"github.com/redial-notifier/redial/notifier/wire"
)

// http2Mock offers these protocols in its handshake, whichever it speaks.
func http2Mock(t *testing.T, root testcert.Certificate, offers []string, speaksHTTP1 bool, handle http.HandlerFunc) *mock {
	merchant := unstartedMock(t, handle)
	merchant.Config.Protocols = &http.Protocols{}
	merchant.Config.Protocols.SetHTTP1(speaksHTTP1)
	merchant.Config.Protocols.SetHTTP2(true)
	merchant.TLS = &tls.Config{Certificates: []tls.Certificate{root.Server().Chain()}, NextProtos: offers}
	merchant.StartTLS()
	return merchant
}

func TestHTTP2IsUsedOnlyWhereHTTP1IsRefused(t *testing.T) {
	t.Parallel()
	root := testcert.NewRoot(t, "Test Root")
	onlyHTTP2 := func(status int) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if r.ProtoMajor == 1 {
				w.WriteHeader(status)
			}
		}
	}
	for name, c := range map[string]struct {
		offers      []string
		speaksHTTP1 bool
		handle      http.HandlerFunc
		outcome     wire.Outcome
		requests    string
	}{
		"both":                  {[]string{"h2", "http/1.1"}, true, replies(200, ""), acknowledged, "HTTP/1.1"},
		"hangs up on HTTP/1.1":  {[]string{"h2"}, false, replies(200, ""), acknowledged, "HTTP/2.0"},
		"answers 505":           {[]string{"h2", "http/1.1"}, true, onlyHTTP2(505), acknowledged, "HTTP/1.1 HTTP/2.0"},
		"answers 426":           {[]string{"h2"}, true, onlyHTTP2(426), acknowledged, "HTTP/1.1 HTTP/2.0"},
		"fails in HTTP/2":       {[]string{"h2"}, false, replies(500, ""), badStatus, "HTTP/2.0"},
		"fails in HTTP/1.1":     {[]string{"h2"}, true, replies(500, ""), badStatus, "HTTP/1.1"},
		"crashes":               {[]string{"h2", "http/1.1"}, true, hangsUp, wire.OutcomeConnect, "HTTP/1.1"},
		"crashes, without ALPN": {[]string{}, true, hangsUp, wire.OutcomeConnect, "HTTP/1.1"},
		"505, without HTTP/2":   {[]string{"http/1.1"}, true, replies(505, ""), badStatus, "HTTP/1.1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			merchant := http2Mock(t, root, c.offers, c.speaksHTTP1, c.handle)
			request := post(t, merchant.URL+"/a|b?c=%2f")
			expect(t, patient(t, trustingRoot(root), any2xx), request, c.outcome, "")
			want := strings.Fields(c.requests)
			for i, got := range merchant.take(t, len(want)) {
				if got.Proto != want[i] || got.body != string(request.Body) || got.RequestURI != "/a|b?c=%2f" || got.Header.Get("webhook-id") != request.ID {
					t.Errorf("request %d was %s %s %q %v", i+1, got.Proto, got.RequestURI, got.body, got.Header)
				}
			}
		})
	}
}

func TestServerThatHasJustAnsweredInHTTP1IsNotTriedInHTTP2WhenItCrashes(t *testing.T) {
	t.Parallel()
	root := testcert.NewRoot(t, "Test Root")
	merchant, sender := http2Mock(t, root, []string{"h2"}, true, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/pay" {
			hangsUp(w, r)
		}
	}), patient(t, trustingRoot(root), any2xx)
	expect(t, sender, post(t, merchant.URL), acknowledged, "")
	expect(t, sender, post(t, merchant.URL+"/pay"), wire.OutcomeConnect, "")
	merchant.take(t, 3) // the kept-alive connection looked dead, so there was a second try
}

func TestAttemptsInHTTP2DoNotDisturbEachOther(t *testing.T) {
	t.Parallel()
	root := testcert.NewRoot(t, "Test Root")
	merchant, sender := http2Mock(t, root, []string{"h2"}, false, replies(200, "")), patient(t, trustingRoot(root), any2xx)
	const workers, each = 32, 5
	var sending sync.WaitGroup
	for range workers {
		sending.Go(func() {
			for range each {
				request := post(t, merchant.URL)
				request.Body = nil
				expect(t, sender, request, acknowledged, "")
			}
		})
	}
	sending.Wait()
	connections := map[net.Conn]bool{}
	for _, got := range merchant.take(t, workers*each) {
		if connections[got.connection] || got.Header.Get("Content-Length") != "0" {
			t.Fatalf("a request shared its connection, or lacks its length: %v", got.Header)
		}
		connections[got.connection] = true
	}
}

func TestOurOwnTroubleOnTheWayToHTTP2UsesNoRung(t *testing.T) {
	t.Parallel()
	root := testcert.NewRoot(t, "Test Root")
	merchant := http2Mock(t, root, []string{"h2"}, true, replies(http.StatusUpgradeRequired, ""))
	var tunnels atomic.Int32
	proxy := newMock(t, func(w http.ResponseWriter, r *http.Request) {
		if tunnels.Add(1) > 1 {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		tunnelsTo(t, merchant)(w, r)
	})
	expectUnsent(t, patient(t, through(proxy.URL, trustingRoot(root)), any2xx), merchant.URL, "refused its credentials")
}
