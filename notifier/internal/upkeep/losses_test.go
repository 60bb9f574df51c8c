package upkeep

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/redial-notifier/redial/notifier/internal/enginetest"
	"github.com/redial-notifier/redial/notifier/internal/wait"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
	"github.com/redial-notifier/redial/tiers"
)

var hourTier = tiers.Tier(time.Hour)

func submitWaiting(w *enginetest.World, count int) {
	for i := range count {
		w.Submit(wire.Notification{ID: fmt.Sprint(i), NotifyURL: enginetest.Nowhere, Delay: wire.Duration(2 * time.Hour)})
	}
}

func TestAPurgedTierIsNoticedAndRefilledOnce(t *testing.T) {
	w := enginetest.New(t, 0)
	heartbeat := newHeartbeat(w, "one")
	census := &Census{Losses: w.Ledger.Losses, Broker: w.Broker, DrainedUpTo: heartbeat.DrainedUpTo, Log: w.Log}
	surveyor, mender := &Surveyor{Losses: w.Ledger.Losses, Instance: heartbeat.Instance}, newMender(w)
	all := func(what string, holds func() bool) {
		passUntil(w, what, holds, heartbeat.Pass, census.Pass, surveyor.Pass, newRecovery(w).Pass, mender.Pass)
	}
	rounds := func(count int) { all("some rounds are made", func() bool { count--; return count == 0 }) }
	rounds(1)
	const waiting = 300 // more than one step of the survey
	submitWaiting(w, waiting)
	rounds(4)
	enginetest.Equal(t, "messages with no loss", w.Depth(hourTier), waiting)

	enginetest.Must(w.Channel.QueuePurge(w.Name(hourTier), false))
	all("the loss is noticed", func() bool { return summary(w).Losses.RabbitMQLostAt > 0 })
	all("it is made good", func() bool { return summary(w).Losses == store.Losses{} })
	rounds(4)
	enginetest.Equal(t, "messages", w.Depth(hourTier), waiting)
}

func TestAHeldRecordWhoseMessageIsOverdueGetsAnother(t *testing.T) {
	w := enginetest.New(t, 0)
	heartbeat := newHeartbeat(w, "one")
	submitWaiting(w, 1)
	for _, reason := range []string{store.HoldBusy, store.HoldRate, store.HoldProfile, store.HoldKey} {
		e, _ := w.Create(wire.Notification{ID: reason, NotifyURL: enginetest.Nowhere}, "")
		enginetest.Must(w.Store.Lease(t.Context(), store.Lease{Version: e.Version, Token: "t", Hold: reason})) // and its parking is lost
		enginetest.Equal(t, "taken for queued", w.Record(reason).Queued, true)
	}
	passUntil(w, "each is marked", func() bool { return w.RawRedis.ZCard(t.Context(), w.Key("unqueued")).Val() == 4 },
		(&Surveyor{Losses: w.Ledger.Losses, Instance: heartbeat.Instance}).Pass)
	enginetest.Equal(t, "the one that is not due is still taken for queued", w.Record("0").Queued, true)
}

func TestALossOfRedisShowsUntilItsLongestTierHasRunOut(t *testing.T) {
	w := enginetest.New(t, 0)
	heartbeat := newHeartbeat(w, "one")
	w.Check(heartbeat.Pass(t.Context()))
	submitWaiting(w, 1)
	w.EmptyRedis()
	drainedUpTo := int64(0)
	census := &Census{Losses: w.Ledger.Losses, Broker: w.Broker, DrainedUpTo: func() int64 { return drainedUpTo }, Log: w.Log}
	passUntil(w, "the loss has its end", func() bool { return summary(w).Losses.RedisWholeAt > 0 }, heartbeat.Pass, census.Pass)
	losses := summary(w).Losses
	enginetest.Equal(t, "how long it lasts", losses.RedisWholeAt-losses.RedisLostAt, time.Hour.Milliseconds())

	drainedUpTo = losses.RedisWholeAt + 1
	w.Check(census.Pass(t.Context()))
	enginetest.Equal(t, "before the exhausted are rebuilt", summary(w).Losses, losses)
	passUntil(w, "it is over", func() bool { return summary(w).Losses == store.Losses{} }, newMender(w).Pass, census.Pass)
}

func TestAnInstanceThatWasOnlyDroppedFromTheListSeesNoLoss(t *testing.T) {
	w := enginetest.New(t, 0)
	heartbeat := newHeartbeat(w, "one")
	w.Check(heartbeat.Pass(t.Context()))
	w.Check(w.RawRedis.HDel(t.Context(), w.Key("instances"), "one").Err())
	w.Check(heartbeat.Pass(t.Context()))
	enginetest.Equal(t, "losses", summary(w).Losses, store.Losses{})
}

func TestAnInstanceThatHasNeverConsumedHoldsNobodyBack(t *testing.T) {
	w := enginetest.New(t, 0)
	idle, working := &Heartbeat{Instance: w.Instance("idle"), Store: w.Store, Losses: w.Ledger.Losses, Tallies: w.Tallies, Log: w.Log, KnowsPeers: wait.NewLatch()}, newHeartbeat(w, "working")
	w.Check(idle.Pass(t.Context()))
	enginetest.Equal(t, "drained by the idle one alone", idle.DrainedUpTo(), 0)
	began := summary(w).Now
	passUntil(w, "the queue counts as drained", func() bool { return working.DrainedUpTo() > began }, idle.Pass, working.Pass)
}

func TestAClockIsWarnedOfOnlyIfNoDelayOfTheAnswerExplainsIt(t *testing.T) {
	asked := time.Now()
	for offset, want := range map[time.Duration]string{-10 * time.Minute: "behind", -time.Second: "", 6 * time.Second: "", 8 * time.Second: "ahead"} {
		got := strings.Join(clockWarnings(asked.Add(offset), asked, asked.Add(5*time.Second)), "")
		if (got == "") != (want == "") || !strings.Contains(got, want) {
			t.Errorf("at %v: %q", offset, got)
		}
	}
}

func TestTheFormatRisesOnlyWhenEveryInstanceReadsItAndOutlivesEitherStore(t *testing.T) {
	w := enginetest.New(t, 0)
	heartbeat, old := newHeartbeat(w, "new"), store.Heartbeat{Name: "old", Beat: 1}
	newLatch := func() *FormatLatch {
		return &FormatLatch{Format: w.Ledger.Format, Losses: w.Ledger.Losses, Broker: w.Broker, Raised: w.Copies.MayShare, Log: w.Log}
	}
	latch := newLatch()
	enginetest.Must(w.Store.Beat(t.Context(), old))
	passUntil(w, "the list of instances is whole", func() bool { return enginetest.Must(w.Ledger.Format.Read(t.Context())).Readable > 0 }, heartbeat.Pass, latch.Pass)
	w.Check(latch.Pass(t.Context()))
	enginetest.Equal(t, "format beside an old instance", summary(w).Format, 1)
	enginetest.Equal(t, "messages may be shared beside it", w.Copies.MayShare.Load(), false)

	old.Leaving = true
	enginetest.Must(w.Store.Beat(t.Context(), old))
	passUntil(w, "it rises", func() bool { return summary(w).Format == 2 }, heartbeat.Pass, latch.Pass)
	enginetest.Equal(t, "losses", summary(w).Losses, store.Losses{})
	enginetest.Equal(t, "messages may be shared", w.Copies.MayShare.Swap(false), true)
	w.Check(newLatch().Pass(t.Context()))
	enginetest.Equal(t, "an instance that starts later shares too", w.Copies.MayShare.Load(), true)

	w.EmptyRedis()
	w.Check(newLatch().Pass(t.Context()))
	if s := summary(w); s.Format != 2 || s.Losses.RedisLostAt == 0 {
		t.Fatalf("after a loss of Redis: format %d, %+v", s.Format, s.Losses)
	}
	w.Check(w.Channel.ExchangeDelete(w.Settings.Load().Namespace+".format.2", false, false))
	w.Check(latch.Pass(t.Context()))
	if marked := enginetest.Must(w.Broker.HasMark(t.Context(), "format.2")); !marked || summary(w).Losses.RabbitMQLostAt == 0 {
		t.Errorf("after a loss of RabbitMQ: marked %t, %+v", marked, summary(w).Losses)
	}
}

func TestABeatThatArrivesLateIsNoLoss(t *testing.T) {
	w := enginetest.New(t, 0)
	heartbeat := newHeartbeat(w, "one")
	w.Check(heartbeat.Pass(t.Context()))
	heldUp := heartbeat.next()
	w.Check(heartbeat.Pass(t.Context()))
	enginetest.Must(w.Store.Beat(t.Context(), heldUp))
	w.Check(heartbeat.Pass(t.Context()))
	enginetest.Equal(t, "losses", summary(w).Losses, store.Losses{})
}

func TestAHeldRecordGetsAnotherMessageWhileALongRequestIsInFlight(t *testing.T) {
	w := enginetest.New(t, 0)
	instance, inHand := w.Instance("one"), make(chan struct{})
	instance.ReadyConsumer = w.Broker.Consumer(tiers.Ready, 1, func(ctx context.Context, _ tiers.Message) error {
		close(inHand)
		<-ctx.Done()
		return ctx.Err()
	})
	w.Start(instance.ReadyConsumer.Run)
	w.Check(w.Broker.Publish(t.Context(), tiers.Ready, []byte("of the long request")))
	<-inHand
	e, _ := w.Create(wire.Notification{ID: "held", NotifyURL: enginetest.Nowhere}, "")
	enginetest.Must(w.Store.Lease(t.Context(), store.Lease{Version: e.Version, Token: "t", Hold: store.HoldBusy})) // and its parking is lost
	surveyor := &Surveyor{Losses: w.Ledger.Losses, Instance: instance}
	passUntil(w, "it is marked", func() bool { return !w.Record("held").Queued }, surveyor.Pass)
}

func TestAMessageThatWaitedInTheQueueIsNotDrainedUntilItIsSettled(t *testing.T) {
	w := enginetest.New(t, 0)
	instance, inHand, settle := w.Instance("one"), make(chan struct{}), make(chan struct{})
	instance.ReadyConsumer = w.Broker.Consumer(tiers.Ready, 1, func(ctx context.Context, _ tiers.Message) error {
		close(inHand)
		select {
		case <-settle:
		case <-ctx.Done():
		}
		return nil
	})
	heartbeat := &Heartbeat{Instance: instance, Store: w.Store, Losses: w.Ledger.Losses, Tallies: w.Tallies, Log: w.Log, KnowsPeers: wait.NewLatch()}
	w.Check(w.Broker.Publish(t.Context(), tiers.Ready, []byte("the end of a backlog")))
	reached := summary(w).Now
	passUntil(w, "it has waited", func() bool { return summary(w).Now > reached+100 }, heartbeat.Pass)
	w.Start(instance.ReadyConsumer.Run)
	<-inHand
	for range 3 {
		w.Check(heartbeat.Pass(t.Context()))
	}
	enginetest.Equal(t, "drained past it while it is in hand", heartbeat.DrainedUpTo() > reached, false)
	close(settle)
	passUntil(w, "it is drained", func() bool { return heartbeat.DrainedUpTo() > reached }, heartbeat.Pass)
}

func TestARaiseOfTheFormatThatWasCutShortIsFinishedAndIsNoLoss(t *testing.T) {
	w := enginetest.New(t, 0)
	w.Check(w.Ledger.Format.Announce(t.Context(), NewestFormat))
	w.Check(w.Broker.SetMark(t.Context(), formatMark))
	w.Check((&FormatLatch{Format: w.Ledger.Format, Losses: w.Ledger.Losses, Broker: w.Broker, Raised: w.Copies.MayShare, Log: w.Log}).Pass(t.Context()))
	if s := summary(w); s.Format != NewestFormat || s.Losses != (store.Losses{}) {
		t.Errorf("format %d, %+v", s.Format, s.Losses)
	}
}
