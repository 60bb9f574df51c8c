package deliverer

// Each host has a line in Redis: its pending records, in the order in which they may be started without a message.
// That one mechanism serves overflow, pauses, rate limits, expired leases and lost messages.
// While all is well the lines yield nothing, because every attempt is started by its message.

import (
	"context"
	"sync"
	"time"

	"github.com/redial-notifier/redial/internal/ledger"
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

// lines are the hosts whose line is to be looked at before the next tick, and those that are being drained.
type lines struct {
	mu       sync.Mutex
	woken    []string
	draining map[string]bool
	signal   chan struct{}
}

func newLines() *lines { return &lines{draining: map[string]bool{}, signal: make(chan struct{}, 1)} }

// wake has the lines of these hosts drained, unless that is under way.
func (l *lines) wake(hosts ...string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, host := range hosts {
		if !l.draining[host] {
			l.draining[host] = true
			l.woken = append(l.woken, host)
		}
	}
	if len(l.woken) > 0 && len(l.signal) == 0 {
		l.signal <- struct{}{}
	}
}

func (l *lines) takeWoken() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	woken := l.woken
	l.woken = nil
	return woken
}

func (l *lines) drained(host string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.draining, host)
}

// Wake has the lines of these hosts looked at now, and not at the next tick.
func (d *Deliverer) Wake(hosts ...string) { d.lines.wake(hosts...) }

// followLines keeps one goroutine draining each line that has work, until ctx ends.
func (d *Deliverer) followLines(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	tick := time.NewTicker(lineTick)
	defer tick.Stop()
	// Each tick reads the next page of hosts, so that thousands that hang cannot hide one that does not.
	var page ledger.DueHosts
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
			var err error
			page, err = d.Lines.DueHosts(ctx, page.Next)
			if err != nil {
				d.Redis.NoteFailure(ctx, err)
			}
			d.lines.wake(page.Hosts...)
		case <-d.lines.signal:
			for _, host := range d.lines.takeWoken() {
				running.Go(func() {
					defer d.lines.drained(host)
					d.drain(ctx, host, running.Go)
				})
			}
		}
	}
}

// drain gives each slot that the host can have to the oldest record of its line, until none is due.
// It hands each attempt to start.
func (d *Deliverer) drain(ctx context.Context, host string, start func(attempt func())) {
	var claim store.Claim
	// Just after an outage of Redis, leases look expired only because their results have not got through yet.
	for ctx.Err() == nil && d.Redis.Steady() {
		limits := d.Settings.Load().Limits(host)
		taken := d.Slots.TakeSome(ctx, slots.Want{Host: host, Limit: limits.Concurrency, Bytes: claim.NextBytes}, maxClaim)
		if len(taken) == 0 {
			return
		}
		// After an error nothing is claimed, and the next tick comes back.
		claim, _ = d.Store.ClaimWithin(ctx, store.ClaimLimits{Host: host, Limit: len(taken), Rate: limits.Rate, MaxBytes: taken[0].MaxBytes()})
		for _, unused := range taken[len(claim.IDs):] {
			unused.Release()
		}
		for i, id := range claim.IDs {
			start(func() { d.startFromLine(ctx, host, id, taken[i]) })
		}
		if claim.WaitMS > 0 {
			_ = wait.For(ctx, min(stored.Duration(claim.WaitMS), time.Second))
		} else if len(claim.IDs) < len(taken) && claim.NextBytes == 0 {
			return
		}
	}
}

// startFromLine makes an attempt from Redis's copy. Whatever fails here is still in the line, or is marked as unqueued.
func (d *Deliverer) startFromLine(ctx context.Context, host, id string, slot *slots.Slot) {
	defer slot.Release()
	if e, ok := d.Copies.LoadClaimed(ctx, host, id); ok {
		d.work(ctx, &job{entry: e, slotHost: host}, slot)
	}
}
