package telemetry

import (
	"sync"

	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
)

// Tallies gather each host's attempts in memory. The next heartbeat carries them to Redis, so an attempt pays nothing for them.
type Tallies struct {
	mu     sync.Mutex
	byHost map[string]store.Tally
}

// Add counts an attempt, unless it was interrupted, which says nothing about the host.
func (t *Tallies) Add(host string, outcome wire.Outcome, errorText string) {
	if outcome == wire.OutcomeInterrupted {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byHost == nil {
		t.byHost = map[string]store.Tally{}
	}
	tally := t.byHost[host]
	tally.FailedLast = outcome != wire.OutcomeAcknowledged
	if tally.FailedLast {
		tally.Failed++
		tally.Error = errorText
	} else {
		tally.Acknowledged++
	}
	t.byHost[host] = tally
}

// Take returns what has gathered since the last call.
func (t *Tallies) Take() map[string]store.Tally {
	t.mu.Lock()
	defer t.mu.Unlock()
	taken := t.byHost
	t.byHost = nil
	return taken
}
