// Package store keeps Redial's records in Redis, with their attempt counts, history and indexes. The rest that Redis holds is in internal/ledger.
// It carries bytes and index fields, and knows nothing of HTTP or AMQP.
// Each change is one idempotent script in lua/, which states its inputs and results.
package store

import (
	"crypto/x509"
	"embed"
	"time"

	"github.com/redial-notifier/redial/internal/scripts"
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

// ErrNewerFormat is the cause of an error about a record that only a later release can read.
var ErrNewerFormat = scripts.ErrNewerFormat

//go:embed lua
var files embed.FS

// Store is one namespace's data in Redis.
type Store struct {
	runner *scripts.Runner
}

// Open checks the options; it does not wait for Redis. The caller must Close the store.
func Open(options Options) (*Store, error) {
	runner, err := scripts.Open(scripts.Options(options))
	if err != nil {
		return nil, err
	}
	return &Store{runner: runner}, nil
}

// Close fails the calls that are still waiting, and drops the connections.
func (s *Store) Close() { s.runner.Close() }

// Runner lets Redial's internal packages run their scripts in the store's pipeline.
// It is not for importers: what it returns may change in any release.
func (s *Store) Runner() *scripts.Runner { return s.runner }
