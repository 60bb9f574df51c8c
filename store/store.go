// Package store is Redial's use of Redis: records, attempt counts, history and indexes.
// It carries bytes and index fields, and knows nothing of HTTP or AMQP.
// Each change is one idempotent script in lua/, which states its inputs and results.
package store

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

// Options say where Redis is.
type Options struct {
	Namespace string
	URL       string
	Mode      string         // single (the default), sentinel or cluster
	RootCAs   *x509.CertPool // for rediss://; the system's if nil
	// Grace is how overdue a notification must be before it is started from its record.
	Grace time.Duration
}

// Store is one namespace's data in Redis.
type Store struct {
	client redis.UniversalClient
	prefix string
	grace  string

	// Reads of documents have a lane of their own, so that large ones on a slow link delay no change.
	changes, reads  chan *request
	confirmed, paid removals // from the unqueued marks, and from the outbox
	stop            context.CancelFunc
	stopped         <-chan struct{}
	running         sync.WaitGroup
}

// Open checks the options; it does not wait for Redis. The caller must Close the store.
func Open(options Options) (*Store, error) {
	client, err := newClient(options)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	s := &Store{client: client, prefix: "{" + options.Namespace + "}:", grace: strconv.FormatInt(options.Grace.Milliseconds(), 10),
		changes: make(chan *request, maxPipeline), reads: make(chan *request, maxPipeline), stop: stop, stopped: ctx.Done()}
	s.running.Go(func() { s.pipeline(ctx, s.changes) })
	s.running.Go(func() { s.pipeline(ctx, s.reads) })
	return s, nil
}

// Close fails the calls that are still waiting, and drops the connections.
func (s *Store) Close() {
	s.stop()
	_ = s.client.Close()
	s.running.Wait()
}

func newClient(options Options) (redis.UniversalClient, error) {
	// The parsers' own errors may quote the password.
	malformed := errors.New("is not a URL of the form redis[s]://user:password@host:port/db, or has an unknown parameter")
	switch options.Mode {
	case "", "single":
		o, err := redis.ParseURL(options.URL)
		if err != nil {
			return nil, malformed
		}
		o.ContextTimeoutEnabled, o.DialerRetries = true, 1
		if o.TLSConfig != nil {
			o.TLSConfig.RootCAs = options.RootCAs
		}
		return redis.NewClient(o), nil
	case "sentinel":
		o, err := redis.ParseFailoverURL(options.URL)
		if err != nil {
			return nil, malformed
		}
		if o.MasterName == "" {
			return nil, errors.New("needs ?master_name=NAME under Sentinel")
		}
		if o.ReplicaOnly || o.RouteRandomly || o.RouteByLatency { // the library panics at the last two
			return nil, errors.New("cannot have replica_only, route_randomly or route_by_latency: the scripts run only on the master")
		}
		o.ContextTimeoutEnabled, o.DialerRetries = true, 1
		if o.TLSConfig != nil {
			o.TLSConfig.RootCAs, o.TLSConfig.ServerName = options.RootCAs, "" // each node has its own name
		}
		return redis.NewFailoverClient(o), nil
	case "cluster":
		o, err := redis.ParseClusterURL(options.URL)
		if err != nil {
			return nil, malformed
		}
		o.ContextTimeoutEnabled, o.DialerRetries = true, 1
		if o.TLSConfig != nil {
			o.TLSConfig.RootCAs, o.TLSConfig.ServerName = options.RootCAs, ""
		}
		return redis.NewClusterClient(o), nil
	}
	return nil, fmt.Errorf("has the mode %q, which is none of single, sentinel and cluster", options.Mode)
}
