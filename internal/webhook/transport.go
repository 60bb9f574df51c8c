package webhook

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/netip"
	"net/url"
	"sync"
	"time"
)

// Network is how a profile reaches merchants.
type Network struct {
	Guard    Guard
	TLS      *tls.Config // a client certificate or a private CA; may be nil
	Proxy    *url.URL    // the environment's proxy variables are never read
	IdleKept int         // connections kept alive for each host
}

// transport does not pass on CloseIdleConnections, which retryablehttp calls after every failure:
// one merchant's failure would cost all the others their connections.
type transport struct {
	pooled, fresh *http.Transport
}

func newTransport(network Network, timeout time.Duration) transport {
	// Go reads the system's roots once. Left to the first handshake, a shortage of descriptors then would break TLS for good.
	_, _ = x509.SystemCertPool()
	pooled := &http.Transport{
		DialContext: network.dialer(timeout), TLSClientConfig: network.TLS, TLSHandshakeTimeout: timeout,
		MaxIdleConns: 4 * network.IdleKept, MaxIdleConnsPerHost: network.IdleKept, IdleConnTimeout: 30 * time.Second,
		MaxResponseHeaderBytes: maxReply,
	}
	if network.Proxy != nil {
		pooled.Proxy = func(request *http.Request) (*url.URL, error) {
			return network.Proxy, checkBeforeProxy(request.Context(), network.Guard, request.URL.Hostname())
		}
		pooled.OnProxyConnectResponse = func(_ context.Context, _ *url.URL, _ *http.Request, response *http.Response) error {
			if response.StatusCode != http.StatusOK {
				return tunnelRefusal(response.StatusCode)
			}
			return nil
		}
	}
	fresh := pooled.Clone()
	fresh.DisableKeepAlives = true
	return transport{pooled: pooled, fresh: fresh}
}

// dialer returns the function that connects to a merchant, under the guard, or else to the proxy.
func (n Network) dialer(timeout time.Duration) func(ctx context.Context, network, address string) (net.Conn, error) {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		progress := progressOf(ctx)
		dialer := net.Dialer{Timeout: timeout, Resolver: watchedResolver(progress)}
		if n.Proxy == nil {
			dialer.Control = n.Guard.control
		} else {
			progress.update(func() { progress.reachingProxySince = time.Now() })
		}
		conn, err := dialer.DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		if n.Proxy != nil && n.Proxy.Scheme != "https" { // an https proxy is reached only with the end of its handshake
			progress.reachedProxy()
		}
		return counted(conn, progress), nil
	}
}

// tunnelRefusal is the status with which a proxy turned down a CONNECT.
type tunnelRefusal int

func (status tunnelRefusal) Error() string {
	return "Redial's egress proxy did not connect to the host: " + describeStatus(int(status), "")
}

// checkBeforeProxy is as much as can be checked when the proxy does the dialling.
// A name that does not resolve here is left to the proxy, as is usual where only the proxy sees public DNS.
func checkBeforeProxy(ctx context.Context, guard Guard, host string) error {
	if addr, err := netip.ParseAddr(host); err == nil {
		return guard.Check(addr)
	}
	var lookup progress
	addrs, _ := watchedResolver(&lookup).LookupNetIP(ctx, "ip", host)
	for _, addr := range addrs {
		if err := guard.Check(addr); err != nil {
			return err
		}
	}
	lookup.mu.Lock()
	defer lookup.mu.Unlock()
	if lookup.shortage != nil { // the name may have an address that the guard has not seen
		return lookup.shortage
	}
	return nil
}

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	progress, via := progressOf(request.Context()), t.pooled
	progress.update(func() {
		progress.tries++
		if progress.tries > 1 { // the pool may hold more dead connections
			via = t.fresh
		}
	})
	response, err := via.RoundTrip(request)
	if err == nil { // with no Location, net/http has no redirect to follow or to stumble over
		progress.update(func() { progress.location = response.Header.Get("Location") })
		response.Header.Del("Location")
	}
	return response, err
}

// progress is how far an attempt got. A dial may outlive its attempt, hence the lock.
type progress struct {
	mu       sync.Mutex
	tries    int
	phase    phase
	reused   bool
	remoteIP string
	location string

	shortage           *shortageError // met by any socket of the latest try
	reachingProxySince time.Time      // zero unless the proxy is being dialled

	used  []*countedConn
	ended bool
}

type phase string

const (
	resolving   phase = "looking up the host"
	connecting  phase = "connecting"
	handshaking phase = "in the TLS handshake"
	waiting     phase = "waiting for the reply"
	reading     phase = "reading the reply"
)

type progressKey struct{}

func progressOf(ctx context.Context) *progress {
	p, _ := ctx.Value(progressKey{}).(*progress)
	return p
}

func (p *progress) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
}

// noteDial records the shortage, if any, for which a socket to address failed.
func (p *progress) noteDial(address string, err error) {
	if shortage := shortageIn(err, address, machineHasSourceFor); shortage != nil {
		p.update(func() { p.shortage = shortage })
	}
}

func (p *progress) reachedProxy() { p.update(func() { p.reachingProxySince = time.Time{} }) }

func (p *progress) follow(ctx context.Context) context.Context {
	// A dial that lost the race to a pooled connection still reports, and must not set the phase back.
	dialling := func(next phase, address string) {
		p.update(func() {
			if p.phase != waiting && p.phase != reading {
				p.phase = next
				p.setRemote(address)
			}
		})
	}
	return httptrace.WithClientTrace(context.WithValue(ctx, progressKey{}, p), &httptrace.ClientTrace{
		GetConn:      func(string) { p.update(func() { p.phase, p.reused, p.shortage = connecting, false, nil }) },
		DNSStart:     func(httptrace.DNSStartInfo) { dialling(resolving, "") },
		ConnectStart: func(_, address string) { dialling(connecting, address) },
		ConnectDone:  func(_, address string, err error) { p.noteDial(address, err) },
		TLSHandshakeDone: func(_ tls.ConnectionState, err error) {
			if err == nil {
				p.reachedProxy()
			}
		},
		TLSHandshakeStart: func() { dialling(handshaking, "") },
		GotConn: func(info httptrace.GotConnInfo) {
			p.use(info.Conn)
			p.update(func() {
				p.phase, p.reused = waiting, info.Reused
				p.setRemote(info.Conn.RemoteAddr().String())
			})
		},
		GotFirstResponseByte: func() { p.update(func() { p.phase = reading }) },
	})
}

func (p *progress) setRemote(address string) {
	if ip, _, err := net.SplitHostPort(address); err == nil {
		p.remoteIP = ip
	}
}
