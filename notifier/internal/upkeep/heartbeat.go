package upkeep

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/redial-notifier/redial/internal/ledger"
	"github.com/redial-notifier/redial/notifier/internal/health"
	"github.com/redial-notifier/redial/notifier/internal/stored"
	"github.com/redial-notifier/redial/notifier/internal/telemetry"
	"github.com/redial-notifier/redial/notifier/internal/wait"
	"github.com/redial-notifier/redial/store"
)

const (
	// beatsPerReview is how often Redis's settings are read again, as they can change while it runs.
	beatsPerReview = 5
	// maxClockSkew is how far Redis's clock may be from this machine's before the status warns of it.
	maxClockSkew = 2 * time.Second
	// maxSilence is how long an instance keeps its messages while Redis does not answer it. After 30 s the other instances
	// forget it, and remove tombstones without waiting for what it has in hand.
	maxSilence = 15 * time.Second
)

// Heartbeat tells Redis that the instance lives, what it has published and how far it has drained the ready queue.
// From the answers it learns whether Redis has lost data.
type Heartbeat struct {
	Instance *health.Instance
	Store    *store.Store
	Losses   ledger.Losses
	Tallies  *telemetry.Tallies
	Log      *slog.Logger
	// KnowsPeers is opened once the instance's ring has heard which encryption keys the others hold.
	KnowsPeers *wait.Latch

	sent, confirmed int64       // the numbers of the last beat, and of the last that Redis answered
	lastPulse       store.Pulse // that answer
	redisZero       time.Time   // the local time at which Redis's clock read zero, or a little later
	silentSince     time.Time   // when the first of a row of unanswered beats was sent
	drain           health.DrainWatch
	drainedAt       time.Time // on the local clock, so that a step of Redis's clock cannot put it in the future
	peers           peerWatch
	lossToNote      bool
	unanswered      []sentTallies
	setupWarnings   []string
	allDrainedUpTo  atomic.Int64
}

// sentTallies are those of one beat. They go with each later beat until Redis has answered one.
type sentTallies struct {
	beat    int64
	at      time.Time
	tallies map[string]store.Tally
}

// DrainedUpTo is a time on Redis's clock before which every publish has landed, and every message that reached
// the ready queue has been settled, on all instances. It is zero until that is known.
func (h *Heartbeat) DrainedUpTo() int64 { return h.allDrainedUpTo.Load() }

// Pass sends one beat.
func (h *Heartbeat) Pass(ctx context.Context) error {
	h.drainedAt = h.drain.Advance(ctx, h.Instance, h.Instance.Settings.Load().Grace)
	asked := time.Now()
	pulse, err := h.send(ctx)
	if err != nil {
		return err
	}
	answered := time.Now()
	h.Instance.Keys.Follow(h.peers.after(pulse, h.confirmed))
	h.KnowsPeers.Open()
	h.redisZero = answered.Add(-stored.Duration(pulse.Now))
	if h.showsLoss(pulse) {
		h.Log.Warn("Redis has lost data; each record is rebuilt from RabbitMQ when its next attempt is due")
		h.lossToNote = true
	}
	h.confirmed, h.lastPulse = h.sent, pulse
	if h.lossToNote {
		if err := h.Losses.NoteRedis(ctx, pulse.Now); err != nil {
			return err
		}
		h.lossToNote, pulse.Losses.RedisLostAt = false, pulse.Now
	}
	h.Instance.Redis.SetLosses(pulse.Losses)
	h.Instance.Archive.NoteOthers(pulse.InArchive)
	h.allDrainedUpTo.Store(min(pulse.Passed, pulse.Now))

	if h.Instance.Redis.Err() != nil || h.sent%beatsPerReview == 0 {
		if warnings, err := h.Store.Warnings(ctx); err == nil { // or else the last ones stand
			h.setupWarnings = warnings
		}
	}
	h.Instance.Redis.SetWarnings(slices.Concat(h.setupWarnings, clockWarnings(stored.Time(pulse.Now), asked, answered)))
	h.Instance.Redis.NoteAnswer()
	return nil
}

// send makes one beat, and keeps the instance from consuming while Redis has long been silent.
func (h *Heartbeat) send(ctx context.Context) (store.Pulse, error) {
	if h.silentSince.IsZero() {
		h.silentSince = time.Now()
	}
	waiting, cancel := context.WithTimeout(ctx, wait.Patience)
	defer cancel()
	pulse, err := h.Store.Beat(waiting, h.next())
	if err == nil {
		h.silentSince, h.unanswered = time.Time{}, nil
		h.Instance.ReadyConsumer.Resume()
		return pulse, nil
	}
	h.Instance.Redis.NoteFailure(ctx, err)
	if time.Since(h.silentSince) > maxSilence && h.Instance.ReadyConsumer.Suspend() {
		h.Log.Warn("Redis is still away, so this instance gives its messages back to the ready queue")
	}
	return pulse, err
}

// showsLoss reports whether Redis has forgotten a beat that it had answered. It also drops an instance that was silent
// for long from its list, but then it remembers no beat of that instance at all, and its count of all beats has gone on.
func (h *Heartbeat) showsLoss(pulse store.Pulse) bool {
	return pulse.Known < h.confirmed && (pulse.Known > 0 || pulse.Beats <= h.lastPulse.Beats)
}

// clockWarnings compares a time that Redis told with the local times between which it did so.
func clockWarnings(redis, asked, answered time.Time) []string {
	var direction string
	switch {
	case asked.Sub(redis) > maxClockSkew:
		direction = "behind"
	case redis.Sub(answered) > maxClockSkew:
		direction = "ahead of"
	default:
		return nil
	}
	return []string{fmt.Sprintf("Redis's clock is more than %v %s this machine's, and notifications fall due by Redis's: check NTP on both", maxClockSkew, direction)}
}

func (h *Heartbeat) next() store.Heartbeat {
	h.sent++
	beat := store.Heartbeat{Name: h.Instance.Name, Beat: h.sent, Reads: NewestFormat, Detached: h.Instance.Detached(),
		Archives: h.Instance.Archive.IsOn(), Tallies: h.Tallies.Take(), About: string(stored.EncodeJSON(h.Instance.Describe()))}
	beat.EncryptionKeys = h.Instance.Keys.IDs()
	if h.confirmed > 0 {
		beat.Sealing = new(h.Instance.Keys.Sealing().ID())
	}
	for host, tally := range beat.Tallies {
		tally.Error = h.Instance.Keys.SealText(tally.Error, stored.HostErrorOf(host))
		beat.Tallies[host] = tally
	}
	catchUp := h.Instance.Settings.Load().CatchUp
	beat.CatchUp, beat.FailingAfterMS = catchUp.IsOn(), catchUp.FailingAfter.Milliseconds()
	for _, earlier := range h.unanswered {
		beat.Unanswered = append(beat.Unanswered, store.EarlierTallies{Beat: earlier.beat, AgeMS: time.Since(earlier.at).Milliseconds(), Tallies: earlier.tallies})
	}
	if len(beat.Tallies) > 0 {
		h.unanswered = append(h.unanswered, sentTallies{beat: beat.Beat, at: time.Now(), tallies: beat.Tallies})
	}
	if !h.redisZero.IsZero() {
		if !h.drainedAt.IsZero() {
			beat.Passed = h.drainedAt.Sub(h.redisZero).Milliseconds()
		}
		for tier, entered := range h.Instance.Broker.TakeEntered() {
			beat.Entered = append(beat.Entered, store.Entered{TierMS: tier.Milliseconds(), Messages: entered.Messages,
				Since: entered.Since.Sub(h.redisZero).Milliseconds()})
		}
	}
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
