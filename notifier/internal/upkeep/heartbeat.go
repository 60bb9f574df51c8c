package upkeep

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/redial-notifier/redial/notifier/internal/health"
	"github.com/redial-notifier/redial/notifier/internal/stored"
	"github.com/redial-notifier/redial/notifier/internal/telemetry"
	"github.com/redial-notifier/redial/store"
	"github.com/redial-notifier/redial/tiers"
)

// beatsPerReview is how often Redis's settings are read again, as they can change while it runs.
const beatsPerReview = 5

// Heartbeat tells Redis that the instance lives, which tiers it uses and how far it has drained the ready queue.
type Heartbeat struct {
	Instance *health.Instance
	Store    *store.Store
	Tallies  *telemetry.Tallies
	Log      *slog.Logger

	sent, confirmed int64     // the numbers of the last beat, and of the last that Redis answered
	redisZero       time.Time // the local time at which Redis's clock read zero, or a little later
	ownDrainedUpTo  int64
	allDrainedUpTo  atomic.Int64
}

// DrainedUpTo is a time on Redis's clock before which every message that reached the ready queue has been settled,
// by whichever instance. It is zero until that is known.
func (h *Heartbeat) DrainedUpTo() int64 { return h.allDrainedUpTo.Load() }

// Pass sends one beat.
func (h *Heartbeat) Pass(ctx context.Context) error {
	h.noteDrained(ctx)
	pulse, err := h.Store.Beat(ctx, h.next())
	if err != nil {
		h.Instance.Redis.NoteFailure(ctx, err)
		return err
	}
	h.redisZero = time.Now().Add(-stored.Duration(pulse.Now))
	if pulse.Known < h.confirmed {
		h.Log.Warn("Redis has lost data or forgotten this instance; records are rebuilt from the queues as their messages surface")
		if _, err := h.Store.Mend(ctx, store.MendWant, h.Instance.Name); err != nil {
			return err
		}
	}
	h.confirmed = h.sent
	h.allDrainedUpTo.Store(pulse.Passed)
	if wasAway := h.Instance.Redis.NoteAnswer(); wasAway || h.sent%beatsPerReview == 0 {
		h.reviewRedis(ctx)
	}
	return nil
}

func (h *Heartbeat) reviewRedis(ctx context.Context) {
	if warnings, err := h.Store.Warnings(ctx); err == nil { // some hosted servers forbid even INFO
		h.Instance.Redis.SetWarnings(warnings)
	}
}

// noteDrained moves the instance's mark up whenever the ready queue is seen empty. The broker must have been up
// for a while, since after an outage its tiers have yet to expire what fell due.
func (h *Heartbeat) noteDrained(ctx context.Context) {
	broker := h.Instance.Broker
	if h.redisZero.IsZero() || broker.Uptime() < h.Instance.Settings.Load().Grace {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	asked := time.Now()
	drained, err := broker.Drained(ctx, tiers.Ready)
	oldest, consuming := h.Instance.ReadyConsumer.Oldest()
	if err == nil && drained && consuming {
		h.ownDrainedUpTo = min(asked.Sub(h.redisZero), oldest.Sub(h.redisZero)).Milliseconds()
	}
}

func (h *Heartbeat) next() store.Heartbeat {
	h.sent++
	beat := store.Heartbeat{Name: h.Instance.Name, Beat: h.sent, Passed: h.ownDrainedUpTo, Tallies: h.Tallies.Take(),
		About: string(stored.EncodeJSON(h.Instance.Describe()))}
	for _, tier := range h.Instance.TiersInUse() {
		beat.TiersMS = append(beat.TiersMS, tier.Milliseconds())
	}
	return beat
}

// Leave takes the instance off the list, after the last Pass. If that fails, Redis forgets it soon anyway.
func (h *Heartbeat) Leave(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	last := h.next()
	last.Leaving = true
	_, _ = h.Store.Beat(ctx, last)
}
