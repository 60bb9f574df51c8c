package wait

import (
	"context"
	"sync"
)

// Latch lets callers wait until something has happened for the first time.
type Latch struct {
	opening sync.Once
	opened  chan struct{}
}

// NewLatch returns one that is not yet open.
func NewLatch() *Latch { return &Latch{opened: make(chan struct{})} }

// Open may be called again and again.
func (l *Latch) Open() { l.opening.Do(func() { close(l.opened) }) }

// Await returns once the latch is open, or ctx has ended.
func (l *Latch) Await(ctx context.Context) {
	select {
	case <-l.opened:
	case <-ctx.Done():
	}
}

// IsOpen reports whether Open has been called.
func (l *Latch) IsOpen() bool {
	select {
	case <-l.opened:
		return true
	default:
		return false
	}
}
