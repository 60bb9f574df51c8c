package webhook

import (
	"crypto/tls"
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
			if second.RemoteAddr == old.RemoteAddr || second.body != c.body {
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
	if got := healthy.take(t, 2); got[0].RemoteAddr != got[1].RemoteAddr {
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
	network.TLS = &tls.Config{RootCAs: x509.NewCertPool()}
	network.TLS.RootCAs.AddCert(merchant.Certificate())
	return network
}

func TestHTTPSIsTunnelledThroughTheProxy(t *testing.T) {
	t.Parallel()
	merchant := unstartedMock(t, replies(200, ""))
	merchant.StartTLS()
	proxy := newMock(t, func(w http.ResponseWriter, _ *http.Request) {
		far, err := net.Dial("tcp", merchant.Listener.Addr().String())
		if err != nil {
			t.Error(err)
			return
		}
		near, _, _ := http.NewResponseController(w).Hijack()
		_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(near, far) }()
		_, _ = io.Copy(far, near)
		_, _ = near.Close(), far.Close()
	})
	expect(t, patient(t, through(proxy.URL, trusting(merchant)), any2xx), post(t, merchant.URL+"/cb?a=1"), acknowledged, "")
	if method, uri := proxy.take(t, 1)[0].Method, merchant.take(t, 1)[0].RequestURI; method != http.MethodConnect || uri != "/cb?a=1" {
		t.Errorf("the proxy received a %s, and the merchant %s", method, uri)
	}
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

func TestPrivateCAAndClientCertificateAreBothNeeded(t *testing.T) {
	t.Parallel()
	merchant := unstartedMock(t, replies(200, ""))
	// Under TLS 1.3 the refusal of a client races with the request, and may show as a reset.
	merchant.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert, MaxVersion: tls.VersionTLS12}
	merchant.StartTLS()
	expect(t, patient(t, loopback, any2xx), post(t, merchant.URL), wire.OutcomeTLS, "unknown authority")
	expect(t, patient(t, trusting(merchant), any2xx), post(t, merchant.named()), wire.OutcomeTLS, "not shop.test")
	expect(t, patient(t, trusting(merchant), any2xx), post(t, merchant.URL), wire.OutcomeTLS, "handshake failure")

	network := trusting(merchant)
	network.TLS.Certificates = merchant.TLS.Certificates
	expect(t, patient(t, network, any2xx), post(t, merchant.URL), acknowledged, "")
	if got := merchant.take(t, 1)[0].TLS.PeerCertificates; !got[0].Equal(merchant.Certificate()) {
		t.Errorf("the merchant saw the certificate of %s", got[0].Subject)
	}
}
