// Package copies keeps a notification's two copies in step: it publishes the message that a record lacks,
// and rebuilds the record that a message lacks.
package copies

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/redial-notifier/redial/internal/budget"
	"github.com/redial-notifier/redial/internal/ledger"
	"github.com/redial-notifier/redial/internal/seal"
	"github.com/redial-notifier/redial/notifier/internal/archive"
	"github.com/redial-notifier/redial/notifier/internal/health"
	"github.com/redial-notifier/redial/notifier/internal/stored"
	"github.com/redial-notifier/redial/notifier/internal/telemetry"
	"github.com/redial-notifier/redial/notifier/internal/wait"
	"github.com/redial-notifier/redial/store"
	"github.com/redial-notifier/redial/tiers"
)

// Store is the part of *store.Store that Copies uses.
type Store interface {
	Read(context.Context, store.Read) (store.Reading, error)
	Queued(context.Context, store.Version) error
	QueuedLater(store.Version)
	Restore(context.Context, store.Record) (store.Result, error)
}

// Repairs is ledger.Repairs, unless a test injects faults.
type Repairs interface {
	MarkDamaged(context.Context, ledger.Damage) error
	Revive(context.Context, ledger.Revival) (store.Result, error)
}

// Broker is the part of *tiers.Broker that Copies uses.
type Broker interface {
	Publish(ctx context.Context, queue tiers.Queue, body []byte) error
	Share(ctx context.Context, document []byte) error
	Schedule(ctx context.Context, due time.Time, rung time.Duration, body []byte) error
	Reject(ctx context.Context, message tiers.Message, reason string) error
}

// Copies writes to one store from the other. A method that publishes returns nil only once the broker has confirmed.
type Copies struct {
	Store   Store
	Repairs Repairs
	Broker  Broker
	Archive *archive.Archive
	Keys    *seal.Ring
	Redis   *health.Redis
	Memory  *budget.Pool // for the large bodies that it reads
	Metrics *telemetry.Metrics
	Log     *slog.Logger
	// MayShare is set once the namespace has the format of shared messages.
	MayShare *atomic.Bool
}

// Enqueue gives a message to the version of the record that a script has just left, unless that has one or needs none.
// If the record has climbed to a rung, rung is that rung's wait, and the message goes to its tier.
func (c *Copies) Enqueue(ctx context.Context, inHand stored.Entry, left store.Result, rung time.Duration) error {
	if left.Record.Queued {
		return nil
	}
	if inHand.Epoch != left.Record.Epoch { // an operator may have changed the URL
		return c.EnqueueStored(ctx, left.Record.ID)
	}
	inHand.Record = left.Record
	if err := c.publish(ctx, inHand, left.Now, rung); err != nil {
		return err
	}
	// If this fails the message is published again, which does no harm.
	_ = c.Store.Queued(ctx, inHand.Version)
	return nil
}

// EnqueueAccepted is Enqueue for a new record, whose producer is waiting. If the record is due now, it does not wait
// for Redis to note the message, because the lease that follows notes it too.
func (c *Copies) EnqueueAccepted(ctx context.Context, submitted stored.Entry, created store.Result, rung time.Duration) error {
	submitted.Record = created.Record
	if submitted.Queued || submitted.Due > created.Now {
		return c.Enqueue(ctx, submitted, created, rung)
	}
	var err error
	if submitted.State == store.Pending && c.MayShare.Load() {
		err = c.Broker.Share(ctx, submitted.ToMessage())
	} else {
		err = c.publish(ctx, submitted, created.Now, rung)
	}
	if err == nil {
		c.Store.QueuedLater(submitted.Version)
	}
	return err
}

// EnqueueStored is Enqueue for a caller that does not have the notification's content: it reads that from Redis.
// It may wait long for room in memory, so its patience with the broker starts only after that.
func (c *Copies) EnqueueStored(ctx context.Context, id string) error {
	loaded, giveBack, err := c.Borrow(ctx, id, false)
	defer giveBack()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, wait.Patience)
	defer cancel()
	return c.Enqueue(ctx, loaded.Entry, loaded.Result, 0)
}

// Replace publishes a version again although Redis takes it for queued, because its message is known to be gone.
func (c *Copies) Replace(ctx context.Context, version store.Version) error {
	loaded, giveBack, err := c.Borrow(ctx, version.ID, false)
	defer giveBack()
	if err != nil || loaded.Entry.Version != version {
		return err
	}
	c.Metrics.RepublishedMessages.Inc()
	return c.publish(ctx, loaded.Entry, loaded.Result.Now, 0)
}

// publish takes the time on Redis's clock, as that is the clock on which the record is due.
func (c *Copies) publish(ctx context.Context, e stored.Entry, now int64, rung time.Duration) error {
	if e.State == store.Exhausted {
		return c.Broker.Publish(ctx, tiers.Exhausted, e.ToMessage())
	}
	return c.Broker.Schedule(ctx, time.Now().Add(stored.Duration(e.Due-now)), rung, e.ToMessage())
}

// Park puts a held record's message in a tier. It waits there only as the second copy: the record is started from its line.
func (c *Copies) Park(ctx context.Context, message tiers.Message, tier time.Duration) error {
	return c.Broker.Publish(ctx, tiers.Tier(tier), message.Body)
}

// Postpone sends a message that has come early on the next hop of its delay.
func (c *Copies) Postpone(ctx context.Context, message tiers.Message, remaining time.Duration) error {
	return c.Broker.Schedule(ctx, time.Now().Add(remaining), 0, message.Body)
}

// ReadMessage decodes a message. If that is under an earlier key, it also writes its body afresh, so that no hop keeps that key in use.
// If its key is missing, the record's content takes its place.
func (c *Copies) ReadMessage(ctx context.Context, message *tiers.Message) (stored.Entry, error) {
	m, err := stored.FromMessage(c.Keys, message.Body)
	if m.MissingKey != "" {
		loaded, giveBack, err := c.Borrow(ctx, m.ID, false)
		defer giveBack() // the consumer counts as much for the message
		if err == nil && loaded.Entry.Version == m.Version {
			m.Entry, m.IsOutdated = loaded.Entry, loaded.Entry.MissingKey == ""
		}
	}
	if m.IsOutdated {
		message.Body = m.ToMessage()
	}
	return m.Entry, err
}

// Reject moves a message to the rejected queue, with the reason, so that it does not block its own queue.
func (c *Copies) Reject(ctx context.Context, message tiers.Message, reason error) error {
	if err := c.Broker.Reject(ctx, message, reason.Error()); err != nil {
		return err
	}
	c.Metrics.Rejected.Inc()
	c.Log.Warn("message rejected", "message_id", message.ID, "reason", reason)
	return nil
}

// RejectOwn is Reject for a message that Redial wrote. It takes off the message's own seal, under which no operator could read it.
// The rejected queue seals it again as a whole.
func (c *Copies) RejectOwn(ctx context.Context, message tiers.Message, reason error) error {
	message.Body = stored.Unsealed(c.Keys, message.Body)
	return c.Reject(ctx, message, reason)
}

// Restore gives Redis back a record that it has lost. It waits for Redis until ctx ends.
// The record is later than the entry if the archive knows of a later end.
func (c *Copies) Restore(ctx context.Context, e stored.Entry) error {
	if err := ctx.Err(); err != nil { // the message is no longer the caller's, and may have been settled long ago
		return err
	}
	revived, err := c.reviveLost(ctx, e)
	if err != nil {
		return err
	}
	result, err := c.Redis.RetryUntilAnswered(ctx, func(ctx context.Context) (store.Result, error) {
		return c.Store.Restore(ctx, e.ToRecord())
	})
	if revived || result.Verdict == store.Restored {
		c.Metrics.RebuiltRecords.Inc()
	}
	return err
}
