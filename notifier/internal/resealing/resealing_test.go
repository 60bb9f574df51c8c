package resealing

import (
	"encoding/json"
	"errors"
	"testing"
	"time"

	"github.com/redial-notifier/redial/internal/ledger"
	"github.com/redial-notifier/redial/internal/seal"
	"github.com/redial-notifier/redial/notifier/internal/enginetest"
	"github.com/redial-notifier/redial/notifier/internal/failure"
	"github.com/redial-notifier/redial/notifier/internal/stored"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
)

func TestMain(m *testing.M) { enginetest.Main(m) }

func newResealer(w *enginetest.World, instances ...wire.Instance) Resealer {
	return Resealer{Keys: w.Keys, Store: w.Store, Ledger: w.Ledger.Resealing, Outbox: w.Ledger.Outbox, Broker: w.Broker, Archive: w.Archive,
		Copies: w.Copies, Trail: w.Trail(), Instances: func(store.Summary) []wire.Instance { return instances }}
}

// It would finish without the merchants' keys and the rows, and the status would then advise removing their key.
func TestAnInstanceWithoutTheOthersDatabaseTakesNoStep(t *testing.T) {
	w := enginetest.New(t, 0)
	w.Keys.SetKeys(enginetest.NewKeys(1))
	other := wire.Instance{SealingKey: w.Keys.Sealing().ID(), Database: "sqlite:redial.db"}
	if _, err := newResealer(w, other).Step(t.Context(), "ann", wire.ResealRequest{}); !errors.Is(err, failure.ErrNotConfigured) {
		t.Errorf("the step gave %v", err)
	}
}

func TestNothingBeginsWhileAnInstanceSealsWithAnotherKey(t *testing.T) {
	w := enginetest.New(t, 0)
	keys := enginetest.NewKeys(2)
	w.Keys.SetKeys(keys)
	step := enginetest.Must(newResealer(w, wire.Instance{SealingKey: keys[1].ID()}).Step(t.Context(), "ann", wire.ResealRequest{}))
	if saved := enginetest.Must(w.Store.Summary(t.Context())).Resealing; step.WaitingFor == "" || saved != "" {
		t.Errorf("the step gave %+v, and saved %q", step, saved)
	}
}

func TestAStoppedRunGoesOnWhereItWas(t *testing.T) {
	w := enginetest.New(t, 0)
	keys := enginetest.NewKeys(2)
	w.Keys.SetKeys(keys[1:])
	behind, _ := w.Create(wire.Notification{ID: "a", NotifyURL: enginetest.Nowhere}, "")
	ahead, _ := w.Create(wire.Notification{ID: "b", NotifyURL: enginetest.Nowhere}, "")
	w.Keys.SetKeys(keys)
	stopped := progress{Resealing: wire.Resealing{Key: keys[0].ID(), Stage: "records", Looked: 1},
		Began: ahead.Created/1000 + 1 - settling.Milliseconds(), After: stored.PositionOf(behind.Record)}
	w.Check(newResealer(w).save(t.Context(), stopped, ledger.ResealProgress{Begins: true}))

	var step wire.Resealing
	w.Eventually("the records are done", func() bool {
		step = enginetest.Must(newResealer(w).Step(t.Context(), "ann", wire.ResealRequest{Again: true}))
		return step.Stage != "records"
	})
	enginetest.Equal(t, "looked at and sealed again", []int{step.Looked, step.Resealed}, []int{2, 1})
	enginetest.Equal(t, "the records' keys", []string{seal.KeyOf(w.Record("a").Head), seal.KeyOf(w.Record("b").Head)}, []string{keys[1].ID(), keys[0].ID()})
}

func TestAnEarlierKeyIsNeededUntilItsLastMessageHasBeenHandled(t *testing.T) {
	ring := &seal.Ring{}
	ring.SetKeys(enginetest.NewKeys(2))
	finished := progress{Resealing: wire.Resealing{Key: ring.IDs()[0], Stage: wire.ResealingFinished}, Held: ring.IDs(), LastMessageDue: 5000}
	summary := store.Summary{Resealing: string(enginetest.Must(json.Marshal(finished)))}
	for drainedUpTo, isNeeded := range map[int64]bool{0: true, 6000: true, 6001: false} {
		earlier := Describe(ring, summary, nil, Clock{DrainedUpTo: drainedUpTo, Grace: time.Second}).Keys[1]
		if (earlier.Use != wire.EncryptionKeyNotNeeded) != isNeeded {
			t.Errorf("drained up to %d, the key is %s", drainedUpTo, earlier.Use)
		}
	}
}
