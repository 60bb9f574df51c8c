package access

import (
	"context"
	"time"

	"golang.org/x/time/rate"
)

const (
	// freeMistakes may come at once. After them, one more is free every mistakeInterval.
	freeMistakes, mistakeInterval = 5, 10 * time.Second
	// While there are more, a try first waits for throttlePause, and at most throttlePlaces wait at once.
	throttlePause, throttlePlaces = 500 * time.Millisecond, 2
)

// SafeLength is that of the shortest random token that no rate of guessing finds. The config warns of a shorter one.
const SafeLength = 16

// Throttle slows the guessing of tokens at sign-in. It counts for the whole instance, because behind a proxy every caller
// has the same address. So that it cannot shut out the real operator, it always checks a token of SafeLength.
type Throttle struct {
	mistakes *rate.Limiter
	places   chan struct{}
}

// NewThrottle returns one that has seen no mistake.
func NewThrottle() *Throttle {
	return &Throttle{mistakes: rate.NewLimiter(rate.Every(mistakeInterval), freeMistakes), places: make(chan struct{}, throttlePlaces)}
}

// Active reports whether there have been too many mistakes lately.
func (t *Throttle) Active() bool { return t.mistakes.Tokens() < 1 }

// NoteMistake counts a secret that was not known.
func (t *Throttle) NoteMistake() { t.mistakes.Allow() }

// Admit waits for a try's turn, and reports whether its secret may be checked.
func (t *Throttle) Admit(ctx context.Context, secret string) bool {
	if !t.Active() {
		return true
	}
	select {
	case t.places <- struct{}{}:
		defer func() { <-t.places }()
	default:
		return len(secret) >= SafeLength
	}
	select {
	case <-time.After(throttlePause):
		return true
	case <-ctx.Done():
		return false
	}
}
