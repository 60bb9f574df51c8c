// Package backstage declares what only Redial's own console, portal and daemon ask of the engine.
// notifier.Notifier.Backstage returns it. Being internal, it is no promise to importers, and can change between releases.
package backstage

import (
	"context"

	"github.com/redial-notifier/redial/notifier/wire"
)

// Engine is the whole of it.
type Engine interface {
	Portal

	// HasDatabase reports whether the options name one.
	HasDatabase() bool
	// Health says at once which stores are away or have lost data. latest is the error of a call that has just failed, or nil.
	Health(latest error) Health
	// AddToAudit keeps an entry about something that happened outside the engine, such as a sign-in, and gives it the time.
	// An entry with no By is anonymous, and of very many of those only the count is kept.
	AddToAudit(ctx context.Context, entry wire.AuditEntry)
	// ShareEndedSessions lets the consoles of all instances agree on which sessions have ended. It adds some names, each with the
	// Unix millisecond until which it matters, and returns all that Redis has.
	ShareEndedSessions(ctx context.Context, added map[string]int64) (all map[string]int64, _ error)
}

// Health is what an instance knows of the stores without asking them.
type Health struct {
	Outages []wire.Outage
	Losses  []string // what each wire.OneCopy means, in words
}
