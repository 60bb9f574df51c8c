// Package wait holds what every part of the engine shares about waiting.
package wait

import (
	"context"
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
