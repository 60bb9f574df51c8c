package store

import (
	"context"
	"math"
	"strings"

	"github.com/redial-notifier/redial/internal/scripts"
)

var (
	scanScript         = scripts.NewRead(files, "scan", "record", "listing")
	scanByPrefixScript = scripts.NewRead(files, "scan_by_prefix", "record", "listing")
	countScript        = scripts.New(files, "count")
)

// Position is a place in the order of creation. The zero Position sets no bound.
type Position struct {
	Created int64  `msgpack:"created"`
	ID      string `msgpack:"id"`
}

// Scan asks for records from the narrowest index that its fields allow, newest first unless it says otherwise.
// The caller still has to filter them, as only one of Reference, Merchant and Host is used.
type Scan struct {
	State                     string // or several, with commas
	Host, Merchant, Reference string

	Since         int64    // the least Created
	Before, After Position // exclusive
	OldestFirst   bool
	Limit         int // keep it to some hundreds, as Redis does nothing else meanwhile
}

func (scan Scan) indexes() []string {
	if scan.Reference != "" {
		return []string{"by-reference:" + scan.Reference}
	}
	states := strings.Split(scan.State, ",")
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

// scanInput is a Scan as the scripts take it.
type scanInput struct {
	Indexes     []string `msgpack:"indexes"`
	Limit       int      `msgpack:"limit"`
	OldestFirst bool     `msgpack:"oldest_first"`
	After       Position `msgpack:"after"`
	Before      Position `msgpack:"before"`
	Prefix      string   `msgpack:"prefix,omitempty"`
}

func (scan Scan) input() scanInput {
	if scan.Before == (Position{}) {
		scan.Before.Created = math.MaxInt64 >> 10 // the most that Lua's numbers hold exactly
	}
	if scan.After.Created < scan.Since {
		scan.After = Position{Created: scan.Since} // every id sorts after the empty one
	}
	return scanInput{Indexes: scan.indexes(), Limit: scan.Limit, OldestFirst: scan.OldestFirst, After: scan.After, Before: scan.Before}
}

// Scan returns records without their bodies. Fewer than the limit means that there are no more.
// A damaged record has no head, and one that only an index still listed has no state either.
func (s *Store) Scan(ctx context.Context, scan Scan) ([]Record, error) {
	found, err := scripts.Run[headed](ctx, s.runner, scanScript, scan.input())
	return found.join(), err
}

// ScanByPrefix is Scan for the records whose reference starts with a prefix. No index serves that, so it looks at a few thousand.
// Unless it has reached the end, through is the Created up to which it has looked, inclusive.
func (s *Store) ScanByPrefix(ctx context.Context, scan Scan, prefix string) (_ []Record, through int64, _ error) {
	input := scan.input()
	input.Prefix = prefix
	found, err := scripts.Run[headed](ctx, s.runner, scanByPrefixScript, input)
	return found.join(), found.Through, err
}

// headed is records and their heads, as the scripts give them.
type headed struct {
	Records []storedRecord `msgpack:"records"`
	Heads   [][]byte       `msgpack:"heads"`
	Through int64          `msgpack:"through"` // as in ScanByPrefix
}

func (h headed) join() []Record {
	records := make([]Record, len(h.Heads))
	for i, head := range h.Heads {
		records[i] = h.Records[i].Record
		records[i].Head = head
	}
	return records
}

// Count returns how many records a Scan would give if it had no limit, without reading any. Its positions must have no ID.
func (s *Store) Count(ctx context.Context, scan Scan) (int, error) {
	counted, err := scripts.Run[struct {
		Total int `msgpack:"total"`
	}](ctx, s.runner, countScript, scan.input())
	return counted.Total, err
}
