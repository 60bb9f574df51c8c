// Package tiers is Redial's use of RabbitMQ: the ladder of TTL queues, confirmed publishing and consuming.
// It carries bytes, and knows nothing of HTTP or Redis.
package tiers

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

const (
	maxRungs = 100
	maxWait  = 365 * 24 * time.Hour
)

// Ladder is the wait before each attempt.
type Ladder []time.Duration

// Validate refuses a ladder that RabbitMQ's TTL queues cannot carry.
func (l Ladder) Validate() error {
	if len(l) == 0 {
		return errors.New(`is empty; it needs one wait for each attempt, as in ["0s", "5s"]`)
	}
	if len(l) > maxRungs {
		return fmt.Errorf("has %d rungs, over the limit of %d", len(l), maxRungs)
	}
	for i, wait := range l {
		if wait < 0 || wait > maxWait || wait%time.Millisecond != 0 {
			return fmt.Errorf("entry %d is not a whole number of milliseconds from 0s to 365d", i+1)
		}
	}
	return nil
}

// Tiers returns the distinct waits that need a queue, shortest first.
func (l Ladder) Tiers() []time.Duration {
	tiers := slices.Compact(slices.Sorted(slices.Values(l)))
	return slices.DeleteFunc(tiers, func(wait time.Duration) bool { return wait == 0 })
}

// hops are the tiers that any delay is made from. They are declared on first use and never retired.
var hops = []time.Duration{
	250 * time.Millisecond, time.Second, 5 * time.Second, 30 * time.Second,
	5 * time.Minute, 30 * time.Minute, time.Hour, 6 * time.Hour, 12 * time.Hour,
}

// Hops returns the fixed tiers that any delay is made from, shortest first.
func Hops() []time.Duration { return slices.Clone(hops) }

// IsHop reports whether a tier is one of the fixed ones that any delay is made from.
func IsHop(tier time.Duration) bool { return slices.Contains(hops, tier) }

// Hop returns the largest fixed tier that does not overshoot, or zero if what remains is to be waited in memory.
func Hop(remaining time.Duration) time.Duration {
	for _, tier := range slices.Backward(hops) {
		if tier <= remaining {
			return tier
		}
	}
	return 0
}

// route prefers the rung's own tier, unless an outage has already used up a noticeable part of its wait.
func route(remaining, rung time.Duration) time.Duration {
	if rung > 0 && remaining > rung-time.Second {
		return rung
	}
	return Hop(remaining)
}
