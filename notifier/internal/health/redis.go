// Package health is what an instance knows of itself: whether Redis answers, whether it is ready, and whether it was frozen.
package health

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/redial-notifier/redial/notifier/internal/failure"
	"github.com/redial-notifier/redial/notifier/internal/wait"
	"github.com/redial-notifier/redial/store"
)

// Redis follows whether Redis answers, as the parts that call it find. It logs an outage once for all of them.
type Redis struct {
	Log *slog.Logger
	// RetryPause is the time between two tries of a script.
	RetryPause time.Duration

	mu       sync.Mutex
	up       bool
	err      error
	failedAt time.Time
	loggedAt time.Time
	warnings []string
	losses   store.Losses
}

// Err returns nil while Redis answers.
func (r *Redis) Err() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.up && r.err == nil {
		return errors.New("Redis: not connected yet")
	}
	return r.err
}

// NoteFailure records a call that Redis did not answer, unless it was the end of ctx that cut the call short.
func (r *Redis) NoteFailure(ctx context.Context, err error) {
	if ctx.Err() != nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.up, r.err, r.failedAt = false, err, time.Now()
	if time.Since(r.loggedAt) > 30*time.Second {
		r.Log.Warn("waiting for Redis", "error", err)
		r.loggedAt = time.Now()
	}
}

// NoteAnswer records that Redis has answered.
func (r *Redis) NoteAnswer() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.up {
		r.Log.Info("connected to Redis")
	}
	r.up, r.err = true, nil
}

// Steady reports whether every worker has had time to repeat a script that failed.
func (r *Redis) Steady() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return time.Since(r.failedAt) > 2*time.Second
}

// SetWarnings replaces what is known to be wrong with Redis's own setup, and logs what is new.
func (r *Redis) SetWarnings(warnings []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, warning := range warnings {
		if !slices.Contains(r.warnings, warning) {
			r.Log.Warn(warning)
		}
	}
	r.warnings = warnings
}

// Warnings returns what SetWarnings was last given.
func (r *Redis) Warnings() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.warnings
}

// SetLosses keeps what Redis last said of the stores' losses.
func (r *Redis) SetLosses(losses store.Losses) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.losses = losses
}

// Losses returns what SetLosses was last given.
func (r *Redis) Losses() store.Losses {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.losses
}

// Script is one call to Redis that is safe to repeat.
type Script func(context.Context) (store.Result, error)

// RetryUntilAnswered repeats a script while Redis is away, until ctx ends.
// The end of ctx does not cut short a try that is under way, so that a stop abandons no lease that Redis has granted.
func (r *Redis) RetryUntilAnswered(ctx context.Context, script Script) (store.Result, error) {
	for {
		result, err := script(wait.Patient())
		if !failure.IsAway(err) {
			return result, err
		}
		r.NoteFailure(ctx, err)
		if wait.For(ctx, r.RetryPause) != nil {
			return result, err
		}
	}
}
