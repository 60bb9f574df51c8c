package upkeep

import (
	"context"

	"github.com/redial-notifier/redial/notifier/internal/settings"
	"github.com/redial-notifier/redial/tiers"
)

// Declarer puts back a queue, or the intake exchange, that was deleted by hand.
type Declarer struct {
	Settings *settings.Current
	Broker   *tiers.Broker
}

// Pass declares all that the config needs.
func (d Declarer) Pass(ctx context.Context) error {
	return d.Broker.Declare(ctx, d.Settings.Load().Tiers)
}
