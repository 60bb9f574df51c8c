package store

import (
	"context"
)

var (
	resealScript        = newScript("reseal", rewritingRecords...)
	resealHostScript    = newScript("reseal_host")
	noteResealingScript = newScript("note_resealing")
)

// Resealed is a record's values under another key.
type Resealed struct {
	// Record is as it was read, but with the new Document, or with none if that is to stay.
	Record Record
	Texts  map[string]string // from each old text of the record and its history to its new one
}

// Reseal changes no version. Its verdict is Done, Missing, or Stale if the document has changed since it was read.
func (s *Store) Reseal(ctx context.Context, resealed Resealed) (Result, error) {
	r := resealed.Record
	return decide(ctx, s, resealScript, struct {
		ID       string            `msgpack:"id"`
		Created  int64             `msgpack:"created"`
		Epoch    int64             `msgpack:"epoch"`
		HeadSize int               `msgpack:"head_size"`
		Texts    map[string]string `msgpack:"texts"`
	}{r.ID, r.Created, r.Epoch, len(r.Head), resealed.Texts}, r.Document)
}

// ResealHost replaces a host's last error, unless that has changed since it was read.
func (s *Store) ResealHost(ctx context.Context, host Host, resealedError string) error {
	_, err := run[struct{}](ctx, s, resealHostScript, map[string]string{"host": host.Host, "old": host.Error, "new": resealedError})
	return err
}

// Resealing is how far the sealing of all that is stored under one key has come.
type Resealing struct {
	Key      string `msgpack:"key"`
	Progress string `msgpack:"progress"` // opaque to the store
	Begins   bool   `msgpack:"begins"`   // or else it is kept only if the one before still stands
}

// NoteResealing keeps it for Summary, until an instance's Heartbeat names another key.
func (s *Store) NoteResealing(ctx context.Context, resealing Resealing) error {
	_, err := run[struct{}](ctx, s, noteResealingScript, resealing)
	return err
}
