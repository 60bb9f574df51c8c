package store

import (
	"context"
	"math"
)

var (
	getScript  = newScript("get", readingRecords...)
	scanScript = newScript("scan", "record")
)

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
}

// Read is Get for a caller that must make room for a large body before it takes one.
func (s *Store) Read(ctx context.Context, read Read) (Reading, error) {
	got, err := run[struct {
		Verdict  Verdict      `msgpack:"verdict"`
		Now      int64        `msgpack:"now"`
		Record   storedRecord `msgpack:"record"`
		History  []Event      `msgpack:"history"`
		Size     int          `msgpack:"size"`
		Document []byte       `msgpack:"document"`
	}](ctx, s, getScript, read)
	record, split := got.Record.Record, min(got.Record.HeadSize, len(got.Document))
	record.Document = Document{Head: got.Document[:split], Body: got.Document[split:]}
	return Reading{Result: Result{Verdict: got.Verdict, Record: record, Now: got.Now}, History: got.History, Size: got.Size}, err
}

// Position is a place in the order of creation. The zero Position is after every record.
type Position struct {
	Created int64
	ID      string
}

// Scan asks for records from the narrowest index that its fields allow, newest first.
// The caller still has to filter them, as only one of Reference, Merchant and Host is used.
type Scan struct {
	State, Host, Merchant, Reference string

	Since  int64    // the least Created
	Before Position // exclusive
	Limit  int      // keep it to some hundreds, as Redis does nothing else meanwhile
}

func (scan Scan) indexes() []string {
	if scan.Reference != "" {
		return []string{"by-reference:" + scan.Reference}
	}
	states := []string{scan.State}
	if scan.State == "" {
		states = []string{Pending, Delivered, Exhausted, Cancelled}
	}
	for i, state := range states {
		switch {
		case scan.Merchant != "":
			states[i] = "by-merchant:" + state + ":" + scan.Merchant
		case scan.Host != "":
			states[i] = "by-host:" + state + ":" + scan.Host
		default:
			states[i] = "state:" + state
		}
	}
	return states
}

// Scan returns records without their bodies. Fewer than the limit means that there are no more.
// A damaged record has no head, and one that only an index still listed has no state either.
func (s *Store) Scan(ctx context.Context, scan Scan) ([]Record, error) {
	if scan.Before == (Position{}) {
		scan.Before.Created = math.MaxInt64 >> 10 // the most that Lua's numbers hold exactly
	}
	found, err := run[struct {
		Records []storedRecord `msgpack:"records"`
		Heads   [][]byte       `msgpack:"heads"`
	}](ctx, s, scanScript, struct {
		Indexes       []string `msgpack:"indexes"`
		Limit         int      `msgpack:"limit"`
		Since         int64    `msgpack:"since"`
		BeforeCreated int64    `msgpack:"before_created"`
		BeforeID      string   `msgpack:"before_id"`
	}{scan.indexes(), scan.Limit, scan.Since, scan.Before.Created, scan.Before.ID})
	records := make([]Record, len(found.Heads))
	for i, head := range found.Heads {
		records[i] = found.Records[i].Record
		records[i].Head = head
	}
	return records, err
}
