package health_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/redial-notifier/redial/internal/scripts"
	"github.com/redial-notifier/redial/notifier/internal/enginetest"
	"github.com/redial-notifier/redial/notifier/internal/failure"
	"github.com/redial-notifier/redial/notifier/internal/health"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
	"github.com/redial-notifier/redial/tiers"
)

func TestMain(m *testing.M) { enginetest.Main(m) }

func TestAScriptIsRepeatedWhileRedisIsAwayButNotForABadRecord(t *testing.T) {
	w := enginetest.New(t, 0)
	w.Check(w.RawRedis.Set(t.Context(), w.Key("r:newer"), "\x91\x63", 0).Err())
	tries := 0
	_, err := w.Redis.RetryUntilAnswered(t.Context(), func(ctx context.Context) (store.Result, error) {
		tries++
		if tries < 3 {
			return store.Result{}, &scripts.AwayError{Err: errors.New("down")}
		}
		return w.Store.Judge(ctx, store.Version{ID: "newer"})
	})
	if tries != 3 || !failure.IsBad(err) || failure.IsAway(err) || !failure.IsAway(w.Redis.Err()) || w.Redis.Steady() {
		t.Errorf("after %d tries: %v; Redis: %v", tries, err, w.Redis.Err())
	}
}

func TestAnInstanceIsReadyOnlyWhileItConsumesAndRedisAnswers(t *testing.T) {
	w := enginetest.New(t, 0)
	instance := w.Instance("one")
	instance.StartedAt = time.Now().Add(-time.Minute)
	w.Redis.NoteAnswer()
	if instance.Ready() == nil || !instance.Detached() || instance.Describe().NotConsuming == "" {
		t.Fatalf("before it consumes: %+v", instance.Describe())
	}
	w.Start(instance.IntakeConsumer.Run)
	w.Start(instance.ReadyConsumer.Run)
	w.Eventually("it is ready", func() bool { return instance.Ready() == nil })
	if instance.Detached() || instance.Describe().NotConsuming != "" {
		t.Fatalf("while it consumes: %+v", instance.Describe())
	}
	instance.NoteStopping()
	enginetest.Equal(t, "after a stop", instance.Ready().Error(), "stopping")
}

func TestTheReadyQueueIsDrainedOnlyOnceWhatWasInHandIsSettled(t *testing.T) {
	w := enginetest.New(t, 0)
	instance, inHand, settle := w.Instance("one"), make(chan time.Time, 1), make(chan struct{})
	instance.ReadyConsumer = w.Broker.Consumer(tiers.Ready, 1, func(context.Context, tiers.Message) error {
		inHand <- time.Now()
		<-settle
		return nil
	})
	watch, impatient := &health.DrainWatch{}, &health.DrainWatch{Patience: time.Millisecond}
	w.Submit(wire.Notification{ID: "a", NotifyURL: enginetest.Nowhere})
	enginetest.Equal(t, "with a message waiting", impatient.Advance(t.Context(), instance, 0), time.Time{})
	w.Start(instance.ReadyConsumer.Run)
	arrived := <-inHand
	w.Eventually("the queue is seen empty", func() bool { return impatient.Advance(t.Context(), instance, 0).After(arrived) })
	whileInHand := watch.Advance(t.Context(), instance, 0)
	close(settle)
	enginetest.Equal(t, "with the message in hand", whileInHand, time.Time{})
	w.Eventually("it is drained past the message", func() bool { return watch.Advance(t.Context(), instance, 0).After(arrived) })
	enginetest.Equal(t, "before the broker has settled", new(health.DrainWatch).Advance(t.Context(), instance, time.Hour), time.Time{})
}
