package deliverer

import (
	"context"
	"flag"
	"log"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redial-notifier/redial/internal/webhook"
	"github.com/redial-notifier/redial/notifier/internal/copies"
	"github.com/redial-notifier/redial/notifier/internal/enginetest"
	"github.com/redial-notifier/redial/notifier/internal/settings"
	"github.com/redial-notifier/redial/notifier/internal/slots"
	"github.com/redial-notifier/redial/notifier/internal/stored"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
	"github.com/redial-notifier/redial/tiers"
)

func TestMain(m *testing.M) {
	// The property test is the same on every run, unless these flags are given.
	for name, value := range map[string]string{"seed": "1", "checks": "100", "steps": "120", "nofailfile": "true", "shrinktime": "5s"} {
		if err := flag.Set("rapid."+name, value); err != nil {
			log.Fatal(err)
		}
	}
	enginetest.Main(m)
}

func newDeliverer(w *enginetest.World) *Deliverer {
	d := New(Needs{Settings: w.Settings, Store: w.Store, Lines: w.Ledger.Lines, Redis: w.Redis, Broker: w.Broker, Copies: w.Copies, Slots: w.Slots,
		Metrics: w.Metrics, Tallies: w.Tallies, Log: w.Log})
	w.Cleanup(d.stopFinishing)
	return d
}

func answering(status int) func(*http.Request) int { return func(*http.Request) int { return status } }

func TestAFailureClimbsToItsRungsTierAndTheLastIsExhausted(t *testing.T) {
	w := enginetest.New(t, 0, 300*time.Millisecond)
	d, merchant := newDeliverer(w), w.Merchant(answering(http.StatusBadGateway))
	w.Submit(wire.Notification{ID: "a", NotifyURL: merchant.URL, Body: "paid"})
	w.Check(d.handleMessage(t.Context(), w.Take(tiers.Ready)))
	enginetest.Equal(t, "what entered the rung's tier", w.Broker.TakeEntered()[300*time.Millisecond].Messages, 1)

	w.Check(d.handleMessage(t.Context(), w.Take(tiers.Ready)))
	exhausted := enginetest.Must(stored.FromMessage(nil, w.Take(tiers.Exhausted).Body))
	enginetest.Equal(t, "the exhausted message", exhausted.Version, w.Record("a").Version)
	enginetest.Equal(t, "requests", merchant.Bodies(), []string{"paid", "paid"})
	enginetest.Equal(t, "statistics", w.Tallies.Take()[merchant.Host], store.Tally{Failed: 2, Error: "HTTP 502 Bad Gateway", FailedLast: true})
}

func TestAMessageThatCannotBeSentNowGoesWhereItBelongsWithNoRequest(t *testing.T) {
	for name, c := range map[string]struct {
		delay   time.Duration
		prepare func(w *enginetest.World, e stored.Entry)
		goesTo  tiers.Queue
	}{
		"early, on its next hop": {delay: 2 * time.Hour, prepare: func(*enginetest.World, stored.Entry) {}, goesTo: tiers.Tier(time.Hour)},
		"paused, to be parked": {goesTo: tiers.Tier(5 * time.Second), prepare: func(w *enginetest.World, e stored.Entry) {
			w.Check(w.Store.SetPaused(w.Context(), e.Host, true, ""))
		}},
		"with no profile, to be parked": {goesTo: tiers.Tier(5 * time.Second), prepare: func(w *enginetest.World, _ stored.Entry) {
			w.Reconfigure(func(s *settings.Settings) { s.Profiles = nil })
		}},
		"with its id reused, aside": {goesTo: tiers.Rejected, prepare: func(w *enginetest.World, e stored.Entry) {
			w.EmptyRedis()
			w.Create(wire.Notification{ID: e.ID, NotifyURL: enginetest.Nowhere}, "")
		}},
		"with a newer record, aside": {goesTo: tiers.Rejected, prepare: func(w *enginetest.World, e stored.Entry) {
			w.Check(w.RawRedis.Set(w.Context(), w.Key("r:"+e.ID), "\x91\x63", 0).Err())
		}},
	} {
		t.Run(name, func(t *testing.T) {
			w := enginetest.New(t, 0)
			merchant := w.Merchant(answering(http.StatusOK))
			e, _ := w.Create(wire.Notification{ID: "a", NotifyURL: merchant.URL, Delay: wire.Duration(c.delay)}, "")
			c.prepare(w, e)
			message := tiers.Message{Body: e.ToMessage()}
			w.Check(newDeliverer(w).handleMessage(t.Context(), message))
			enginetest.Equal(t, "the message", string(w.Take(c.goesTo).Body), string(message.Body))
			enginetest.Equal(t, "requests", merchant.Bodies(), nil)
		})
	}
}

func TestAResultIsKeptIfRedisLosesTheRecordDuringTheRequest(t *testing.T) {
	w := enginetest.New(t, 0)
	merchant := w.Merchant(func(*http.Request) int { w.EmptyRedis(); return http.StatusOK })
	w.Submit(wire.Notification{ID: "a", NotifyURL: merchant.URL})
	w.Check(newDeliverer(w).handleMessage(t.Context(), w.Take(tiers.Ready)))
	enginetest.Equal(t, "state", w.Record("a").State, store.Delivered)
	enginetest.Equal(t, "requests", len(merchant.Bodies()), 1)
}

func TestARequestThatCannotLeaveUsesNoAttemptAndItsMessageIsParked(t *testing.T) {
	w := enginetest.New(t, 0)
	working := w.Settings.Load().Profiles["default"]
	broken := *working
	broken.Sender = webhook.NewSender(webhook.Network{Guard: enginetest.Loopback, Proxy: &url.URL{Scheme: "http", Host: "127.0.0.1:1"}},
		time.Minute, webhook.AckRule{Status: []string{"2xx"}})
	w.Reconfigure(func(s *settings.Settings) { s.Profiles = map[string]*settings.Profile{"default": &broken} })
	d, merchant := newDeliverer(w), w.Merchant(answering(http.StatusOK))
	w.Submit(wire.Notification{ID: "a", NotifyURL: merchant.URL})
	w.Check(d.handleMessage(t.Context(), w.Take(tiers.Ready)))
	if r := w.Record("a"); r.State != store.Pending || r.Attempts != 0 || r.Held != store.HoldBusy || !strings.Contains(r.Error, "proxy") {
		t.Fatalf("%+v", r)
	}
	w.Take(tiers.Tier(5 * time.Second))

	w.Reconfigure(func(s *settings.Settings) { s.Profiles = map[string]*settings.Profile{"default": working} })
	w.Start(d.Run)
	w.Eventually("its line delivers it", func() bool { return w.Record("a").State == store.Delivered })
	enginetest.Equal(t, "attempts", w.Record("a").Attempts, 1)
}

func TestTheLinesStartBodiesOfEverySizeAndPassOverADamagedRecord(t *testing.T) {
	w := enginetest.New(t, 0)
	merchant := w.Merchant(answering(http.StatusOK))
	for id, size := range map[string]int{"small": 1, "damaged": 2, "heavy": 2 << 20, "heaviest": 6 << 20} {
		w.Create(wire.Notification{ID: id, NotifyURL: merchant.URL, Body: strings.Repeat("x", size)}, "")
	}
	w.Check(w.RawRedis.Set(t.Context(), w.Key("r:damaged"), "x", 0).Err())
	w.Start(newDeliverer(w).Run)
	w.Eventually("the others are delivered, and the line is empty", func() bool {
		summary := enginetest.Must(w.Store.Summary(t.Context()))
		return summary.Counts[store.Delivered] == 3 && summary.DamagedTotal == 1 && w.RawRedis.Exists(t.Context(), w.Key("line:"+merchant.Host)).Val() == 0
	})
	enginetest.Equal(t, "requests", len(merchant.Bodies()), 3)
}

func TestAStopWaitsForARequestThatOutlastsTheTimeoutNowInForce(t *testing.T) {
	w := enginetest.New(t, 0)
	stopping := make(chan struct{})
	merchant := w.Merchant(func(r *http.Request) int {
		<-stopping
		select { // a stop that went by the new timeout would cut the request off within this time
		case <-time.After(leaseMargin + time.Second):
		case <-r.Context().Done():
		}
		return http.StatusOK
	})
	w.Submit(wire.Notification{ID: "a", NotifyURL: merchant.URL})
	stop := w.Start(newDeliverer(w).Run)
	w.Eventually("the request is in flight", func() bool { return len(merchant.Bodies()) == 1 })
	w.Reconfigure(func(s *settings.Settings) {
		s.Profiles = map[string]*settings.Profile{"default": w.Profile(time.Millisecond, 0)}
	})
	close(stopping)
	stop()
	enginetest.Equal(t, "state", w.Record("a").State, store.Delivered)
}

// blockedBroker is RabbitMQ under an alarm, as far as Schedule goes.
type blockedBroker struct {
	copies.Broker
	blocked, unblock chan struct{}
}

func (b blockedBroker) Schedule(ctx context.Context, due time.Time, rung time.Duration, body []byte) error {
	close(b.blocked)
	<-b.unblock
	return b.Broker.Schedule(ctx, due, rung, body)
}

func TestALargeMessageKeepsNoSlotWhileItsNextPublishIsBlocked(t *testing.T) {
	w := enginetest.New(t, 0, time.Hour)
	merchant := w.Merchant(answering(http.StatusBadGateway))
	w.Submit(wire.Notification{ID: "a", NotifyURL: merchant.URL, Body: strings.Repeat("x", 4<<20)})
	broker := blockedBroker{Broker: w.Broker, blocked: make(chan struct{}), unblock: make(chan struct{})}
	w.Copies.Broker = broker
	var handling sync.WaitGroup
	handling.Go(func() { _ = newDeliverer(w).handleMessage(t.Context(), w.Take(tiers.Ready)) })
	<-broker.blocked
	taken := w.Slots.TakeSome(t.Context(), slots.Want{Host: merchant.Host, Limit: w.Slots.Total()}, w.Slots.Total())
	close(broker.unblock)
	handling.Wait()
	enginetest.Equal(t, "the slots that its host can have", len(taken), w.Slots.Total()/2)
}
