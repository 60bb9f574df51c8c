package store

import (
	"context"
	"math"

	"github.com/redial-notifier/redial/internal/scripts"
)

var getScript = scripts.NewRead(files, "get", scripts.ReadingRecords...)

// Get reads a record with its document, and its history if asked. Its verdict is Done or Missing.
func (s *Store) Get(ctx context.Context, id string, withHistory bool) (Result, []Event, error) {
	got, err := s.Read(ctx, Read{ID: id, History: withHistory, MaxBytes: math.MaxInt32})
	return got.Result, got.History, err
}

// Read asks for one record.
type Read struct {
	ID       string `msgpack:"id"`
	History  bool   `msgpack:"history"`
	MaxBytes int    `msgpack:"max_bytes"` // a larger document comes without its body
}

// Reading answers a Read.
type Reading struct {
	Result
	History []Event
	Size    int // of the whole document
	// LastMessageDue is a time by which every message of the record has reached a worker.
	LastMessageDue int64
}

// Read is Get for a caller that must make room for a large body before it takes one.
func (s *Store) Read(ctx context.Context, read Read) (Reading, error) {
	got, err := scripts.Run[struct {
		Verdict  Verdict      `msgpack:"verdict"`
		Now      int64        `msgpack:"now"`
		Record   storedRecord `msgpack:"record"`
		History  []Event      `msgpack:"history"`
		Size     int          `msgpack:"size"`
		Document []byte       `msgpack:"document"`
	}](ctx, s.runner, getScript, read)
	record := got.Record.withDocument(got.Document)
	return Reading{Result: Result{Verdict: got.Verdict, Record: record, Now: got.Now}, History: got.History, Size: got.Size,
		LastMessageDue: got.Record.LastMessageDue}, err
}
