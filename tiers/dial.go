package tiers

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	dialTimeout  = 5 * time.Second
	setupTimeout = 30 * time.Second
	heartbeat    = 5 * time.Second
	// goodbyeTimeout is how long an orderly close may take before the socket is simply closed.
	goodbyeTimeout = time.Second
)

var errClosed = errors.New("the connection was closed")

// endpoint is one node of the cluster, and how to reach it.
type endpoint struct {
	namespace string
	url       string
	tls       *tls.Config // nil if the URL's own TLS options apply
}

// lifetime owns some connections and their goroutines. Losing one connection ends it, and its end closes them all.
type lifetime struct {
	ctx     context.Context // its cause says why it ended
	fail    context.CancelCauseFunc
	running sync.WaitGroup
}

// setUp runs open, and interrupts it if ctx ends or it takes too long. After an error nothing is left running.
func (l *lifetime) setUp(ctx context.Context, open func() error) error {
	setup, cancel := context.WithTimeout(ctx, setupTimeout)
	defer cancel()
	defer context.AfterFunc(setup, func() { l.fail(setup.Err()) })()
	err := open()
	if err != nil {
		l.fail(err)
		l.running.Wait()
	}
	return err
}

// end says goodbye unless the connections are lost already, and waits for the goroutines.
func (l *lifetime) end(goodbye func()) {
	if l.ctx.Err() == nil {
		patience := time.AfterFunc(goodbyeTimeout, func() { l.fail(errClosed) })
		defer patience.Stop()
		goodbye()
		l.fail(errClosed)
	}
	l.running.Wait()
}

// dial opens a connection, which RabbitMQ lists under the namespace and the purpose. The gate may be nil.
func (l *lifetime) dial(to endpoint, purpose string, gate *gate) (*amqp.Connection, error) {
	properties := amqp.NewConnectionProperties()
	properties.SetClientConnectionName(to.namespace + " " + purpose)
	// The library would put TLS on top of the filter, so it is told that there is none. It reads the rest of the URL.
	_, afterScheme, _ := strings.Cut(to.url, ":")
	var filter *filteringConn
	connection, err := amqp.DialConfig("amqp:"+afterScheme, amqp.Config{
		Heartbeat: heartbeat, Properties: properties,
		Dial: func(string, string) (net.Conn, error) {
			stream, err := l.openStream(to)
			if err != nil {
				return nil, err
			}
			filter = newFilteringConn(stream, gate)
			return filter, nil
		},
	})
	if err != nil {
		return nil, err
	}
	filter.maxFrameSize.Store(int64(connection.Config.FrameSize))
	closed := connection.NotifyClose(make(chan *amqp.Error, 1))
	l.running.Go(func() {
		if reason := <-closed; reason != nil {
			l.fail(fmt.Errorf("the connection was lost: %w", reason))
		}
	})
	return connection, nil
}

// openStream connects to the node, through TLS if its URL asks for that.
func (l *lifetime) openStream(to endpoint) (net.Conn, error) {
	uri, err := amqp.ParseURI(to.url)
	if err != nil {
		return nil, err
	}
	socket, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(l.ctx, "tcp", net.JoinHostPort(uri.Host, strconv.Itoa(uri.Port)))
	if err != nil {
		return nil, err
	}
	gathering := newGatheringConn(socket)
	l.running.Go(func() { gathering.run(l.ctx) })
	err = socket.SetDeadline(time.Now().Add(dialTimeout)) // The library clears it after its handshake.
	if err != nil || uri.Scheme != "amqps" {
		return gathering, err
	}
	config := to.tls.Clone()
	if config == nil {
		config, err = tlsFromURL(uri)
	}
	if err != nil {
		return nil, err
	}
	config.ServerName = cmp.Or(config.ServerName, uri.Host)
	secured := tls.Client(gathering, config)
	return secured, secured.HandshakeContext(l.ctx)
}

// tlsFromURL reads the files that a URL names. It does so for each connection, so a renewed certificate is picked up.
func tlsFromURL(uri amqp.URI) (*tls.Config, error) {
	config := &tls.Config{ServerName: uri.ServerName, MinVersion: tls.VersionTLS12}
	if uri.CACertFile != "" {
		authorities, err := os.ReadFile(uri.CACertFile)
		if err != nil {
			return nil, fmt.Errorf("the URL's cacertfile: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("the URL's cacertfile: %s holds no PEM certificate", uri.CACertFile)
		}
	}
	if uri.CertFile != "" && uri.KeyFile != "" {
		certificate, err := tls.LoadX509KeyPair(uri.CertFile, uri.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("the URL's certfile and keyfile: %w", err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return config, nil
}
