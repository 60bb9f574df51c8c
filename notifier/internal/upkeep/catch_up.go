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
	for wanted := c.Settings.Load().CatchUp; wanted.IsOn(); {
		woken, err := c.Ledger.Wake(ctx, ledger.CatchUpRules{Profiles: wanted.Profiles, Rate: wanted.Rate,
			FailingAfterMS: wanted.FailingAfter.Milliseconds(), ProbeIntervalMS: wanted.ProbeInterval.Milliseconds()})
		c.Wake(woken.Hosts...)
		if err != nil || !woken.More {
			return err
		}
	}
	return nil
}
