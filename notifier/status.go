package notifier

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
	"github.com/redial-notifier/redial/tiers"
)

// liveFor is how long after its last heartbeat an instance, and each tier that it listed, counts as live.
const liveFor = 5 * time.Second

// Status describes the whole namespace. It needs Redis; without RabbitMQ it has a warning in place of the queues.
func (n *Notifier) Status(ctx context.Context) (wire.Status, error) {
	summary, err := n.summary(ctx)
	if err != nil {
		return wire.Status{}, err
	}
	settings := n.settings.Load()
	status := wire.Status{Namespace: settings.Namespace, Ladders: map[string][]wire.Duration{}, Counts: map[wire.State]int{},
		Held: summary.Held, Rungs: rungCounts(summary), Instances: n.instances(summary), Queues: []wire.Queue{}}
	for name, p := range settings.profiles {
		status.Ladders[name] = durations(p.Ladder)
	}
	for state, count := range summary.Counts {
		status.Counts[wire.State(state)] = count
	}
	if summary.Oldest > 0 {
		status.OldestPending = time.UnixMicro(summary.Oldest).UTC()
	}
	for _, minute := range summary.Minutes {
		status.Recent = append(status.Recent, wire.Minute{At: fromMillis(minute.At), Acknowledged: minute.Acknowledged, Failed: minute.Failed})
	}
	status.Warnings = n.warnings(summary, status.Instances)
	queues, err := n.queues(ctx, summary)
	if status.Queues = append(status.Queues, queues...); err != nil {
		status.Warnings = append(status.Warnings, err.Error())
	}
	return status, nil
}

func (n *Notifier) summary(ctx context.Context) (store.Summary, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return n.store.Summary(ctx)
}

func durations(ladder tiers.Ladder) []wire.Duration {
	waits := make([]wire.Duration, len(ladder))
	for i, wait := range ladder {
		waits[i] = wire.Duration(wait)
	}
	return waits
}

func rungCounts(summary store.Summary) []wire.RungCount {
	counts := []wire.RungCount{}
	for _, count := range summary.Rungs {
		position, profile, _ := strings.Cut(count.Name, " ")
		rung, _ := strconv.Atoi(position)
		counts = append(counts, wire.RungCount{Profile: profile, Rung: rung, Pending: int(count.Value)})
	}
	slices.SortFunc(counts, func(a, b wire.RungCount) int { return cmp.Or(cmp.Compare(a.Profile, b.Profile), a.Rung-b.Rung) })
	return counts
}

// instances describes this one as it is now, and the others as of their last heartbeat.
func (n *Notifier) instances(summary store.Summary) []wire.Instance {
	instances := []wire.Instance{n.describe()}
	for _, stored := range summary.Instances {
		var instance wire.Instance
		if json.Unmarshal([]byte(stored.About), &instance) == nil && instance.Name != n.name && millis(summary.Now-stored.Seen) < liveFor {
			instances = append(instances, instance)
		}
	}
	slices.SortFunc(instances, func(a, b wire.Instance) int { return a.StartedAt.Compare(b.StartedAt) })
	return instances
}

func (n *Notifier) describe() wire.Instance {
	settings := n.settings.Load()
	problem, _ := n.health.problems()
	return wire.Instance{Name: n.name, Version: settings.Version, StartedAt: n.startedAt.UTC(),
		Config: settings.fingerprint, ConfigProblem: problem, InFlight: n.slots.inFlight()}
}

func (n *Notifier) warnings(summary store.Summary, instances []wire.Instance) []string {
	_, redis := n.health.problems()
	warnings := append(append([]string{}, redis...), n.settings.Load().warnings...)
	if slices.ContainsFunc(instances, func(instance wire.Instance) bool { return instance.Config != instances[0].Config }) {
		warnings = append(warnings, "the instances run different configs, so a notification follows the ladder of whichever makes its attempt")
	}
	if err := n.intake.Stuck(); err != nil {
		warnings = append(warnings, fmt.Sprintf(`intake is stuck (see "Intake is stuck" in the runbook): %v`, err))
	}
	for _, instance := range instances {
		if instance.ConfigProblem != "" {
			warnings = append(warnings, fmt.Sprintf("the config of %s: %s", instance.Name, instance.ConfigProblem))
		}
	}
	for _, group := range summary.Aside {
		profile, merchant := store.Group(group.Name).Needs()
		switch hold := n.settings.Load().holds(store.Group(group.Name)); {
		case group.Value == 0:
		case hold == store.HoldProfile:
			warnings = append(warnings, fmt.Sprintf("%d held: the profile %q is not in the config", group.Value, profile))
		case hold == store.HoldKey:
			warnings = append(warnings, fmt.Sprintf("%d held: the profile %q has no key for the merchant %q", group.Value, profile, merchant))
		}
	}
	return warnings
}

// knownTiers returns every tier that an instance has listed, with when that last was.
func (n *Notifier) knownTiers(summary store.Summary) map[time.Duration]int64 {
	listed := map[time.Duration]int64{}
	for _, tier := range summary.Tiers {
		delay, _ := strconv.ParseInt(tier.Name, 10, 64)
		listed[millis(delay)] = tier.Value
	}
	for _, delay := range n.tiersInUse() {
		listed[delay] = summary.Now
	}
	return listed
}

func isRetired(tier time.Duration, sinceListed int64) bool {
	return tier > 0 && !tiers.IsHop(tier) && millis(sinceListed) > liveFor
}

// queues lists those that exist, in the order in which a notification meets them.
func (n *Notifier) queues(ctx context.Context, summary store.Summary) ([]wire.Queue, error) {
	if err := n.broker.Err(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	listed := n.knownTiers(summary)
	wanted := []tiers.Queue{tiers.Intake, tiers.Ready}
	for _, delay := range slices.Sorted(maps.Keys(listed)) {
		wanted = append(wanted, tiers.Tier(delay))
	}
	wanted = append(wanted, tiers.Exhausted, tiers.Rejected)

	queues := make([]wire.Queue, len(wanted))
	var asking errgroup.Group
	asking.SetLimit(8)
	for i, queue := range wanted {
		asking.Go(func() error {
			depth, err := n.broker.Depth(ctx, queue)
			if errors.Is(err, tiers.ErrNoQueue) {
				return nil
			}
			delay := queue.Delay()
			queues[i] = wire.Queue{Name: queue.Name(n.settings.Load().Namespace), Depth: depth, Delay: wire.Duration(delay),
				Retired: isRetired(delay, summary.Now-listed[delay])}
			return err
		})
	}
	if err := asking.Wait(); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(queues, func(queue wire.Queue) bool { return queue.Name == "" }), nil
}
