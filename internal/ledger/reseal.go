package ledger

import (
	"context"

	"github.com/redial-notifier/redial/internal/scripts"
	"github.com/redial-notifier/redial/store"
)

var (
	resealScript        = scripts.New(files, "reseal", rewritingRecords...)
	resealHostScript    = scripts.New(files, "reseal_host")
	noteResealingScript = scripts.New(files, "note_resealing")
)

// Resealing replaces what Redis holds with the same under another encryption key.
type Resealing struct{ runner *scripts.Runner }

// ResealedRecord is a record's values under another key.
type ResealedRecord struct {
	// Record is as it was read, but with the new Document, or with none if that is to stay.
	Record store.Record
	Texts  map[string]string // from each old text of the record and its history to its new one
}

// ReplaceRecord changes no version. Its verdict is Done, Missing, or Stale if the document has changed since it was read.
func (r Resealing) ReplaceRecord(ctx context.Context, resealed ResealedRecord) (store.Result, error) {
	record := resealed.Record
	return store.AwaitResult(scripts.Start(ctx, r.runner, resealScript, struct {
		ID       string            `msgpack:"id"`
		Created  int64             `msgpack:"created"`
		Epoch    int64             `msgpack:"epoch"`
		HeadSize int               `msgpack:"head_size"`
		Texts    map[string]string `msgpack:"texts"`
	}{record.ID, record.Created, record.Epoch, len(record.Head), resealed.Texts}, record.Head, record.Body))
}

// ReplaceHostError replaces a host's last error, unless that has changed since it was read.
func (r Resealing) ReplaceHostError(ctx context.Context, host store.Host, resealedError string) error {
	_, err := scripts.Run[struct{}](ctx, r.runner, resealHostScript, map[string]string{"host": host.Host, "old": host.Error, "new": resealedError})
	return err
}

// ResealProgress is how far the sealing of all that is stored under one key has come.
type ResealProgress struct {
	Key      string `msgpack:"key"`
	Progress string `msgpack:"progress"` // opaque to the ledger
	Begins   bool   `msgpack:"begins"`   // or else it is kept only if the one before still stands
}

// NoteProgress keeps the progress for Store.Summary, until an instance's Heartbeat names another key.
func (r Resealing) NoteProgress(ctx context.Context, progress ResealProgress) error {
	_, err := scripts.Run[struct{}](ctx, r.runner, noteResealingScript, progress)
	return err
}
