package upkeep

import (
	"context"
	"testing"

	"github.com/redial-notifier/redial/notifier/internal/enginetest"
	"github.com/redial-notifier/redial/notifier/internal/wait"
	"github.com/redial-notifier/redial/store"
)

func TestMain(m *testing.M) { enginetest.Main(m) }

// passUntil makes passes, each of which must succeed, until a condition holds.
func passUntil(w *enginetest.World, what string, holds func() bool, passes ...func(context.Context) error) {
	w.Helper()
	w.Eventually(what, func() bool {
		for _, pass := range passes {
			w.Check(pass(w.Context()))
		}
		return holds()
	})
}

// newHeartbeat is that of an instance which consumes the ready queue, and throws its messages away.
func newHeartbeat(w *enginetest.World, name string) *Heartbeat {
	instance := w.Instance(name)
	w.Start(instance.ReadyConsumer.Run)
	return &Heartbeat{Instance: instance, Store: w.Store, Losses: w.Ledger.Losses, Tallies: w.Tallies, Log: w.Log, KnowsPeers: wait.NewLatch()}
}

func newRecovery(w *enginetest.World) Recovery {
	return Recovery{Settings: w.Settings, Store: w.Store, Broker: w.Broker, Copies: w.Copies, Metrics: w.Metrics}
}

func summary(w *enginetest.World) store.Summary { return enginetest.Must(w.Store.Summary(w.Context())) }
