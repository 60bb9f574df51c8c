package wire

import "time"

// RejectedAtIntake is the State of a Result about an intake message that was set aside. No record has it.
const RejectedAtIntake State = "rejected"

// Result tells a producer that a notification has ended. It is the record at that moment, without its body and headers.
// One that is RejectedAtIntake has only ResultID, State, LastError and, if that could be read, ID.
type Result struct {
	// ResultID is the same on a repeat, and new when a replayed notification ends again.
	ResultID string `json:"result_id"`
	Record
}

// ResultBacklog counts the results that have not reached the producer.
type ResultBacklog struct {
	Limit         int       `json:"limit"`    // of the outbox, the queue and the URL, each by itself
	Outbox        int       `json:"outbox"`   // in Redis, on their way to the queue or the URL
	InQueue       int       `json:"in_queue"` // that no consumer has taken
	ForURL        int       `json:"for_url"`  // that the URL has not acknowledged
	Dropped       int       `json:"dropped"`  // so far, because of the limit
	LastDroppedAt time.Time `json:"last_dropped_at,omitzero"`
}
