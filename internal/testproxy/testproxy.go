// Package testproxy stands between the code under test and a real server on loopback, to lose or delay the server's replies.
// The end-to-end tests use Toxiproxy, which does more. This package keeps that library out of the product's go.mod.
package testproxy

import (
	"context"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// Proxy forwards TCP connections, unchanged until it is told otherwise.
type Proxy struct {
	// Address is where clients connect.
	Address string

	upstream string
	listener net.Listener
	stop     context.CancelFunc
	running  sync.WaitGroup
	delay    atomic.Int64 // a time.Duration
	// outage is set while replies are being dropped, and is closed when that ends.
	outage atomic.Pointer[chan struct{}]
}

// Start forwards to the address upstream until the test ends.
func Start(t testing.TB, upstream string) *Proxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	p := &Proxy{Address: listener.Addr().String(), upstream: upstream, listener: listener}
	p.stop = func() {
		_ = listener.Close()
		cancel()
	}
	p.running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.running.Go(func() { p.forward(ctx, client) })
		}
	})
	t.Cleanup(p.Stop)
	return p
}

// Stop closes every connection, and refuses new ones from now on.
func (p *Proxy) Stop() {
	p.stop()
	p.running.Wait()
}

// RefuseNew keeps the open connections, and refuses new ones from now on.
func (p *Proxy) RefuseNew() { _ = p.listener.Close() }

// DelayReplies makes each reply from now on arrive this much later.
func (p *Proxy) DelayReplies(delay time.Duration) { p.delay.Store(int64(delay)) }

// DropReplies lets the server do what it is asked, and loses its answers until heal is called. Healing closes each connection that
// lost a reply, as a real network would: TCP never delivers a stream with a gap.
func (p *Proxy) DropReplies() (heal func()) {
	ended := make(chan struct{})
	p.outage.Store(&ended)
	return func() {
		p.outage.Store(nil)
		close(ended)
	}
}

// reply is some bytes from the server, and when the client may have them.
type reply struct {
	bytes []byte
	due   time.Time
}

// forward serves one client, until either side closes or the proxy stops.
func (p *Proxy) forward(ctx context.Context, client net.Conn) {
	defer func() { _ = client.Close() }()
	server, err := new(net.Dialer).DialContext(ctx, "tcp", p.upstream)
	if err != nil {
		return
	}
	defer func() { _ = server.Close() }()

	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	// Reading runs ahead of writing, or the delays of consecutive replies would add up.
	replies := make(chan reply, 1024)
	p.running.Go(func() { p.readReplies(ctx, server, replies) })
	p.running.Go(func() {
		defer hangUp()
		writeReplies(ctx, client, replies)
	})
	p.running.Go(func() {
		defer hangUp()
		_, _ = io.Copy(server, client)
	})
	<-ctx.Done()
}

func (p *Proxy) readReplies(ctx context.Context, server net.Conn, replies chan<- reply) {
	defer close(replies)
	for {
		buffer := make([]byte, 32<<10)
		size, err := server.Read(buffer)
		if err != nil {
			return
		}
		if ended := p.outage.Load(); ended != nil {
			select {
			case <-*ended:
			case <-ctx.Done():
			}
			return
		}
		select {
		case replies <- reply{bytes: buffer[:size], due: time.Now().Add(time.Duration(p.delay.Load()))}:
		case <-ctx.Done():
			return
		}
	}
}

func writeReplies(ctx context.Context, client net.Conn, replies <-chan reply) {
	for next := range replies {
		select {
		case <-time.After(time.Until(next.due)):
		case <-ctx.Done():
			return
		}
		if _, err := client.Write(next.bytes); err != nil {
			return
		}
	}
}
