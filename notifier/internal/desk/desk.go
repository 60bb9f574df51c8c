// Package desk is what operators and producers do with notifications once they are accepted.
// Records reads them, Actions retries and cancels one, Eraser erases one, and Bulk does that to many.
// Portal lets a merchant in, and gives it a Merchant, which is those types as one merchant may use them.
// The other types look after hosts, rejected messages, ladders, the archive and the whole namespace.
package desk

import (
	"context"
	"log/slog"
	"time"

	"github.com/redial-notifier/redial/internal/ledger"
	"github.com/redial-notifier/redial/notifier/internal/archive"
	"github.com/redial-notifier/redial/notifier/internal/audit"
	"github.com/redial-notifier/redial/notifier/internal/copies"
	"github.com/redial-notifier/redial/notifier/internal/failure"
	"github.com/redial-notifier/redial/notifier/internal/health"
	"github.com/redial-notifier/redial/notifier/internal/keyring"
	"github.com/redial-notifier/redial/notifier/internal/settings"
	"github.com/redial-notifier/redial/notifier/internal/wait"
	"github.com/redial-notifier/redial/store"
	"github.com/redial-notifier/redial/tiers"
)

// Needs are what the desk works with.
type Needs struct {
	Settings    *settings.Current
	Store       *store.Store
	Ledger      ledger.Ledger // each subject is given its share
	Broker      *tiers.Broker
	Archive     *archive.Archive
	Copies      *copies.Copies
	Instance    *health.Instance
	Intake      Intake
	SigningKeys *keyring.Ring
	Trail       *audit.Trail
	DrainedUpTo func() int64 // see Ladders
	Log         *slog.Logger
}

// Desk has one type for each subject.
type Desk struct {
	Records  Records
	Actions  Actions
	Eraser   Eraser
	Bulk     Bulk
	Hosts    Hosts
	Rejected Rejected
	Ladders  Ladders
	Overview Overview
	Archive  Archive
	Sessions Sessions
	Portal   Portal
}

// New gives each subject what it uses.
func New(n Needs) Desk {
	records := Records{Settings: n.Settings, Store: n.Store, Archive: n.Archive, Copies: n.Copies, Trail: n.Trail, ScanTime: time.Second}
	overview := Overview{Settings: n.Settings, Store: n.Store, Broker: n.Broker, Instance: n.Instance, DrainedUpTo: n.DrainedUpTo}
	actions := Actions{Settings: n.Settings, Store: n.Store, Broker: n.Broker, Copies: n.Copies, Records: records, Trail: n.Trail, Log: n.Log}
	eraser := Eraser{Settings: n.Settings, Store: n.Store, Erasures: n.Ledger.Erasures, Heads: n.Ledger.Heads, Outbox: n.Ledger.Outbox,
		Repairs: n.Ledger.Repairs, Archive: n.Archive, Copies: n.Copies, Records: records, Trail: n.Trail}
	bulk := Bulk{Pins: n.Ledger.Pins, Records: records, Actions: actions, Eraser: eraser, Trail: n.Trail, MostArchived: 500_000}
	return Desk{
		Records:  records,
		Actions:  actions,
		Eraser:   eraser,
		Bulk:     bulk,
		Hosts:    Hosts{Settings: n.Settings, Keys: n.Copies.Keys, Store: n.Store, CatchUp: n.Ledger.CatchUp, Trail: n.Trail, Log: n.Log},
		Rejected: Rejected{Broker: n.Broker, Intake: n.Intake, Trail: n.Trail, Log: n.Log},
		Ladders:  Ladders{Settings: n.Settings, Store: n.Store, Broker: n.Broker, Overview: overview, DrainedUpTo: n.DrainedUpTo, Trail: n.Trail, Log: n.Log},
		Overview: overview,
		Archive:  Archive{Store: n.Store, Archive: n.Archive, Trail: n.Trail},
		Sessions: Sessions{Ledger: n.Ledger.ConsoleSessions, Redis: n.Instance.Redis},
		Portal: Portal{Settings: n.Settings, EncryptionKeys: n.Copies.Keys, Sessions: n.Ledger.PortalSessions, Throttle: n.Ledger.Throttle,
			Bulk: bulk, SigningKeys: n.SigningKeys, Trail: n.Trail},
	}
}

// Caller is who asks.
type Caller struct {
	Name    string
	OwnOnly bool // it sees only what it submitted
	// merchant is set for a merchant in the portal, which sees only its own notifications.
	merchant string
}

// sees is the one rule on who can reach which record. Every read, list and action passes it. A merchant's counts come from
// indexes and totals that have its exact name.
func (c Caller) sees(record store.Record) bool {
	return (!c.OwnOnly || record.Owner == c.Name) && (c.merchant == "" || record.Merchant == c.merchant)
}

// scope is the same for callers who see the same records. It is empty for one who sees all.
func (c Caller) scope() string {
	switch {
	case c.merchant != "":
		return merchantPrefix + c.merchant
	case c.OwnOnly:
		return "producer:" + c.Name
	}
	return ""
}

// checkLoaded takes what reading a notification gave, and returns nil if the caller may work with it, whole or damaged.
func (c Caller) checkLoaded(loaded copies.Loaded, err error) error {
	if err != nil && !failure.IsUnreadable(err) {
		return err
	}
	if !c.sees(loaded.Entry.Record) {
		return failure.ErrNotFound
	}
	return nil
}

// readSummary reads the namespace's counters, within a caller's patience.
func readSummary(ctx context.Context, from *store.Store) (store.Summary, error) {
	ctx, cancel := context.WithTimeout(ctx, wait.Patience)
	defer cancel()
	return from.Summary(ctx)
}
