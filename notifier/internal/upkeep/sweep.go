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
	// OnlyTombstones is set if the instance has a database. A record may then go only once it is archived.
	OnlyTombstones bool
}

// Pass goes on until nothing more can be removed.
func (s Sweeper) Pass(ctx context.Context) (err error) {
	sweep := s.Store.Sweep
	if s.OnlyTombstones {
		sweep = s.Store.SweepTombstones
	}
	for more := true; more && err == nil; {
		more, err = sweep(ctx, s.Settings.Load().Retention, s.DrainedUpTo())
	}
	return err
}
