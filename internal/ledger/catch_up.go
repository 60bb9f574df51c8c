package ledger

import (
	"context"
	"time"

	"github.com/redial-notifier/redial/internal/scripts"
)

var (
	catchUpScript  = scripts.New(files, "catch_up", append(scripts.ChangingRecords, "rate", "predecessor", "failing")...)
	troublesScript = scripts.New(files, "troubles")
)

// CatchUp gives extra attempts to the records that wait for a host that is failing or is back.
type CatchUp struct{ runner *scripts.Runner }

// CatchUpRules say which records get extra attempts, and how often. Which hosts are failing or back follows from the heartbeats.
type CatchUpRules struct {
	Profiles        map[string]bool `msgpack:"profiles"`
	FailingAfterMS  int64           `msgpack:"failing_after"`
	ProbeIntervalMS int64           `msgpack:"probe_interval"`
	Rate            float64         `msgpack:"rate"` // a second to each host, across all callers
}

// Wake readies some waiting records for an attempt that uses no rung: those of hosts that are back, and the probes of hosts
// that are failing. To reach the rate, it must be called at least ten times a second.
func (c CatchUp) Wake(ctx context.Context, rules CatchUpRules) (WokenHosts, error) {
	return scripts.Run[WokenHosts](ctx, c.runner, catchUpScript, rules)
}

// Troubles counts the hosts that are failing and those that are catching up, and names those that have been so the longest.
type Troubles struct {
	FailingTotal    int      `msgpack:"failing_total"`
	Failing         []string `msgpack:"failing"`
	CatchingUpTotal int      `msgpack:"catching_up_total"`
	CatchingUp      []string `msgpack:"catching_up"`
}

// Troubles names up to limit hosts of each kind, which must be at least 1.
func (c CatchUp) Troubles(ctx context.Context, failingAfter time.Duration, limit int) (Troubles, error) {
	return scripts.Run[Troubles](ctx, c.runner, troublesScript, struct {
		FailingAfter int64 `msgpack:"failing_after"`
		Limit        int   `msgpack:"limit"`
	}{failingAfter.Milliseconds(), limit})
}
