package desk

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/redial-notifier/redial/notifier/internal/audit"
	"github.com/redial-notifier/redial/notifier/internal/settings"
	"github.com/redial-notifier/redial/notifier/internal/stored"
	"github.com/redial-notifier/redial/notifier/internal/wait"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
	"github.com/redial-notifier/redial/tiers"
)

// Ladders helps whoever changes a ladder: it previews the change, and removes the tiers that the change left unused.
type Ladders struct {
	Settings    *settings.Current
	Store       *store.Store
	Broker      *tiers.Broker
	Overview    Overview
	DrainedUpTo func() int64 // a time on Redis's clock before which every message that fell due has been settled
	Trail       *audit.Trail
	Log         *slog.Logger
}

// Plan says what would change if these ladders, by profile, replaced those in force. It changes nothing.
func (l Ladders) Plan(ctx context.Context, ladders map[string][]wire.Duration) (wire.Plan, error) {
	var waits tiers.Ladder
	for name, given := range ladders {
		ladder := make(tiers.Ladder, len(given))
		for i, rung := range given {
			ladder[i] = time.Duration(rung)
		}
		if err := ladder.Validate(); err != nil {
			return wire.Plan{}, &wire.InvalidError{Field: fmt.Sprintf("ladders.%.64s", name), Reason: err.Error()}
		}
		waits = append(waits, ladder...)
	}
	status, err := l.Overview.Status(ctx)
	if err == nil {
		err = l.Broker.Err()
	}
	if err != nil {
		return wire.Plan{}, err
	}

	plan := wire.Plan{Profiles: []wire.ProfilePlan{}, Create: []string{}, Retire: []string{}}
	names := slices.Concat(slices.Collect(maps.Keys(ladders)), slices.Collect(maps.Keys(status.Ladders)))
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if !slices.Equal(status.Ladders[name], ladders[name]) {
			plan.Profiles = append(plan.Profiles, planProfile(name, status.Ladders[name], ladders[name], status.Rungs))
		}
	}
	for _, tier := range waits.Tiers() {
		if !slices.ContainsFunc(status.Queues, func(queue wire.Queue) bool { return queue.Delay == wire.Duration(tier) }) {
			plan.Create = append(plan.Create, tiers.Tier(tier).Name(status.Namespace))
		}
	}
	for _, tier := range l.Settings.Load().Tiers {
		if !slices.Contains(waits, tier) && !tiers.IsHop(tier) {
			plan.Retire = append(plan.Retire, tiers.Tier(tier).Name(status.Namespace))
		}
	}
	return plan, nil
}

func planProfile(name string, old, next []wire.Duration, rungs []wire.RungCount) wire.ProfilePlan {
	plan := wire.ProfilePlan{Profile: name, Old: append([]wire.Duration{}, old...), New: append([]wire.Duration{}, next...)}
	for _, count := range rungs {
		if count.Profile != name {
			continue
		}
		// A waiting notification always makes the attempt that it waits for, even past the new ladder's end.
		left := func(ladder []wire.Duration) int { return min(len(ladder), max(len(ladder)-count.Rung, 1)) }
		plan.Pending += count.Pending
		switch {
		case len(next) == 0:
			plan.Held += count.Pending
		case left(next) > left(old):
			plan.Gain += count.Pending
		case left(next) < left(old):
			plan.Lose += count.Pending
		}
	}
	return plan
}

// Prune removes the retired tiers that are provably empty, and says why it keeps each of the others.
// RabbitMQ's count proves nothing, so the proof is by time: whatever was last published has expired and been settled.
func (l Ladders) Prune(ctx context.Context, caller Caller, dryRun bool) (wire.List[wire.TierFate], error) {
	fates := wire.List[wire.TierFate]{Items: []wire.TierFate{}}
	summary, err := readSummary(ctx, l.Store)
	if err != nil {
		return fates, err
	}
	ctx, cancel := context.WithTimeout(ctx, 5*wait.Patience)
	defer cancel()
	current, listed := l.Settings.Load(), l.Overview.lastListed(summary)
	for _, tier := range slices.Sorted(maps.Keys(listed)) {
		if tiers.IsHop(tier) || slices.Contains(current.Tiers, tier) {
			continue
		}
		fate := wire.TierFate{Queue: tiers.Tier(tier).Name(current.Namespace)}
		depth, err := l.Broker.Depth(ctx, tiers.Tier(tier))
		emptyAt := stored.Time(listed[tier]).Add(liveFor + tier + current.Grace)
		switch {
		case err != nil && !errors.Is(err, tiers.ErrNoQueue):
			return fates, err
		case depth > 0:
			fate.Reason = fmt.Sprintf("%d still waiting in it", depth)
		case !isRetired(tier, summary.Now-listed[tier]):
			fate.Reason = "an instance uses it, or did a moment ago"
		case !stored.Time(l.DrainedUpTo()).After(emptyAt):
			fate.Reason = "not provably empty until the workers have passed " + emptyAt.Format(time.RFC3339)
		case dryRun:
			fate.Reason = "empty; kept because this is a dry run"
		default:
			if err := l.Broker.DeleteTier(ctx, tier); err != nil {
				return fates, err
			}
			if err := l.Store.ForgetTier(ctx, tier); err != nil {
				return fates, err
			}
			l.Log.Info("action", "action", "prune", "queue", fate.Queue, "by", caller.Name)
			l.Trail.Add(ctx, wire.AuditEntry{By: caller.Name, Action: "prune", Target: fate.Queue})
			fate.Removed = true
		}
		fates.Items = append(fates.Items, fate)
		fates.Total++
	}
	return fates, nil
}
