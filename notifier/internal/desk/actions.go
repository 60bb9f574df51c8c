package desk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"

	"github.com/redial-notifier/redial/internal/ledger"
	"github.com/redial-notifier/redial/notifier/internal/audit"
	"github.com/redial-notifier/redial/notifier/internal/copies"
	"github.com/redial-notifier/redial/notifier/internal/failure"
	"github.com/redial-notifier/redial/notifier/internal/settings"
	"github.com/redial-notifier/redial/notifier/internal/stored"
	"github.com/redial-notifier/redial/notifier/internal/wait"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
	"github.com/redial-notifier/redial/tiers"
)

// The actions, as the history, the log and the audit trail name them.
const (
	actionRetry    = "retry"
	actionRetarget = stored.ActionRetarget
	actionCancel   = "cancel"
	actionErase    = "erase"
)

// errUnanswered ends the error of an action whose script may have run.
var errUnanswered = errors.New("is not known")

// ActionStore is the part of *store.Store that Actions uses.
type ActionStore interface {
	Operate(context.Context, store.Operation) (store.Result, error)
	Hosts(ctx context.Context, only string) ([]store.Host, error)
}

// Actions retries, retargets and cancels notifications. Each action starts a new epoch, which makes every earlier message stale.
type Actions struct {
	Settings *settings.Current
	Store    ActionStore
	Broker   *tiers.Broker
	Copies   *copies.Copies
	Records  Records
	Trail    *audit.Trail
	Log      *slog.Logger
}

// Shown is a notification as its operator saw it.
type Shown struct {
	ID       string
	Revision string // if set, the action is a conflict unless the record still has it
}

// subject is the notification that an action is for. The action is skipped unless the record is as the other fields say.
type subject struct {
	id          string
	onlyStates  string // with commas; any if empty
	onlyEpoch   *int64
	onlyCreated int64  // keeps a retry from a later notification with the same id; any if zero
	pin         string // counts what becomes of it
	pinEntry    ledger.PinEntry
	after       string // the id of another subject of the same page, which is to be changed first
}

func (s Shown) subject() (subject, error) {
	if s.Revision == "" {
		return subject{id: s.ID}, nil
	}
	state, digits, _ := strings.Cut(s.Revision, "-")
	epoch, err := strconv.ParseInt(digits, 10, 64)
	if err != nil || !slices.Contains(wire.States(), wire.State(state)) {
		return subject{}, &wire.InvalidError{Field: "if_revision", Reason: "is not the revision of a record"}
	}
	return subject{id: s.ID, onlyStates: state, onlyEpoch: &epoch}, nil
}

// Retry has a notification tried now, in any state, and at a new target if one is given.
// The record that it returns says if the attempt is held.
func (a Actions) Retry(ctx context.Context, caller Caller, shown Shown, to wire.Retarget) (wire.Record, error) {
	s, err := shown.subject()
	if err := cmp.Or(err, checkRetarget(to)); err != nil {
		return wire.Record{}, err
	}
	changed, err := a.retry(ctx, caller, s, to)
	a.noteSingle(ctx, caller, job{Action: actionRetry, To: to}, s.id, changed, err)
	if err != nil && changed {
		err = fmt.Errorf("the retry is recorded and will be sent, so do not repeat it, but its second copy is not confirmed: %w", err)
	}
	if err != nil {
		return wire.Record{}, err
	}
	record, err := a.report(ctx, caller, shown, changed)
	if err == nil && record.State == wire.Pending && record.Held == "" {
		record.Held = a.obstacle(ctx, record)
	}
	return record, err
}

// noteSingle puts an action on one notification in the audit trail, if it was made or may have been.
// A producer is a program, and its cancels are ordinary traffic, so those are only in the history.
func (a Actions) noteSingle(ctx context.Context, caller Caller, j job, id string, changed bool, err error) {
	entry := j.auditEntry(caller)
	entry.Target = id
	if errors.Is(err, errUnanswered) {
		entry.Detail = strings.TrimSpace(entry.Detail + " (Redis did not answer, so it may not have been done)")
	} else if !changed {
		return
	}
	if !caller.OwnOnly {
		a.Trail.Add(ctx, entry)
	}
}

// obstacle says why a worker is going to hold a record that is due, if that can be told already.
func (a Actions) obstacle(ctx context.Context, record wire.Record) string {
	if lacking := a.Settings.Load().MeansFor(record.Profile, record.Merchant).Lacking; lacking != "" {
		return lacking
	}
	ctx, cancel := context.WithTimeout(ctx, wait.Patience)
	defer cancel()
	if record.After != "" {
		predecessor, _ := a.Copies.LoadHead(ctx, record.After)
		owner := predecessor.Entry.Owner
		// This repeats can_follow in predecessor.lua, so the two must change together.
		isAnothers := owner != record.SubmittedBy && owner != "" && record.SubmittedBy != ""
		if predecessor.Entry.State == store.Pending && !isAnothers {
			return store.HoldAfter
		}
	}
	if record.Host == "" { // a damaged record has none, and the store would take that for all hosts
		return ""
	}
	if hosts, err := a.Store.Hosts(ctx, record.Host); err == nil && hosts[0].Paused {
		return store.HoldPaused
	}
	return ""
}

// Cancel ends a pending or exhausted notification.
func (a Actions) Cancel(ctx context.Context, caller Caller, shown Shown) (wire.Record, error) {
	s, err := shown.subject()
	if err != nil {
		return wire.Record{}, err
	}
	loaded, err := a.Copies.FindHead(ctx, s.id)
	if err := caller.checkLoaded(loaded, err); err != nil {
		return wire.Record{}, err
	}
	if loaded.IsArchived {
		if err := a.bringBack(ctx, s.id); err != nil {
			return wire.Record{}, err
		}
	}
	changed, err := a.cancel(ctx, caller, s)
	a.noteSingle(ctx, caller, job{Action: actionCancel}, s.id, changed, err)
	if err != nil {
		return wire.Record{}, err
	}
	return a.report(ctx, caller, shown, changed)
}

// bringBack puts an archived notification in Redis, where the scripts can judge an action on it.
func (a Actions) bringBack(ctx context.Context, id string) error {
	loaded, giveBack, err := a.Copies.Find(ctx, copies.Wanted{ID: id, WithHistory: true})
	defer giveBack()
	if err != nil || !loaded.IsArchived {
		return err
	}
	return a.Copies.BringBack(ctx, loaded)
}

// report returns the record after an action, or says what kept the action from being made.
func (a Actions) report(ctx context.Context, caller Caller, shown Shown, changed bool) (wire.Record, error) {
	record, err := a.Records.Get(ctx, caller, shown.ID)
	switch {
	case err != nil && changed:
		return record, fmt.Errorf("the change was made, but its record could not be read afterwards: %w", err)
	case err == nil && !changed && shown.Revision != "" && shown.Revision != record.Revision:
		return wire.Record{}, fmt.Errorf("%w and is %s now, so nothing was done", failure.ErrChanged, record.State)
	}
	return record, err
}

// retry may report a change together with an error, which is then about the message alone.
func (a Actions) retry(ctx context.Context, caller Caller, s subject, to wire.Retarget) (changed bool, _ error) {
	// Check the broker first, so that nothing is changed while it is known to be away.
	waiting, cancel := context.WithTimeout(ctx, wait.Patience)
	defer cancel()
	if err := a.Broker.Await(waiting); err != nil {
		return false, err
	}
	for {
		result, err := a.makeDue(ctx, caller, s, to)
		// If another operator was quicker, or the record has just moved to the archive, it must be read again.
		if result.Verdict == store.Stale || result.Verdict == store.Missing {
			continue
		}
		if err != nil || result.Verdict != store.Done {
			return false, err
		}
		return true, a.Copies.EnqueueStored(ctx, s.id)
	}
}

// makeDue changes the record for a retry, and its document too if that moves it to a new target.
func (a Actions) makeDue(ctx context.Context, caller Caller, s subject, to wire.Retarget) (store.Result, error) {
	// Reading the body checks it. If it is damaged, a new epoch would make the message, its only whole copy, stale.
	loaded, giveBack, readErr := a.Copies.Find(ctx, copies.Wanted{ID: s.id, WithHistory: a.Copies.Archive.IsOn()})
	defer giveBack()
	if err := caller.checkLoaded(loaded, readErr); err != nil {
		return store.Result{}, err
	}
	if readErr != nil {
		return store.Result{}, fmt.Errorf("%w: id: %w; if it is pending or exhausted, its message rebuilds it", failure.ErrConflict, readErr)
	}
	if loaded.Entry.Erased != 0 {
		return store.Result{}, fmt.Errorf("%w: id: %s has been erased, so there is nothing to send", failure.ErrConflict, s.id)
	}
	if s.onlyCreated != 0 && s.onlyCreated != loaded.Entry.Created { // the one that was meant is gone
		return store.Result{}, failure.ErrNotFound
	}
	e, current, operation := loaded.Entry, a.Settings.Load(), newOperation(caller, s, actionRetry)
	moved, err := retarget(current, e, to)
	if err != nil {
		return store.Result{}, err
	}
	if moved.Notification.NotifyURL != e.Notification.NotifyURL {
		operation.Retarget = new(moved.ToRecord())
		operation.Event.Action, operation.Event.URL = actionRetarget, e.SealText(wire.MaskURL(e.Notification.NotifyURL))
	}
	operation.Host, operation.HostAsOf = current.Route(moved.Target).Host, e.Epoch
	operation.LacksMeans = current.MeansFor(e.Profile, e.Merchant).Lacking != "" || e.MissingKey != ""
	if loaded.IsArchived {
		if err := a.Copies.BringBack(ctx, loaded); err != nil {
			return store.Result{}, err
		}
	}
	return a.operate(ctx, operation)
}

// cancel leaves it to its caller to check that the record is one that the caller may see.
func (a Actions) cancel(ctx context.Context, caller Caller, s subject) (changed bool, _ error) {
	result, err := a.operate(ctx, newOperation(caller, s, actionCancel))
	return result.Verdict == store.Done, err
}

func newOperation(caller Caller, s subject, action string) store.Operation {
	return store.Operation{ID: s.id, Cancel: action == actionCancel, OnlyState: s.onlyStates, OnlyEpoch: s.onlyEpoch, Pin: s.pin,
		PinEntry: string(s.pinEntry), AtNow: true, Event: store.Event{Token: store.NewToken(), Operator: true, Action: action, By: caller.Name}}
}

func (a Actions) operate(ctx context.Context, operation store.Operation) (store.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, wait.Patience)
	defer cancel()
	operation.OutboxLimit = a.Settings.Load().Results.OutboxLimit()
	result, err := a.Store.Operate(ctx, operation)
	switch {
	case failure.IsAway(err):
		err = fmt.Errorf("%w; whether %s was changed %w", err, operation.ID, errUnanswered)
	case result.Verdict == store.Missing:
		err = failure.ErrNotFound
	case result.Verdict == store.Conflict:
		err = fmt.Errorf("%w: state: %s is already delivered", failure.ErrConflict, operation.ID)
	case result.Verdict == store.Done:
		a.Log.Info("action", "action", operation.Event.Action, "id", operation.ID, "by", operation.Event.By)
	}
	return result, err
}
