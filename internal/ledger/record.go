package ledger

import (
	"slices"

	"github.com/redial-notifier/redial/store"
)

// WholeRecord is a record with its document and its history.
type WholeRecord struct {
	Record  store.Record
	History []store.Event
}

// WithoutTexts returns a copy that is marked as erased, and has no reference, error or reply. The document is left to the caller.
func (w WholeRecord) WithoutTexts(erasedAt int64) WholeRecord {
	w.Record.Erased, w.Record.Reference, w.Record.Error = erasedAt, "", ""
	w.History = slices.Clone(w.History)
	for i := range w.History {
		event := &w.History[i]
		for _, text := range TextsOf(event) {
			*text = ""
		}
		event.ReplyCharset, event.ReplyCut = "", false
	}
	return w
}

// TextsOf points to an event's fields that may quote the notification or its merchant. They are sealed and erased with the content.
// EVENT_TEXTS in history.lua lists the same fields.
func TextsOf(event *store.Event) [3]*string {
	return [3]*string{&event.Reply, &event.Error, &event.URL}
}
