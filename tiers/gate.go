package tiers

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// maxUnreadTime is how long a consumer leaves its socket unread. RabbitMQ closes a connection once a write to it
	// has waited for 30 s.
	maxUnreadTime = 20 * time.Second
	// progressBytes is enough reading to let such a write through, with socket buffers of the usual sizes.
	progressBytes = 4 << 20
)

// allowance is the bytes that one reader of a queue may hold. It outlasts a connection, as the handlers may.
type allowance struct {
	limit int64
	bytes *semaphore.Weighted
}

func newAllowance(limit int64) allowance {
	return allowance{limit: limit, bytes: semaphore.NewWeighted(limit)}
}

// ticket stands for one message, from when its size is known until it is settled.
type ticket struct {
	arrived time.Time
	weight  int64 // at most the whole allowance, so that a larger message goes alone
	holders int   // the handlers that have yet to settle it, each with an equal share of the weight
	// skipped says that the body was left out, so the message holds no bytes and must go back to its queue.
	skipped bool
}

// passage is what the gate did with a message.
type passage struct{ delayed, skipped bool }

// gate keeps the messages of one connection within an allowance, and knows how old the unsettled ones are.
//
// A message with no room waits in the socket, and so does everything behind it. If that lasts for too long, or ctx
// has ended, the gate skips what has no room: the bodies are read and thrown away, and the broker keeps its copies.
type gate struct {
	ctx        context.Context
	allowance  allowance
	patience   time.Duration
	partWeight int64         // the least that each part of a shared message counts for
	fellBehind chan struct{} // signalled when messages may be waiting in the socket

	mu        sync.Mutex
	unclaimed []*ticket // of the messages that are inside the library, in their order
	unsettled map[*ticket]struct{}
	// behindSince is zero unless messages may be waiting in the socket. They all count as having arrived then.
	behindSince time.Time
	delaying    bool
	delayEnded  time.Time
	// delayedFor and admitted count from the last time that the broker was surely able to write.
	delayedFor time.Duration
	admitted   int64
}

func newGate(ctx context.Context, allowance allowance, patience time.Duration) *gate {
	return &gate{ctx: ctx, allowance: allowance, patience: patience, fellBehind: make(chan struct{}, 1), unsettled: map[*ticket]struct{}{}}
}

// admit returns once the next message may be read, or must be skipped.
func (g *gate) admit(size int64, parts int) (result passage) {
	t := &ticket{arrived: time.Now(), weight: g.weigh(size, parts), holders: 1}
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case g.ctx.Err() != nil: // Nobody will claim the message, so it gets no ticket.
		return passage{skipped: true}
	case !g.allowance.bytes.TryAcquire(t.weight):
		result.delayed = true
		t.skipped = !g.awaitRoom(t)
	}
	if g.ctx.Err() != nil { // It ended meanwhile, and close may have run already.
		g.release(t)
		return passage{delayed: result.delayed, skipped: true}
	}
	if !g.behindSince.IsZero() {
		t.arrived = g.behindSince
	}
	if !t.skipped {
		g.admitted += size
	}
	if g.admitted >= progressBytes {
		g.delayedFor, g.admitted = 0, 0
	}
	g.unclaimed = append(g.unclaimed, t)
	g.unsettled[t] = struct{}{}
	result.skipped = t.skipped
	return result
}

// weigh counts parts for no more than a quarter of the allowance, so that they never wait for slow handlers to make room.
func (g *gate) weigh(size int64, parts int) int64 {
	if parts > 1 {
		size = max(size, min(g.partWeight, g.allowance.limit/4/int64(parts))*int64(parts))
	}
	return min(size, g.allowance.limit)
}

// awaitRoom reports whether it took the ticket's bytes. The caller holds the lock, which is free during the wait.
func (g *gate) awaitRoom(t *ticket) bool {
	if g.behindSince.IsZero() {
		g.behindSince = t.arrived
	}
	g.signalBehind()
	ctx, cancel := context.WithTimeout(g.ctx, g.patience-g.delayedFor)
	defer cancel()
	g.delaying = true
	g.mu.Unlock()
	err := g.allowance.bytes.Acquire(ctx, t.weight)
	g.mu.Lock()
	g.delaying, g.delayEnded = false, time.Now()
	g.delayedFor += g.delayEnded.Sub(t.arrived)
	return err == nil
}

func (g *gate) signalBehind() {
	select {
	case g.fellBehind <- struct{}{}:
	default:
	}
}

// claim returns the ticket of the delivery that the library has just handed over. The caller must settle it.
func (g *gate) claim() *ticket {
	g.mu.Lock()
	defer g.mu.Unlock()
	t := g.unclaimed[0]
	g.unclaimed = g.unclaimed[1:]
	return t
}

// divide gives a claimed ticket several holders in place of its one.
func (g *gate) divide(t *ticket, holders int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	t.holders = holders
}

// settle is called once by each of the ticket's holders.
func (g *gate) settle(t *ticket) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.release(t)
	if t.holders == 0 {
		delete(g.unsettled, t)
	}
}

// release gives back one holder's share.
func (g *gate) release(t *ticket) {
	share := t.weight / int64(t.holders)
	t.weight, t.holders = t.weight-share, t.holders-1
	if !t.skipped {
		g.allowance.bytes.Release(share)
	}
}

// awaitSecondChance returns nil when there is room for a message that was skipped.
func (g *gate) awaitSecondChance(t *ticket) error {
	if err := g.allowance.bytes.Acquire(g.ctx, t.weight); err != nil {
		return err
	}
	g.allowance.bytes.Release(t.weight)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.delayedFor, g.admitted = 0, 0 // Skipping has emptied the socket.
	return nil
}

// noteReadUpTo records that everything that the broker had sent by a time has now been through the gate.
func (g *gate) noteReadUpTo(sent time.Time) {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case !g.delaying && g.delayEnded.Before(sent):
		g.behindSince = time.Time{}
	case g.behindSince.Before(sent):
		g.behindSince = sent
		fallthrough
	default:
		g.signalBehind()
	}
}

// isBehind reports whether messages may be waiting in the socket.
func (g *gate) isBehind() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return !g.behindSince.IsZero()
}

// oldest returns when the oldest unsettled message arrived, or now if there is none.
func (g *gate) oldest() time.Time {
	g.mu.Lock()
	defer g.mu.Unlock()
	oldest := g.behindSince
	if oldest.IsZero() {
		oldest = time.Now()
	}
	for t := range g.unsettled {
		if t.arrived.Before(oldest) {
			oldest = t.arrived
		}
	}
	return oldest
}

// close gives back the bytes of the messages that were never claimed. The gate's ctx must have ended.
func (g *gate) close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, t := range g.unclaimed {
		g.release(t)
	}
	g.unclaimed = nil
}
