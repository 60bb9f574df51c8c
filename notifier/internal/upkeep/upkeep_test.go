package upkeep

import (
	"math"
	"testing"
	"time"

	"github.com/redial-notifier/redial/notifier/internal/acceptor"
	"github.com/redial-notifier/redial/notifier/internal/enginetest"
	"github.com/redial-notifier/redial/notifier/internal/settings"
	"github.com/redial-notifier/redial/notifier/internal/stored"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
	"github.com/redial-notifier/redial/tiers"
)

func newMender(w *enginetest.World) *Mender {
	return &Mender{Store: w.Store, Broker: w.Broker, Copies: w.Copies}
}

func TestARotationLeavesOneMessageAndOneRecordForEachExhaustedNotification(t *testing.T) {
	w := enginetest.New(t, 0)
	w.End("lost its message", wire.OutcomeStatus)
	w.Take(tiers.Exhausted)
	w.Check(w.Broker.Publish(t.Context(), tiers.Exhausted, w.End("doubled", wire.OutcomeStatus).ToMessage()))
	w.End("damaged", wire.OutcomeStatus)
	w.Check(w.RawRedis.Set(t.Context(), w.Key("r:damaged"), "x", 0).Err())
	w.End("discarded", wire.OutcomeStatus)
	enginetest.Must(w.Store.Operate(t.Context(), store.Operation{ID: "discarded", Cancel: true, Event: store.Event{Token: "t"}}))
	w.Check(w.Broker.Publish(t.Context(), tiers.Exhausted, []byte("no JSON")))

	passUntil(w, "the queue is mended", func() bool { return w.Depth(tiers.Rejected) == 1 && w.Depth(tiers.Exhausted) == 3 }, newMender(w).Pass)
	inQueue := map[string]bool{}
	for range 3 {
		e := enginetest.Must(stored.FromMessage(nil, w.Take(tiers.Exhausted).Body))
		inQueue[e.ID] = e.Version == w.Record(e.ID).Version
	}
	enginetest.Equal(t, "messages that match their record", inQueue, map[string]bool{"lost its message": true, "doubled": true, "damaged": true})
}

func TestRecoveryPublishesTheUnqueuedPastADamagedOneAndReleasesWhatNoLongerLacksAnything(t *testing.T) {
	w := enginetest.New(t, 0)
	for _, id := range []string{"damaged record", "damaged document", "unqueued"} {
		w.Create(wire.Notification{ID: id, NotifyURL: enginetest.Nowhere}, "")
	}
	w.Check(w.RawRedis.MSet(t.Context(), w.Key("r:damaged record"), "x", w.Key("d:damaged document"), "x").Err())
	for _, profile := range []string{"default", "gone"} {
		e, _ := w.Create(wire.Notification{ID: profile, NotifyURL: enginetest.Nowhere, Profile: profile}, "")
		enginetest.Must(w.Store.Lease(t.Context(), store.Lease{Version: e.Version, Token: "t", Hold: store.HoldProfile}))
	}
	passUntil(w, "nothing is left to publish", func() bool { return w.RawRedis.Exists(t.Context(), w.Key("unqueued")).Val() == 0 }, newRecovery(w).Pass)
	enginetest.Equal(t, "messages", w.Depth(tiers.Ready), 1)
	enginetest.Equal(t, "held", []string{w.Record("default").Held, w.Record("gone").Held}, []string{store.HoldBusy, store.HoldProfile})
}

func TestTheSweeperGoesByTheRetentionInForce(t *testing.T) {
	w := enginetest.New(t, 0)
	w.End("a", wire.OutcomeAcknowledged)
	sweeper := Sweeper{Settings: w.Settings, Store: w.Store, DrainedUpTo: func() int64 { return math.MaxInt64 >> 16 }}
	w.Check(sweeper.Pass(t.Context()))
	enginetest.Equal(t, "within its retention", w.Record("a").State, store.Delivered)
	w.Reconfigure(func(s *settings.Settings) { s.Retention = 0 })
	w.Check(sweeper.Pass(t.Context()))
	enginetest.Equal(t, "after it", w.Record("a").State, "")
}

func TestTheAlerterSubmitsOneAlertForAHost(t *testing.T) {
	w := enginetest.New(t, 0)
	w.Reconfigure(func(s *settings.Settings) { s.Alerts = settings.Alerts{URL: enginetest.Nowhere, Quiet: time.Hour} })
	for _, id := range []string{"a", "b"} {
		e, _ := w.Create(wire.Notification{ID: id, NotifyURL: "http://shop.example"}, "")
		enginetest.Must(w.Store.Lease(t.Context(), store.Lease{Version: e.Version, Token: "t", DurationMS: 60_000}))
		enginetest.Must(w.Store.Finish(t.Context(), store.Finish{Version: e.Version, Last: true, Alert: true, Event: store.Event{Token: "t", Outcome: "dns"}}))
	}
	alerter := Alerter{Settings: w.Settings, Store: w.Store,
		Acceptor: acceptor.New(acceptor.Needs{Settings: w.Settings, Store: w.Store, Broker: w.Broker, Copies: w.Copies, Metrics: w.Metrics})}
	passUntil(w, "the alert is submitted", func() bool { return w.Depth(tiers.Ready) > 0 }, alerter.Pass, alerter.Pass)
	enginetest.Equal(t, "alerts", w.Depth(tiers.Ready), 1)
	enginetest.Equal(t, "its body", enginetest.Must(stored.FromMessage(nil, w.Take(tiers.Ready).Body)).Notification.Body,
		`{"type":"redial.exhausted","namespace":"`+w.Settings.Load().Namespace+`","host":"shop.example","exhausted":2,"last_error":""}`)
}

func TestTheDeclarerPutsBackADeletedTier(t *testing.T) {
	w := enginetest.New(t, time.Hour)
	enginetest.Must(w.Channel.QueueDelete(w.Name(hourTier), false, false, false))
	w.Check(Declarer{Settings: w.Settings, Broker: w.Broker}.Pass(t.Context()))
	_, err := w.Broker.Depth(t.Context(), hourTier)
	w.Check(err)
}

func TestTheChartKeepsTheAttemptsWhoseBeatsDidNotReachRedis(t *testing.T) {
	w := enginetest.New(t, 0)
	heartbeat := newHeartbeat(w, "one")
	heartbeat.Store = enginetest.Must(store.Open(store.Options{Namespace: "away", URL: "redis://127.0.0.1:1"}))
	defer heartbeat.Store.Close()
	for range 2 {
		w.Tallies.Add("shop.test", wire.OutcomeTimeout, "timeout")
		enginetest.Equal(t, "the beat failed", heartbeat.Pass(t.Context()) != nil, true)
	}
	heartbeat.Store = w.Store
	for range 2 {
		w.Check(heartbeat.Pass(t.Context()))
	}
	failed := 0
	for _, minute := range summary(w).Minutes {
		failed += minute.Failed
	}
	enginetest.Equal(t, "attempts in the chart", failed, 2)
}
