package console

import (
	"cmp"
	"html/template"
	"time"

	"github.com/redial-notifier/redial/internal/readable"
	"github.com/redial-notifier/redial/internal/web"
	"github.com/redial-notifier/redial/internal/webhook"
	"github.com/redial-notifier/redial/internal/words"
	"github.com/redial-notifier/redial/notifier/wire"
)

// None of these returns template.HTML, so all that they write is escaped.
var functions = template.FuncMap{
	"plural":       words.Plural,
	"relative":     func(at time.Time) string { return relative(time.Until(at)) },
	"otherReading": readable.OtherReading,
	"cause":        cause, "outcomes": wire.Outcomes,
	"schemes": webhook.Schemes, "unusedKey": func() string { return words.UnusedKey }, "noOverlap": func() string { return words.NoOverlap },
	"heldBecause": words.HeldBecause, "warnings": words.Warnings, "exceptions": words.Exceptions, "moveTarget": words.MoveTarget,
	"archiveBacklog": words.ArchiveBacklog, "reportCaveat": words.ReportCaveat, "groupings": wire.Groupings,
	"encryptionKeyUse": words.EncryptionKeyUse, "resealing": words.Resealing, "erasure": func() string { return words.Erasure },
	"hostRule": words.HostRule, "catchUpProgress": words.CatchUpProgress, "brokeCycle": func() string { return words.BrokeCycle },
}

// relative is the coarser the further away a time is.
func relative(until time.Duration) string {
	span, unit := until.Abs(), time.Second
	switch {
	case span < time.Second:
		return "now"
	case span >= 24*time.Hour:
		unit = time.Hour
	case span >= 10*time.Minute:
		unit = time.Minute
	}
	if until > 0 {
		return "in " + wire.Duration(span.Truncate(unit)).String()
	}
	return wire.Duration(span.Truncate(unit)).String() + " ago"
}

// filtered is a path with a filter as its query.
func filtered(path string, filter wire.Filter) string {
	return web.WithQuery(path, wire.Query{Filter: filter}.Values())
}

var causes = map[wire.Outcome]string{
	wire.OutcomeAcknowledged: "Acknowledged", wire.OutcomeStatus: "Bad status", wire.OutcomeNotAcknowledged: "Not acknowledged",
	wire.OutcomeTimeout: "Timeout", wire.OutcomeDNS: "DNS failure", wire.OutcomeConnect: "Connection failure",
	wire.OutcomeTLS: "TLS failure", wire.OutcomeBlocked: "Blocked address", wire.OutcomeInterrupted: "Interrupted",
	wire.OutcomeRetired: "Retired host",
}

func cause(outcome wire.Outcome) string { return cmp.Or(causes[outcome], string(outcome)) }
