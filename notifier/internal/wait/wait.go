// Package wait holds what every part of the engine shares about waiting.
package wait

import (
	"context"
	"sync/atomic"
	"time"
)

// Patience is how long a caller is kept waiting for the stores.
const Patience = 4 * time.Second

// For pauses, and returns the context's error if that has ended.
func For(ctx context.Context, pause time.Duration) error {
	select {
	case <-time.After(pause):
	case <-ctx.Done():
	}
	return ctx.Err()
}

// renewal is how long callers go on being given the same context by Patient.
const renewal = 50 * time.Millisecond

type deadline struct {
	ctx     context.Context
	renewAt time.Time
}

var latest atomic.Pointer[deadline]

// Patient returns a context that ends after Patience, or a moment later. Those who ask at about the same time share one,
// as a timer for each would cost a busy instance several for every notification.
func Patient() context.Context {
	now := time.Now()
	if shared := latest.Load(); shared != nil && now.Before(shared.renewAt) {
		return shared.ctx
	}
	ctx, cancel := context.WithTimeout(context.Background(), Patience+renewal)
	_ = cancel // its own timer releases it
	latest.Store(&deadline{ctx: ctx, renewAt: now.Add(renewal)})
	return ctx
}
