package upkeep

import (
	"context"

	"github.com/redial-notifier/redial/notifier/internal/settings"
	"github.com/redial-notifier/redial/store"
)

// Sweeper removes delivered and cancelled records after their retention, and later their tombstones.
type Sweeper struct {
	Settings    *settings.Current
	Store       *store.Store
	DrainedUpTo func() int64 // as Heartbeat gives it
}

// Pass goes on until nothing more can be removed.
func (s Sweeper) Pass(ctx context.Context) (err error) {
	for more := true; more && err == nil; {
		more, err = s.Store.Sweep(ctx, s.Settings.Load().Retention, s.DrainedUpTo())
	}
	return err
}
