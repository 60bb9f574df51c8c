package slots

import (
	"container/list"
	"context"
	"slices"
	"time"
)

const (
	// turnover is how lately a host must have answered, or become active, for a message to wait for it in memory.
	turnover = 500 * time.Millisecond
	// longestWait keeps a slow host's backlog from standing in front of the others in the ready queue.
	longestWait = time.Second
)

// Want describes the request that a slot is wanted for.
type Want struct {
	Host  string
	Limit int // of the host's requests in flight
	Bytes int
}

type waiter struct {
	weight   int
	doubtful bool // it counts in doubtfulWaiting
	granted  chan *Slot
}

// TakeSoon is for a message, which blocks others for as long as it is in hand. So it waits only briefly,
// and only while the host is turning requests over. It returns nil if no slot came.
func (s *Slots) TakeSoon(ctx context.Context, want Want) *Slot {
	now, weight := time.Now(), s.weightOf(want.Bytes)
	s.mu.Lock()
	h := s.activate(want, now)
	slot, w := s.takeIfNext(h, weight, now), (*waiter)(nil)
	if slot == nil {
		w = s.waitIfWorthIt(h, weight, now)
	}
	s.file(h, now)
	s.mu.Unlock()

	for deadline := now.Add(longestWait); w != nil; {
		s.mu.Lock()
		patience := min(turnover-min(time.Since(h.answeredAt), time.Since(h.activeFrom)), time.Until(deadline))
		s.mu.Unlock()
		if patience <= 0 || ctx.Err() != nil {
			return s.giveUp(h, w)
		}
		select {
		case slot := <-w.granted:
			return slot
		case <-time.After(patience):
		case <-ctx.Done():
		}
	}
	return slot
}

// waitIfWorthIt returns nil if the message is better held in Redis than kept waiting.
func (s *Slots) waitIfWorthIt(h *host, weight int, now time.Time) *waiter {
	standing := h.standing(now)
	if standing != lively {
		mayAnswerSoon := standing == answering || standing == unknown && h.held > 0
		if !mayAnswerSoon || s.doubtfulWaiting >= s.maxWeight() {
			return nil
		}
		s.doubtfulWaiting += weight
	}
	w := &waiter{weight: weight, doubtful: standing != lively, granted: make(chan *Slot, 1)}
	h.waiters = append(h.waiters, w)
	return w
}

// TakeSome is for a host's line, whose records are older than any message. It waits ahead of the messages for one slot,
// and adds those that are to spare, up to most. It returns none if ctx ends.
func (s *Slots) TakeSome(ctx context.Context, want Want, most int) []*Slot {
	now, weight := time.Now(), s.weightOf(want.Bytes)
	w := &waiter{weight: weight, granted: make(chan *Slot, 1)}
	s.mu.Lock()
	h := s.activate(want, now)
	if first := s.takeIfNext(h, weight, now); first != nil {
		w.granted <- first
	} else {
		h.waiters = slices.Insert(h.waiters, 0, w)
	}
	s.file(h, now)
	s.mu.Unlock()

	var taken []*Slot
	select {
	case first := <-w.granted:
		taken = append(taken, first)
	case <-ctx.Done():
		s.giveUp(h, w).Release()
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for now := time.Now(); len(taken) < most; {
		spare := s.takeIfNext(h, weight, now)
		if spare == nil {
			break
		}
		taken = append(taken, spare)
	}
	return taken
}

// activate finds or adds a host. The caller must file it before it unlocks.
func (s *Slots) activate(want Want, now time.Time) *host {
	h := s.hosts[want.Host]
	if h == nil {
		h = &host{name: want.Host}
		s.hosts[want.Host] = h
	}
	if h.held == 0 && len(h.waiters) == 0 {
		h.activeFrom = now
	}
	h.limit = want.Limit
	return h
}

// takeIfNext returns a slot if the host may have one and has nobody waiting for it already.
// Only a lively host may pass others of its standing that wait for their first slot.
func (s *Slots) takeIfNext(h *host, weight int, now time.Time) *Slot {
	standing := h.standing(now)
	othersGoFirst := h.held == 0 && standing != lively && s.waitingForOne[standing].Len() > 0
	if len(h.waiters) > 0 || othersGoFirst || !s.mayStart(h, weight, now) {
		return nil
	}
	return s.grant(h, weight, now)
}

// giveUp stops waiting, and returns the slot if it came meanwhile.
func (s *Slots) giveUp(h *host, w *waiter) *Slot {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.Index(h.waiters, w)
	if i < 0 {
		return <-w.granted
	}
	s.removeWaiter(h, i)
	now := time.Now()
	s.file(h, now)
	s.serveWaiters(now) // a lighter request may have been waiting behind it
	return nil
}

func (s *Slots) removeWaiter(h *host, i int) {
	if h.waiters[i].doubtful {
		s.doubtfulWaiting -= h.waiters[i].weight
	}
	if i == 0 { // the usual case, which need not move the others
		h.waiters[0], h.waiters = nil, h.waiters[1:]
	} else {
		h.waiters = slices.Delete(h.waiters, i, i+1)
	}
}

// serveWaiters hands out what has come free. Hosts with no slot go first, the best standing first and each in its turn.
// Its work does not grow with the number of those that must go on waiting.
func (s *Slots) serveWaiters(now time.Time) {
	for standing := range standings {
		for queue := &s.waitingForOne[standing]; queue.Len() > 0; {
			h, _ := queue.Front().Value.(*host)
			if h.standing(now) == standing && !s.serveOne(h, now) {
				break
			}
			s.file(h, now) // it has been served, or its standing has fallen with time
		}
	}
	for h := range s.waitingForMore { // in random order, so that hosts take turns
		if s.free == 0 {
			return
		}
		for s.serveOne(h, now) {
			s.file(h, now)
		}
	}
}

func (s *Slots) serveOne(h *host, now time.Time) bool {
	if len(h.waiters) == 0 || !s.mayStart(h, h.waiters[0].weight, now) {
		return false
	}
	h.waiters[0].granted <- s.grant(h, h.waiters[0].weight, now)
	s.removeWaiter(h, 0)
	return true
}

// file puts a host in the place that its slots and waiters now call for. One that stays in its list keeps its turn.
func (s *Slots) file(h *host, now time.Time) {
	if h.held > 0 && len(h.waiters) > 0 {
		s.waitingForMore[h] = true
	} else {
		delete(s.waitingForMore, h)
	}
	var belongsIn *list.List
	if h.held == 0 && len(h.waiters) > 0 {
		belongsIn = &s.waitingForOne[h.standing(now)]
	} else if h.held == 0 {
		belongsIn = &s.idle
	}
	if belongsIn == h.list {
		return
	}
	if h.list != nil {
		h.list.Remove(h.place)
	}
	h.list = belongsIn
	if belongsIn != nil {
		h.place = belongsIn.PushBack(h)
	}
	if s.idle.Len() > maxIdleHosts {
		forgotten, _ := s.idle.Remove(s.idle.Front()).(*host)
		delete(s.hosts, forgotten.name)
	}
}
