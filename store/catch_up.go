package store

import (
	"context"
	"time"
)

var (
	catchUpScript  = newScript("catch_up", append(changingRecords, "rate", "predecessor", "failing")...)
	troublesScript = newScript("troubles")
)

// CatchUp says which records get extra attempts, and how often. Which hosts are failing or back follows from the heartbeats.
type CatchUp struct {
	Profiles        map[string]bool `msgpack:"profiles"`
	FailingAfterMS  int64           `msgpack:"failing_after"`
	ProbeIntervalMS int64           `msgpack:"probe_interval"`
	Rate            float64         `msgpack:"rate"` // a second to each host, across all callers
}

// CatchUp readies some waiting records for an attempt that uses no rung: those of hosts that are back, and the probes of hosts
// that are failing. To reach the rate, it must be called at least ten times a second.
func (s *Store) CatchUp(ctx context.Context, catchUp CatchUp) (Readied, error) {
	return run[Readied](ctx, s, catchUpScript, catchUp)
}

// Troubles counts the hosts that are failing and those that are catching up, and names those that have been so the longest.
type Troubles struct {
	FailingTotal    int      `msgpack:"failing_total"`
	Failing         []string `msgpack:"failing"`
	CatchingUpTotal int      `msgpack:"catching_up_total"`
	CatchingUp      []string `msgpack:"catching_up"`
}

// Troubles names up to limit hosts of each kind, which must be at least 1.
func (s *Store) Troubles(ctx context.Context, failingAfter time.Duration, limit int) (Troubles, error) {
	return run[Troubles](ctx, s, troublesScript, struct {
		FailingAfter int64 `msgpack:"failing_after"`
		Limit        int   `msgpack:"limit"`
	}{failingAfter.Milliseconds(), limit})
}
