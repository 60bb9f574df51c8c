package storetest

import (
	"time"

	"github.com/redial-notifier/redial/store"
)

// The hosts of the sample records, and two times in milliseconds.
const (
	ShopHost  = "shop.example"
	OtherHost = "new.example"
	HourMS    = int64(time.Hour / time.Millisecond)
	FarFuture = int64(1) << 50
)

// Sample returns a record that has yet to be accepted.
func Sample(id string) store.Record {
	return store.Record{Version: store.Version{ID: id, Digest: "digest of " + id}, Host: ShopHost, Profile: "default", Merchant: "m1",
		Reference: "order " + id, Owner: "billing", Document: store.Document{Head: []byte(`{"head":1}`), Body: []byte("\x00\xff" + id)}}
}

// Gives checks a script's verdict, and returns the record that came with it.
func (b Bench) Gives(want store.Verdict) func(store.Result, error) store.Record {
	return func(result store.Result, err error) store.Record {
		b.T.Helper()
		Equal(b.T, "verdict", Must(result, err).Verdict, want)
		return result.Record
	}
}

// Submit leaves a record that is due after wait, and queued.
func (b Bench) Submit(record store.Record, wait time.Duration) store.Record {
	b.T.Helper()
	accepted := b.Gives(store.Accepted)(b.Accept(b.Ctx, store.Acceptance{Record: record, Wait: wait})())
	Equal(b.T, "queued", b.Queued(b.Ctx, accepted.Version), nil)
	return b.Record(record.ID)
}

// Record reads a record that must exist.
func (b Bench) Record(id string) store.Record {
	b.T.Helper()
	result, _, err := b.Get(b.Ctx, id, false)
	return b.Gives(store.Done)(result, err)
}

// History reads the events of a record that must exist.
func (b Bench) History(id string) []store.Event {
	result, events, err := b.Get(b.Ctx, id, true)
	b.Gives(store.Done)(result, err)
	return events
}

// LeaseOf asks for an hour, with a new token.
func LeaseOf(record store.Record) store.Lease {
	return store.Lease{Version: record.Version, Token: store.NewToken(), DurationMS: HourMS}
}

// TakeLease requires that the lease is granted.
func (b Bench) TakeLease(record store.Record) store.Lease {
	b.T.Helper()
	lease := LeaseOf(record)
	b.Gives(store.Leased)(b.Lease(b.Ctx, lease))
	return lease
}

// Ending is the result of a leased attempt.
func Ending(lease store.Lease, outcome string, last bool) store.Finish {
	return store.Finish{Version: lease.Version, Event: store.Event{Token: lease.Token, Outcome: outcome}, Last: last}
}

// Attempt leases a record and finishes it.
func (b Bench) Attempt(record store.Record, outcome string, last bool) store.Record {
	b.T.Helper()
	return Must(b.Finish(b.Ctx, Ending(b.TakeLease(record), outcome, last))).Record
}

// Retry is an operator's retry.
func Retry(id string) store.Operation {
	return store.Operation{ID: id, Event: store.Event{Token: store.NewToken(), Action: "retry", Operator: true, By: "ann"}}
}

// Cancel is an operator's cancel.
func Cancel(id string) store.Operation {
	return store.Operation{ID: id, Cancel: true, Event: store.Event{Token: store.NewToken(), Action: "cancel", Operator: true, By: "ann"}}
}

// Retarget moves a record to OtherHost.
func Retarget(record store.Record) store.Operation {
	operation := Retry(record.ID)
	record.Host, record.Head = OtherHost, []byte("at "+OtherHost)
	operation.Retarget, operation.Event.Action = &record, "retarget"
	return operation
}

// Follower is a Sample that waits for another record.
func Follower(id, after string) store.Record {
	record := Sample(id)
	record.After, record.Digest = after, record.Digest+" after "+after
	return record
}

// Hold has a record held for a reason.
func (b Bench) Hold(record store.Record, why string) store.Result {
	b.T.Helper()
	lease := LeaseOf(record)
	lease.Hold = why
	result, err := b.Lease(b.Ctx, lease)
	b.Gives(store.Held)(result, err)
	return result
}

// MakeOverdue makes a record that fell due some time ago.
func (b Bench) MakeOverdue(id string, by time.Duration) store.Record {
	record := Sample(id)
	record.State, record.Queued, record.Due = store.Pending, true, b.Now()-by.Milliseconds()
	b.Gives(store.Restored)(b.Restore(b.Ctx, record))
	return record
}

// Page scans to the end, and returns the ids.
func (b Bench) Page(scan store.Scan) (ids []string) {
	for {
		records := Must(b.Scan(b.Ctx, scan))
		for _, record := range records {
			ids, scan.Before = append(ids, record.ID), store.Position{Created: record.Created, ID: record.ID}
		}
		if len(records) < scan.Limit {
			return ids
		}
	}
}

// SweepAll sweeps as if no message could still surface.
func (b Bench) SweepAll(retention time.Duration) {
	for more := true; more; {
		more = Must(b.Sweep(b.Ctx, retention, FarFuture))
	}
}

// SweepUpTo sweeps with no retention, as if the workers had settled every message up to a time.
func (b Bench) SweepUpTo(passed int64) {
	for more := true; more; {
		more = Must(b.Sweep(b.Ctx, 0, passed))
	}
}

// BreakCycles searches to the end. It returns the ids that it freed, and how many scripts that took.
func (b Bench) BreakCycles() (freed []string, scripts int) {
	for more := true; more; scripts++ {
		some, again, err := b.Followers.BreakCycles(b.Ctx)
		Equal(b.T, "break cycles", err, nil)
		freed, more = append(freed, some...), again
	}
	return freed, scripts
}
