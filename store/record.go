package store

import "crypto/rand"

// The states of a record.
const (
	Pending   = "pending"
	Delivered = "delivered"
	Exhausted = "exhausted"
	Cancelled = "cancelled"
)

// Why a due record is held.
const (
	HoldBusy    = "busy"
	HoldPaused  = "paused"
	HoldRate    = "rate"
	HoldProfile = "profile"
	HoldKey     = "key"
	HoldAfter   = "after"
	HoldSealed  = "sealed" // is followed by a colon, and the id of the encryption key that the worker lacks
)

// Version names one state of one notification. Acceptance and each operator's action start an epoch,
// and each of a worker's transitions raises the step.
type Version struct {
	ID     string `msgpack:"id"`
	Digest string `msgpack:"digest"` // of the content as submitted
	State  string `msgpack:"state"`
	Epoch  int64  `msgpack:"epoch"`
	Step   int    `msgpack:"step"`
}

// Record is what Redis knows of a notification. Times are Unix milliseconds on Redis's clock.
type Record struct {
	Version
	Queued    bool  // a message of this version is confirmed, or none is needed
	Created   int64 // microseconds
	Due       int64
	Finished  int64
	Rung      int
	Attempts  int
	Host      string
	Profile   string
	Merchant  string
	Reference string
	Owner     string
	Outcome   string
	Error     string
	Held      string
	Operator  bool  // an operator asked for the next attempt
	Resume    int64 // when the ladder's own attempt is due, if an extra one fails
	// After is the id of a record that must not be pending when this one is sent. It is emptied to break a cycle.
	After string
	// Erased is when its content, its reference and its texts were removed, or zero.
	Erased int64

	Document
}

// ResultsOwner owns the records that carry results to a URL. They have a cap of their own, and give no result.
const ResultsOwner = "redial:results"

// Document is the notification itself, opaque to the store. Lists read only the head.
type Document struct {
	Head []byte
	Body []byte
}

// Event is an attempt or an operator's action. It is stored as an array, so the order of its fields is fixed.
type Event struct {
	_msgpack struct{} `msgpack:",as_array"` //nolint:unused // read by the encoder

	Token      string // of the lease or the action; tells a repeated script that it has run
	Number     int
	At         int64
	DurationMS int64
	Outcome    string
	Status     int
	RemoteIP   string
	Reply      string
	Error      string
	Operator   bool
	// URL is, for a retarget, the URL before it. An attempt has one only if it was moved, or ended after a retarget.
	URL    string
	Action string
	By     string

	ReplyCharset string // as the reply declared it; empty for none
	ReplyCut     bool   // Reply is only the start of it
	CatchUp      bool   // it was an extra attempt that a catch-up asked for
}

// NewToken makes the mark of one lease or action.
func NewToken() string { return rand.Text()[:8] }

// Verdict is a script's decision.
type Verdict string

// The verdicts. Each script states which it gives.
const (
	Accepted Verdict = "accepted"
	Repeated Verdict = "repeated" // the same content was accepted before
	Full     Verdict = "full"     // too many are pending
	Conflict Verdict = "conflict" // the id belongs to other content, or a delivered record cannot be cancelled
	Missing  Verdict = "missing"  // there is no record, or it is behind the message
	Stale    Verdict = "stale"    // the record has moved on
	Current  Verdict = "current"
	Early    Verdict = "early"
	Held     Verdict = "held"
	Leased   Verdict = "leased"
	Climbed  Verdict = "climbed" // to the next rung
	Restored Verdict = "restored"
	Skipped  Verdict = "skipped"
	Done     Verdict = "done"
	// Premature refuses a record that the first release would mishandle, while an instance of that is live.
	Premature Verdict = "premature"
)

// Result is a verdict with the record as the script left it, without its document.
type Result struct {
	Verdict Verdict
	Record  Record
	Now     int64
	Park    int64 // milliseconds to keep a held record's message away

	// These two are set only if the script has just ended the record.

	Followed    bool        // others wait for it, and can now be released
	OutboxEntry OutboxEntry // its result, which is left to the caller for some seconds; zero if there is none
}

// OutboxEntry is the report of a notification's end, as it waits in the outbox.
type OutboxEntry struct {
	Key    string `msgpack:"key"`
	Packed string `msgpack:"packed"` // opaque to importers
}
