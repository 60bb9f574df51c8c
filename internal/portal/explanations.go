package portal

import (
	"net/http"
	"slices"

	"github.com/redial-notifier/redial/notifier/wire"
)

// stateName names a record's state as a merchant thinks of it. Its message is "state." and that name.
func stateName(record wire.Record) string {
	switch {
	case record.State == wire.Exhausted:
		return "failed"
	case record.State == wire.Cancelled:
		return "withdrawn"
	case record.State == wire.Delivered:
		return "delivered"
	case !record.Outcome.IsFailure():
		return "waiting"
	}
	return "retrying"
}

// explanationID returns the start of the ids of the messages that explain an outcome: ".title" says what happened,
// and ".text" what to do. status is zero if it is not known.
func explanationID(outcome wire.Outcome, status int) string {
	switch {
	case !slices.Contains(wire.Outcomes(), outcome): // a later release has written it
		return "why.interrupted"
	case outcome != wire.OutcomeStatus:
		return "why." + string(outcome)
	case status/100 == 3:
		return "why.redirect"
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return "why.denied"
	case status == http.StatusNotFound, status == http.StatusMethodNotAllowed, status == http.StatusGone:
		return "why.no_such_page"
	case status == http.StatusTooManyRequests:
		return "why.throttled"
	case status/100 == 4:
		return "why.refused"
	case status/100 == 5:
		return "why.server_error"
	}
	return "why.status"
}
