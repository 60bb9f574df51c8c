package stored

import (
	"fmt"
	"net/http"

	"github.com/go-json-experiment/json"

	"github.com/redial-notifier/redial/notifier/internal/failure"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
)

// head is what Redis keeps of a notification besides its body and the record's own fields.
type head struct {
	wire.Notification
	Traceparent string         `json:"traceparent,omitempty"`
	Unknown     unknownMembers `json:",embed"` //nolint:staticcheck // it knows only the options of encoding/json
}

// ToRecord returns the entry as Redis keeps it, with its document.
func (e Entry) ToRecord() store.Record {
	rest := e.Notification
	rest.ID, rest.Profile, rest.Merchant, rest.Reference, rest.Body, rest.BodyBase64 = "", "", "", "", "", nil
	if rest.Method == http.MethodPost {
		rest.Method = ""
	}
	e.Document = store.Document{Head: EncodeJSON(head{Notification: rest, Traceparent: e.Traceparent, Unknown: e.unknown}), Body: e.Notification.Bytes()}
	return e.Record
}

// FromRecord decodes a record's document. If that is damaged, it returns a *failure.UnreadableError
// together with what the record alone tells, so that the notification can still be listed and cancelled.
func FromRecord(record store.Record) (Entry, error) {
	var h head
	var target wire.Target
	err := json.Unmarshal(record.Head, &h)
	if err == nil {
		target, err = wire.ParseTarget(h.NotifyURL)
	}
	if err != nil {
		// The decoder's own error may quote the document, with any secret in it.
		err = &failure.UnreadableError{Err: fmt.Errorf("the copy of %s in Redis is damaged", record.ID)}
		h, record.Body, record.Error = head{}, nil, err.Error()
	}
	h.ID, h.Profile, h.Merchant, h.Reference = record.ID, record.Profile, record.Merchant, record.Reference
	h.SetBytes(record.Body)
	record.Document = store.Document{}
	return Entry{Record: record, Notification: h.Normalized(), Target: target, Traceparent: h.Traceparent, unknown: h.Unknown}, err
}
