package upkeep

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/redial-notifier/redial/internal/seal"
	"github.com/redial-notifier/redial/notifier/internal/copies"
	"github.com/redial-notifier/redial/notifier/internal/settings"
	"github.com/redial-notifier/redial/notifier/internal/telemetry"
	"github.com/redial-notifier/redial/store"
	"github.com/redial-notifier/redial/tiers"
)

// Recovery takes up the records that nobody else will: those whose message was never confirmed,
// and those that waited for a profile or a key which the config now has.
type Recovery struct {
	Settings *settings.Current
	Store    *store.Store
	Broker   *tiers.Broker
	Copies   *copies.Copies
	Metrics  *telemetry.Metrics
}

// Pass goes on until no such record is left.
func (r Recovery) Pass(ctx context.Context) error {
	for {
		wanted := 0
		if r.Broker.Err() == nil {
			wanted = fanOut
		}
		overdue, err := r.Store.Overdue(ctx, wanted)
		if err != nil {
			return err
		}
		err = errors.Join(release(ctx, r.Settings, r.Copies.Keys, r.Store, overdue.Aside), r.republish(ctx, overdue.Unqueued))
		if err != nil || len(overdue.Unqueued) < fanOut {
			return err
		}
	}
}

// release returns to their hosts' lines the groups that no longer lack anything.
func release(ctx context.Context, current *settings.Current, keys *seal.Ring, records *store.Store, groups []store.Group) error {
	for _, group := range groups {
		for current.Load().Lacking(group, keys) == "" {
			more, err := records.Release(ctx, group)
			if err != nil {
				return err
			}
			if !more {
				break
			}
		}
	}
	return nil
}

func (r Recovery) republish(ctx context.Context, ids []string) error {
	var publishes errgroup.Group
	for _, id := range ids {
		r.Metrics.RepublishedMessages.Inc()
		publishes.Go(func() error { return exceptOneRecord(r.Copies.EnqueueStored(ctx, id)) })
	}
	return publishes.Wait()
}
