package notifier

import (
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"regexp"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/trace"

	"github.com/redial-notifier/redial/internal/budget"
)

// Options configure a Notifier. Start from DefaultOptions. Errors name each option by its key in config.toml.
type Options struct {
	// Reconfigure cannot change the options of this first group.

	Namespace    string
	RabbitMQURLs []string
	RabbitMQCA   string // PEM; the system's roots if empty
	RedisURL     string
	RedisMode    string // single, sentinel or cluster
	RedisCA      string
	DatabaseURL  string        // "sqlite:FILE" or "postgres://…"; none if empty
	Concurrency  int           // requests in flight
	Grace        time.Duration // how overdue a notification is before it is started from its record
	BytesInHand  int           // bounds the notifications in memory at once; zero for the default
	Version      string        // shown in the status and the User-Agent
	Logger       *slog.Logger
	Metrics      prometheus.Registerer // none if nil
	Tracing      trace.TracerProvider  // none if nil

	Profiles      map[string]Profile // must have "default"
	EachHost      HostLimits
	Hosts         map[string]HostLimits // a zero limit is taken from EachHost
	AllowNetworks []netip.Prefix
	Retention     time.Duration // of delivered and cancelled records
	Archive       Archive       // matters only with a DatabaseURL
	MaxBodyBytes  int
	MaxPending    int // zero for no cap
	Alerts        Alerts
	// Producers are callers' names. A message on the intake queue whose user_id is one of them belongs to that caller.
	Producers []string
	Results   Results
	CatchUp   CatchUp
	Rules     map[string]HostRule // by host
	// EncryptionKeys is the content of a key file: one key a line, of which the first seals and all open. Nothing is sealed if it is empty.
	EncryptionKeys string
	HideReplies    bool          // keeps merchants' replies out of logs, traces and alerts
	AuditRetention time.Duration // of the audit trail in the database; zero for the default
	PortalURL      string        // the scheme and host at which merchants reach the portal; no link is given if it is empty
}

// reloadedFrom returns the options with their second group replaced.
func (o Options) reloadedFrom(next Options) Options {
	o.Profiles, o.EachHost, o.Hosts, o.AllowNetworks = next.Profiles, next.EachHost, next.Hosts, next.AllowNetworks
	o.Retention, o.MaxBodyBytes, o.MaxPending, o.Alerts = next.Retention, next.MaxBodyBytes, next.MaxPending, next.Alerts
	o.Producers, o.Results, o.CatchUp, o.Rules = next.Producers, next.Results, next.CatchUp, next.Rules
	o.Archive, o.AuditRetention = next.Archive, next.AuditRetention
	o.EncryptionKeys, o.HideReplies, o.PortalURL = next.EncryptionKeys, next.HideReplies, next.PortalURL
	return o
}

// Archive says how long a record that has been copied to the database stays in each place.
type Archive struct {
	Hot  time.Duration // whole in Redis, from when it was copied; an exhausted one stays for good
	Keep time.Duration // in the database, from when it ended
}

// HostLimits keep a host from being overrun.
type HostLimits struct {
	Concurrency int     // for each instance
	Rate        float64 // requests a second, across all instances; zero for no limit
}

// Alerts configure the webhook that reports exhausted notifications.
type Alerts struct {
	URL     string // none if empty
	Profile string
	Quiet   time.Duration // the least time between two alerts about one host
}

// Results say where producers learn that a notification has ended. With neither Queue nor URL there are none.
type Results struct {
	Queue   bool   // publishes each to the queue NAMESPACE.results
	URL     string // is called with each, until it acknowledges
	Profile string // of those calls
	Limit   int    // the most that may wait for the queue's consumer, for the URL, or for RabbitMQ; any more are dropped
}

// CatchUp says when a host counts as failing, and paces the extra attempts of the profiles that have CatchUp.
type CatchUp struct {
	FailingAfter  time.Duration // how long a host has only failures before it counts as failing
	ProbeInterval time.Duration // the least time between two probes of a failing host
	Rate          float64       // extra attempts a second to one host, across all instances
}

// DefaultOptions returns the options of an empty config file.
func DefaultOptions() Options {
	return Options{
		Namespace:      "redial",
		RabbitMQURLs:   []string{"amqp://guest:guest@127.0.0.1:5672/"},
		RedisURL:       "redis://127.0.0.1:6379/0",
		RedisMode:      "single",
		Concurrency:    512,
		Grace:          30 * time.Second,
		BytesInHand:    budget.Default,
		Version:        "dev",
		Logger:         slog.Default(),
		Profiles:       map[string]Profile{"default": DefaultProfile()},
		EachHost:       HostLimits{Concurrency: 128},
		Retention:      7 * 24 * time.Hour,
		Archive:        defaultArchive,
		MaxBodyBytes:   1 << 20,
		Alerts:         Alerts{Profile: "default", Quiet: time.Hour},
		Results:        defaultResults,
		CatchUp:        defaultCatchUp,
		AuditRetention: defaultAuditRetention,
	}
}

// The first release has none of these groups of options, so a caller that leaves one wholly zero gets these.
var (
	defaultResults = Results{Profile: "default", Limit: 500_000}
	defaultArchive = Archive{Hot: 5 * time.Minute, Keep: 400 * 24 * time.Hour}
	defaultCatchUp = CatchUp{FailingAfter: time.Minute, ProbeInterval: 5 * time.Minute, Rate: 50}
)

const defaultAuditRetention = 400 * 24 * time.Hour

// Validate checks the options as New would, and connects to nothing.
func (o Options) Validate() error {
	o.Metrics = nil
	n, err := New(o)
	if err == nil {
		n.closeStores()
	}
	return err
}

// Warnings lists what is wrong with the options but does not stop the rest from working, such as a missing key.
func (o Options) Warnings() []string {
	checked, err := o.settings()
	if err != nil {
		return nil
	}
	return checked.Warnings
}

const (
	maxConcurrency = 16384
	minBytesInHand = 12 << 20
	// maxBodyBytes keeps the largest message under RabbitMQ 4's limit of 16 MiB.
	maxBodyBytes = 7 << 20
)

var plainName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

func (o Options) checkBounds() error {
	switch {
	case !plainName.MatchString(o.Namespace):
		return errors.New("namespace: must be 1 to 64 of A-Z a-z 0-9 _ -")
	case o.Logger == nil:
		return errors.New("the logger is missing; start from DefaultOptions")
	case o.Concurrency < 1 || o.Concurrency > maxConcurrency:
		return fmt.Errorf("delivery.concurrency: must be from 1 to %d", maxConcurrency)
	case o.EachHost.Concurrency < 1:
		return errors.New("delivery.host_concurrency: must be at least 1")
	case !validRate(o.EachHost.Rate):
		return errors.New("delivery.host_rate: " + rateBounds)
	case o.Grace < 100*time.Millisecond:
		return errors.New("recovery.grace: must be at least 100ms")
	case o.Retention < 0:
		return errors.New("retention.finished: must not be negative")
	case o.Archive.Hot < 0:
		return errors.New("retention.hot: must not be negative")
	case o.Archive.Keep < time.Second:
		return errors.New("retention.archive: must be at least 1s")
	case o.DatabaseURL != "" && o.Archive.Keep < o.Retention:
		return errors.New("retention.archive: must be at least retention.finished, for which a record can always be read")
	case o.AuditRetention < time.Second:
		return errors.New("retention.audit: must be at least 1s")
	case o.MaxBodyBytes < 1 || o.MaxBodyBytes > maxBodyBytes:
		return fmt.Errorf("limits.body_bytes: must be from 1 to %d", maxBodyBytes)
	case o.BytesInHand != 0 && o.BytesInHand < minBytesInHand:
		return fmt.Errorf("limits.bytes_in_hand: must be at least %d", minBytesInHand)
	case o.MaxPending < 0:
		return errors.New("limits.pending: must not be negative")
	case o.Alerts.Quiet < time.Second:
		return errors.New("alerts.quiet: must be at least 1s")
	case o.Results.Limit < 1:
		return errors.New("results.limit: must be at least 1")
	case o.CatchUp.FailingAfter < time.Millisecond:
		return errors.New("delivery.failing_after: must be at least 1ms")
	case o.CatchUp.ProbeInterval < 100*time.Millisecond:
		return errors.New("delivery.probe_interval: must be at least 100ms")
	case o.CatchUp.Rate == 0 || !validRate(o.CatchUp.Rate):
		return errors.New("delivery.catch_up_rate: must be from 0.001 to 1000000 a second")
	}
	return nil
}

const rateBounds = "must be 0, for no limit, or from 0.001 to 1000000 a second"

func validRate(rate float64) bool { return rate == 0 || rate >= 0.001 && rate <= 1e6 }

// parseRoots returns nil, meaning the system's roots, if there is no PEM.
func parseRoots(key, pem string) (roots *x509.CertPool, err error) {
	if pem != "" {
		roots = x509.NewCertPool()
		if !roots.AppendCertsFromPEM([]byte(pem)) {
			err = fmt.Errorf("%s: holds no certificate in PEM", key)
		}
	}
	return roots, err
}
