// Package telemetry is what the engine tells the outside about its work: metrics, traces and the hosts' statistics.
package telemetry

import (
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/redial-notifier/redial/notifier/internal/failure"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
)

// Metrics count what this instance does. They have no label that a producer or a merchant can choose.
type Metrics struct {
	Rejected, Exhausted, CatchUpAttempts prometheus.Counter
	Lateness                             prometheus.Histogram
	// The recoveries: records rebuilt from a message, messages published again, and attempts made for want of a message.
	RebuiltRecords, RepublishedMessages, AttemptsWithoutMessage prometheus.Counter

	accepted                  prometheus.Counter
	refused, attempts, parked *prometheus.CounterVec
	duration                  prometheus.Histogram
	collectors                []prometheus.Collector
}

// NewMetrics makes the counters, which work whether or not they are registered.
func NewMetrics() *Metrics {
	var outcomes []string
	for _, outcome := range wire.Outcomes() {
		if outcome != wire.OutcomeRetired { // it is not that of an attempt
			outcomes = append(outcomes, string(outcome))
		}
	}
	m := &Metrics{}
	m.accepted = m.counter("redial_accepted_total", "New notifications made durable.")
	m.Rejected = m.counter("redial_rejected_total", "Messages that Redial set aside in the rejected queue.")
	m.Exhausted = m.counter("redial_exhausted_total", "Notifications that failed their last attempt.")
	m.refused = m.counters("redial_refused_total", "Well-formed submissions that were not accepted.", "reason", "invalid", "conflict", "full", "unavailable")
	m.attempts = m.counters("redial_attempts_total", "Attempts, by how they ended.", "outcome", outcomes...)
	m.CatchUpAttempts = m.counter("redial_catch_up_attempts_total", "Extra attempts at hosts that are back, and probes of those that are failing.")
	m.parked = m.counters("redial_parked_total", "Messages put back in a tier because their notification was held.", "reason",
		store.HoldBusy, store.HoldRate, store.HoldPaused, store.HoldProfile, store.HoldKey, store.HoldSealed, store.HoldAfter)
	m.duration = m.histogram("redial_attempt_duration_seconds", "How long attempts took.")
	m.Lateness = m.histogram("redial_attempt_lateness_seconds", "How long after they were due attempts began.")
	recoveries := m.counters("redial_recoveries_total", "Records rebuilt from a message, messages published again from a record, "+
		"and attempts started from a record because no message came in time.", "kind")
	m.RebuiltRecords = recoveries.WithLabelValues("record")
	m.RepublishedMessages = recoveries.WithLabelValues("message")
	m.AttemptsWithoutMessage = recoveries.WithLabelValues("attempt")
	return m
}

func (m *Metrics) counter(name, help string) prometheus.Counter {
	made := prometheus.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	m.collectors = append(m.collectors, made)
	return made
}

// counters starts each value at zero, so that its first increase shows in a rate.
func (m *Metrics) counters(name, help, label string, values ...string) *prometheus.CounterVec {
	made := prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
	for _, value := range values {
		made.WithLabelValues(value)
	}
	m.collectors = append(m.collectors, made)
	return made
}

func (m *Metrics) histogram(name, help string) prometheus.Histogram {
	made := prometheus.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help,
		Buckets: []float64{.005, .025, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300, 3600}})
	m.collectors = append(m.collectors, made)
	return made
}

// Register publishes the counters, and the gauges with them.
func (m *Metrics) Register(registerer prometheus.Registerer, gauges Gauges) error {
	for _, collector := range append([]prometheus.Collector{gauges}, m.collectors...) {
		if err := registerer.Register(collector); err != nil {
			return err
		}
	}
	return nil
}

// CountSubmission counts one that was not a repeat, by the error that it was answered with.
func (m *Metrics) CountSubmission(err error) {
	switch {
	case err == nil:
		m.accepted.Inc()
	case errors.Is(err, failure.ErrConflict):
		m.refused.WithLabelValues("conflict").Inc()
	case errors.Is(err, failure.ErrFull):
		m.refused.WithLabelValues("full").Inc()
	case failure.IsBad(err):
		m.refused.WithLabelValues("invalid").Inc()
	default:
		m.refused.WithLabelValues("unavailable").Inc()
	}
}

// CountAttempt takes how long the request took.
func (m *Metrics) CountAttempt(outcome wire.Outcome, took time.Duration) {
	m.attempts.WithLabelValues(string(outcome)).Inc()
	m.duration.Observe(took.Seconds())
}

// CountParking takes why the notification is held.
func (m *Metrics) CountParking(reason string) { m.parked.WithLabelValues(reason).Inc() }
