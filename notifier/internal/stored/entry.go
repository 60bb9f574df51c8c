// Package stored converts a notification to and from its two stored forms: a record in Redis, and a message in RabbitMQ.
// Each form holds the whole notification, so either can rebuild the other. The package does no I/O.
package stored

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"
	"unsafe"

	"github.com/redial-notifier/redial/internal/ledger"
	"github.com/redial-notifier/redial/internal/seal"
	"github.com/redial-notifier/redial/notifier/internal/settings"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
)

// Entry is a whole notification in memory. It can be read from either store, and written to either.
type Entry struct {
	store.Record // without its Document, which the fields below replace; its Error is as stored, and so may be sealed

	Notification wire.Notification
	Target       wire.Target
	Trace        Trace
	// MissingKey is set if the content is sealed with a key that this instance lacks. The entry then knows only its host,
	// and passes its content from one form to the other unopened.
	MissingKey string

	keys     *seal.Ring
	unopened store.Document // set with MissingKey
	bodyHash []byte         // nil if the form that it was read from had none
	unknown  unknownMembers
	// besideSeal are the unknown members of a sealed message. They stay readable, and those of its head must not join them.
	besideSeal unknownMembers
}

// Origin is what an entry keeps about its submission.
type Origin struct {
	Digest string // of the content as submitted; a retarget does not change it
	Owner  string // the submitter's name
	Trace  Trace
}

// Trace is the W3C Trace Context of a notification's acceptance, which its attempts join. It is empty while tracing is off.
type Trace struct {
	Parent string // traceparent
	State  string // tracestate
}

// NewEntry makes the entry of a notification that has no record yet. Like every entry, it is sealed with keys whenever it is written.
func NewEntry(keys *seal.Ring, notification wire.Notification, target wire.Target, origin Origin) Entry {
	e := newUnhashed(keys, notification, target, origin)
	e.bodyHash = hashOf(e.Body())
	return e
}

func hashOf(body []byte) []byte {
	hash := sha256.Sum256(body)
	return hash[:]
}

func newUnhashed(keys *seal.Ring, notification wire.Notification, target wire.Target, origin Origin) Entry {
	notification = notification.Normalized()
	notification.BodyIsJSON = false // it matters only to acceptance, and neither store keeps it
	if len(notification.BodyBase64) > 0 {
		notification.SetBytes(notification.BodyBase64)
	}
	return Entry{keys: keys, Notification: notification, Target: target, Trace: origin.Trace, Record: store.Record{
		Version: store.Version{ID: notification.ID, Digest: origin.Digest}, Host: target.Host, Owner: origin.Owner,
		Profile: notification.Profile, Merchant: notification.Merchant, Reference: notification.Reference, After: notification.After,
	}}
}

// Body returns the bytes that the merchant receives. They are not a copy, so they must never be written to.
func (e *Entry) Body() []byte {
	if len(e.Notification.BodyBase64) > 0 {
		return e.Notification.BodyBase64
	}
	return unsafe.Slice(unsafe.StringData(e.Notification.Body), len(e.Notification.Body))
}

// BodySize is the length of the body that the merchant receives.
func (e Entry) BodySize() int { return len(e.Notification.Body) + len(e.Notification.BodyBase64) }

// IsCatchingUp reports whether the next attempt is an extra one that a catch-up asked for.
func (e Entry) IsCatchingUp() bool { return e.Resume > 0 && !e.Operator }

// Present returns the record as callers see it, with its credentials masked.
func (e Entry) Present(current *settings.Settings) wire.Record {
	record := wire.Record{Notification: e.Notification.Masked(), BodySHA256: hex.EncodeToString(e.bodyHash), Host: e.Host, State: wire.State(e.State),
		Attempts: e.Attempts, Rung: e.Rung, CreatedAt: time.UnixMicro(e.Created).UTC(), NextAttemptAt: e.nextAttemptAt(),
		FinishedAt: Time(e.Finished), ErasedAt: Time(e.Erased), Outcome: wire.Outcome(e.Outcome), LastError: e.lastError(), Held: ledger.HeldFor(e.Record),
		SubmittedBy: e.Owner, Revision: e.Revision()}
	if e.Erased != 0 { // a repeat of the submission has the content in hand, but must not look as if it were stored
		record.Notification = wire.Notification{ID: e.ID, Method: record.Method, Profile: e.Profile, Merchant: e.Notification.Merchant}
	} else if profile := current.Profiles[e.Profile]; profile != nil && e.MissingKey == "" {
		record.ContentType = cmp.Or(record.ContentType, profile.ContentType)
	}
	record.After = e.After // which is gone if it was freed from a cycle
	return record
}

func (e Entry) lastError() string {
	if err := e.Unopened(); err != nil {
		return err.Error()
	}
	return e.keys.ShowText(e.Error, textOf(e.ID))
}

// Unopened returns an error that names the MissingKey, or nil if there is none.
func (e Entry) Unopened() error {
	if e.MissingKey == "" {
		return nil
	}
	return fmt.Errorf("the content of %s is %w", e.ID, &seal.MissingKeyError{ID: e.MissingKey})
}

// Revision is the same for as long as the record keeps its state, and no operator acts on it.
func (e Entry) Revision() string { return fmt.Sprintf("%s-%d", e.State, e.Epoch) }

// AskedFor returns the time that the submitter set for the first attempt, or zero if it set none.
func (e Entry) AskedFor() time.Time {
	if e.Notification.Delay > 0 {
		return time.UnixMicro(e.Created).UTC().Add(time.Duration(e.Notification.Delay))
	}
	return e.Notification.DeliverAt
}

// IsScheduled reports whether the notification still waits for the time that its submitter set.
func (e Entry) IsScheduled(now time.Time) bool {
	return e.State == store.Pending && e.Rung == 0 && Time(e.Due).After(now) && e.AskedFor().After(now)
}

func (e Entry) nextAttemptAt() time.Time {
	if e.State != store.Pending {
		return time.Time{}
	}
	return Time(e.Due)
}
