package api

import (
	"context"
	"crypto/tls"
	"log"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/redial-notifier/redial/internal/quota"
)

const (
	maxHeaderBytes = 64 << 10
	// stopWaitsForClients is how long a stop waits for a client that is slow to send its request or to read its answer.
	stopWaitsForClients = 5 * time.Second
	// stopWaitsForWork is how long it waits for a request on which Redial itself is working. While the stores are slow,
	// an acceptance may take 10 s, a step of the console's bulk change 15 s, and a look at the rejected messages 20 s.
	stopWaitsForWork = 25 * time.Second
)

// Port serves one listener, within a limit on its connections and on the bytes that their requests and answers hold.
type Port struct {
	serve           http.HandlerFunc // is given an *exchange as its writer
	origins         http.CrossOriginProtection
	maxRequestBytes atomic.Int64
	connections     *quota.Quota
	bytes           *quota.Quota
	hints           limitHints
}

// limitHints end the refusals at a port's limits. They are empty on a port whose limits the config does not set.
type limitHints struct{ requestBytes, bytesInHand string }

var configuredLimits = limitHints{requestBytes: " (limits.request_bytes)", bytesInHand: " (limits.bytes_in_hand)"}

func newPort(serve http.HandlerFunc, maxConnections, bytesInHand int, hints limitHints) *Port {
	return &Port{serve: serve, hints: hints, connections: quota.New(maxConnections, connectionGrace), bytes: quota.New(bytesInHand, slowClientGrace)}
}

// NewPagesPort serves some pages and nothing else. It shares no limit with any other port, so its clients cannot starve theirs.
func NewPagesPort(pages http.Handler, maxFormBytes, maxConnections int) *Port {
	const bytesInHand = 24 * usualAnswer
	p := newPort(handlerWithRoom(pages, maxFormBytes), maxConnections, bytesInHand, limitHints{})
	p.SetMaxRequestBytes(maxFormBytes)
	return p
}

// SetMaxRequestBytes sets the limit on a request's body. Call it before serving, and after each change.
func (p *Port) SetMaxRequestBytes(limit int) { p.maxRequestBytes.Store(int64(limit)) }

// serveRequest makes the checks that all routes share.
func (p *Port) serveRequest(plain http.ResponseWriter, r *http.Request) {
	conn := connectionOf(r)
	if conn.beginRequest() != nil { // it was closed to make room just as the request came
		return
	}
	limit := p.maxRequestBytes.Load()
	w := &exchange{ResponseWriter: plain, request: r, maxBodyBytes: int(limit), hints: p.hints, place: conn.place, budget: p.bytes}
	defer w.finish()
	w.countHeaders()
	w.Header().Set("X-Content-Type-Options", "nosniff")
	switch {
	case p.origins.Check(r) != nil:
		writeProblem(w, http.StatusForbidden, "Origin: cross-origin writes are refused")
	case r.ContentLength > limit:
		w.fail(&http.MaxBytesError{Limit: limit})
	default:
		r.Body = http.MaxBytesReader(plain, r.Body, limit)
		p.serve(w, r)
	}
}

// Serve answers on listener, under TLS if secure is not nil, until ctx ends.
// It then takes no new request, and returns once those in flight have their answers.
func (p *Port) Serve(ctx context.Context, listener net.Listener, secure *tls.Config, errorLog *log.Logger) error {
	listener = newCappedListener(listener, p.connections, p.bytes)
	if secure != nil {
		listener = tls.NewListener(listener, secure)
	}
	server := &http.Server{Handler: http.HandlerFunc(p.serveRequest), ErrorLog: errorLog,
		ConnContext: withConnection, ConnState: noteConnectionState,
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, WriteTimeout: 2 * time.Minute,
		IdleTimeout: 2 * time.Minute, MaxHeaderBytes: maxHeaderBytes}
	ended := make(chan error, 1)
	go func() { ended <- server.Serve(listener) }()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
	}
	p.stop(server)
	<-ended
	return nil
}

func (p *Port) stop(server *http.Server) {
	began := time.Now()
	for wait := stopWaitsForClients; time.Since(began) < stopWaitsForWork; wait = connectionGrace {
		waiting, cancel := context.WithTimeout(context.Background(), wait)
		err := server.Shutdown(waiting)
		cancel()
		if err == nil {
			return
		}
		p.connections.CutOffIdle()
	}
	_ = server.Close()
}
