package ledger

import (
	"context"
	"slices"

	"github.com/redial-notifier/redial/internal/scripts"
	"github.com/redial-notifier/redial/store"
)

var (
	rewritingRecords = slices.Concat(scripts.ChangingRecords, []string{"rewriting"})
	eraseScript      = scripts.New(files, "erase", rewritingRecords...)
)

// Erasures removes notifications' content from Redis.
type Erasures struct{ runner *scripts.Runner }

// Erasure removes the content, the reference and the texts of one record, and cancels it unless it is final.
type Erasure struct {
	ID          string      `msgpack:"id"`
	Created     int64       `msgpack:"created"`      // keeps it from another record with the same id
	Event       store.Event `msgpack:"event"`        // is given Redis's time
	OutboxLimit int         `msgpack:"outbox_limit"` // as in store.Finish
	OutboxKeys  []string    `msgpack:"outbox_keys"`  // those of its results, as Outbox.KeysAbout gives them
	Hosts       []string    `msgpack:"hosts"`        // those whose last error may quote one of its replies
	Head        []byte      `msgpack:"-"`            // all that is left of the document
}

// Erase gives the verdict Done, Missing or Premature. Even without the record, it erases the results and the hosts' errors.
func (e Erasures) Erase(ctx context.Context, erasure Erasure) (store.Result, error) {
	return store.AwaitResult(scripts.Start(ctx, e.runner, eraseScript, erasure, erasure.Head))
}

// Applied returns what Erase would make of a record that Redis does not have, at the time of the erasure's Event.
func (e Erasure) Applied(to WholeRecord) WholeRecord {
	r, at := &to.Record, e.Event.At
	if r.Erased != 0 {
		return to
	}
	r.Epoch = max(r.Epoch+1, at)
	if r.State == store.Exhausted {
		r.State, r.Step, r.Finished = store.Cancelled, 0, at
	}
	r.Document, to.History = store.Document{Head: e.Head}, slices.Concat(to.History, []store.Event{e.Event})
	return to.WithoutTexts(at)
}
