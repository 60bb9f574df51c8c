package desk

import (
	"fmt"
	"time"

	"github.com/redial-notifier/redial/notifier/internal/settings"
	"github.com/redial-notifier/redial/notifier/internal/stored"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
	"github.com/redial-notifier/redial/tiers"
)

const (
	// warnAtOneIn is the share of results.limit from which the status warns.
	warnAtOneIn = 10
	// dropRemembered is how long the status tells of dropped results, so that whoever was asleep still learns of them.
	dropRemembered = 24 * time.Hour
)

// resultBacklog returns nil while results are off.
func resultBacklog(current *settings.Settings, counts store.ResultCounts, queues []wire.Queue) *wire.ResultBacklog {
	if !current.Results.IsOn() {
		return nil
	}
	backlog := &wire.ResultBacklog{Limit: current.Results.Limit, Outbox: counts.Outbox, ForURL: counts.Pending,
		Dropped: counts.Dropped, LastDroppedAt: stored.Time(counts.DroppedAt)}
	for _, queue := range queues {
		if queue.Name == tiers.Results.Name(current.Namespace) {
			backlog.InQueue = queue.Depth
		}
	}
	return backlog
}

func resultWarnings(backlog *wire.ResultBacklog, now time.Time) (warnings []string) {
	if backlog == nil {
		return nil
	}
	warnIfMany := func(waiting int, forWhat string) {
		if waiting*warnAtOneIn >= backlog.Limit {
			warnings = append(warnings, fmt.Sprintf("%d results wait for %s; past %d (results.limit), new ones are dropped", waiting, forWhat, backlog.Limit))
		}
	}
	warnIfMany(backlog.Outbox, "RabbitMQ to take them")
	warnIfMany(backlog.InQueue, "a consumer of their queue")
	warnIfMany(backlog.ForURL, "results.url to acknowledge them")
	if backlog.Dropped > 0 && now.Sub(backlog.LastDroppedAt) < dropRemembered {
		warnings = append(warnings, fmt.Sprintf("%d results have been dropped, the last at %s, so their producers must reconcile",
			backlog.Dropped, backlog.LastDroppedAt.Format(time.RFC3339)))
	}
	return warnings
}
