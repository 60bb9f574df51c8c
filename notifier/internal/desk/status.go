package desk

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/redial-notifier/redial/internal/backstage"
	"github.com/redial-notifier/redial/internal/scripts"
	"github.com/redial-notifier/redial/notifier/internal/health"
	"github.com/redial-notifier/redial/notifier/internal/resealing"
	"github.com/redial-notifier/redial/notifier/internal/settings"
	"github.com/redial-notifier/redial/notifier/internal/stored"
	"github.com/redial-notifier/redial/notifier/internal/wait"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
	"github.com/redial-notifier/redial/tiers"
)

// liveFor is how long after its last heartbeat an instance, and each tier that it listed, counts as live.
const liveFor = 5 * time.Second

// Overview describes the whole namespace.
type Overview struct {
	Settings    *settings.Current
	Store       *store.Store
	Broker      *tiers.Broker
	Instance    *health.Instance
	DrainedUpTo func() int64 // as the heartbeat gives it
}

// Status needs Redis. Without RabbitMQ it has a warning in place of the queues.
func (o Overview) Status(ctx context.Context) (wire.Status, error) {
	summary, err := readSummary(ctx, o.Store)
	if err != nil {
		return wire.Status{}, withMeaning(err, o.Health(err).Outages)
	}
	current := o.Settings.Load()
	status := wire.Status{Namespace: current.Namespace, Ladders: map[string][]wire.Duration{}, Counts: map[wire.State]int{},
		Held: summary.Held, Rungs: rungCounts(summary, current), Instances: o.Instances(summary), Queues: []wire.Queue{},
		Format: summary.Format, Followers: summary.Followers, OneCopy: oneCopy(summary.Losses)}
	for name, profile := range current.Profiles {
		for _, rung := range profile.Ladder {
			status.Ladders[name] = append(status.Ladders[name], wire.Duration(rung))
		}
	}
	for state, count := range summary.Counts {
		status.Counts[wire.State(state)] = count
	}
	if summary.Oldest > 0 {
		status.OldestPending = time.UnixMicro(summary.Oldest).UTC()
	}
	for _, minute := range summary.Minutes {
		status.Recent = append(status.Recent, wire.Minute{At: stored.Time(minute.At), Acknowledged: minute.Acknowledged, Failed: minute.Failed})
	}
	queues, err := o.queues(ctx, summary)
	status.Queues, status.Results = append(status.Queues, queues...), resultBacklog(current, summary.Results, queues)
	if slices.ContainsFunc(status.Instances, func(instance wire.Instance) bool { return instance.Database != "" }) {
		status.Archive = new(archiveProgress(summary))
	}
	status.Encryption = resealing.Describe(o.Instance.Keys, summary, status.Instances, resealing.Clock{DrainedUpTo: o.DrainedUpTo(), Grace: current.Grace})
	status.Warnings = o.warnings(summary, status)
	if err != nil {
		outage := health.RabbitMQOutage(err)
		status.Outages, status.Warnings = []wire.Outage{outage}, append(status.Warnings, outage.Meaning+" ("+outage.Error+")")
	}
	status.Outages = append(status.Outages, o.Instance.DatabaseOutages()...)
	return status, nil
}

// Health says what is wrong with the stores, without asking them. It also counts the error of a call that has just failed,
// if that is Redis's, as the next heartbeat would notice it only later.
func (o Overview) Health(latest error) backstage.Health {
	outages := o.Instance.Outages()
	isKnown := slices.ContainsFunc(outages, func(outage wire.Outage) bool { return outage.Store == wire.StoreRedis })
	if away, is := errors.AsType[*scripts.AwayError](latest); is && !isKnown {
		outages = slices.Insert(outages, 0, health.RedisOutage(away))
	}
	return backstage.Health{Outages: outages, Losses: lossWarnings(oneCopy(o.Instance.Redis.Losses()))}
}

func withMeaning(err error, outages []wire.Outage) error {
	for _, outage := range outages {
		err = fmt.Errorf("%w\n%s", err, outage.Meaning)
	}
	return err
}

func oneCopy(losses store.Losses) (lost []wire.OneCopy) {
	if losses.RedisLostAt > 0 {
		lost = append(lost, wire.OneCopy{Lost: wire.StoreRedis, Since: stored.Time(losses.RedisLostAt), Until: stored.Time(losses.RedisWholeAt)})
	}
	if losses.RabbitMQLostAt > 0 {
		lost = append(lost, wire.OneCopy{Lost: wire.StoreRabbitMQ, Since: stored.Time(losses.RabbitMQLostAt)})
	}
	return lost
}

// Instances describes this one as it is now, and the others as of their last heartbeat.
func (o Overview) Instances(summary store.Summary) []wire.Instance {
	instances := []wire.Instance{o.Instance.Describe()}
	for _, listed := range summary.Instances {
		var instance wire.Instance
		live := stored.Duration(summary.Now-listed.Seen).Abs() < liveFor
		if live && json.Unmarshal([]byte(listed.About), &instance) == nil && instance.Name != o.Instance.Name {
			instances = append(instances, instance)
		}
	}
	slices.SortFunc(instances, func(a, b wire.Instance) int { return a.StartedAt.Compare(b.StartedAt) })
	return instances
}

// lastListed is stored.ListedTiers with this instance's own tiers, which its next heartbeat will list.
func (o Overview) lastListed(summary store.Summary) map[time.Duration]int64 {
	listed := stored.ListedTiers(summary)
	for _, delay := range o.Instance.TiersInUse() {
		listed[delay] = summary.Now
	}
	return listed
}

func isRetired(tier time.Duration, msSinceListed int64) bool {
	return tier > 0 && !tiers.IsHop(tier) && stored.Duration(msSinceListed) > liveFor
}

// queues lists those that exist, in the order in which a notification meets them.
func (o Overview) queues(ctx context.Context, summary store.Summary) ([]wire.Queue, error) {
	if err := o.Instance.BrokerErr(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, wait.Patience)
	defer cancel()
	listed := o.lastListed(summary)
	wanted := []tiers.Queue{tiers.Intake, tiers.Ready}
	for _, delay := range slices.Sorted(maps.Keys(listed)) {
		wanted = append(wanted, tiers.Tier(delay))
	}
	wanted = append(wanted, tiers.Exhausted, tiers.Rejected)
	if o.Settings.Load().Results.Queue {
		wanted = append(wanted, tiers.Results)
	}

	queues := make([]wire.Queue, len(wanted))
	var asking errgroup.Group
	asking.SetLimit(8)
	for i, queue := range wanted {
		asking.Go(func() error {
			depth, err := o.Broker.Depth(ctx, queue)
			if errors.Is(err, tiers.ErrNoQueue) {
				return nil
			}
			delay := queue.Delay()
			queues[i] = wire.Queue{Name: queue.Name(o.Settings.Load().Namespace), Depth: depth, Delay: wire.Duration(delay),
				Retired: isRetired(delay, summary.Now-listed[delay])}
			return err
		})
	}
	if err := asking.Wait(); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(queues, func(queue wire.Queue) bool { return queue.Name == "" }), nil
}
