package upkeep

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/redial-notifier/redial/internal/ledger"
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
	Moves    ledger.Moves
	Copies   *copies.Copies
	Reroute  func(ctx context.Context, whole stored.Entry)
}

// Pass goes through what is pending at each host that has a rule, and at the target of each move that is no longer in force.
func (r Rerouter) Pass(ctx context.Context) error {
	current := r.Settings.Load()
	var inForce []ledger.Move
	var ruled []string
	for host, rule := range current.Rules {
		if rule.Host == host { // only its scheme changes, so its records are listed where they belong
			continue
		}
		ruled = append(ruled, host)
		if rule.Host != "" {
			inForce = append(inForce, ledger.Move{From: host, To: rule.Host})
		}
	}
	noted, err := r.Moves.Note(ctx, inForce)
	if err != nil {
		return err
	}
	for _, host := range ruled {
		if err := r.reroutePending(ctx, current, host); err != nil {
			return err
		}
	}
	for _, move := range noted {
		if current.Rules[move.From].Host != move.To {
			if err := r.takeBack(ctx, current, move); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r Rerouter) takeBack(ctx context.Context, current *settings.Settings, move ledger.Move) error {
	if err := r.reroutePending(ctx, current, move.To); err != nil {
		return err
	}
	return r.Moves.Forget(ctx, move)
}

func (r Rerouter) reroutePending(ctx context.Context, current *settings.Settings, host string) error {
	return eachPage(ctx, r.Store, store.Scan{State: store.Pending, Host: host, OldestFirst: true}, func(page []store.Record, work *errgroup.Group) {
		for _, record := range page {
			work.Go(func() error { return r.rerouteOne(ctx, current, host, record) })
		}
	})
}

func (r Rerouter) rerouteOne(ctx context.Context, current *settings.Settings, host string, record store.Record) error {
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
}
