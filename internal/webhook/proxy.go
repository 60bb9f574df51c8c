package webhook

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"time"

	"golang.org/x/net/proxy"
)

// forwards reports whether a request to a URL of this scheme goes to a proxy that reads it, and not through a tunnel.
func (n Network) forwards(scheme string) bool {
	return n.Proxy != nil && n.Proxy.Scheme != "socks5" && scheme == "http"
}

// proxyFor is called by net/http for each request, so it is where the guard is applied behind a proxy.
// net/http is told only of a proxy that forwards, and as a plain one: the dialer adds any TLS, and makes any tunnel.
func (d dialer) proxyFor(request *http.Request) (forwarder *url.URL, _ error) {
	if d.Proxy == nil {
		return nil, nil
	}
	if d.forwards(request.URL.Scheme) {
		forwarder = &url.URL{Scheme: "http", Host: d.Proxy.Host, User: d.Proxy.User}
	}
	return forwarder, checkBeforeProxy(request.Context(), d.Guard, request.URL.Hostname())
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
	if shortage := lookup.snapshot().shortage; shortage != nil { // the name may have an address that the guard has not seen
		return shortage
	}
	return nil
}

// unreachableProxyError says that the proxy itself could not be looked up, connected to or trusted.
type unreachableProxyError struct{ err error }

func (e *unreachableProxyError) Error() string { return proxyUnreachable + cause(e.err) }
func (e *unreachableProxyError) Unwrap() error { return e.err }

var proxyPorts = map[string]string{"http": "80", "https": "443", "socks5": "1080"}

func (d dialer) reachProxy(ctx context.Context) (net.Conn, error) {
	progress, host := progressOf(ctx), d.Proxy.Hostname()
	progress.update(func() { progress.reachingProxySince = time.Now() })
	conn, err := dialTCP(ctx, net.Dialer{}, net.JoinHostPort(host, cmp.Or(d.Proxy.Port(), proxyPorts[d.Proxy.Scheme])))
	if err == nil && d.Proxy.Scheme == "https" {
		conn, err = handshake(ctx, conn, d.TLS.forProxy(host))
	}
	if err != nil {
		return nil, &unreachableProxyError{err}
	}
	progress.update(func() { progress.reachingProxySince = time.Time{} })
	return conn, nil
}

// tunnel has the proxy connect to address.
func (d dialer) tunnel(ctx context.Context, address string) (net.Conn, error) {
	conn, err := d.reachProxy(ctx)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	ask := askWithCONNECT
	if d.Proxy.Scheme == "socks5" {
		ask = askWithSOCKS
	}
	if err := ask(conn, d.Proxy.User, address); err != nil {
		_ = conn.Close()
		return nil, blameProxyForAlert(err)
	}
	return conn, nil
}

// blameProxyForAlert is for an error from speaking to the proxy itself. Under TLS 1.3, it refuses a client only after the handshake.
func blameProxyForAlert(err error) error {
	if alertIn(err) != "" {
		return &unreachableProxyError{err}
	}
	return err
}

// tunnelRefusal is the status with which a proxy turned down a CONNECT.
type tunnelRefusal int

func (status tunnelRefusal) Error() string {
	return "Redial's egress proxy did not connect to the host: " + describeStatus(int(status), "")
}

func askWithCONNECT(conn net.Conn, user *url.Userinfo, address string) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if user != nil {
		request.Header.Set("Proxy-Authorization", BasicAuth(user))
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	// The buffer swallows nothing of the tunnel, as a TLS server waits for its client to speak.
	response, err := http.ReadResponse(bufio.NewReader(io.LimitReader(conn, maxReply)), request) //nolint:bodyclose // that would read the tunnel
	if err == nil && response.StatusCode != http.StatusOK {
		err = tunnelRefusal(response.StatusCode)
	}
	return err
}

func askWithSOCKS(conn net.Conn, user *url.Userinfo, address string) error {
	var auth *proxy.Auth
	if user != nil {
		password, _ := user.Password()
		auth = &proxy.Auth{User: user.Username(), Password: password}
	}
	socks, err := proxy.SOCKS5("tcp", conn.RemoteAddr().String(), auth, alreadyDialled{conn})
	if err == nil {
		_, err = socks.Dial("tcp", address)
	}
	return err
}

// alreadyDialled gives the SOCKS library a connection to speak on.
type alreadyDialled struct{ conn net.Conn }

func (a alreadyDialled) Dial(_, _ string) (net.Conn, error) { return a.conn, nil }
