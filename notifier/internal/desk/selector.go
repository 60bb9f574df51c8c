package desk

import (
	"context"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/redial-notifier/redial/internal/database"
	"github.com/redial-notifier/redial/internal/seal"
	"github.com/redial-notifier/redial/notifier/internal/stored"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
)

// selector is a filter that has been checked, with each of its values as the records spell it.
type selector struct {
	wire.Filter
	states []wire.State
	caller Caller
	keys   *seal.Ring
}

func (r Records) newSelector(ctx context.Context, caller Caller, query wire.Query) (s selector, err error) {
	if err := query.Validate(); err != nil {
		return s, err
	}
	s = selector{Filter: query.Filter, states: query.States(), caller: caller, keys: r.Copies.Keys}
	if s.Host != "" {
		s.Host, err = wire.ParseHost(s.Host)
		if err != nil {
			return s, err
		}
	}
	if profile := trimPasted(s.Profile); profile != "" {
		s.Profile = profile
	}
	if caller.merchant != "" { // asStored would go by what other merchants have
		s.Merchant = caller.merchant
		return s, nil
	}
	s.Merchant, err = r.asStored(ctx, s.Merchant, store.Scan{Merchant: s.Merchant}, s.stateList())
	if err != nil {
		return s, err
	}
	s.Reference, err = r.asStored(ctx, s.Reference, store.Scan{Reference: s.Reference}, s.stateList())
	return s, err
}

// reachesArchive reports whether a filter can take records that have left Redis.
func (r Records) reachesArchive(filter wire.Filter) bool {
	return r.Archive.Covers(selector{states: filter.States()}.scan())
}

// asStored drops the space around a pasted value, unless a record has that very value. It never returns a wider filter.
func (r Records) asStored(ctx context.Context, value string, exact store.Scan, states string) (string, error) {
	trimmed := trimPasted(value)
	if trimmed == value || trimmed == "" {
		return value, nil
	}
	if count, err := r.Store.Count(ctx, exact); err != nil || count > 0 {
		return value, err
	}
	exact.State, exact.Limit = states, 1 // the archive is asked only if the filter needs it anyway
	if count, err := r.Archive.CountRows(ctx, database.Scan{Scan: exact}); err != nil || count > 0 {
		return value, err
	}
	return trimmed, nil
}

// trimPasted also drops what has no width, as chat programs and spreadsheets add that.
func trimPasted(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) })
}

// stateList is the selector's states as the store takes them.
func (s selector) stateList() string {
	names := make([]string, len(s.states))
	for i, state := range s.states {
		names[i] = string(state)
	}
	return strings.Join(names, ",")
}

// scan reads the narrowest index that has all of the selector's records.
func (s selector) scan() database.Scan {
	scan := store.Scan{State: s.stateList(), Host: s.Host, Merchant: s.Merchant, Reference: s.Reference}
	if !s.Since.IsZero() {
		scan.Since = roundUpToMicro(s.Since)
	}
	if !s.Until.IsZero() {
		scan.Before.Created = roundUpToMicro(s.Until)
	}
	return database.Scan{Scan: scan, ReferencePrefix: s.ReferencePrefix}
}

// roundUpToMicro returns a bound on the time of creation. It is never zero, which would stand for none.
func roundUpToMicro(at time.Time) int64 { return max(at.Add(time.Microsecond-1).UnixMicro(), 1) }

// isIndexed reports whether the selector takes every record that its scan gives. Only the archive has an index of prefixes.
func (s selector) isIndexed() bool {
	indexed := wire.Filter{Since: s.Since, Until: s.Until}
	switch {
	case s.Reference != "":
		indexed.Reference = s.Reference
	case s.ReferencePrefix != "":
		indexed.State, indexed.ReferencePrefix = s.State, s.ReferencePrefix
	case s.Merchant != "":
		indexed.State, indexed.Merchant = s.State, s.Merchant
	default:
		indexed.State, indexed.Host = s.State, s.Host
	}
	return s.Filter == indexed && !s.caller.OwnOnly
}

// takes checks all but the times, which the scan does. A record with no state is only a leftover of an index.
func (s selector) takes(record store.Record) bool {
	is := func(wanted, actual string) bool { return wanted == "" || wanted == actual }
	return record.State != "" && s.caller.sees(record) && (len(s.states) == 0 || slices.Contains(s.states, wire.State(record.State))) &&
		is(s.Host, record.Host) && is(s.Merchant, record.Merchant) && is(s.Reference, record.Reference) &&
		strings.HasPrefix(record.Reference, s.ReferencePrefix) && is(s.Profile, record.Profile) && is(string(s.Outcome), record.Outcome) && (!s.Attempted || s.isAttempted(record)) &&
		(s.Scheduled == "" || isScheduled(s.keys, record) == (s.Scheduled == wire.ScheduledOnly))
}

// isAttempted leaves out, for a merchant, a first attempt that is still in flight: the portal lists these as failing.
func (s selector) isAttempted(record store.Record) bool {
	return record.Attempts > 0 && (s.caller.merchant == "" || wire.Outcome(record.Outcome).IsFailure())
}

func isScheduled(keys *seal.Ring, record store.Record) bool {
	if record.State != store.Pending { // spares the decoding
		return false
	}
	e, _ := stored.FromHead(keys, record) // a damaged one has no schedule
	return e.IsScheduled(time.Now())
}
