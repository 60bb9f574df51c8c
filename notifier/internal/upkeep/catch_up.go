package upkeep

import (
	"context"

	"github.com/redial-notifier/redial/internal/ledger"
	"github.com/redial-notifier/redial/notifier/internal/settings"
)

// CatchUp makes waiting notifications due before their time: those of a host that is back, and the probes of one that is failing.
type CatchUp struct {
	Settings *settings.Current
	Ledger   ledger.CatchUp
	Wake     func(hosts ...string) // has their lines drained now
}

// Pass goes as far as the rates and the intervals allow.
func (c CatchUp) Pass(ctx context.Context) error {
	wanted := c.Settings.Load().CatchUp
	if !wanted.IsOn() {
		return nil
	}
	rules := ledger.CatchUpRules{Profiles: wanted.Profiles, Rate: wanted.Rate,
		FailingAfterMS: wanted.FailingAfter.Milliseconds(), ProbeIntervalMS: wanted.ProbeInterval.Milliseconds()}
	return wakeInSteps(c.Wake, func() (ledger.WokenHosts, error) { return c.Ledger.Wake(ctx, rules) })
}
