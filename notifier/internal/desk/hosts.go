package desk

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"strings"

	"github.com/redial-notifier/redial/notifier/internal/stored"
	"github.com/redial-notifier/redial/notifier/internal/wait"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
)

// Hosts shows how merchants' hosts are doing, and pauses them.
type Hosts struct {
	Store *store.Store
	Log   *slog.Logger
}

// List returns the hosts that are paused, have a backlog or were called lately, those in most trouble first.
func (h Hosts) List(ctx context.Context) (wire.List[wire.Host], error) {
	hosts, err := h.describe(ctx, "")
	slices.SortFunc(hosts, func(a, b wire.Host) int {
		return cmp.Or(cmp.Compare(b.Held+b.Exhausted, a.Held+a.Exhausted), cmp.Compare(b.FailureRate, a.FailureRate),
			cmp.Compare(b.Pending, a.Pending), cmp.Compare(a.Host, b.Host))
	})
	return wire.List[wire.Host]{Items: hosts, Total: len(hosts)}, err
}

// SetPaused pauses or resumes a host on every instance.
func (h Hosts) SetPaused(ctx context.Context, caller Caller, host string, paused bool) (wire.Host, error) {
	host, err := wire.ParseHost(host)
	if err != nil {
		return wire.Host{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, wait.Patience)
	defer cancel()
	if err := h.Store.SetPaused(ctx, host, paused, caller.Name); err != nil {
		return wire.Host{}, err
	}
	action := "resume"
	if paused {
		action = "pause"
	}
	h.Log.Info("action", "action", action, "host", host, "by", caller.Name)
	hosts, err := h.describe(ctx, host)
	if err != nil {
		return wire.Host{}, err
	}
	return hosts[0], nil
}

// describe returns one host or, given "", all that matter now.
func (h Hosts) describe(ctx context.Context, only string) ([]wire.Host, error) {
	ctx, cancel := context.WithTimeout(ctx, wait.Patience)
	defer cancel()
	counted, err := h.Store.Hosts(ctx, only)
	hosts := make([]wire.Host, len(counted))
	for i, host := range counted {
		hosts[i] = wire.Host{Host: host.Host, Pending: host.Pending, Held: host.Held, Exhausted: host.Exhausted,
			FailureRate: float64(host.FailuresPerMille) / 1000, LastError: host.Error, LastErrorAt: stored.Time(host.ErrorAt),
			Paused: host.Paused, PauseChangedBy: host.PauseBy}
	}
	return hosts, err
}

// Causes groups the exhausted notifications by host and last outcome: the largest thousand groups, largest first.
func (h Hosts) Causes(ctx context.Context) (wire.List[wire.Cause], error) {
	summary, err := readSummary(ctx, h.Store)
	causes := wire.List[wire.Cause]{Items: []wire.Cause{}, Total: summary.CauseTotal}
	for _, cause := range summary.Causes {
		outcome, host, _ := strings.Cut(cause.Name, " ")
		causes.Items = append(causes.Items, wire.Cause{Host: host, Outcome: wire.Outcome(outcome), Count: int(cause.Value)})
	}
	return causes, err
}
