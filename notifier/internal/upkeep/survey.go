package upkeep

import (
	"context"
	"time"

	"github.com/redial-notifier/redial/internal/ledger"
	"github.com/redial-notifier/redial/notifier/internal/health"
)

const (
	// surveySteps is how many scripts an ordinary pass runs. Each looks at some hundreds of records.
	surveySteps = 4
	// brokerSettling is the longest that a survey gives a broker that has come back to expire what fell due in its tiers.
	brokerSettling = 10 * time.Second
	// timeToReachRecord is ample for a message in hand to get its slot and tell its record that it has surfaced.
	// The survey need not wait for the request that follows, which may take minutes.
	timeToReachRecord = 3 * time.Second
)

// Surveyor goes round the pending records, and marks as unqueued those whose message is lost. Recovery then publishes them.
// Without it, a record that is held or has long to wait would stay in Redis alone until its next attempt.
type Surveyor struct {
	Losses   ledger.Losses
	Instance *health.Instance

	drain health.DrainWatch
}

// Pass goes a little way round or, after a loss of RabbitMQ's data, as far as Recovery can follow.
func (s *Surveyor) Pass(ctx context.Context) error {
	var drainedAt time.Time
	if s.Instance.Redis.Steady() {
		s.drain.Patience = timeToReachRecord
		drainedAt = s.drain.Advance(ctx, s.Instance, min(s.Instance.Settings.Load().Grace, brokerSettling))
	}
	for step := 1; ; step++ {
		progress, err := s.Losses.Survey(ctx, drainedAt)
		if err != nil || !progress.More || step >= surveySteps && !progress.Urgent {
			return err
		}
	}
}
