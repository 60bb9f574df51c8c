// Package quota shares something scarce, such as connections or bytes, among holders that may sit idle on it.
// When there is too little for a newcomer, it cuts off those that have been idle for longest.
package quota

import (
	"container/list"
	"context"
	"errors"
	"sync"
	"time"
)

// ErrNoRoom is the error of a claim that could not grow in time, or that was cut off.
var ErrNoRoom = errors.New("no room")

// recheckEvery is how often a waiting claim looks for holders that have by now been idle for long enough.
const recheckEvery = 50 * time.Millisecond

// Quota is a fixed amount that claims take from.
type Quota struct {
	size  int
	grace time.Duration

	mu      sync.Mutex
	used    int
	idle    list.List // of *Claim, the longest idle first
	waiting list.List // of *growth, the earliest first
}

// New returns a quota of size units. A claim is never cut off before it has been idle for grace.
func New(size int, grace time.Duration) *Quota { return &Quota{size: size, grace: grace} }

// Size is the whole amount.
func (q *Quota) Size() int { return q.size }

// Claim is one holder's part of a quota. It starts out empty and busy.
type Claim struct {
	quota  *Quota
	cutOff func()

	held      int
	idleEntry *list.Element // nil while it is busy
	idleSince time.Time
	wasCutOff bool
}

// NewClaim returns a claim whose holder cutOff can stop. It is called only while the claim is idle, and under the
// quota's lock, so it must be quick and must not call the quota.
func (q *Quota) NewClaim(cutOff func()) *Claim { return &Claim{quota: q, cutOff: cutOff} }

// growth is a claim's wish for more.
type growth struct {
	claim             *Claim
	amount, leaveFree int
	granted           chan struct{}
}

// Grow takes amount more, once that leaves at least leaveFree for others. A claim that has the quota to itself gets any amount.
//
// If ctx ends first, the claim is released in the same step as it fails. So when claims that wait for each other
// all run out of time together, the last of them find room.
func (c *Claim) Grow(ctx context.Context, amount, leaveFree int) error {
	q, wish := c.quota, &growth{claim: c, amount: amount, leaveFree: leaveFree}
	q.mu.Lock()
	defer q.mu.Unlock()
	for {
		if c.wasCutOff {
			return ErrNoRoom
		}
		q.cutOffIdle(q.shortfall(wish), c)
		if q.shortfall(wish) <= 0 {
			c.add(amount)
			q.grantWaiting()
			return nil
		}
		if ctx.Err() != nil {
			c.empty()
			q.grantWaiting()
			return ErrNoRoom
		}
		if q.awaitGrant(ctx, wish) {
			return nil
		}
	}
}

// awaitGrant queues a wish for a short while, without the lock, and reports whether it was granted.
func (q *Quota) awaitGrant(ctx context.Context, wish *growth) bool {
	wish.granted = make(chan struct{})
	entry := q.waiting.PushBack(wish)
	q.mu.Unlock()
	select {
	case <-wish.granted:
	case <-ctx.Done():
	case <-time.After(recheckEvery):
	}
	q.mu.Lock()
	q.waiting.Remove(entry)
	select {
	case <-wish.granted:
		return true
	default:
		return false
	}
}

// HoldAtLeast raises the claim to amount at once, even past the quota's size. It is for what is already in use.
// Idle claims are cut off to remove the excess, and others cannot grow until it is gone.
func (c *Claim) HoldAtLeast(amount int) {
	q := c.quota
	q.mu.Lock()
	defer q.mu.Unlock()
	if amount > c.held && !c.wasCutOff {
		c.add(amount - c.held)
		for claim := range q.idlePastGrace {
			if q.used <= q.size {
				break
			}
			if claim != c {
				claim.cut()
			}
		}
	}
}

// Idle says that the holder waits for its peer from now on, and so may be cut off. Calling it again restarts the clock.
func (c *Claim) Idle() {
	q := c.quota
	q.mu.Lock()
	defer q.mu.Unlock()
	if c.held == 0 { // nothing would be gained by cutting it off
		return
	}
	c.idleSince = time.Now()
	if c.idleEntry == nil {
		c.idleEntry = q.idle.PushBack(c)
	} else {
		q.idle.MoveToBack(c.idleEntry)
	}
}

// Busy says that the holder is at work, and must not be cut off. It returns ErrNoRoom if that has already happened.
func (c *Claim) Busy() error {
	c.quota.mu.Lock()
	defer c.quota.mu.Unlock()
	c.leaveIdleList()
	if c.wasCutOff {
		return ErrNoRoom
	}
	return nil
}

// Release gives back all that the claim holds. It may be called again.
func (c *Claim) Release() {
	c.quota.mu.Lock()
	defer c.quota.mu.Unlock()
	if c.held > 0 {
		c.empty()
		c.quota.grantWaiting()
	}
}

// CutOffIdle cuts off every claim that has been idle for the grace.
func (q *Quota) CutOffIdle() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for claim := range q.idlePastGrace {
		claim.cut()
	}
}

// shortfall is how much others must give back before the wish can be granted.
func (q *Quota) shortfall(wish *growth) int {
	return min(q.used+wish.amount+wish.leaveFree-q.size, q.used-wish.claim.held)
}

func (q *Quota) grantWaiting() {
	for entry := q.waiting.Front(); entry != nil; {
		wish, next := entry.Value.(*growth), entry.Next()
		if !wish.claim.wasCutOff && q.shortfall(wish) <= 0 {
			wish.claim.add(wish.amount)
			q.waiting.Remove(entry)
			close(wish.granted)
		}
		entry = next
	}
}

// cutOffIdle frees the needed amount from the longest idle claims but spared. If they hold less, it leaves them all alone.
func (q *Quota) cutOffIdle(needed int, spared *Claim) {
	var chosen []*Claim
	for claim := range q.idlePastGrace {
		if needed <= 0 {
			break
		}
		if claim != spared {
			chosen, needed = append(chosen, claim), needed-claim.held
		}
	}
	if needed <= 0 {
		for _, claim := range chosen {
			claim.cut()
		}
	}
}

// idlePastGrace yields the claims that may be cut off, the longest idle first.
func (q *Quota) idlePastGrace(yield func(*Claim) bool) {
	for entry := q.idle.Front(); entry != nil; {
		claim, next := entry.Value.(*Claim), entry.Next()
		if time.Since(claim.idleSince) < q.grace || !yield(claim) {
			return
		}
		entry = next
	}
}

func (c *Claim) add(amount int) {
	c.held += amount
	c.quota.used += amount
}

func (c *Claim) empty() {
	c.add(-c.held)
	c.leaveIdleList()
}

func (c *Claim) cut() {
	c.empty()
	c.wasCutOff = true
	c.cutOff()
}

func (c *Claim) leaveIdleList() {
	if c.idleEntry != nil {
		c.quota.idle.Remove(c.idleEntry)
		c.idleEntry = nil
	}
}
