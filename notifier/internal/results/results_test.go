package results

import (
	"context"
	"encoding/json"
	"errors"
	"testing"

	"github.com/redial-notifier/redial/internal/ledger"
	"github.com/redial-notifier/redial/notifier/internal/enginetest"
	"github.com/redial-notifier/redial/notifier/internal/settings"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
	"github.com/redial-notifier/redial/tiers"
)

func TestMain(m *testing.M) { enginetest.Main(m) }

func newReporter(w *enginetest.World, wanted settings.Results) *Reporter {
	enginetest.Must(w.Ledger.Format.Raise(w.Context(), 2))
	w.Reconfigure(func(s *settings.Settings) { s.Results = wanted })
	w.Check(w.Broker.DeclareResults(w.Context()))
	return New(w.Settings, w.Keys, w.Ledger.Outbox, w.Broker, w.Log)
}

// exhaust fails a pending notification's last attempt, and returns the result that is then left to the caller.
func exhaust(w *enginetest.World, id string) store.OutboxEntry {
	version, token := w.Record(id).Version, store.NewToken()
	enginetest.Must(w.Store.Lease(w.Context(), store.Lease{Version: version, Token: token, DurationMS: 60_000}))
	return enginetest.Must(w.Store.Finish(w.Context(), store.Finish{Version: version, Last: true, OutboxLimit: 100,
		Event: store.Event{Token: token, Outcome: string(wire.OutcomeTimeout)}})).OutboxEntry
}

func end(w *enginetest.World, id string) store.OutboxEntry {
	w.Create(wire.Notification{ID: id, NotifyURL: enginetest.Nowhere}, "")
	return exhaust(w, id)
}

func takeResult(w *enginetest.World) (result wire.Result) {
	w.Check(json.Unmarshal(w.Take(tiers.Results).Body, &result))
	return result
}

func isInOutbox(w *enginetest.World, id string) bool {
	w.Create(wire.Notification{ID: wire.NewID(), NotifyURL: enginetest.Nowhere}, "") // a removal goes with the store's next change
	return enginetest.Must(w.Ledger.Outbox.Any(w.Context(), func(result ledger.OutboxResult) bool { return result.Record.ID == id }))
}

// intake answers every submission with its err.
type intake struct{ err error }

func (i *intake) AcceptResult(context.Context, wire.Notification) error { return i.err }

func TestAResultLeavesTheOutboxOnlyOnceEveryDestinationHasIt(t *testing.T) {
	w := enginetest.New(t, 0)
	r, forURL := newReporter(w, settings.Results{Queue: true, URL: enginetest.Nowhere, Limit: 9}), &intake{errors.New("not confirmed")}
	r.Intake = forURL
	r.Report(end(w, "a"))
	enginetest.Equal(t, "in the outbox after a failure", isInOutbox(w, "a"), true)
	forURL.err = nil
	w.Check(r.Pass(t.Context()))
	enginetest.Equal(t, "in the queue", takeResult(w).ID, "a")
	w.Eventually("it has left the outbox", func() bool { return !isInOutbox(w, "a") })
}

func TestARepeatKeepsItsResultIDAndAReplayGetsANewOne(t *testing.T) {
	w := enginetest.New(t, 0)
	r, entry := newReporter(w, settings.Results{Queue: true, Limit: 9}), end(w, "a")
	r.Report(entry)
	r.Report(entry)
	enginetest.Must(w.Store.Operate(t.Context(), store.Operation{ID: "a", AtNow: true, Event: store.Event{Token: "replay"}}))
	r.Report(exhaust(w, "a"))
	if first, repeat, replay := takeResult(w).ResultID, takeResult(w).ResultID, takeResult(w).ResultID; first != repeat || first == replay {
		t.Errorf("the first has %s, its repeat %s, and the replay %s", first, repeat, replay)
	}
}

func TestAResultWhoseKeyIsMissingIsKeptAndBlocksNoOther(t *testing.T) {
	w := enginetest.New(t, 0)
	r := newReporter(w, settings.Results{Queue: true, Limit: 9})
	w.Keys.SetKeys(enginetest.NewKeys(1))
	sealed := end(w, "sealed")
	w.Keys.SetKeys(nil)
	r.Report(sealed)
	r.Report(end(w, "clear"))
	enginetest.Equal(t, "in the queue", takeResult(w).ID, "clear")
	enginetest.Equal(t, "the other is in the outbox", isInOutbox(w, "sealed"), true)
}

func TestAResultBeyondTheLimitIsDroppedAndCounted(t *testing.T) {
	w := enginetest.New(t, 0)
	r := newReporter(w, settings.Results{Queue: true, Limit: 1})
	r.Report(end(w, "a"))
	r.Report(end(w, "b"))
	enginetest.Equal(t, "in the queue", w.Depth(tiers.Results), 1)
	enginetest.Equal(t, "dropped", enginetest.Must(w.Store.Summary(t.Context())).Results.Dropped, 1)
}
