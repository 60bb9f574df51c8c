// Package ledger is all of Redial's use of Redis that importers do not need, and that may therefore change between releases.
// It has a small type for each job. They work on the records of package store, and share that store's pipeline.
// Each change is one idempotent script in lua/, which states its inputs and results.
package ledger

import (
	"embed"

	"github.com/redial-notifier/redial/store"
)

//go:embed lua
var files embed.FS

// Ledger has one of each type, for the code that hands them out to the parts of the engine.
type Ledger struct {
	Archive         Archive
	AuditBuffer     AuditBuffer
	CatchUp         CatchUp
	ConsoleSessions ConsoleSessions
	Erasures        Erasures
	Followers       Followers
	Format          Format
	Heads           Heads
	Lines           Lines
	Losses          Losses
	Moves           Moves
	Outbox          Outbox
	Pins            Pins
	PortalSessions  PortalSessions
	Repairs         Repairs
	Resealing       Resealing
	SigningKeys     SigningKeys
	Throttle        Throttle
}

// New returns the ledger of a store's namespace. It can be used until that store is closed.
func New(records *store.Store) Ledger {
	runner := records.Runner()
	return Ledger{
		Archive:         Archive{runner},
		AuditBuffer:     AuditBuffer{runner},
		CatchUp:         CatchUp{runner},
		ConsoleSessions: ConsoleSessions{runner},
		Erasures:        Erasures{runner},
		Followers:       Followers{runner},
		Format:          Format{runner},
		Heads:           Heads{runner},
		Lines:           Lines{runner},
		Losses:          Losses{runner},
		Moves:           Moves{runner},
		Outbox:          Outbox{runner},
		Pins:            Pins{runner},
		PortalSessions:  PortalSessions{runner},
		Repairs:         Repairs{runner},
		Resealing:       Resealing{runner},
		SigningKeys:     SigningKeys{runner},
		Throttle:        Throttle{runner},
	}
}
