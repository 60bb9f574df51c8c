package deliverer

// Each host has a line in Redis: its pending records, in the order in which they may be started without a message.
// That one mechanism serves overflow, pauses, rate limits, expired leases and lost messages.
// While all is well the lines yield nothing, because every attempt is started by its message.

import (
	"context"
	"sync"
	"time"

	"github.com/redial-notifier/redial/notifier/internal/slots"
	"github.com/redial-notifier/redial/notifier/internal/stored"
	"github.com/redial-notifier/redial/notifier/internal/wait"
	"github.com/redial-notifier/redial/store"
)

const (
	// lineTick is how often Redis is asked which lines have work.
	lineTick = 250 * time.Millisecond
	// maxClaim is the most records that are taken from a line at once.
	maxClaim = 64
)

// lines knows which hosts' lines this instance is working through.
type lines struct {
	woken    chan string
	draining sync.Map // of host names
}

// wake has a record that was just held started as soon as its host allows, rather than at the next tick.
func (l *lines) wake(held store.Record) {
	if _, draining := l.draining.Load(held.Host); draining || held.Held != store.HoldBusy && held.Held != store.HoldRate {
		return
	}
	select {
	case l.woken <- held.Host:
	default:
	}
}

// followLines keeps one goroutine draining each line that has work, until ctx ends.
func (d *Deliverer) followLines(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	tick := time.NewTicker(lineTick)
	defer tick.Stop()
	for {
		var hosts []string
		select {
		case <-ctx.Done():
			return
		case host := <-d.lines.woken:
			hosts = []string{host}
		case <-tick.C:
			overdue, err := d.Store.Overdue(ctx, 0)
			if err != nil {
				d.Redis.NoteFailure(ctx, err)
			}
			hosts = overdue.Hosts
		}
		for _, host := range hosts {
			if _, draining := d.lines.draining.LoadOrStore(host, true); !draining {
				running.Go(func() {
					defer d.lines.draining.Delete(host)
					d.drain(ctx, host, &running)
				})
			}
		}
	}
}

// drain gives each slot that the host can have to the oldest record of its line, until none is due.
func (d *Deliverer) drain(ctx context.Context, host string, running *sync.WaitGroup) {
	// Just after an outage of Redis, leases look expired only because their results have not got through yet.
	for ctx.Err() == nil && d.Redis.Steady() {
		limits := d.Settings.Load().Limits(host)
		taken := d.Slots.TakeSome(ctx, host, limits.Concurrency, maxClaim)
		var claim store.Claim
		if len(taken) > 0 {
			claim, _ = d.Store.Claim(ctx, host, len(taken), limits.Rate) // after an error, the next tick comes back
		}
		for i, slot := range taken {
			if i < len(claim.IDs) {
				running.Go(func() { d.startFromLine(ctx, host, claim.IDs[i], slot) })
			} else {
				slot.Release(false)
			}
		}
		if claim.WaitMS > 0 {
			_ = wait.For(ctx, min(stored.Duration(claim.WaitMS), time.Second))
		} else if len(claim.IDs) < len(taken) {
			return
		}
	}
}

// startFromLine makes an attempt from Redis's copy. Whatever fails here is still in the line, or is marked as unqueued.
func (d *Deliverer) startFromLine(ctx context.Context, host, id string, slot *slots.Slot) {
	e, _, err := d.Copies.Load(ctx, id)
	if err != nil || e.Host != host {
		slot.Release(false)
		return
	}
	d.work(ctx, job{entry: e}, slot)
}
