package acceptor

import (
	"context"
	"errors"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/redial-notifier/redial/notifier/internal/enginetest"
	"github.com/redial-notifier/redial/notifier/internal/failure"
	"github.com/redial-notifier/redial/notifier/internal/settings"
	"github.com/redial-notifier/redial/notifier/internal/wait"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
	"github.com/redial-notifier/redial/tiers"
)

func TestMain(m *testing.M) { enginetest.Main(m) }

func newAcceptor(w *enginetest.World) *Acceptor {
	return New(Needs{Settings: w.Settings, Store: w.Store, Broker: w.Broker, Copies: w.Copies, Metrics: w.Metrics})
}

func TestEachSubmissionOfABatchGetsItsOwnAnswerAndOnlyTheNewAreQueued(t *testing.T) {
	w := enginetest.New(t, time.Hour)
	w.Reconfigure(func(s *settings.Settings) { s.MaxPending = 2 })
	a, first := newAcceptor(w), wire.Notification{ID: "a", NotifyURL: enginetest.Nowhere, Body: "paid"}
	w.Check(a.Accept(t.Context(), Submitter{}, first)[0].Err)
	receipts := a.Accept(t.Context(), Submitter{}, first, wire.Notification{ID: "a", NotifyURL: enginetest.Nowhere},
		wire.Notification{NotifyURL: "nowhere"}, wire.Notification{NotifyURL: enginetest.Nowhere}, wire.Notification{NotifyURL: enginetest.Nowhere})

	repeat, conflict, invalid, accepted, full := receipts[0], receipts[1], receipts[2], receipts[3], receipts[4]
	if !repeat.Repeated || !errors.Is(conflict.Err, failure.ErrConflict) || !failure.IsBad(invalid.Err) ||
		accepted.Err != nil || !w.Record(accepted.Record.ID).Queued || !errors.Is(full.Err, failure.ErrFull) || failure.IsBad(full.Err) {
		t.Errorf("%+v", receipts)
	}
	enginetest.Equal(t, "messages in the first rung's tier", w.Depth(tiers.Tier(time.Hour)), 2)
}

func TestARepeatPublishesWhatTheFirstSubmitterLeftUnqueued(t *testing.T) {
	w := enginetest.New(t, 0)
	notification := wire.Notification{ID: "a", NotifyURL: enginetest.Nowhere}
	w.Create(notification, "")
	enginetest.Equal(t, "repeated", newAcceptor(w).Accept(t.Context(), Submitter{}, notification)[0].Repeated, true)
	enginetest.Equal(t, "messages", w.Depth(tiers.Ready), 1)
}

func TestARepeatShowsItsRecordOnlyToThoseWhoMaySeeIt(t *testing.T) {
	w := enginetest.New(t, 0)
	ended := w.End("a", wire.OutcomeTimeout)
	for by, want := range map[Submitter]wire.State{
		{Name: "other", OwnOnly: true}: wire.Pending, {Name: ended.Owner, OwnOnly: true}: wire.Exhausted, {Name: "operator"}: wire.Exhausted,
	} {
		receipt := newAcceptor(w).Accept(t.Context(), by, ended.Notification)[0]
		if seesIt := receipt.Record.Attempts > 0 || receipt.Record.Outcome != ""; !receipt.Repeated || receipt.Record.State != want || seesIt != (want == wire.Exhausted) {
			t.Errorf("%+v got %+v", by, receipt)
		}
	}
}

func TestIntakeSetsABadMessageAsideAndKeepsAGoodOneUntilThereIsRoom(t *testing.T) {
	w := enginetest.New(t, time.Hour)
	w.Reconfigure(func(s *settings.Settings) { s.MaxPending = 1 })
	w.Create(wire.Notification{ID: "takes the room", NotifyURL: enginetest.Nowhere}, "")
	for _, body := range []string{`{"notify_url":"` + enginetest.Nowhere + `"}`, `{"notify_url":"nowhere"}`} {
		w.Check(w.Channel.Publish("", w.Name(tiers.Intake), false, false, amqp.Publishing{MessageId: "from-amqp", Body: []byte(body)}))
	}
	w.Start(newAcceptor(w).Consumer.Run)
	enginetest.Equal(t, "rejected", string(w.Take(tiers.Rejected).Body), `{"notify_url":"nowhere"}`)
	enginetest.Equal(t, "accepted past the cap", w.Record("from-amqp").State, "")
	w.Reconfigure(func(s *settings.Settings) { s.MaxPending = 0 })
	w.Eventually("it is accepted", func() bool { return w.Record("from-amqp").State == store.Pending })
}

func TestNothingIsSealedUntilTheOtherInstancesKeysAreKnown(t *testing.T) {
	w := enginetest.New(t, 0)
	w.Reconfigure(func(s *settings.Settings) { s.EncryptionKeys = enginetest.NewKeys(1) })
	a, notification := newAcceptor(w), wire.Notification{ID: "a", NotifyURL: enginetest.Nowhere}
	a.KnowsPeers = wait.NewLatch()
	impatient, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	if err := a.Accept(impatient, Submitter{}, notification)[0].Err; err == nil || failure.IsBad(err) || w.Record("a").State != "" {
		t.Errorf("the record is %q: %v", w.Record("a").State, err)
	}
	impatient, cancel = context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	bad := tiers.Message{Body: []byte("no JSON")}
	if err := a.handleIntake(impatient, bad); err == nil || w.Depth(tiers.Rejected) > 0 {
		t.Errorf("a bad message was set aside, and so sealed: %v", err)
	}
	a.KnowsPeers.Open()
	w.Check(a.Accept(t.Context(), Submitter{}, notification)[0].Err)
	w.Check(a.handleIntake(t.Context(), bad))
}
