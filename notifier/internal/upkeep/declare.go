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
	return Declare(ctx, d.Broker, d.Settings.Load())
}

// Declare makes the queues that some settings need, which need not be in force yet.
func Declare(ctx context.Context, broker *tiers.Broker, wanted *settings.Settings) error {
	err := broker.Declare(ctx, wanted.Tiers)
	if err == nil && wanted.Results.Queue {
		err = broker.DeclareResults(ctx)
	}
	return err
}
