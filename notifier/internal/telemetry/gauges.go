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
	recordsGauge      = prometheus.NewDesc("redial_notifications", "Records in the namespace.", []string{"state"}, nil)
	heldGauge         = prometheus.NewDesc("redial_held", "Notifications of the namespace that are due but held.", nil, nil)
	oldestGauge       = prometheus.NewDesc("redial_oldest_pending_age_seconds", "Age of the oldest pending notification.", nil, nil)
	oneCopyGauge      = prometheus.NewDesc("redial_one_copy", "1 while a store that lost data is not rebuilt.", []string{"lost"}, nil)
	oneCopyUntilGauge = prometheus.NewDesc("redial_one_copy_until_timestamp_seconds", "When Redis is due to be rebuilt after a loss, or 0.", nil, nil)
	depthGauge        = prometheus.NewDesc("redial_queue_depth", "Messages waiting in a queue.", []string{"queue"}, nil)
)

// Gauges are read afresh at each scrape. Those of a store that is away are left out.
type Gauges struct {
	Instance *health.Instance
	Status   func(context.Context) (wire.Status, error)
}

// Describe is part of prometheus.Collector.
func (Gauges) Describe(descriptions chan<- *prometheus.Desc) {
	for _, gauge := range []*prometheus.Desc{readyGauge, configGauge, inFlightGauge, recordsGauge, heldGauge, oldestGauge,
		depthGauge, oneCopyGauge, oneCopyUntilGauge} {
		descriptions <- gauge
	}
}

// Collect is part of prometheus.Collector.
func (g Gauges) Collect(collected chan<- prometheus.Metric) {
	set := func(gauge *prometheus.Desc, value float64, labels ...string) {
		collected <- prometheus.MustNewConstMetric(gauge, prometheus.GaugeValue, value, labels...)
	}
	instance := g.Instance.Describe()
	set(readyGauge, oneIf(g.Instance.Ready() == nil))
	set(configGauge, oneIf(instance.ConfigProblem == ""))
	set(inFlightGauge, float64(instance.InFlight))

	ctx, cancel := context.WithTimeout(context.Background(), wait.Patience)
	defer cancel()
	status, err := g.Status(ctx)
	if err != nil {
		return
	}
	for state, count := range status.Counts {
		set(recordsGauge, float64(count), string(state))
	}
	for _, queue := range status.Queues {
		set(depthGauge, float64(queue.Depth), queue.Name)
	}
	set(heldGauge, float64(status.Held))
	set(oldestGauge, oneIf(!status.OldestPending.IsZero())*time.Since(status.OldestPending).Seconds())

	lost, until := map[string]bool{}, 0.0
	for _, loss := range status.OneCopy {
		lost[loss.Lost] = true
		if !loss.Until.IsZero() {
			until = float64(loss.Until.Unix())
		}
	}
	set(oneCopyGauge, oneIf(lost[wire.StoreRedis]), wire.StoreRedis)
	set(oneCopyGauge, oneIf(lost[wire.StoreRabbitMQ]), wire.StoreRabbitMQ)
	set(oneCopyUntilGauge, until)
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
