package deliverer

import (
	"time"

	"github.com/redial-notifier/redial/notifier/internal/failure"
	"github.com/redial-notifier/redial/store"
)

// outcome is what an attempt found or brought about. It is all that settle needs to know.
type outcome struct {
	kind outcomeKind
	// result is Redis's last answer about the record.
	result store.Result
	// rung is the wait of the rung that a failed request made the record climb to, and otherwise zero.
	rung time.Duration
	// reason says what is wrong with a bad notification.
	reason error
}

type outcomeKind int

const (
	// movedOn means that the record has left the version in hand, through this attempt or before it.
	// It was delivered, climbed a rung, was exhausted, or was changed by an operator.
	movedOn outcomeKind = iota
	// held means that the record is due but cannot be sent now. It waits in its host's line.
	held
	// early means that the record is not due yet.
	early
	// forgotten means that Redis has no record, or one that is behind the message.
	forgotten
	// undecided means that a request was made but did not move the record, which is still to be sent.
	undecided
	// bad means that this notification cannot be worked on, however often it is tried.
	bad
	// abandoned means that the instance is stopping, or has lost the message, while Redis is away.
	abandoned
)

// outcomeOf names what a script's answer means for the version in hand.
func outcomeOf(inHand store.Version, result store.Result, err error) outcome {
	o := outcome{result: result}
	switch {
	case failure.IsBad(err):
		o.kind, o.reason = bad, err
	case err != nil:
		o.kind = abandoned
	case result.Verdict == store.Conflict:
		o.kind, o.reason = bad, failure.ReusedID(inHand.ID)
	case result.Verdict == store.Missing:
		o.kind = forgotten
	case result.Verdict == store.Early:
		o.kind = early
	case result.Verdict == store.Held:
		o.kind = held
	case result.Verdict == store.Stale || result.Record.Version != inHand:
		o.kind = movedOn
	default:
		o.kind = undecided
	}
	return o
}
