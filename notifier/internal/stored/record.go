package stored

import (
	"bytes"
	"fmt"
	"net/http"

	"github.com/go-json-experiment/json"

	"github.com/redial-notifier/redial/internal/seal"
	"github.com/redial-notifier/redial/notifier/internal/failure"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
)

// head is what Redis keeps of a notification besides its body and the record's own fields.
type head struct {
	wire.Notification
	Traceparent string `json:"traceparent,omitempty"`
	Tracestate  string `json:"tracestate,omitempty"`
	// BodyHash is the body's SHA-256. It also reveals a damaged body, which would otherwise be sent as it is. The first release wrote none.
	BodyHash []byte         `json:"sha,omitempty"`
	Unknown  unknownMembers `json:",embed"` //nolint:staticcheck // it knows only the options of encoding/json
}

// erasedHead is all that an erasure leaves of a document. It is never sealed, so it outlasts every key.
type erasedHead struct {
	Method   string `json:"method"`
	BodyHash []byte `json:"sha,omitempty"`
}

// ErasedHead returns what takes the place of the entry's document when it is erased.
func (e Entry) ErasedHead() []byte {
	return EncodeJSON(erasedHead{Method: e.Notification.Method, BodyHash: e.bodyHash})
}

// ToRecord returns the entry as Redis keeps it, with its document.
func (e Entry) ToRecord() store.Record {
	e.Document, e.Error = e.document(e.keys.Sealing()), e.keys.ResealText(e.Error, textOf(e.ID))
	return e.Record
}

func (e Entry) document(key *seal.Key) store.Document {
	switch {
	case e.Erased != 0:
		return store.Document{Head: e.ErasedHead()}
	case e.MissingKey != "":
		return e.unopened
	}
	rest := e.Notification
	rest.ID, rest.Profile, rest.Merchant, rest.Reference, rest.Body, rest.BodyBase64 = "", "", "", "", "", nil
	if rest.Method == http.MethodPost {
		rest.Method = ""
	}
	h := head{Notification: rest, Traceparent: e.Trace.Parent, Tracestate: e.Trace.State, BodyHash: e.bodyHash, Unknown: e.unknown.except(headMembers)}
	if h.BodyHash == nil {
		h.BodyHash = hashOf(e.Body())
	}
	return sealDocument(key, e.Record, store.Document{Head: EncodeJSON(h), Body: e.Body()})
}

// FromRecord decodes a record's whole document. If that is damaged, it returns a *failure.UnreadableError
// together with what the record alone tells, so that the notification can still be listed and cancelled.
func FromRecord(keys *seal.Ring, record store.Record) (Entry, error) {
	return fromDocument(keys, record, withBody)
}

// FromHead is FromRecord for a record that was read without its body.
func FromHead(keys *seal.Ring, record store.Record) (Entry, error) {
	return fromDocument(keys, record, headOnly)
}

// extent is how much of a document is in hand.
type extent int

const (
	headOnly extent = iota
	withBody
)

func fromDocument(keys *seal.Ring, record store.Record, inHand extent) (Entry, error) {
	plain, err := openDocument(keys, record, inHand)
	if missing := seal.MissingKey(err); missing != "" {
		e := head{}.entry(keys, record, nil)
		e.Target, e.MissingKey, e.unopened = wire.Target{Host: record.Host}, missing, record.Document
		return e, nil
	}
	var h head
	if err != nil || json.Unmarshal(plain.Head, &h) != nil {
		return damaged(keys, record)
	}
	if record.Erased != 0 {
		return h.entry(keys, record, nil), nil
	}
	// A seal has checked the body already.
	if inHand == withBody && seal.KeyOf(record.Head) == "" {
		hash := hashOf(plain.Body)
		if h.BodyHash != nil && !bytes.Equal(h.BodyHash, hash) {
			return damaged(keys, record)
		}
		h.BodyHash = hash
	}
	e := h.entry(keys, record, plain.Body)
	e.Target, err = wire.ParseTarget(h.NotifyURL)
	if err != nil {
		return damaged(keys, record)
	}
	return e, nil
}

// damaged leaves out the decoder's own error, as that may quote the document with any secret in it.
func damaged(keys *seal.Ring, record store.Record) (Entry, error) {
	err := &failure.UnreadableError{Err: fmt.Errorf("the copy of %s in Redis is damaged", record.ID)}
	record.Error = err.Error()
	return head{}.entry(keys, record, nil), err
}

func (h head) entry(keys *seal.Ring, record store.Record, body []byte) Entry {
	h.ID, h.Profile, h.Merchant, h.Reference = record.ID, record.Profile, record.Merchant, record.Reference
	h.SetBytes(body)
	record.Document = store.Document{}
	return Entry{Record: record, Notification: h.Normalized(), Trace: Trace{Parent: h.Traceparent, State: h.Tracestate},
		keys: keys, bodyHash: h.BodyHash, unknown: h.Unknown}
}
