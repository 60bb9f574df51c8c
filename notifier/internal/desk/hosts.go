package desk

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/redial-notifier/redial/internal/ledger"
	"github.com/redial-notifier/redial/internal/seal"
	"github.com/redial-notifier/redial/notifier/internal/audit"
	"github.com/redial-notifier/redial/notifier/internal/settings"
	"github.com/redial-notifier/redial/notifier/internal/stored"
	"github.com/redial-notifier/redial/notifier/internal/telemetry"
	"github.com/redial-notifier/redial/notifier/internal/wait"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
)

// Hosts shows how merchants' hosts are doing, and pauses them.
type Hosts struct {
	Settings *settings.Current
	Keys     *seal.Ring
	Store    *store.Store
	CatchUp  ledger.CatchUp
	Trail    *audit.Trail
	Log      *slog.Logger
}

// defaultHostsPage is more than the first release ever listed, whose callers know no cursor.
const defaultHostsPage = 5000

// List returns a page of the hosts that are paused, have a rule or a backlog, or were called lately, those in most trouble first.
func (h Hosts) List(ctx context.Context, query wire.HostQuery) (wire.List[wire.Host], error) {
	list := wire.List[wire.Host]{Items: []wire.Host{}}
	skip, err := strconv.Atoi(cmp.Or(query.Cursor, "0"))
	if err != nil || skip < 0 {
		return list, errCursor
	}
	if err := (wire.Query{Limit: query.Limit}).Validate(); err != nil {
		return list, err
	}
	hosts, err := h.search(ctx, query.Search)
	slices.SortFunc(hosts, byTrouble)
	list.Total, hosts = len(hosts), hosts[min(skip, len(hosts)):]
	if limit := cmp.Or(query.Limit, defaultHostsPage); len(hosts) > limit {
		hosts, list.NextCursor = hosts[:limit], strconv.Itoa(skip+limit)
	}
	for _, host := range hosts {
		list.Items = append(list.Items, h.present(host))
	}
	return list, err
}

// search describes the hosts whose name holds a text, or the host of a URL.
func (h Hosts) search(ctx context.Context, text string) ([]store.Host, error) {
	text = strings.ToLower(trimPasted(text))
	canonical, _ := wire.ParseHost(text)
	ctx, cancel := context.WithTimeout(ctx, wait.Patience)
	defer cancel()
	names, err := h.Store.HostNames(ctx)
	if err != nil {
		return nil, err
	}
	names = slices.AppendSeq(names, maps.Keys(h.Settings.Load().Rules))
	slices.Sort(names)
	names = slices.Compact(names)
	return h.Store.DescribeHosts(ctx, slices.DeleteFunc(names, func(name string) bool { return !strings.Contains(name, text) && name != canonical }))
}

// byTrouble puts first the hosts that fail now, then those with the most that is stuck, and then those that are only paused.
func byTrouble(a, b store.Host) int {
	return cmp.Or(slices.Compare(trouble(b), trouble(a)), cmp.Compare(a.Host, b.Host))
}

func trouble(host store.Host) []int {
	failingNow, stuck, paused := 0, host.Held+host.Exhausted, 0
	if host.FailuresPerMille >= 500 {
		failingNow = 1 + host.RecentFailures
	}
	if host.FailedLast { // between two long rungs it makes no attempts, and so has no rate
		stuck = host.Pending + host.Exhausted
	}
	if host.Paused {
		paused = 1
	}
	return []int{failingNow, stuck, host.FailuresPerMille, paused, host.Pending}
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
	h.Trail.Add(ctx, wire.AuditEntry{By: caller.Name, Action: action, Target: host})
	hosts, err := h.Store.Hosts(ctx, host)
	if err != nil {
		return wire.Host{}, err
	}
	return h.present(hosts[0]), nil
}

func (h Hosts) present(host store.Host) wire.Host {
	current := h.Settings.Load()
	rule, hasRule := current.Rules[host.Host]
	shown := wire.Host{Host: host.Host, Pending: host.Pending, Held: host.Held, Exhausted: host.Exhausted,
		FailureRate: float64(host.FailuresPerMille) / 1000, LastError: h.Keys.ShowText(host.Error, stored.HostErrorOf(host.Host)), LastErrorAt: stored.Time(host.ErrorAt),
		Paused: host.Paused, PauseChangedBy: host.PauseBy, Unseen: host.Unseen && !hasRule, MovedTo: rule.Origin(), Retired: rule.Retired}
	if stored.Duration(host.FailuresForMS) >= current.CatchUp.FailingAfter {
		shown.FailingSince = stored.Time(host.FailuresSince)
	}
	if current.CatchUp.IsOn() {
		shown.CatchUp = wire.CatchUp{Since: stored.Time(host.BackAt), Tried: host.CaughtUp, Left: host.ToCatchUp}
	}
	return shown
}

// namedTroubles is how many failing hosts the metrics name, and how many that are catching up.
const namedTroubles = 50

// Troubles is for the metrics. They need no token, so they name hosts only if catch-up has been asked for.
func (h Hosts) Troubles(ctx context.Context) (telemetry.Troubles, error) {
	catchUp := h.Settings.Load().CatchUp
	found, err := h.CatchUp.Troubles(ctx, catchUp.FailingAfter, namedTroubles)
	troubles := telemetry.Troubles{Failing: found.FailingTotal}
	if err != nil || !catchUp.IsOn() {
		return troubles, err
	}
	troubles.CatchingUp = found.CatchingUpTotal
	names := slices.Concat(found.Failing, found.CatchingUp)
	slices.Sort(names)
	hosts, err := h.Store.DescribeHosts(ctx, slices.Compact(names))
	for _, host := range hosts {
		troubles.Named = append(troubles.Named, h.present(host))
	}
	return troubles, err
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
