package api

import (
	"context"
	"crypto/tls"
	"log"
	"net"
	"net/http"
	"time"
)

const (
	maxHeaderBytes = 64 << 10
	// stopWaitsForClients is how long a stop waits for a client that is slow to send its request or to read its answer.
	stopWaitsForClients = 5 * time.Second
	// stopWaitsForWork is how long it waits for a request on which Redial itself is working. While the stores are slow,
	// an acceptance may take 10 s, a step of the console's bulk change 15 s, and a look at the rejected messages 20 s.
	stopWaitsForWork = 25 * time.Second
)

// Serve answers on listener, under TLS if secure is not nil, until ctx ends.
// It then takes no new request, and returns once those in flight have their answers.
func (s *Server) Serve(ctx context.Context, listener net.Listener, secure *tls.Config, errorLog *log.Logger) error {
	listener = newCappedListener(listener, s.connections, s.bytes)
	if secure != nil {
		listener = tls.NewListener(listener, secure)
	}
	server := &http.Server{Handler: http.HandlerFunc(s.serveRequest), ErrorLog: errorLog,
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
	s.stop(server)
	<-ended
	return nil
}

func (s *Server) stop(server *http.Server) {
	began := time.Now()
	for wait := stopWaitsForClients; time.Since(began) < stopWaitsForWork; wait = connectionGrace {
		waiting, cancel := context.WithTimeout(context.Background(), wait)
		err := server.Shutdown(waiting)
		cancel()
		if err == nil {
			return
		}
		s.connections.CutOffIdle()
	}
	_ = server.Close()
}
