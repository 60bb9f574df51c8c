package stored

import (
	"fmt"
	"hash/crc32"
	"net/http"

	"github.com/go-json-experiment/json"

	"github.com/redial-notifier/redial/notifier/internal/failure"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
)

// head is what Redis keeps of a notification besides its body and the record's own fields.
type head struct {
	wire.Notification
	Traceparent string `json:"traceparent,omitempty"`
	Tracestate  string `json:"tracestate,omitempty"`
	// BodyCRC reveals a damaged body, which would otherwise be sent as it is. The first release wrote none.
	BodyCRC *uint32        `json:"crc,omitzero"`
	Unknown unknownMembers `json:",embed"` //nolint:staticcheck // it knows only the options of encoding/json
}

// ToRecord returns the entry as Redis keeps it, with its document.
func (e Entry) ToRecord() store.Record {
	rest := e.Notification
	rest.ID, rest.Profile, rest.Merchant, rest.Reference, rest.Body, rest.BodyBase64 = "", "", "", "", "", nil
	if rest.Method == http.MethodPost {
		rest.Method = ""
	}
	body := e.Body()
	h := head{Notification: rest, Traceparent: e.Trace.Parent, Tracestate: e.Trace.State,
		BodyCRC: new(crc32.ChecksumIEEE(body)), Unknown: e.unknown.except(headMembers)}
	e.Document = store.Document{Head: EncodeJSON(h), Body: body}
	return e.Record
}

// FromRecord decodes a record's whole document. If that is damaged, it returns a *failure.UnreadableError
// together with what the record alone tells, so that the notification can still be listed and cancelled.
func FromRecord(record store.Record) (Entry, error) {
	h, target, err := decodeHead(record.Head)
	if err != nil || h.BodyCRC != nil && *h.BodyCRC != crc32.ChecksumIEEE(record.Body) {
		return damaged(record)
	}
	return h.entry(record, target), nil
}

// FromHead is FromRecord for a record that was read without its body.
func FromHead(record store.Record) (Entry, error) {
	h, target, err := decodeHead(record.Head)
	if err != nil {
		return damaged(record)
	}
	return h.entry(record, target), nil
}

func decodeHead(encoded []byte) (h head, target wire.Target, err error) {
	if err := json.Unmarshal(encoded, &h); err != nil {
		return h, target, err
	}
	target, err = wire.ParseTarget(h.NotifyURL)
	return h, target, err
}

// damaged leaves out the decoder's own error, as that may quote the document with any secret in it.
func damaged(record store.Record) (Entry, error) {
	err := &failure.UnreadableError{Err: fmt.Errorf("the copy of %s in Redis is damaged", record.ID)}
	record.Body, record.Error = nil, err.Error()
	return head{}.entry(record, wire.Target{}), err
}

func (h head) entry(record store.Record, target wire.Target) Entry {
	h.ID, h.Profile, h.Merchant, h.Reference = record.ID, record.Profile, record.Merchant, record.Reference
	h.SetBytes(record.Body)
	record.Document = store.Document{}
	return Entry{Record: record, Notification: h.Normalized(), Target: target, Trace: Trace{Parent: h.Traceparent, State: h.Tracestate}, unknown: h.Unknown}
}
