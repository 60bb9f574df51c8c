// Package slots shares an instance's concurrency among hosts, so that those that hang cannot take it all.
//
// A slot is the right to have one request in flight, and the memory for its body.
// A request with a large body weighs as much as several, so the same rules share out the memory too.
package slots

import (
	"container/list"
	"math"
	"sync"
	"time"
)

// maxIdleHosts is how many hosts' standing is remembered while they have no request.
const maxIdleHosts = 50_000

// Slots are those of one instance. Amounts of them are weights.
type Slots struct {
	total        int
	bytesPerSlot int

	mu       sync.Mutex
	free     int
	heldBy   [standings]int // by the host's standing when its request began
	requests int
	hosts    map[string]*host

	// Each host is in one of these places, or in none while it has requests and no waiters.
	idle           list.List            // least recently used first
	waitingForOne  [standings]list.List // hosts that hold no slot, in their turn
	waitingForMore map[*host]bool
	// doubtfulWaiting is the weight of the messages that wait in memory for hosts that are not lively.
	doubtfulWaiting int
}

type host struct {
	name string
	history
	limit      int // of requests
	requests   int
	held       int
	activeFrom time.Time // when it last stopped being idle
	waiters    []*waiter

	list  *list.List // the one that it is in, if any
	place *list.Element
}

// Slot is what one request holds.
type Slot struct {
	slots    *Slots
	host     *host
	weight   int // zero once released
	standing standing
	began    time.Time
	ended    bool
}

// New returns total slots that share a number of bytes.
func New(total, bytes int) *Slots {
	return &Slots{total: total, bytesPerSlot: max(bytes/total, 1), free: total, hosts: map[string]*host{}, waitingForMore: map[*host]bool{}}
}

// Total is the most requests that can be in flight.
func (s *Slots) Total() int { return s.total }

// InFlight is the number of requests that are.
func (s *Slots) InFlight() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests
}

// maxWeight is small enough that a host of any standing can start its largest body.
func (s *Slots) maxWeight() int { return max(s.total/4, 1) }

func (s *Slots) weightOf(bytes int) int {
	return min(max((bytes+s.bytesPerSlot-1)/s.bytesPerSlot, 1), s.maxWeight())
}

// mayStart holds all the rules. A host never takes more than it leaves, and one that is not lively keeps to its share.
func (s *Slots) mayStart(h *host, weight int, now time.Time) bool {
	if h.requests >= h.limit || h.held >= s.free || weight > s.free {
		return false
	}
	standing := h.standing(now)
	if standing == lively {
		return true
	}
	sixteenths := shares[standing].further
	if h.held == 0 {
		if s.heldBy[standing]+weight <= s.total/64 { // better hosts may slow a standing down, but never stop it
			return true
		}
		sixteenths = shares[standing].first
	}
	heldByDoubtful := s.total - s.free - s.heldBy[lively]
	room := (s.total*sixteenths+15)/16 - heldByDoubtful
	return h.held < room && weight <= room
}

func (s *Slots) grant(h *host, weight int, now time.Time) *Slot {
	slot := &Slot{slots: s, host: h, weight: weight, standing: h.standing(now), began: now}
	s.free -= weight
	s.heldBy[slot.standing] += weight
	s.requests++
	h.held += weight
	h.requests++
	return slot
}

// MaxBytes is the largest body that the slot has room for.
func (t *Slot) MaxBytes() int {
	if t.weight == t.slots.maxWeight() {
		return math.MaxInt32
	}
	return t.weight * t.slots.bytesPerSlot
}

// End says that the request is over. A small body's slot is free at once. A large body stays in memory while its result
// is recorded, so its slot is kept until Release. End may be called on nil.
func (t *Slot) End(ending Ending) {
	if t != nil {
		t.giveBack(ending, t.weight == 1)
	}
}

// Release gives back whatever End has not. It may be called again, and on nil.
func (t *Slot) Release() {
	if t != nil {
		t.giveBack(NotSent, true)
	}
}

func (t *Slot) giveBack(ending Ending, withMemory bool) {
	if t.weight == 0 {
		return
	}
	s, h, now := t.slots, t.host, time.Now()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !t.ended {
		t.ended = true
		h.note(ending, t.began, now)
		h.requests--
		s.requests--
	}
	if withMemory {
		s.free += t.weight
		s.heldBy[t.standing] -= t.weight
		h.held -= t.weight
		t.weight = 0
	}
	s.file(h, now)
	s.serveWaiters(now)
}
