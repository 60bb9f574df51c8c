package telemetry

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/redial-notifier/redial/notifier/internal/health"
	"github.com/redial-notifier/redial/notifier/internal/wait"
	"github.com/redial-notifier/redial/notifier/wire"
)

var (
	readyGauge        = prometheus.NewDesc("redial_ready", "1 while connected to both stores and consuming.", nil, nil)
	configGauge       = prometheus.NewDesc("redial_config_ok", "1 while the config file is wholly in force.", nil, nil)
	inFlightGauge     = prometheus.NewDesc("redial_in_flight", "Requests that this instance has in flight.", nil, nil)
	recordsGauge      = prometheus.NewDesc("redial_notifications", "Records that are whole in Redis.", []string{"state"}, nil)
	heldGauge         = prometheus.NewDesc("redial_held", "Notifications of the namespace that are due but held.", nil, nil)
	oldestGauge       = prometheus.NewDesc("redial_oldest_pending_age_seconds", "Age of the oldest pending notification.", nil, nil)
	oneCopyGauge      = prometheus.NewDesc("redial_one_copy", "1 while a store that lost data is not rebuilt.", []string{"lost"}, nil)
	oneCopyUntilGauge = prometheus.NewDesc("redial_one_copy_until_timestamp_seconds", "When Redis is due to be rebuilt after a loss, or 0.", nil, nil)
	depthGauge        = prometheus.NewDesc("redial_queue_depth", "Messages waiting in a queue.", []string{"queue"}, nil)
	followersGauge    = prometheus.NewDesc("redial_followers", "Those of redial_held that wait for their predecessor.", nil, nil)
	warningsGauge     = prometheus.NewDesc("redial_warnings", "Warnings in the status, as this instance gives it.", nil, nil)

	resultsGauge   = prometheus.NewDesc("redial_results_waiting", "Results that have not reached the producer.", []string{"in"}, nil)
	resultsLimit   = prometheus.NewDesc("redial_results_limit", "The most results that may wait in each place.", nil, nil)
	resultsDropped = prometheus.NewDesc("redial_results_dropped_total", "Results of the namespace that found no room.", nil, nil)

	databaseGauge       = prometheus.NewDesc("redial_database_ok", "1 while this instance can use the namespace's archive.", nil, nil)
	archiveLagGauge     = prometheus.NewDesc("redial_archive_lag_seconds", "How long the oldest ended record has waited to be archived.", nil, nil)
	archiveWaitingGauge = prometheus.NewDesc("redial_archive_waiting", "Ended records that wait to be archived.", nil, nil)

	hostsGauge        = prometheus.NewDesc("redial_hosts", "Hosts that are failing, and hosts that are catching up.", []string{"state"}, nil)
	failingSinceGauge = prometheus.NewDesc("redial_host_failing_since_timestamp_seconds", "When a failing host began to fail.", []string{"host"}, nil)
	catchUpGauge      = prometheus.NewDesc("redial_host_catch_up", "Notifications that a host's catch-up has tried, and has left.", []string{"host", "part"}, nil)
)

// Troubles are the hosts that are failing or catching up.
type Troubles struct {
	Failing, CatchingUp int
	Named               []wire.Host // a bounded number of them, as each becomes a series
}

// Gauges are read afresh at each scrape. Those of a store that is away are left out.
type Gauges struct {
	Instance *health.Instance
	Status   func(context.Context) (wire.Status, error)
	Troubles func(context.Context) (Troubles, error)
}

// Describe is part of prometheus.Collector.
func (Gauges) Describe(descriptions chan<- *prometheus.Desc) {
	for _, gauge := range []*prometheus.Desc{readyGauge, configGauge, inFlightGauge, recordsGauge, heldGauge, oldestGauge,
		depthGauge, oneCopyGauge, oneCopyUntilGauge, followersGauge, warningsGauge, resultsGauge, resultsLimit, resultsDropped,
		hostsGauge, failingSinceGauge, catchUpGauge, databaseGauge, archiveLagGauge, archiveWaitingGauge} {
		descriptions <- gauge
	}
}

// scrape takes the values of one scrape.
type scrape chan<- prometheus.Metric

func (s scrape) set(gauge *prometheus.Desc, value float64, labels ...string) {
	s <- prometheus.MustNewConstMetric(gauge, prometheus.GaugeValue, value, labels...)
}

// Collect is part of prometheus.Collector.
func (g Gauges) Collect(collected chan<- prometheus.Metric) {
	s, instance := scrape(collected), g.Instance.Describe()
	s.set(readyGauge, oneIf(g.Instance.Ready() == nil))
	s.set(configGauge, oneIf(instance.ConfigProblem == ""))
	s.set(inFlightGauge, float64(instance.InFlight))
	if instance.Database != "" || instance.DatabaseProblem != "" {
		s.set(databaseGauge, oneIf(instance.DatabaseProblem == ""))
	}

	ctx, cancel := context.WithTimeout(context.Background(), wait.Patience)
	defer cancel()
	if troubles, err := g.Troubles(ctx); err == nil {
		s.addTroubles(troubles)
	}
	if status, err := g.Status(ctx); err == nil {
		s.addCounts(status)
		s.addLosses(status.OneCopy)
		s.addResults(status.Results)
		s.addArchive(status.Archive)
	}
}

func (s scrape) addCounts(status wire.Status) {
	for state, count := range status.Counts {
		s.set(recordsGauge, float64(count), string(state))
	}
	for _, queue := range status.Queues {
		s.set(depthGauge, float64(queue.Depth), queue.Name)
	}
	s.set(heldGauge, float64(status.Held))
	s.set(followersGauge, float64(status.Followers))
	s.set(warningsGauge, float64(len(status.Warnings)))
	s.set(oldestGauge, oneIf(!status.OldestPending.IsZero())*time.Since(status.OldestPending).Seconds())
}

func (s scrape) addLosses(losses []wire.OneCopy) {
	lost, until := map[string]bool{}, 0.0
	for _, loss := range losses {
		lost[loss.Lost] = true
		if !loss.Until.IsZero() {
			until = float64(loss.Until.Unix())
		}
	}
	s.set(oneCopyGauge, oneIf(lost[wire.StoreRedis]), wire.StoreRedis)
	s.set(oneCopyGauge, oneIf(lost[wire.StoreRabbitMQ]), wire.StoreRabbitMQ)
	s.set(oneCopyUntilGauge, until)
}

func (s scrape) addResults(backlog *wire.ResultBacklog) {
	if backlog == nil {
		return
	}
	s.set(resultsGauge, float64(backlog.Outbox), "outbox")
	s.set(resultsGauge, float64(backlog.InQueue), "queue")
	s.set(resultsGauge, float64(backlog.ForURL), "url")
	s.set(resultsLimit, float64(backlog.Limit))
	s <- prometheus.MustNewConstMetric(resultsDropped, prometheus.CounterValue, float64(backlog.Dropped))
}

func (s scrape) addArchive(progress *wire.ArchiveProgress) {
	if progress != nil {
		s.set(archiveLagGauge, time.Duration(progress.Lag).Seconds())
		s.set(archiveWaitingGauge, float64(progress.Waiting))
	}
}

func (s scrape) addTroubles(troubles Troubles) {
	s.set(hostsGauge, float64(troubles.Failing), "failing")
	s.set(hostsGauge, float64(troubles.CatchingUp), "catching_up")
	for _, host := range troubles.Named {
		if !host.FailingSince.IsZero() {
			s.set(failingSinceGauge, float64(host.FailingSince.Unix()), host.Host)
		}
		if !host.CatchUp.Since.IsZero() {
			s.set(catchUpGauge, float64(host.CatchUp.Tried), host.Host, "tried")
			s.set(catchUpGauge, float64(host.CatchUp.Left), host.Host, "left")
		}
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
