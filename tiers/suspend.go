package tiers

import (
	"context"
	"errors"
)

var errSuspended = errors.New("the consumer was suspended")

// Suspend drops the consumer's connection, so that the broker takes back every message in hand, and takes no more
// until Resume. It reports whether that is a change.
func (c *Consumer) Suspend() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.resumed != nil {
		return false
	}
	c.resumed = make(chan struct{})
	if c.current != nil {
		c.current.fail(errSuspended)
	}
	return true
}

// Resume ends a suspension, if there is one.
func (c *Consumer) Resume() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.resumed != nil {
		close(c.resumed)
		c.resumed = nil
	}
}

func (c *Consumer) awaitResume(ctx context.Context) error {
	var resumed chan struct{}
	c.locked(func() { resumed = c.resumed })
	if resumed != nil {
		select {
		case <-resumed:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}
