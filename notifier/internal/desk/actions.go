package desk

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/redial-notifier/redial/notifier/internal/copies"
	"github.com/redial-notifier/redial/notifier/internal/failure"
	"github.com/redial-notifier/redial/notifier/internal/settings"
	"github.com/redial-notifier/redial/notifier/internal/wait"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
	"github.com/redial-notifier/redial/tiers"
)

// The actions, as the history and the log name them.
const (
	actionRetry    = "retry"
	actionRetarget = "retarget"
	actionCancel   = "cancel"
)

// Operator is the part of *store.Store that Actions uses.
type Operator interface {
	Operate(context.Context, store.Operation) (store.Result, error)
}

// Actions retries, retargets and cancels notifications. Each action starts a new epoch, which makes every earlier message stale.
type Actions struct {
	Settings *settings.Current
	Store    Operator
	Broker   *tiers.Broker
	Copies   *copies.Copies
	Records  Records
	Log      *slog.Logger
}

// subject is the notification that an action is for.
type subject struct {
	id        string
	onlyState wire.State // if set, the action is skipped unless the record is still in this state
}

// Retry has a notification tried now, in any state, and at a new target if one is given.
func (a Actions) Retry(ctx context.Context, caller Caller, id string, to wire.Retarget) (wire.Record, error) {
	if err := checkRetarget(to); err != nil {
		return wire.Record{}, err
	}
	if _, err := a.retry(ctx, caller, subject{id: id}, to); err != nil {
		return wire.Record{}, err
	}
	return a.Records.Get(ctx, caller, id)
}

// Cancel ends a pending or exhausted notification.
func (a Actions) Cancel(ctx context.Context, caller Caller, id string) (wire.Record, error) {
	if _, err := a.cancel(ctx, caller, subject{id: id}); err != nil {
		return wire.Record{}, err
	}
	return a.Records.Get(ctx, caller, id)
}

func (a Actions) retry(ctx context.Context, caller Caller, s subject, to wire.Retarget) (changed bool, _ error) {
	// Check the broker first, so that a caller who gets 503 has changed nothing.
	waiting, cancel := context.WithTimeout(ctx, wait.Patience)
	defer cancel()
	if err := a.Broker.Await(waiting); err != nil {
		return false, err
	}
	for {
		result, err := a.makeDue(ctx, caller, s, to)
		if result.Verdict == store.Stale { // another operator was quicker, so the document must be read again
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
	loaded, giveBack, readErr := a.Copies.Borrow(ctx, s.id, false)
	defer giveBack()
	if err := caller.checkLoaded(loaded, readErr); err != nil {
		return store.Result{}, err
	}
	if readErr != nil {
		return store.Result{}, fmt.Errorf("%w: id: %w; if it is pending or exhausted, its message rebuilds it", failure.ErrConflict, readErr)
	}
	e, operation := loaded.Entry, newOperation(caller, s, actionRetry, loaded.Result.Now)
	moved, err := retarget(a.Settings.Load(), e, to)
	if err != nil {
		return store.Result{}, err
	}
	if moved.Notification.NotifyURL != e.Notification.NotifyURL {
		operation.Retarget = new(moved.ToRecord())
		operation.Event.Action, operation.Event.URL = actionRetarget, wire.MaskURL(e.Notification.NotifyURL)
	}
	return a.operate(ctx, operation)
}

func (a Actions) cancel(ctx context.Context, caller Caller, s subject) (changed bool, _ error) {
	loaded, err := a.Copies.LoadHead(ctx, s.id)
	if err := caller.checkLoaded(loaded, err); err != nil {
		return false, err
	}
	result, err := a.operate(ctx, newOperation(caller, s, actionCancel, loaded.Result.Now))
	return result.Verdict == store.Done, err
}

func newOperation(caller Caller, s subject, action string, now int64) store.Operation {
	return store.Operation{ID: s.id, Cancel: action == actionCancel, OnlyState: string(s.onlyState),
		Event: store.Event{Token: store.NewToken(), At: now, Operator: true, Action: action, By: caller.Name}}
}

func (a Actions) operate(ctx context.Context, operation store.Operation) (store.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, wait.Patience)
	defer cancel()
	result, err := a.Store.Operate(ctx, operation)
	switch result.Verdict {
	case store.Missing:
		err = failure.ErrNotFound
	case store.Conflict:
		err = fmt.Errorf("%w: state: %s is already delivered", failure.ErrConflict, operation.ID)
	case store.Done:
		a.Log.Info("action", "action", operation.Event.Action, "id", operation.ID, "by", operation.Event.By)
	}
	return result, err
}
