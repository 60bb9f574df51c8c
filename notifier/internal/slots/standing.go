package slots

import "time"

// standing is how likely a host is to give a slot back soon, judged by how its last requests ended. The best comes first.
type standing int

const (
	// lively hosts have just answered quickly.
	lively standing = iota
	// answering hosts have answered in the last ten minutes.
	answering
	// unknown hosts have never been called, or not lately.
	unknown
	// lapsed hosts have answered in the last ten minutes, but have since let a request time out.
	lapsed
	// hung hosts let their last request time out, and had not answered lately before that.
	hung
	standings
)

const (
	quick      = 2 * time.Second
	remembered = 10 * time.Minute
)

// share is how many sixteenths of all slots the hosts that are not lively may hold together, for one more of them to start.
// A host's first request has a larger share than its further ones, so that a few hosts cannot use it all.
type share struct{ first, further int }

// Each standing stops short of the one above it. So however many hosts hang, they leave room for those never seen,
// and however many are never seen, they leave room for those that answer.
var shares = [standings]share{
	answering: {first: 15, further: 13},
	unknown:   {first: 12, further: 8},
	lapsed:    {first: 10, further: 8},
	hung:      {first: 8, further: 8},
}

// history is what is remembered of a host's requests.
type history struct {
	answeredAt time.Time // with anything at all, even a refused connection
	quickAt    time.Time // the last answer that came quickly
	timedOut   bool      // a request timed out, and nothing was answered since it began
}

func (h *history) standing(now time.Time) standing {
	answeredLately := now.Sub(h.answeredAt) < remembered
	switch {
	case h.timedOut && answeredLately:
		return lapsed
	case h.timedOut:
		return hung
	case now.Sub(h.quickAt) < quick:
		return lively
	case answeredLately:
		return answering
	}
	return unknown
}

// Ending is how a request ended, as far as its host's standing goes.
type Ending int

// The endings.
const (
	NotSent Ending = iota
	Answered
	TimedOut
)

func (h *history) note(ending Ending, began, now time.Time) {
	switch ending {
	case Answered:
		h.answeredAt, h.timedOut = now, false
		if now.Sub(began) < quick {
			h.quickAt = now
		}
	case TimedOut:
		h.timedOut = h.answeredAt.Before(began)
	}
}
