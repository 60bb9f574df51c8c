package desk

// A pinned run first counts, and Redis keeps which records the count found. Each later request changes the oldest of those
// that are left. The script that changes a record also counts it, so the tally holds through lost answers and repeats.

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/redial-notifier/redial/internal/ledger"
	"github.com/redial-notifier/redial/notifier/internal/audit"
	"github.com/redial-notifier/redial/notifier/internal/failure"
	"github.com/redial-notifier/redial/notifier/internal/stored"
	"github.com/redial-notifier/redial/notifier/internal/wait"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
)

// sampleSize is how many of the records that are left a run names.
const sampleSize = 5

var errNoPin = fmt.Errorf("%w: pin: no such count is known, so the run cannot go on, and how many it has changed is not known; "+
	"a count is kept for an hour, unless Redis loses it or newer ones need the room", failure.ErrConflict)

// run is a pin with its job.
type run struct {
	ledger.Pin
	job
	name string
}

func (b Bulk) pinnedStep(ctx context.Context, caller Caller, asked job, request wire.Bulk) (wire.BulkResult, error) {
	r, err := b.openRun(ctx, caller, asked, request)
	if err != nil {
		return wire.BulkResult{}, err
	}
	var result wire.BulkResult
	switch {
	case request.DryRun:
		before := r.Matched
		err = b.count(ctx, caller, r)
		result.Matched = r.Matched - before
	case !r.Counted:
		err = &wire.InvalidError{Field: "pin", Reason: "is not counted yet; repeat the dry run until it is"}
	default:
		result, err = b.changeNext(ctx, caller, r)
		b.notePage(ctx, caller, r, result, err)
	}
	if err == nil {
		r.Pin, err = b.openPin(ctx, r.name, "", sampleSize)
	}
	if err == nil { // or else the tally in hand is out of date
		result.Run = r.present()
	}
	return result, err
}

// openRun reads the request's pin. Only a dry run with a filter makes one.
func (b Bulk) openRun(ctx context.Context, caller Caller, asked job, request wire.Bulk) (_ *run, err error) {
	switch {
	case !wire.IsID(request.Pin):
		return nil, &wire.InvalidError{Field: "pin", Reason: "must be 1 to 128 of A-Z a-z 0-9 _ - :"}
	case request.Cursor != "":
		return nil, &wire.InvalidError{Field: "cursor", Reason: "cannot be given together with pin, which keeps its own place"}
	}
	if err := request.Validate(); err != nil {
		return nil, err
	}
	// The first request must say what the job is. A later one may, and must then say the same.
	isSpelledOut, keys := asked != job{Action: asked.Action}, b.Records.Copies.Keys
	if isSpelledOut {
		if err := asked.check(); err != nil {
			return nil, err
		}
	}
	asked.Scope = caller.scope()
	toCreate, take := "", cmp.Or(request.Limit, defaultPageSize)
	if request.DryRun {
		take = 0
	}
	if request.DryRun && isSpelledOut {
		toCreate, err = asked.sealFor(keys, request.Pin)
		if err != nil {
			return nil, err
		}
	}
	r := &run{name: request.Pin}
	r.Pin, err = b.openPin(ctx, r.name, toCreate, take)
	if err == nil {
		r.job, err = openJob(keys, r.name, r.Request)
	}
	switch {
	case err != nil:
		return nil, err
	case r.Scope != asked.Scope:
		return nil, fmt.Errorf("%w: pin: was counted by another caller, so choose another name", failure.ErrConflict)
	case r.Action != asked.Action || isSpelledOut && !asked.isSame(r.job):
		return nil, fmt.Errorf("%w: pin: was counted for another action, filter or target", failure.ErrConflict)
	case isSpelledOut:
		r.job = asked // whose reference is not hashed
	}
	return r, nil
}

// notePage puts a request that changed some of a run's records in the audit trail. r is as it was before the request.
func (b Bulk) notePage(ctx context.Context, caller Caller, r *run, result wire.BulkResult, err error) {
	if r.Left > 0 {
		b.Trail.AddPart(ctx, audit.Part{AuditEntry: r.auditEntry(caller), Count: result.Changed, Pin: fmt.Sprint(r.name, " ", r.Began),
			IsFirst: r.Left == r.Matched, IsLast: result.Matched == r.Left && err == nil})
	}
}

func (b Bulk) openPin(ctx context.Context, name, request string, take int) (ledger.Pin, error) {
	ctx, cancel := context.WithTimeout(ctx, wait.Patience)
	defer cancel()
	return existing(b.Pins.Open(ctx, name, request, take))
}

func existing(pin ledger.Pin, err error) (ledger.Pin, error) {
	if err == nil && pin.Request == "" {
		err = errNoPin
	}
	return pin, err
}

// count goes on with a run's count for about a second. It goes newest first, so new submissions cannot keep it from ending.
func (b Bulk) count(ctx context.Context, caller Caller, r *run) error {
	for deadline := time.Now().Add(b.Records.ScanTime); !r.Counted; {
		records, cursor, err := b.Records.find(ctx, caller, wire.Query{Filter: r.Filter, Limit: wire.MaxBatch, Cursor: r.Cursor})
		if err != nil {
			return err
		}
		if r.Matched+len(records) > b.MostArchived && b.Records.reachesArchive(r.Filter) {
			return &wire.InvalidError{Field: "filter", Reason: fmt.Sprintf("matches more than %d, which is too many to bring back from the archive "+
				"in one run; narrow it, as with since and until", b.MostArchived)}
		}
		page := ledger.PinPage{Name: r.name, From: r.Cursor, To: cursor}
		if r.Action == actionErase { // or the pin would keep the reference for an hour after it was erased
			page.Request, _ = r.withHashedReference().sealFor(b.Records.Copies.Keys, r.name) // it was encoded before
		}
		for _, record := range withoutErased(records) {
			page.Entries = append(page.Entries, ledger.NewPinEntry(record))
			b.note(&page.PinNotes, record, r.To)
		}
		adding, cancel := context.WithTimeout(ctx, wait.Patience)
		r.Pin, err = existing(b.Pins.Add(adding, page))
		cancel()
		if err != nil || time.Now().After(deadline) {
			return err
		}
	}
	return nil
}

// note counts what an operator should know about a record before it is changed.
func (b Bulk) note(notes *ledger.PinNotes, record store.Record, to wire.Retarget) {
	if isScheduled(b.Records.Copies.Keys, record) {
		notes.Scheduled++
	}
	if to == (wire.Retarget{}) {
		return
	}
	before, readErr := stored.FromHead(b.Records.Copies.Keys, record)
	after, err := retarget(b.Records.Settings.Load(), before, to)
	if readErr != nil || err != nil { // the run will refuse it
		return
	}
	if losesCredentials(before, after) {
		notes.LoseCredentials++
	}
	if losesQuery(before, after) {
		notes.LoseQuery++
	}
}

// changeNext changes as many records as the request took from the pin.
func (b Bulk) changeNext(ctx context.Context, caller Caller, r *run) (_ wire.BulkResult, err error) {
	subjects := make([]subject, len(r.Next))
	for i, entry := range r.Next {
		subjects[i] = r.subjectOf(entry)
	}
	if r.Action == actionRetry {
		subjects, err = b.ordererFor(r.Filter).predecessorsFirst(ctx, subjects, func(ctx context.Context, record store.Record) (subject, bool, error) {
			entry := ledger.NewPinEntry(record)
			isLeft, err := b.Pins.IsLeft(ctx, r.name, entry)
			return r.subjectOf(entry), isLeft, err
		})
	}
	if err != nil {
		return wire.BulkResult{}, err
	}
	return b.change(ctx, caller, r.job, subjects[:min(len(subjects), len(r.Next))]) // those that predecessors displace stay in the pin
}

func (r *run) subjectOf(entry ledger.PinEntry) subject {
	counted := entry.Record()
	// A move of the pending and the exhausted must not miss one that went from the first to the second meanwhile.
	if counted.State == store.Pending && slices.Contains(r.Filter.States(), wire.Exhausted) {
		counted.State += "," + store.Exhausted
	}
	return subject{id: counted.ID, onlyStates: counted.State, onlyEpoch: &counted.Epoch, onlyCreated: counted.Created, pin: r.name, pinEntry: entry}
}

// passOver has a subject's pin, if it has one, count it as refused or, given no refusal, as gone.
func (b Bulk) passOver(ctx context.Context, s subject, refusal string) error {
	if s.pin == "" {
		return nil
	}
	if refusal != "" {
		refusal = s.id + ": " + refusal
	}
	ctx, cancel := context.WithTimeout(ctx, wait.Patience)
	defer cancel()
	return b.Pins.PassOver(ctx, s.pin, s.pinEntry, refusal)
}

func (r *run) present() wire.Run {
	var next []string
	for _, entry := range r.Next {
		next = append(next, entry.Record().ID)
	}
	return wire.Run{Filter: r.Filter, Retarget: wire.Retarget{NotifyURL: wire.MaskURL(r.To.NotifyURL), Origin: wire.MaskURL(r.To.Origin)},
		Counted: r.Counted, CountedAt: stored.Time(r.Began), Matched: r.Matched, Next: next,
		Scheduled: r.Scheduled, LoseCredentials: r.LoseCredentials, LoseQuery: r.LoseQuery,
		Left: r.Left, Changed: r.Changed, Held: r.Held, Skipped: r.Skipped, Refused: r.Refused, LastRefusal: r.Refusal}
}
