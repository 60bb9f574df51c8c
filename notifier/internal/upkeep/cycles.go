package upkeep

import (
	"context"
	"log/slog"

	"github.com/redial-notifier/redial/internal/ledger"
)

// cycleSteps is how many scripts one pass runs. Each looks at some hundreds of records.
const cycleSteps = 40

// CycleBreaker finds notifications that wait for each other through `after`, and lets the oldest of them go first.
// Intake cannot refuse every cycle, as a replay can close one, and a chain can be too long to follow at each submission.
type CycleBreaker struct {
	Followers ledger.Followers
	Log       *slog.Logger
}

// Pass follows the chains that have grown, or a part of them if they are long.
func (c CycleBreaker) Pass(ctx context.Context) error {
	for range cycleSteps {
		freed, more, err := c.Followers.BreakCycles(ctx)
		for _, id := range freed {
			c.Log.Warn("notifications waited for each other in a cycle, so the oldest no longer waits", "id", id)
		}
		if err != nil || !more {
			return err
		}
	}
	return nil
}
