package upkeep

import (
	"context"
	"errors"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/redial-notifier/redial/notifier/internal/copies"
	"github.com/redial-notifier/redial/notifier/internal/failure"
	"github.com/redial-notifier/redial/store"
	"github.com/redial-notifier/redial/tiers"
)

// justExhaustedMS is how shortly before a rotation a record may have been exhausted for its message to arrive behind it.
const justExhaustedMS = 2000

// rotation is one trip through the exhausted queue. It drops the messages that no longer belong there, seals the others again,
// rebuilds the records that Redis lacks, and then publishes the messages that the queue lacks.
type rotation struct {
	store  *store.Store
	broker *tiers.Broker
	copies *copies.Copies
	token  string // by which Redis knows the rotation as this instance's
	began  int64  // on Redis's clock

	mu   sync.Mutex
	kept map[store.Version]bool
}

func (r *rotation) run(ctx context.Context) error {
	err := r.broker.Rotate(ctx, tiers.Exhausted, func(batch []tiers.Message) ([]tiers.Message, error) { return r.choose(ctx, batch) })
	if err != nil {
		return err
	}
	if err := r.refill(ctx); err != nil {
		return err
	}
	_, err = r.store.Mend(ctx, store.MendEnd, r.token)
	return err
}

// renew keeps other instances from taking the rotation over.
func (r *rotation) renew(ctx context.Context) error {
	mending, err := r.store.Mend(ctx, store.MendRenew, r.token)
	if err == nil && !mending.Mine {
		err = errors.New("the rotation was taken over")
	}
	return err
}

// choose returns the messages of a batch that stay in the queue: one for each exhausted record.
func (r *rotation) choose(ctx context.Context, batch []tiers.Message) (keep []tiers.Message, _ error) {
	var judging errgroup.Group
	judging.Go(func() error { return r.renew(ctx) })
	for _, message := range batch {
		judging.Go(func() error {
			version, belongs, err := r.judge(ctx, &message)
			if failure.IsBad(err) {
				return r.copies.RejectOwn(ctx, message, err)
			}
			r.mu.Lock()
			defer r.mu.Unlock()
			if belongs && !r.kept[version] {
				r.kept[version] = true
				keep = append(keep, message)
			}
			return err
		})
	}
	err := judging.Wait()
	return keep, err
}

// judge reports whether a message belongs in the exhausted queue. If not, and there is no error, it may be dropped.
func (r *rotation) judge(ctx context.Context, message *tiers.Message) (_ store.Version, belongs bool, _ error) {
	e, err := r.copies.ReadMessage(ctx, message)
	if err != nil {
		return e.Version, false, err
	}
	if e.State != store.Exhausted {
		return e.Version, false, &failure.UnreadableError{Err: errors.New("it was in the exhausted queue, but is not exhausted")}
	}
	result, err := r.store.Judge(ctx, e.Version)
	if result.Verdict == store.Missing {
		err = r.copies.Restore(ctx, e)
		if err == nil { // the archive may have had a later version
			result, err = r.store.Judge(ctx, e.Version)
		}
	}
	switch {
	case err != nil:
		return e.Version, false, err
	case result.Verdict == store.Conflict:
		return e.Version, false, failure.ReusedID(e.ID)
	case result.Verdict == store.Stale: // it may be dropped only once the version that replaced it has a message
		return e.Version, false, r.copies.Enqueue(ctx, e, result, 0)
	}
	return e.Version, true, nil
}

// refill publishes each exhausted record whose message the rotation did not meet.
func (r *rotation) refill(ctx context.Context) error {
	return eachPage(ctx, r.store, store.Scan{State: store.Exhausted}, func(page []store.Record, work *errgroup.Group) {
		work.Go(func() error { return r.renew(ctx) })
		for _, record := range page {
			if record.Queued && record.Finished < r.began-justExhaustedMS && !r.kept[record.Version] {
				work.Go(func() error { return exceptOneRecord(r.copies.Replace(ctx, record.Version)) })
			}
		}
	})
}

// exceptOneRecord drops an error that is about one record, so that a task goes on with the others.
func exceptOneRecord(err error) error {
	if failure.IsBad(err) || errors.Is(err, failure.ErrNotFound) {
		return nil
	}
	return err
}
