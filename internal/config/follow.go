package config

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"
)

const (
	// pollEvery is how often the files are looked at. A watcher of events would miss a file that was made again.
	pollEvery = 500 * time.Millisecond
	// stillPolls is how many polls a change must survive, so that a file that is being written is not read.
	stillPolls = 2
)

// ErrNotApplied begins the report of a change of which nothing is in force.
var ErrNotApplied = errors.New("not applied")

// Follower puts each change of a config's files in force.
type Follower struct {
	Source  Source
	Started *Config             // what the process was started with
	Apply   func(*Config) error // changes nothing if it fails
	// Report is told after each change why the files are not wholly in force, or nil.
	Report func(error)

	loaded, seen stamps
	still        int
	hasContent   bool
	isGuarded    bool
}

// Run polls until ctx ends, and reloads at once on a signal.
func (f *Follower) Run(ctx context.Context, signals <-chan os.Signal) {
	f.begin()
	tick := time.NewTicker(pollEvery)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-signals:
			f.Report(f.reload())
		case <-tick.C:
			f.poll()
		}
	}
}

func (f *Follower) begin() {
	f.loaded, f.hasContent, f.isGuarded = f.Started.touched, !f.Started.blank, !f.Started.IsOpen()
}

func (f *Follower) poll() {
	current := f.loaded.now()
	f.still++
	if !maps.Equal(current, f.seen) {
		f.seen, f.still = current, 0
	}
	if f.still >= stillPolls && !maps.Equal(current, f.loaded) {
		f.Report(f.reload())
	}
}

func (f *Follower) reload() error {
	next, touched, err := f.Source.load()
	f.loaded = touched
	switch {
	case err != nil:
	case next.blank && f.hasContent:
		err = fmt.Errorf("%s is missing or empty", f.Source.Path)
	case next.IsOpen() && f.isGuarded:
		err = errors.New("tokens: removing the last one, with no [oidc], would let everyone in, so it needs a restart")
	default:
		err = f.Apply(next)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrNotApplied, err)
	}
	f.hasContent, f.isGuarded = !next.blank, !next.IsOpen()
	if keys := needRestart(f.Started, next); len(keys) > 0 {
		return fmt.Errorf("applied, but a change to %s needs a restart", strings.Join(keys, ", "))
	}
	return nil
}

func needRestart(running, next *Config) []string {
	a, b := running.Engine, next.Engine
	changed := map[string]bool{
		"namespace": a.Namespace != b.Namespace, "http.listen": running.Listen != next.Listen,
		"http.cert_file": (running.Certificate == nil) != (next.Certificate == nil),
		"rabbitmq.urls":  !slices.Equal(a.RabbitMQURLs, b.RabbitMQURLs), "rabbitmq.ca_file": a.RabbitMQCA != b.RabbitMQCA,
		"redis.url": a.RedisURL != b.RedisURL, "redis.mode": a.RedisMode != b.RedisMode, "redis.ca_file": a.RedisCA != b.RedisCA,
		"delivery.concurrency": a.Concurrency != b.Concurrency, "recovery.grace": a.Grace != b.Grace,
		"limits.bytes_in_hand": a.BytesInHand != b.BytesInHand, "database.url": a.DatabaseURL != b.DatabaseURL,
		"portal.listen": running.PortalListen != next.PortalListen,
		"log.format":    running.LogJSON != next.LogJSON, "tracing.endpoint": running.TracingEndpoint != next.TracingEndpoint,
	}
	maps.DeleteFunc(changed, func(_ string, differs bool) bool { return !differs })
	return slices.Sorted(maps.Keys(changed))
}
