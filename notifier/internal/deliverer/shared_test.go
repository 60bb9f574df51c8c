package deliverer

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/redial-notifier/redial/notifier/internal/copies"
	"github.com/redial-notifier/redial/notifier/internal/enginetest"
	"github.com/redial-notifier/redial/notifier/internal/stored"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
	"github.com/redial-notifier/redial/tiers"
)

func TestASlowPartIsParkedBeforeItIsLetGoAndItsAttemptGoesOn(t *testing.T) {
	w, letGo := enginetest.New(t, 0), make(chan struct{})
	merchant := w.Merchant(func(r *http.Request) int {
		select {
		case <-letGo:
		case <-r.Context().Done():
		}
		return http.StatusOK
	})
	submitted := w.Submit(wire.Notification{ID: "a", NotifyURL: merchant.URL, Body: "paid"})
	part, parking, parkedByThen := w.Take(tiers.Ready), 5*time.Minute, 0 // the shortest hop that outlasts the profile's timeout
	part.LetGo = func() {
		parkedByThen = w.Broker.TakeEntered()[parking].Messages
		close(letGo)
	}
	w.Check(newDeliverer(w).handleMessage(t.Context(), part))

	enginetest.Equal(t, "messages parked when it was let go", parkedByThen, 1)
	enginetest.Equal(t, "the parked version", enginetest.Must(stored.FromMessage(nil, w.Take(tiers.Tier(parking)).Body)).Version, submitted.Version)
	record := w.Record("a")
	enginetest.Equal(t, "state", record.State, store.Delivered)
	enginetest.Equal(t, "attempts", record.Attempts, 1)
}

// stuckLadder is a broker whose rungs' tiers take no message until they are freed.
type stuckLadder struct {
	copies.Broker
	freed chan struct{}
}

func (b stuckLadder) Schedule(ctx context.Context, due time.Time, rung time.Duration, body []byte) error {
	select {
	case <-b.freed:
	case <-ctx.Done():
	}
	return b.Broker.Schedule(ctx, due, rung, body)
}

func TestAPartIsLetGoWhileItsNextTierTakesNoMessage(t *testing.T) {
	w := enginetest.New(t, 0, time.Hour)
	w.Submit(wire.Notification{ID: "a", NotifyURL: w.Merchant(answering(http.StatusBadGateway)).URL})
	part, broker := w.Take(tiers.Ready), stuckLadder{w.Broker, make(chan struct{})}
	part.LetGo, w.Copies.Broker = func() { close(broker.freed) }, broker
	w.Check(newDeliverer(w).handleMessage(t.Context(), part))
	record := w.Record("a")
	enginetest.Equal(t, "rung", record.Rung, 1)
	enginetest.Equal(t, "its next message was published in the end", record.Queued, true)
}

func TestAPartThatWasLetGoIsNotParkedAgainWhenItIsHeld(t *testing.T) {
	w, letGo := enginetest.New(t, 0), make(chan struct{})
	submitted := w.Submit(wire.Notification{ID: "a", NotifyURL: enginetest.Nowhere})
	part := w.Take(tiers.Ready)
	part.LetGo = func() { close(letGo) }
	d, j := newDeliverer(w), &job{entry: submitted, message: &part}
	d.letGoIfSlow(t.Context(), j, time.Minute)
	<-letGo
	enginetest.Equal(t, "tiers that were entered", len(w.Broker.TakeEntered()), 1)
	enginetest.Equal(t, "settled", d.work(t.Context(), j, nil), true)
	enginetest.Equal(t, "held", w.Record("a").Held, store.HoldBusy)
	enginetest.Equal(t, "tiers that were entered since", len(w.Broker.TakeEntered()), 0)
}

func TestAPartWhoseRecordIsLostStaysInItsSharedMessage(t *testing.T) {
	w := enginetest.New(t, 0)
	submitted := w.Submit(wire.Notification{ID: "a", NotifyURL: enginetest.Nowhere})
	part := w.Take(tiers.Ready)
	part.LetGo = func() { t.Error("it was let go, although no record notes its parked copy") }
	w.EmptyRedis()
	newDeliverer(w).letGo(t.Context(), &job{entry: submitted, message: &part}, time.Minute)
	enginetest.Equal(t, "tiers that were entered", len(w.Broker.TakeEntered()), 0)
}
