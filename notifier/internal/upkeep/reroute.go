package upkeep

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/redial-notifier/redial/notifier/internal/copies"
	"github.com/redial-notifier/redial/notifier/internal/settings"
	"github.com/redial-notifier/redial/notifier/internal/stored"
	"github.com/redial-notifier/redial/store"
)

// Rerouter applies the hosts' standing rules to the notifications that wait. Each attempt applies them too, but that may be
// hours away, or never come while the host that the notification is listed under is paused.
type Rerouter struct {
	Settings *settings.Current
	Store    *store.Store
	Copies   *copies.Copies
	Reroute  func(ctx context.Context, whole stored.Entry)

	applied map[string]settings.Rule // by the last pass that got to its end
}

// Pass goes through what is pending at each host that has a rule, and at the former target of each move that has changed.
func (r *Rerouter) Pass(ctx context.Context) error {
	current := r.Settings.Load()
	hosts := map[string]bool{}
	for host := range current.Rules {
		hosts[host] = true
	}
	for host, former := range r.applied {
		if former.Host != "" && former != current.Rules[host] {
			hosts[former.Host] = true
		}
	}
	for host := range hosts {
		if err := r.reroutePending(ctx, current, host); err != nil {
			return err
		}
	}
	r.applied = current.Rules
	return nil
}

func (r *Rerouter) reroutePending(ctx context.Context, current *settings.Settings, host string) error {
	return eachRecord(ctx, r.Store, store.Scan{State: store.Pending, Host: host, OldestFirst: true}, func(record store.Record) error {
		head, err := r.Copies.DecodeHead(ctx, record)
		if route := current.Route(head.Target); err != nil || route.Host == host && !route.Retired {
			return nil
		}
		// An exhaustion publishes the notification, so it must be whole.
		loaded, giveBack, err := r.Copies.Borrow(ctx, record.ID, false)
		defer giveBack()
		if err == nil {
			r.Reroute(ctx, loaded.Entry)
		}
		return exceptOneRecord(err)
	})
}

// eachRecord visits the records of an oldest-first scan, many at once.
func eachRecord(ctx context.Context, from *store.Store, scan store.Scan, visit func(store.Record) error) error {
	scan.Limit = scanPage
	for {
		records, err := from.Scan(ctx, scan)
		if err != nil || len(records) == 0 {
			return err
		}
		var visits errgroup.Group
		visits.SetLimit(fanOut)
		for _, record := range records {
			scan.After = store.Position{Created: record.Created, ID: record.ID}
			visits.Go(func() error { return visit(record) })
		}
		if err := visits.Wait(); err != nil {
			return err
		}
	}
}
