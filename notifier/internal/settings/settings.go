// Package settings is the checked config as the engine's parts use it: profiles, keys and limits. It does no I/O.
package settings

import (
	"cmp"
	"sync/atomic"
	"time"

	"github.com/redial-notifier/redial/internal/ledger"
	"github.com/redial-notifier/redial/internal/seal"
	"github.com/redial-notifier/redial/internal/webhook"
	"github.com/redial-notifier/redial/store"
)

// Current points to the settings in force. A reload swaps them whole, so a part loads them once for each piece of work.
type Current = atomic.Pointer[Settings]

// Settings never change once they are in force.
type Settings struct {
	Namespace string
	Version   string
	Grace     time.Duration

	Profiles       map[string]*Profile
	Tiers          []time.Duration // the distinct waits of all the ladders
	EachHost       HostLimits
	Hosts          map[string]HostLimits // by the host's canonical name
	Retention      time.Duration
	Archive        Archive
	MaxBodyBytes   int
	MaxPending     int
	Producers      []string // the names that an intake message's user_id can make its owner
	Alerts         Alerts
	Results        Results
	CatchUp        CatchUp
	Rules          map[string]Rule // by the host's canonical name
	HideReplies    bool            // keeps them out of logs, traces and alerts
	AuditRetention time.Duration
	// EncryptionKeys are those of the key file. The parts use them through a seal.Ring, which also follows the other instances.
	EncryptionKeys []*seal.Key
	KeptKeys       KeptKeys
	PortalURL      string // an origin; empty if there is no portal

	Warnings        []string // what is wrong but does not stop the rest from working
	Fingerprint     string   // equal on instances that have the same profiles and host limits
	KeysFingerprint string   // equal on instances that have the same signing keys
}

// Archive says how long an archived record stays in Redis, and in the database.
type Archive struct{ Hot, Keep time.Duration }

// HostLimits keep a host from being overrun.
type HostLimits struct {
	Concurrency int
	Rate        float64
}

// Alerts say where exhausted notifications are reported.
type Alerts struct {
	URL     string
	Profile string
	Quiet   time.Duration
}

// AlertOwner owns the notifications that are alerts. No token can have this name.
const AlertOwner = "redial:alerts"

// AlertsAbout reports whether the exhaustion of an owner's notification is to be reported. That of an alert never is.
func (s *Settings) AlertsAbout(owner string) bool { return s.Alerts.URL != "" && owner != AlertOwner }

// Results say where the end of each notification is reported.
type Results struct {
	Queue   bool
	URL     string
	Profile string
	Limit   int
}

// IsOn reports whether results go anywhere.
func (r Results) IsOn() bool { return r.Queue || r.URL != "" }

// OutboxLimit is what the store's scripts take as their Results.
func (r Results) OutboxLimit() int {
	if !r.IsOn() {
		return 0
	}
	return r.Limit
}

// CatchUp says when a host counts as failing, and how its waiting notifications are tried once it is back.
type CatchUp struct {
	FailingAfter  time.Duration
	ProbeInterval time.Duration
	Rate          float64
	Profiles      map[string]bool // those that have catch_up
}

// IsOn reports whether any profile has catch_up.
func (c CatchUp) IsOn() bool { return len(c.Profiles) > 0 }

// Limits returns a host's own limits, or else those of every host.
func (s *Settings) Limits(host string) HostLimits {
	own := s.Hosts[host]
	return HostLimits{Concurrency: cmp.Or(own.Concurrency, s.EachHost.Concurrency), Rate: cmp.Or(own.Rate, s.EachHost.Rate)}
}

// Means are what it takes to send one merchant's notifications under one profile.
type Means struct {
	Profile *Profile
	Sign    webhook.Signer // nil if the profile does not sign
	// Lacking is store.HoldProfile or store.HoldKey if the config lacks that. Nothing can then be sent.
	Lacking string
}

// MeansFor looks up a profile, and its key for a merchant.
func (s *Settings) MeansFor(profileName, merchant string) Means {
	profile := s.Profiles[profileName]
	if profile == nil {
		return Means{Lacking: store.HoldProfile}
	}
	sign, found := profile.Keys.signerFor(merchant, s.KeptKeys)
	if !found {
		return Means{Lacking: store.HoldKey}
	}
	return Means{Profile: profile, Sign: sign}
}

// Lacking says what a group of held records still waits for, or "" if it can be released.
func (s *Settings) Lacking(group store.Group, encryptionKeys *seal.Ring) string {
	if key := ledger.KeyAwaitedBy(group); key != "" {
		if encryptionKeys.Has(key) {
			return ""
		}
		return store.HoldSealed
	}
	lacking := s.MeansFor(group.Needs()).Lacking
	if lacking == store.HoldKey && group.LacksProfile() {
		return "" // the group has many merchants, and each one's key is looked for at its attempt
	}
	return lacking
}

// CloseIdleConnections is for settings that are no longer in force.
func (s *Settings) CloseIdleConnections() {
	for _, profile := range s.Profiles {
		profile.Sender.CloseIdle()
	}
}
