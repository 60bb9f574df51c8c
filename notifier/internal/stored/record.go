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
	Traceparent string `json:"traceparent,omitempty"`
}

// ToRecord returns the entry as Redis keeps it, with its document.
func (e Entry) ToRecord() store.Record {
	rest := e.Notification
	rest.ID, rest.Profile, rest.Merchant, rest.Reference, rest.Body, rest.BodyBase64 = "", "", "", "", "", nil
	if rest.Method == http.MethodPost {
		rest.Method = ""
	}
	e.Document = store.Document{Head: EncodeJSON(head{Notification: rest, Traceparent: e.Traceparent}), Body: e.Notification.Bytes()}
	return e.Record
}

// FromRecord decodes a record's document. Its error is a *failure.UnreadableError.
func FromRecord(record store.Record) (Entry, error) {
	var h head
	var target wire.Target
	err := json.Unmarshal(record.Head, &h)
	if err == nil {
		target, err = wire.ParseTarget(h.NotifyURL)
	}
	if err != nil {
		return Entry{}, &failure.UnreadableError{Err: fmt.Errorf("the document of %s is damaged: %w", record.ID, err)}
	}
	h.ID, h.Profile, h.Merchant, h.Reference = record.ID, record.Profile, record.Merchant, record.Reference
	h.SetBytes(record.Body)
	record.Document = store.Document{}
	return Entry{Record: record, Notification: h.Normalized(), Target: target, Traceparent: h.Traceparent}, nil
}
