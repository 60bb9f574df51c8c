package store

import (
	"context"
	"slices"
)

var (
	rewritingRecords = slices.Concat(changingRecords, []string{"rewriting"})
	eraseScript      = newScript("erase", rewritingRecords...)
)

// Erasure removes the content, the reference and the texts of one record, and cancels it unless it is final.
type Erasure struct {
	ID      string   `msgpack:"id"`
	Created int64    `msgpack:"created"` // keeps it from another record with the same id
	Event   Event    `msgpack:"event"`   // is given Redis's time
	Results int      `msgpack:"results"` // as in Finish
	Owed    []string `msgpack:"owed"`    // the keys of its results in the outbox, as OwedAbout gives them
	Hosts   []string `msgpack:"hosts"`   // those whose last error may quote one of its replies
	Head    []byte   `msgpack:"-"`       // all that is left of the document
}

// Erase gives the verdict Done, Missing or Premature. Even without the record, it erases the results and the hosts' errors.
func (s *Store) Erase(ctx context.Context, erasure Erasure) (Result, error) {
	return decide(ctx, s, eraseScript, erasure, Document{Head: erasure.Head})
}

// Applied returns what Erase would make of a record that Redis does not have, at the time of the erasure's Event.
func (e Erasure) Applied(to Ended) Ended {
	r, at := &to.Record, e.Event.At
	if r.Erased != 0 {
		return to
	}
	r.Epoch = max(r.Epoch+1, at)
	if r.State == Exhausted {
		r.State, r.Step, r.Finished = Cancelled, 0, at
	}
	r.Document, to.History = Document{Head: e.Head}, slices.Concat(to.History, []Event{e.Event})
	return to.WithoutTexts(at)
}

// WithoutTexts returns a copy that is marked as erased, and has no reference, error or reply. The document is left to the caller.
func (e Ended) WithoutTexts(erasedAt int64) Ended {
	e.Record.Erased, e.Record.Reference, e.Record.Error = erasedAt, "", ""
	e.History = slices.Clone(e.History)
	for i := range e.History {
		event := &e.History[i]
		event.Reply, event.Error, event.URL, event.ReplyCharset, event.ReplyCut = "", "", "", "", false
	}
	return e
}
