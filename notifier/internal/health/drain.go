package health

import (
	"context"
	"time"

	"github.com/redial-notifier/redial/tiers"
)

// DrainWatch follows how far an instance has got through the ready queue. It is for one goroutine.
//
// It works in two steps. First it sees the queue empty, so that whatever had reached it is now in some consumer's hands.
// Then it waits until this instance has settled all that it had in hand at that moment.
type DrainWatch struct {
	// Patience, if it is set, ends the second step after that long, whatever is still in hand.
	Patience time.Duration

	asked, answered time.Time // around the last sight of the empty queue, until the second step has ended
	upTo            time.Time
}

// Advance returns a time before which the instance's publishes have all landed, and it has settled every message
// that reached the ready queue. That is zero until it is known.
// The instance must have been consuming for settling: after an outage the tiers have yet to expire what fell due,
// and after a lost connection the broker has yet to take its messages back.
func (w *DrainWatch) Advance(ctx context.Context, instance *Instance, settling time.Duration) time.Time {
	consumer := instance.ReadyConsumer
	w.confirm(consumer)
	if since, consuming := consumer.Since(); w.asked.IsZero() && consuming && time.Since(since) >= settling {
		asked := time.Now()
		if isEmpty(ctx, instance.Broker) {
			w.asked, w.answered = asked, time.Now()
			w.confirm(consumer)
		}
	}
	return w.upTo
}

func (w *DrainWatch) confirm(consumer *tiers.Consumer) {
	oldest, _ := consumer.Oldest()
	since, consuming := consumer.Since()
	switch {
	case w.asked.IsZero():
	case !consuming || since.After(w.asked): // what was in hand went back to the queue
		w.asked = time.Time{}
	case oldest.After(w.answered), w.Patience > 0 && time.Since(w.answered) > w.Patience:
		w.upTo, w.asked = w.asked, time.Time{}
	}
}

func isEmpty(ctx context.Context, broker *tiers.Broker) bool {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if broker.Err() != nil || broker.AwaitPublished(ctx) != nil {
		return false
	}
	drained, err := broker.Drained(ctx, tiers.Ready)
	return err == nil && drained
}
