package upkeep

import (
	"context"
	"errors"
	"time"

	"github.com/redial-notifier/redial/notifier/internal/copies"
	"github.com/redial-notifier/redial/notifier/internal/wait"
	"github.com/redial-notifier/redial/store"
	"github.com/redial-notifier/redial/tiers"
)

// Mender keeps the exhausted queue and Redis's index of it the same: one message for each exhausted record.
// A message cannot be picked out of a queue, so when the two differ one instance rotates the whole queue.
type Mender struct {
	Store  *store.Store
	Broker *tiers.Broker
	Copies *copies.Copies

	mismatches int // passes in a row on which the queue and the index had different sizes
}

// Pass makes a rotation if one is due and no other instance is making it. Otherwise it checks whether one is needed.
func (m *Mender) Pass(ctx context.Context) error {
	if err := m.Broker.Err(); err != nil {
		return err
	}
	token := store.NewToken()
	before, err := m.Store.Mend(ctx, store.MendBegin, token)
	if err != nil {
		return err
	}
	if !before.Mine && !before.Running {
		return m.compareSizes(ctx, token, before)
	}
	m.mismatches = 0
	if !before.Mine {
		return nil
	}
	started := time.Now()
	r := &rotation{store: m.Store, broker: m.Broker, copies: m.Copies, token: token, began: before.Now, kept: map[store.Version]bool{}}
	if err := r.run(ctx); err != nil {
		return err
	}
	return wait.For(ctx, time.Since(started)) // leaves the broker to deliveries for half the time
}

// compareSizes notices a purge, a second copy, or the loss of either store.
// Records keep changing meanwhile, so the queue's depth is compared with the index's size both before and after it is read.
func (m *Mender) compareSizes(ctx context.Context, token string, before store.Mending) error {
	depth, err := m.Broker.Depth(ctx, tiers.Exhausted)
	if errors.Is(err, tiers.ErrNoQueue) {
		return m.Broker.Declare(ctx, nil)
	} else if err != nil {
		return err
	}
	after, err := m.Store.Mend(ctx, store.MendRenew, token)
	if err != nil {
		return err
	}
	if depth >= before.Exhausted-before.Unqueued && depth <= after.Exhausted+after.Stale {
		m.mismatches = 0
		return nil
	}
	m.mismatches++
	if m.mismatches >= 2 {
		_, err = m.Store.Mend(ctx, store.MendWant, token)
	}
	return err
}
