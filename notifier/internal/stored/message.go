package stored

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/redial-notifier/redial/internal/seal"
	"github.com/redial-notifier/redial/notifier/internal/failure"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
)

// A message has the first format unless it is sealed, or has a predecessor, which the first release would not wait for.
const messageFormat, laterFormat = 1, 2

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
	// Sealed, if set, takes the place of the content, the last error and the trace.
	Sealed *sealedContent `json:"sealed,omitzero"`

	Unknown unknownMembers `json:",embed"` //nolint:staticcheck // it knows only the options of encoding/json
}

// sealedContent is a record's document and last error, as Redis has them.
type sealedContent struct {
	Host      string `json:"host"`
	Head      []byte `json:"head"`
	Body      []byte `json:"body"`
	LastError []byte `json:"last_error,omitempty"`
}

// ToMessage returns the entry as RabbitMQ keeps it.
func (e Entry) ToMessage() []byte { return e.toMessage(e.keys.Sealing()) }

func (e Entry) toMessage(key *seal.Key) []byte {
	m := message{Format: messageFormat, State: e.State, Attempts: e.Attempts, Rung: e.Rung,
		CreatedAt: time.UnixMicro(e.Created).UTC(), NextAttemptAt: e.nextAttemptAt(), FinishedAt: Time(e.Finished),
		Outcome: e.Outcome, SubmittedBy: e.Owner, Epoch: e.Epoch, Step: e.Step, Digest: e.Digest, ByOperator: e.Operator, ResumeAt: Time(e.Resume)}
	if key != nil || e.MissingKey != "" {
		m.setSealed(e, e.document(key))
	} else {
		m.setClear(e)
	}
	if m.After != "" || m.Sealed != nil {
		m.Format = laterFormat
	}
	return EncodeJSON(m)
}

func (m *message) setSealed(e Entry, document store.Document) {
	m.Notification = wire.Notification{ID: e.ID, Profile: e.Profile, Merchant: e.Merchant, Reference: e.Reference, After: e.After}
	m.Sealed = &sealedContent{Host: e.Host, Head: document.Head, Body: document.Body, LastError: []byte(e.keys.ResealText(e.Error, textOf(e.ID)))}
	m.Unknown = e.besideSeal
}

func (m *message) setClear(e Entry) {
	m.Notification, m.LastError, m.Traceparent, m.Tracestate = e.Notification, e.lastError(), e.Trace.Parent, e.Trace.State
	m.Unknown = e.unknown.except(messageMembers)
	// JSON spends six bytes on a control character, which could take a large body past the broker's limit.
	if len(m.Body) > 1<<20 && strings.ContainsFunc(m.Body, needsLongEscape) {
		m.Body, m.BodyBase64 = "", []byte(m.Body)
	}
}

func needsLongEscape(r rune) bool { return r < ' ' && r != '\n' && r != '\r' && r != '\t' }

// Message is an entry that was read from a message.
type Message struct {
	Entry
	// IsOutdated says that the message is to be written afresh before it is passed on, as it is not under the key that seals now.
	IsOutdated bool

	isSealed bool
}

// FromMessage decodes a message. It checks only what an attempt needs, as the rest was validated at acceptance.
// Its error is a *failure.UnreadableError.
func FromMessage(keys *seal.Ring, body []byte) (Message, error) {
	var m message
	err := json.Unmarshal(body, &m)
	isKnown := m.Format == messageFormat || m.Format == laterFormat && (m.After != "" || m.Sealed != nil)
	if !isKnown && (err == nil || m.Format != 0) {
		return Message{}, &failure.UnreadableError{Err: fmt.Errorf(
			"unknown message format %d; this Redial reads format %d, and those of format 2 that it writes", m.Format, messageFormat)}
	}
	if m.ID == "" || m.Digest == "" || m.Rung < 0 || m.CreatedAt.IsZero() || m.State != store.Pending && m.State != store.Exhausted {
		err = cmp.Or(err, errors.New("its id, digest, rung, created_at or state is missing or wrong"))
	}
	e, sealedWith, contentErr := m.content(keys)
	if err := cmp.Or(err, contentErr); err != nil {
		return Message{}, &failure.UnreadableError{Err: fmt.Errorf("not a message of Redial's own format: %w", err)}
	}
	e.State, e.Epoch, e.Step, e.Attempts, e.Rung = m.State, m.Epoch, m.Step, m.Attempts, m.Rung
	e.Created, e.Due, e.Finished, e.Resume = m.CreatedAt.UnixMicro(), Millis(m.NextAttemptAt), Millis(m.FinishedAt), Millis(m.ResumeAt)
	e.Outcome, e.Operator = m.Outcome, m.ByOperator
	e.Queued = true // the message itself is the proof
	return Message{Entry: e, IsOutdated: e.MissingKey == "" && keys.IsOutdated(sealedWith), isSealed: sealedWith != ""}, nil
}

// Unsealed returns a sealed message as it would be in the clear. It returns any other, and one that does not open, as it is.
func Unsealed(keys *seal.Ring, body []byte) []byte {
	m, err := FromMessage(keys, body)
	if err != nil || !m.isSealed || m.MissingKey != "" {
		return body
	}
	return m.toMessage(nil)
}

// content returns the message's entry without its progress.
func (m *message) content(keys *seal.Ring) (_ Entry, sealedWith string, _ error) {
	if m.Sealed == nil {
		target, err := wire.ParseTarget(m.NotifyURL)
		e := newUnhashed(keys, m.Notification, target, Origin{Digest: m.Digest, Owner: m.SubmittedBy, Trace: Trace{Parent: m.Traceparent, State: m.Tracestate}})
		e.Error, e.unknown = m.LastError, m.Unknown
		return e, "", err
	}
	e, err := FromRecord(keys, store.Record{Version: store.Version{ID: m.ID, Digest: m.Digest}, Host: m.Sealed.Host, Owner: m.SubmittedBy,
		Profile: m.Profile, Merchant: m.Merchant, Reference: m.Reference, After: m.After, Error: string(m.Sealed.LastError),
		Document: store.Document{Head: m.Sealed.Head, Body: m.Sealed.Body}})
	sealedWith = seal.KeyOf(m.Sealed.Head)
	if err != nil || sealedWith == "" {
		return e, "", seal.ErrTampered
	}
	e.Host, e.besideSeal = e.Target.Host, m.Unknown
	return e, sealedWith, nil
}
