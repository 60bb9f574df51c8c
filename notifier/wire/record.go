package wire

import "time"

// State is where a notification stands.
type State string

// The states. Every accepted notification leaves Pending in the end.
const (
	Pending   State = "pending"
	Delivered State = "delivered"
	Exhausted State = "exhausted"
	Cancelled State = "cancelled"
)

// States lists every state.
func States() []State { return []State{Pending, Delivered, Exhausted, Cancelled} }

// Outcome is how an attempt ended.
type Outcome string

// The outcomes. Only OutcomeAcknowledged delivers, and only OutcomeInterrupted uses no rung.
const (
	OutcomeAcknowledged    Outcome = "acknowledged"
	OutcomeStatus          Outcome = "status"
	OutcomeNotAcknowledged Outcome = "not_acknowledged"
	OutcomeTimeout         Outcome = "timeout"
	OutcomeDNS             Outcome = "dns"
	OutcomeConnect         Outcome = "connect"
	OutcomeTLS             Outcome = "tls"
	OutcomeBlocked         Outcome = "blocked"
	OutcomeInterrupted     Outcome = "interrupted"
	// OutcomeRetired is that of a record that was exhausted with no request, because the config has retired its host.
	OutcomeRetired Outcome = "retired"
)

// Outcomes lists every outcome.
func Outcomes() []Outcome {
	return []Outcome{OutcomeAcknowledged, OutcomeStatus, OutcomeNotAcknowledged, OutcomeTimeout,
		OutcomeDNS, OutcomeConnect, OutcomeTLS, OutcomeBlocked, OutcomeInterrupted, OutcomeRetired}
}

// IsFailure is false for OutcomeAcknowledged, and for the empty outcome of a notification that has had no attempt.
func (o Outcome) IsFailure() bool { return o != "" && o != OutcomeAcknowledged }

// Record is a notification and what has become of it, with its credentials masked.
// In a list it has no body and no history.
type Record struct {
	Notification
	// BodyText is the body decoded by the charset that its content type declares, where that reads differently from Body.
	// Only a record that was asked for by its id has it.
	BodyText string `json:"body_text,omitempty"`
	// BodySHA256 is the body's hash in hex, which outlasts an erasure. A list lacks it for what the first release stored.
	BodySHA256    string    `json:"body_sha256,omitempty"`
	Host          string    `json:"host"` // under a standing move, the one that is really called
	State         State     `json:"state"`
	Attempts      int       `json:"attempts"` // all that were begun
	Rung          int       `json:"rung"`     // its position on the ladder, from 0
	CreatedAt     time.Time `json:"created_at"`
	NextAttemptAt time.Time `json:"next_attempt_at,omitzero"`
	FinishedAt    time.Time `json:"finished_at,omitzero"`
	ErasedAt      time.Time `json:"erased_at,omitzero"` // since then it has no content, reference, error or reply
	Outcome       Outcome   `json:"outcome,omitempty"`  // of the last attempt
	LastError     string    `json:"last_error,omitempty"`
	// Held says why a due notification is not being sent: busy, paused, rate, profile, key, sealed or after.
	Held        string `json:"held,omitempty"`
	SubmittedBy string `json:"submitted_by,omitempty"` // a token's name
	// Revision changes with the state and with each operator's action. An action that names it is made at most once.
	Revision string  `json:"revision,omitempty"`
	History  []Event `json:"history,omitzero"`
}

// Event is an attempt or, if Action is set, something that an operator did. Only break_cycle is Redial's own action.
type Event struct {
	Number     int       `json:"number,omitempty"`
	At         time.Time `json:"at"`
	URL        string    `json:"url,omitempty"`
	RemoteIP   string    `json:"remote_ip,omitempty"`
	DurationMS int64     `json:"duration_ms"`
	Status     int       `json:"status,omitempty"`
	Outcome    Outcome   `json:"outcome,omitempty"`
	Error      string    `json:"error,omitempty"`
	// Reply is the first 1 KiB as text: decoded by ReplyCharset if it is valid in that, or else UTF-8.
	// ReplyBase64 has the bytes, unless Reply is those very bytes.
	Reply        string `json:"reply,omitempty"`
	ReplyBase64  []byte `json:"reply_base64,omitempty"`
	ReplyCharset string `json:"reply_charset,omitempty"` // as its Content-Type declared; empty for none, and for UTF-8
	ReplyCut     bool   `json:"reply_cut,omitempty"`     // the merchant sent more, or had not finished
	Trigger      string `json:"trigger"`                 // ladder, operator or catch_up
	Action       string `json:"action,omitempty"`        // retry, retarget, cancel, erase or break_cycle
	By           string `json:"by,omitempty"`
}

// BatchResult answers one notification of a batch with the HTTP status that it would have had alone.
type BatchResult struct {
	ID     string `json:"id"`
	Status int    `json:"status"`
	Error  string `json:"error,omitempty"`
}

// BatchResults answers a batch, in its order.
type BatchResults struct {
	Results []BatchResult `json:"results"`
}

// Problem is an error of the HTTP API (RFC 9457).
type Problem struct {
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`
}

func (p *Problem) Error() string { return p.Detail }
