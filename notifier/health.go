package notifier

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"
)

// health is what an instance knows of itself and of Redis.
type health struct {
	stopping atomic.Bool
	// passed is a time on Redis's clock up to which all instances have settled every message that reached them.
	passed atomic.Int64
	// awake is when the process was last seen running, and resumed when that was last news.
	awake, resumed atomic.Pointer[time.Time]

	mu            sync.Mutex
	redisUp       bool
	redisError    error
	redisFailedAt time.Time
	loggedAt      time.Time
	redisWarnings []string
	configProblem string
}

// Ready returns nil while the instance is connected to both stores and consuming, and otherwise what it waits for.
func (n *Notifier) Ready() error {
	if n.health.stopping.Load() {
		return errors.New("stopping")
	}
	if err := errors.Join(n.broker.Err(), n.health.redisErr()); err != nil {
		return err
	}
	// An instance whose intake is stuck still delivers, and still accepts over HTTP.
	if _, consuming := n.ready.Oldest(); !consuming || !n.intake.Started() {
		return errors.New("RabbitMQ: not consuming yet")
	}
	return nil
}

// SetConfigProblem says, in the status and the metrics, why the config file is not wholly in force. "" clears it.
func (n *Notifier) SetConfigProblem(problem string) {
	n.health.mu.Lock()
	defer n.health.mu.Unlock()
	n.health.configProblem = problem
}

func (h *health) problems() (config string, redis []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.configProblem, h.redisWarnings
}

func (h *health) redisErr() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.redisUp && h.redisError == nil {
		return errors.New("Redis: not connected yet")
	}
	return h.redisError
}

func (h *health) noteRedisFailure(log *slog.Logger, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.redisUp, h.redisError, h.redisFailedAt = false, err, time.Now()
	if time.Since(h.loggedAt) > 30*time.Second && !h.stopping.Load() {
		log.Warn("waiting for Redis", "error", err)
		h.loggedAt = time.Now()
	}
}

// noteRedisUp reports whether that is news.
func (h *health) noteRedisUp() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	news := !h.redisUp
	h.redisUp, h.redisError = true, nil
	return news
}

func (h *health) setRedisWarnings(warnings []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.redisWarnings = warnings
}

// redisSteady reports whether every worker has had time to repeat a script that failed.
func (h *health) redisSteady() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return time.Since(h.redisFailedAt) > 2*time.Second
}

// suspension is the shortest pause of the whole process, by SIGSTOP or a stalled machine, that excuses a timeout.
const suspension = time.Second

func (h *health) noteAwake(context.Context) error {
	now := time.Now()
	if last := h.awake.Load(); last == nil || now.Sub(*last) > suspension {
		h.resumed.Store(&now)
	}
	h.awake.Store(&now)
	return nil
}

func (h *health) suspendedSince(start time.Time) bool {
	// The caller may be the first to wake.
	return time.Since(*h.awake.Load()) > suspension || h.resumed.Load().After(start)
}
