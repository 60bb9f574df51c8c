// Package failure sorts the engine's errors into two kinds, which call for opposite treatment.
// A bad notification is refused or set aside, so that it blocks nothing. A store that is away is waited for.
package failure

import (
	"errors"
	"fmt"

	"github.com/redial-notifier/redial/internal/scripts"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/tiers"
)

// The answers about one notification that callers of the engine tell apart.
var (
	ErrNotFound = errors.New("no such notification")
	ErrConflict = errors.New("conflict")
)

// ErrChanged is the conflict of an action that was meant for an earlier revision of its record.
var ErrChanged = fmt.Errorf("%w: if_revision: the notification has changed since it was shown", ErrConflict)

// ErrNoRejected is the answer about a rejected message that is not in its queue.
var ErrNoRejected = errors.New("no such rejected message")

// ErrNoKey is the answer about a signing key that its merchant does not have.
var ErrNoKey = errors.New("the merchant has no such key")

// ErrNotConfigured is the answer to a request that needs a config key which is not set. The error's text names the key.
var ErrNotConfigured = errors.New("not configured")

// ErrFull refuses a submission for now, because of limits.pending.
var ErrFull = errors.New("too many notifications are pending (limits.pending)")

// UnreadableError is a message or a record of one notification that cannot be decoded.
type UnreadableError struct{ Err error }

func (e *UnreadableError) Error() string { return e.Err.Error() }
func (e *UnreadableError) Unwrap() error { return e.Err }

// ReusedID is the conflict between a message and a record that have one id and different content.
func ReusedID(id string) error {
	return fmt.Errorf("%w: id: %s was given to other content while Redis had forgotten this notification", ErrConflict, id)
}

// IsBad reports whether an error is about one notification, so that trying again cannot cure it.
func IsBad(err error) bool {
	return is[*wire.InvalidError](err) || IsUnreadable(err) || is[*scripts.RecordError](err) || errors.Is(err, ErrConflict)
}

// IsUnreadable reports whether an error is an *UnreadableError.
func IsUnreadable(err error) bool { return is[*UnreadableError](err) }

// IsAway reports whether an error is about a store, so that the same call may succeed later.
func IsAway(err error) bool { return is[*scripts.AwayError](err) || is[*tiers.AwayError](err) }

func is[Kind error](err error) bool {
	_, found := errors.AsType[Kind](err)
	return found
}
