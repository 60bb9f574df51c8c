package api

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/redial-notifier/redial/internal/quota"
)

const (
	// connectionGrace lets a new connection send its request before it can be closed to make room for another.
	connectionGrace = 500 * time.Millisecond
	// headerGrowth is how much more memory headers can take once parsed than on the wire, if they are many and short.
	headerGrowth = 16
	// tlsLeadBytes covers a handshake and a full record. TLS reads those whole, with any of the body that is in them.
	tlsLeadBytes = 24 << 10
)

// cappedListener keeps the open connections within a quota. At the cap, each new one takes the place of the one that has
// been waiting longest for its client. While all of them are at work, new ones wait in the kernel's backlog.
type cappedListener struct {
	net.Listener
	connections, bytes *quota.Quota
	open               context.Context
	markClosed         context.CancelFunc
}

func newCappedListener(listener net.Listener, connections, bytes *quota.Quota) *cappedListener {
	open, markClosed := context.WithCancel(context.Background())
	return &cappedListener{Listener: listener, connections: connections, bytes: bytes, open: open, markClosed: markClosed}
}

func (l *cappedListener) Accept() (net.Conn, error) {
	accepted, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	hangUp := func() { _ = accepted.Close() }
	c := &connection{Conn: accepted, place: l.connections.NewClaim(hangUp), headers: l.bytes.NewClaim(hangUp)}
	if err := c.place.Grow(l.open, 1, 0); err != nil {
		hangUp()
		return nil, net.ErrClosed
	}
	c.awaitRequest()
	return c, nil
}

func (l *cappedListener) Close() error {
	l.markClosed()
	return l.Listener.Close()
}

// connection is a client's connection. It accounts for long headers itself, as net/http reads them before any handler runs.
type connection struct {
	net.Conn
	place   *quota.Claim // among the connections
	headers *quota.Claim // on the bytes in hand, for headers that are still arriving

	secure bool // set before the first read

	awaitingRequest atomic.Bool
	headerBytes     atomic.Int64 // read while awaiting the request
}

func (c *connection) awaitRequest() {
	c.headerBytes.Store(0)
	c.awaitingRequest.Store(true)
	c.place.Idle()
}

// beginRequest is called once the headers have arrived.
func (c *connection) beginRequest() error {
	c.awaitingRequest.Store(false)
	if c.headerBytes.Load() > uncountedBytes {
		c.headers.Release()
	}
	return c.place.Busy()
}

func (c *connection) Read(buffer []byte) (int, error) {
	count, err := c.Conn.Read(buffer)
	if err != nil || !c.awaitingRequest.Load() {
		return count, err
	}
	total := int(c.headerBytes.Add(int64(count)))
	if total <= uncountedBytes {
		return count, nil
	}
	if err := c.countHeaders(total, count); err != nil {
		_ = c.Close() // or net/http would answer 400, which tells a client not to try again
		return 0, net.ErrClosed
	}
	if isFirstCounted := total-count <= uncountedBytes; isFirstCounted { // a trickle of headers must not restart the clock
		c.headers.Idle()
	}
	return count, nil
}

// countHeaders counts the latest bytes of a total. It does not wait for room for those that may well be a body's.
func (c *connection) countHeaders(total, latest int) error {
	if c.secure && total <= tlsLeadBytes {
		c.headers.HoldAtLeast((total - uncountedBytes) * headerGrowth)
		return nil
	}
	waiting, cancel := context.WithTimeout(context.Background(), waitForRoom)
	defer cancel()
	return c.headers.Grow(waiting, latest*headerGrowth, 0)
}

// CloseWrite lets net/http end its side first, so that an answer is not lost to a reset.
func (c *connection) CloseWrite() error {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		return tcp.CloseWrite()
	}
	return nil
}

func (c *connection) Close() error {
	err := c.Conn.Close()
	c.place.Release()
	c.headers.Release()
	return err
}

type connectionKey struct{}

func unwrapTLS(conn net.Conn) *connection {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	return conn.(*connection)
}

func withConnection(ctx context.Context, conn net.Conn) context.Context {
	c := unwrapTLS(conn)
	_, c.secure = conn.(*tls.Conn)
	return context.WithValue(ctx, connectionKey{}, c)
}

func connectionOf(r *http.Request) *connection {
	return r.Context().Value(connectionKey{}).(*connection)
}

func noteConnectionState(conn net.Conn, state http.ConnState) {
	switch state {
	case http.StateIdle:
		unwrapTLS(conn).awaitRequest()
	case http.StateClosed: // a read may have counted headers after a stop closed the connection
		unwrapTLS(conn).headers.Release()
	}
}
