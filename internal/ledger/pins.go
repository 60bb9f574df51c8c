package ledger

import (
	"context"
	"fmt"

	"github.com/redial-notifier/redial/internal/scripts"
	"github.com/redial-notifier/redial/store"
)

var (
	openPinScript  = scripts.New(files, "open_pin", "pins")
	addToPinScript = scripts.New(files, "add_to_pin", "pins")
	passOverScript = scripts.New(files, "pass_over", "pins")
	isPinnedScript = scripts.New(files, "is_pinned")
)

// Pins keeps the records that each bulk change is to touch.
type Pins struct{ runner *scripts.Runner }

// Pin keeps which records a count found, and what a bulk change has done with them so far.
// It is forgotten an hour after its last use, or sooner if newer ones need the room.
type Pin struct {
	Request string `msgpack:"request"` // opaque to the ledger; empty if there is no such pin
	Cursor  string `msgpack:"cursor"`  // where the count goes on
	Began   int64  `msgpack:"began"`   // the count
	Counted bool   `msgpack:"counted"`
	Matched int    `msgpack:"matched"` // always the sum of Left, Changed, Skipped and Refused

	PinNotes `msgpack:",inline"`

	Left    int    `msgpack:"left"`
	Changed int    `msgpack:"changed"`
	Held    int    `msgpack:"held"` // those of Changed that could not be sent at that moment
	Skipped int    `msgpack:"skipped"`
	Refused int    `msgpack:"refused"`
	Refusal string `msgpack:"refusal"` // the latest

	Next []PinEntry `msgpack:"next"` // the oldest of those that are left
}

// PinNotes count the pinned records that an operator should be warned of.
type PinNotes struct {
	Scheduled       int `msgpack:"scheduled"`
	LoseCredentials int `msgpack:"lose_credentials"`
	LoseQuery       int `msgpack:"lose_query"`
}

// PinEntry is a record as it was when it was counted: "ID STATE EPOCH CREATED".
type PinEntry string

// NewPinEntry keeps what a pin needs of a record.
func NewPinEntry(record store.Record) PinEntry {
	return PinEntry(fmt.Sprintf("%s %s %d %d", record.ID, record.State, record.Epoch, record.Created))
}

// Record returns what the entry keeps of the record.
func (e PinEntry) Record() (r store.Record) {
	_, _ = fmt.Sscan(string(e), &r.ID, &r.State, &r.Epoch, &r.Created)
	return r
}

// Open reads a pin with up to take of its Next. If there is none and request is not empty, it first makes one.
func (p Pins) Open(ctx context.Context, name, request string, take int) (Pin, error) {
	return scripts.Run[Pin](ctx, p.runner, openPinScript, struct {
		Name    string `msgpack:"name"`
		Request string `msgpack:"request"`
		Take    int    `msgpack:"take"`
	}{name, request, take})
}

// PinPage is up to a thousand records that a count found between two cursors.
type PinPage struct {
	Name    string     `msgpack:"name"`
	From    string     `msgpack:"from"`
	To      string     `msgpack:"to"` // empty after the last page
	Entries []PinEntry `msgpack:"entries"`
	// Request, if set, replaces the pin's once the last page is added.
	Request  string `msgpack:"request"`
	PinNotes `msgpack:",inline"`
}

// Add does nothing unless the pin's Cursor is the page's From, so two callers may count at once.
func (p Pins) Add(ctx context.Context, page PinPage) (Pin, error) {
	return scripts.Run[Pin](ctx, p.runner, addToPinScript, page)
}

// PassOver counts a pinned record as refused or, given no refusal, as skipped. Store.Operate counts the others.
func (p Pins) PassOver(ctx context.Context, name string, entry PinEntry, refusal string) error {
	if refusal == "" {
		return p.strikeOff(ctx, name, entry, "skipped", "")
	}
	return p.strikeOff(ctx, name, entry, "refused", refusal)
}

// CountChanged counts a pinned record whose change took more than one script.
func (p Pins) CountChanged(ctx context.Context, name string, entry PinEntry) error {
	return p.strikeOff(ctx, name, entry, "changed", "")
}

func (p Pins) strikeOff(ctx context.Context, name string, entry PinEntry, as, refusal string) error {
	_, err := scripts.Run[struct{}](ctx, p.runner, passOverScript, map[string]string{"name": name, "entry": string(entry), "as": as, "refusal": refusal})
	return err
}

// IsLeft reports whether a pin has an entry among those that are left.
func (p Pins) IsLeft(ctx context.Context, name string, entry PinEntry) (bool, error) {
	result, err := scripts.Run[struct {
		IsLeft bool `msgpack:"is_left"`
	}](ctx, p.runner, isPinnedScript, struct {
		Name  string   `msgpack:"name"`
		Entry PinEntry `msgpack:"entry"`
	}{name, entry})
	return result.IsLeft, err
}
