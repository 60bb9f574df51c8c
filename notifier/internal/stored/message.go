package stored

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/redial-notifier/redial/notifier/internal/failure"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
)

// A message has the first format unless it has a predecessor, which the first release would not wait for.
const messageFormat, followerFormat = 1, 2

// message is the JSON in every queue after intake. Where it can, it uses the names of the API's record.
type message struct {
	Format int `json:"format"`
	wire.Notification
	State         string    `json:"state"`
	Attempts      int       `json:"attempts"`
	Rung          int       `json:"rung"`
	CreatedAt     time.Time `json:"created_at"`
	NextAttemptAt time.Time `json:"next_attempt_at,omitzero"`
	FinishedAt    time.Time `json:"finished_at,omitzero"`
	Outcome       string    `json:"outcome,omitempty"`
	LastError     string    `json:"last_error,omitempty"`
	SubmittedBy   string    `json:"submitted_by,omitempty"`
	Epoch         int64     `json:"epoch"`
	Step          int       `json:"step"`
	Digest        string    `json:"digest"`
	ByOperator    bool      `json:"by_operator,omitzero"`
	ResumeAt      time.Time `json:"resume_at,omitzero"`
	Traceparent   string    `json:"traceparent,omitempty"`
	Tracestate    string    `json:"tracestate,omitempty"`

	Unknown unknownMembers `json:",embed"` //nolint:staticcheck // it knows only the options of encoding/json
}

// ToMessage returns the entry as RabbitMQ keeps it.
func (e Entry) ToMessage() []byte {
	m := message{Format: messageFormat, Notification: e.Notification, State: e.State, Attempts: e.Attempts, Rung: e.Rung,
		CreatedAt: time.UnixMicro(e.Created).UTC(), NextAttemptAt: e.nextAttemptAt(), FinishedAt: Time(e.Finished),
		Outcome: e.Outcome, LastError: e.Error, SubmittedBy: e.Owner, Epoch: e.Epoch, Step: e.Step, Digest: e.Digest,
		ByOperator: e.Operator, ResumeAt: Time(e.Resume), Traceparent: e.Trace.Parent, Tracestate: e.Trace.State,
		Unknown: e.unknown.except(messageMembers)}
	if m.After != "" {
		m.Format = followerFormat
	}
	// JSON spends six bytes on a control character, which could take a large body past the broker's limit.
	if len(m.Body) > 1<<20 && strings.ContainsFunc(m.Body, needsLongEscape) {
		m.Body, m.BodyBase64 = "", []byte(m.Body)
	}
	return EncodeJSON(m)
}

func needsLongEscape(r rune) bool { return r < ' ' && r != '\n' && r != '\r' && r != '\t' }

// FromMessage decodes a message. It checks only what an attempt needs, as the rest was validated at acceptance.
// Its error is a *failure.UnreadableError.
func FromMessage(body []byte) (Entry, error) {
	var m message
	err := json.Unmarshal(body, &m)
	isKnown := m.Format == messageFormat || m.Format == followerFormat && m.After != ""
	if !isKnown && (err == nil || m.Format != 0) {
		return Entry{}, &failure.UnreadableError{Err: fmt.Errorf(
			"unknown message format %d; this Redial reads format %d, and those of format 2 that it writes", m.Format, messageFormat)}
	}
	target, targetErr := wire.ParseTarget(m.NotifyURL)
	if m.ID == "" || m.Digest == "" || m.Rung < 0 || m.CreatedAt.IsZero() || m.State != store.Pending && m.State != store.Exhausted {
		err = cmp.Or(err, errors.New("its id, digest, rung, created_at or state is missing or wrong"))
	}
	if err := cmp.Or(err, targetErr); err != nil {
		return Entry{}, &failure.UnreadableError{Err: fmt.Errorf("not a message of Redial's own format: %w", err)}
	}
	e := NewEntry(m.Notification, target, Origin{Digest: m.Digest, Owner: m.SubmittedBy, Trace: Trace{Parent: m.Traceparent, State: m.Tracestate}})
	e.State, e.Epoch, e.Step, e.Attempts, e.Rung = m.State, m.Epoch, m.Step, m.Attempts, m.Rung
	e.Created, e.Due, e.Finished, e.Resume = m.CreatedAt.UnixMicro(), Millis(m.NextAttemptAt), Millis(m.FinishedAt), Millis(m.ResumeAt)
	e.Outcome, e.Error, e.Operator, e.unknown = m.Outcome, m.LastError, m.ByOperator, m.Unknown
	e.Queued = true // the message itself is the proof
	return e, nil
}
