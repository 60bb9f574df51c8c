// Package slots shares an instance's concurrency among hosts.
package slots

import (
	"context"
	"slices"
	"sync"
	"time"
)

const (
	// turnover is how lately a host must have answered, or first been called, for a message to wait for it in memory.
	turnover = 500 * time.Millisecond
	// longestWait keeps a slow host's backlog from standing in front of the others in the ready queue.
	longestWait = time.Second
)

// Slots shares an instance's concurrency among hosts, so that those that hang cannot take it all.
type Slots struct {
	mu      sync.Mutex
	total   int
	free    int
	hosts   map[string]*hostSlots
	waiting map[*hostSlots]bool
}

type hostSlots struct {
	name     string
	held     int
	limit    int
	appeared time.Time
	answered time.Time
	waiters  []chan *Slot
}

// Slot is the right to have one request in flight.
type Slot struct {
	slots *Slots
	host  *hostSlots // nil once released
}

func New(total int) *Slots {
	return &Slots{total: total, free: total, hosts: map[string]*hostSlots{}, waiting: map[*hostSlots]bool{}}
}

// mayStart lets a host start a request only while it holds fewer slots than remain free. That alone would leave
// nothing after ten hung hosts in a row, so the last quarter goes sparingly to hosts that are not answering.
func (s *Slots) mayStart(h *hostSlots) bool {
	if h.held >= h.limit || h.held >= s.free {
		return false
	}
	return s.free > s.total/4 || h.held <= s.free/16 || time.Since(h.answered) < turnover
}

func (s *Slots) grant(h *hostSlots) *Slot {
	s.free--
	h.held++
	return &Slot{slots: s, host: h}
}

// join returns a slot at once, or a channel on which one will come.
func (s *Slots) join(host string, limit int, first bool) (*hostSlots, *Slot, chan *Slot) {
	s.mu.Lock()
	defer s.mu.Unlock()
	h := s.hosts[host]
	if h == nil {
		h = &hostSlots{name: host, appeared: time.Now()}
		s.hosts[host] = h
	}
	if h.limit = limit; len(h.waiters) == 0 && s.mayStart(h) {
		return h, s.grant(h), nil
	}
	granted, place := make(chan *Slot, 1), len(h.waiters)
	if first {
		place = 0
	}
	h.waiters, s.waiting[h] = slices.Insert(h.waiters, place, granted), true
	return h, nil, granted
}

// leave gives up waiting, and returns the slot if it came meanwhile.
func (s *Slots) leave(h *hostSlots, granted chan *Slot) *Slot {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.Index(h.waiters, granted)
	if i < 0 {
		return <-granted
	}
	h.waiters = slices.Delete(h.waiters, i, i+1)
	s.tidy(h)
	return nil
}

func (s *Slots) tidy(h *hostSlots) {
	if len(h.waiters) == 0 {
		delete(s.waiting, h)
		if h.held == 0 {
			delete(s.hosts, h.name)
		}
	}
}

// TakeSoon waits briefly, and only while the host is turning requests over. It returns nil if no slot came.
func (s *Slots) TakeSoon(ctx context.Context, host string, limit int) *Slot {
	h, taken, granted := s.join(host, limit, false)
	for deadline := time.Now().Add(longestWait); taken == nil; {
		s.mu.Lock()
		patience := min(turnover-min(time.Since(h.answered), time.Since(h.appeared)), time.Until(deadline))
		s.mu.Unlock()
		if patience <= 0 || ctx.Err() != nil {
			return s.leave(h, granted)
		}
		select {
		case taken = <-granted:
		case <-time.After(patience):
		case <-ctx.Done():
		}
	}
	return taken
}

// TakeSome waits, ahead of the messages, for one slot, and adds those that are to spare. It returns none if ctx ends.
func (s *Slots) TakeSome(ctx context.Context, host string, limit, most int) []*Slot {
	h, first, granted := s.join(host, limit, true)
	if first == nil {
		select {
		case first = <-granted:
		case <-ctx.Done():
			s.leave(h, granted).Release(false)
			return nil
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	taken := []*Slot{first}
	for len(taken) < most && len(h.waiters) == 0 && s.mayStart(h) {
		taken = append(taken, s.grant(h))
	}
	return taken
}

// Release may be called again, and on nil.
func (t *Slot) Release(answered bool) {
	if t == nil || t.host == nil {
		return
	}
	s, own := t.slots, t.host
	t.host = nil
	s.mu.Lock()
	defer s.mu.Unlock()
	s.free++
	if own.held--; answered {
		own.answered = time.Now()
	}
	for h := range s.waiting { // in random order, so that hosts take turns
		if s.free == 0 {
			break
		}
		for len(h.waiters) > 0 && s.mayStart(h) {
			h.waiters[0] <- s.grant(h)
			h.waiters = h.waiters[1:]
		}
		s.tidy(h)
	}
	s.tidy(own)
}

func (s *Slots) InFlight() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.total - s.free
}

// Total is the number of slots.
func (s *Slots) Total() int { return s.total }
