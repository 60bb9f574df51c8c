package webhook

import (
	"crypto/x509"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/redial-notifier/redial/notifier/wire"
)

func TestDeadKeptAliveConnectionGetsOneSecondTryAndNoReplay(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		method, body string
		deaths       int32
		outcome      wire.Outcome
	}{
		{"POST", "a=1", 1, acknowledged}, {"GET", "", 1, acknowledged},
		{"POST", "a=1", 99, wire.OutcomeConnect}, {"POST", "", 99, wire.OutcomeConnect}, {"GET", "", 99, wire.OutcomeConnect},
	} {
		const pooled = 3
		var together, warm sync.WaitGroup
		var seen atomic.Int32
		together.Add(pooled)
		merchant := newMock(t, func(w http.ResponseWriter, r *http.Request) {
			if number := seen.Add(1); number <= pooled {
				together.Done()
				together.Wait()
			} else if number <= pooled+c.deaths {
				hangsUp(w, r)
			}
		})
		sender, request := patient(t, loopback, any2xx), post(t, merchant.URL)
		for range pooled {
			warm.Go(func() { expect(t, sender, request, acknowledged, "") })
		}
		warm.Wait()
		kept := merchant.take(t, pooled)

		request.Method, request.Body, request.Headers = c.method, []byte(c.body), map[string]string{"Idempotency-Key": "k"}
		expect(t, sender, request, c.outcome, "")
		second := merchant.take(t, 2)[1]
		for _, old := range kept {
			if second.connection == old.connection || second.body != c.body {
				t.Errorf("%+v: the second try sent %q from %s, want the same body on a new connection", c, second.body, second.RemoteAddr)
			}
		}
	}
}

func TestFailureGetsNoSecondTryAndLeavesOtherConnectionsAlive(t *testing.T) {
	t.Parallel()
	healthy, broken, sender := newMock(t, replies(200, "")), newMock(t, hangsUp), patient(t, loopback, any2xx)
	expect(t, sender, post(t, healthy.URL), acknowledged, "")
	expect(t, sender, post(t, broken.URL), wire.OutcomeConnect, "")
	broken.take(t, 1)
	expect(t, sender, post(t, "http://"+refusing(t)), wire.OutcomeConnect, "")
	expect(t, sender, post(t, healthy.URL), acknowledged, "")
	if got := healthy.take(t, 2); got[0].connection != got[1].connection {
		t.Errorf("the connection from %s was replaced by one from %s", got[0].RemoteAddr, got[1].RemoteAddr)
	}
}

// It cannot be parallel, as it sets the environment. It uses a name, as net/http never proxies a loopback address.
func TestProxyVariablesAreIgnored(t *testing.T) {
	merchant, proxy := newMock(t, replies(200, "")), newMock(t, replies(502, ""))
	for _, name := range []string{"HTTP_PROXY", "http_proxy", "ALL_PROXY"} {
		t.Setenv(name, proxy.URL)
	}
	expect(t, patient(t, loopback, any2xx), post(t, merchant.named()), acknowledged, "")
	merchant.take(t, 1)
	proxy.take(t, 0)
}

func through(proxy string, network Network) Network {
	network.Proxy, _ = url.Parse(proxy)
	return network
}

func TestBehindAProxyTheGuardChecksWhatResolvesHere(t *testing.T) {
	t.Parallel()
	merchant, proxy := newMock(t, replies(200, "")), newMock(t, replies(200, ""))
	sender := patient(t, through(strings.Replace(proxy.URL, "//", "//u:p@", 1), Network{}), any2xx)
	expect(t, sender, post(t, merchant.URL), wire.OutcomeBlocked, "delivery.allow_networks")
	expect(t, sender, post(t, merchant.named()), wire.OutcomeBlocked, "delivery.allow_networks")
	proxy.take(t, 0)

	// The proxy's own address needs no listing, and a name that only it can resolve is left to it.
	const notifyURL = "http://unknown.test//a|%2f?z=1&a"
	expect(t, sender, post(t, notifyURL), acknowledged, "")
	if got := proxy.take(t, 1)[0]; got.RequestURI != notifyURL || got.Header.Get("Proxy-Authorization") != "Basic dTpw" {
		t.Errorf("the proxy received %s with %v", got.RequestURI, got.Header)
	}
	merchant.take(t, 0)
}

func trusting(merchant *mock) Network {
	network := loopback
	network.TLS.Roots = x509.NewCertPool()
	network.TLS.Roots.AddCert(merchant.Certificate())
	return network
}

// tunnelsTo grants any CONNECT, and joins it to the merchant.
func tunnelsTo(t *testing.T, merchant *mock) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		near, _, _ := http.NewResponseController(w).Hijack()
		_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
		join(t, near, merchant)
	}
}

func join(t *testing.T, near net.Conn, merchant *mock) {
	far, err := net.Dial("tcp", merchant.Listener.Addr().String())
	if err != nil {
		t.Error(err)
		return
	}
	go func() { _, _ = io.Copy(near, far) }()
	_, _ = io.Copy(far, near)
	_, _ = near.Close(), far.Close()
}

func TestHTTPSIsTunnelledThroughTheProxy(t *testing.T) {
	t.Parallel()
	merchant := unstartedMock(t, replies(200, ""))
	merchant.StartTLS()
	secureProxy := unstartedMock(t, tunnelsTo(t, merchant))
	secureProxy.StartTLS()
	for _, proxy := range []*mock{newMock(t, tunnelsTo(t, merchant)), secureProxy} {
		sender := patient(t, through(strings.Replace(proxy.URL, "//", "//u:p@", 1), trusting(merchant)), any2xx)
		expect(t, sender, post(t, merchant.URL+"/cb?a=1"), acknowledged, "")
		expect(t, sender, post(t, merchant.URL+"/cb?a=1"), acknowledged, "")
		connect, got := proxy.take(t, 1)[0], merchant.take(t, 2)[0]
		if connect.Method != http.MethodConnect || "https://"+connect.RequestURI != merchant.URL || connect.Header.Get("Proxy-Authorization") != "Basic dTpw" {
			t.Errorf("the proxy received %s %s %v", connect.Method, connect.RequestURI, connect.Header)
		}
		if got.RequestURI != "/cb?a=1" || got.Header.Get("Proxy-Authorization") != "" {
			t.Errorf("the merchant received %s %v", got.RequestURI, got.Header)
		}
	}
}

func TestPlainHTTPIsForwardedByAnHTTPSProxy(t *testing.T) {
	t.Parallel()
	proxy := unstartedMock(t, replies(200, ""))
	proxy.StartTLS()
	expect(t, patient(t, through(proxy.URL, trusting(proxy)), any2xx), post(t, "http://unknown.test/cb"), acknowledged, "")
	if got := proxy.take(t, 1)[0]; got.RequestURI != "http://unknown.test/cb" {
		t.Errorf("the proxy received %s", got.RequestURI)
	}
}

func TestHTTPSIsTunnelledThroughASOCKSProxyWithCredentials(t *testing.T) {
	t.Parallel()
	merchant := unstartedMock(t, replies(200, ""))
	merchant.StartTLS()
	proxy := listen(t, func(conn net.Conn) {
		for _, step := range [][2]string{{"\x05\x02\x00\x02", "\x05\x02"}, {"\x01\x01u\x01p", "\x01\x00"},
			{"\x05\x01\x00\x03\x0bexample.com\x01\xbb", "\x05\x00\x00\x01\x00\x00\x00\x00\x00\x00"}} {
			got := make([]byte, len(step[0]))
			if _, _ = io.ReadFull(conn, got); string(got) != step[0] {
				t.Errorf("the proxy received %q, want %q", got, step[0])
			}
			_, _ = io.WriteString(conn, step[1])
		}
		join(t, conn, merchant)
	})
	// The mock's certificate has this name. Only the mock proxy is asked for it.
	expect(t, patient(t, through("socks5://u:p@"+proxy, trusting(merchant)), any2xx), post(t, "https://example.com"), acknowledged, "")
	merchant.take(t, 1)
}

func TestMerchantBehindASOCKSProxyGetsAnOrdinaryRequestLine(t *testing.T) {
	t.Parallel()
	proxy := listen(t, func(conn net.Conn) { // it grants the tunnel, and then plays the merchant
		_, _ = io.CopyN(io.Discard, conn, 3)
		_, _ = conn.Write([]byte{5, 0})
		_, _ = io.CopyN(io.Discard, conn, int64(7+len("unknown.test")))
		_, _ = conn.Write([]byte{5, 0, 0, 1, 0, 0, 0, 0, 0, 0})
		echoesHead(conn)
	})
	got := expect(t, patient(t, through("socks5://"+proxy, Network{}), any2xx), post(t, "http://unknown.test/cb"), acknowledged, "")
	if !strings.HasPrefix(string(got.Reply), "POST /cb ") {
		t.Errorf("the merchant received %q", got.Reply)
	}
}
