package store

import (
	"context"
	"fmt"
)

var (
	openPinScript  = newScript("open_pin", "pins")
	addToPinScript = newScript("add_to_pin", "pins")
	passOverScript = newScript("pass_over", "pins")
	isPinnedScript = newScript("is_pinned")
)

// Pin keeps which records a count found, and what a bulk change has done with them so far.
// It is forgotten an hour after its last use, or sooner if newer ones need the room.
type Pin struct {
	Request string `msgpack:"request"` // opaque to the store; empty if there is no such pin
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

// Record returns what the entry keeps of the record.
func (e PinEntry) Record() (r Record) {
	_, _ = fmt.Sscan(string(e), &r.ID, &r.State, &r.Epoch, &r.Created)
	return r
}

// Pinned is an entry with its place in a pin.
type Pinned struct {
	Entry   PinEntry `msgpack:"entry"`
	Created int64    `msgpack:"created"`
}

// NewPinned keeps what a pin needs of a record.
func NewPinned(record Record) Pinned {
	return Pinned{Entry: PinEntry(fmt.Sprintf("%s %s %d %d", record.ID, record.State, record.Epoch, record.Created)), Created: record.Created}
}

// OpenPin reads a pin with up to take of its Next. If there is none and request is not empty, it first makes one.
func (s *Store) OpenPin(ctx context.Context, name, request string, take int) (Pin, error) {
	return run[Pin](ctx, s, openPinScript, struct {
		Name    string `msgpack:"name"`
		Request string `msgpack:"request"`
		Take    int    `msgpack:"take"`
	}{name, request, take})
}

// PinPage is up to a thousand records that a count found between two cursors.
type PinPage struct {
	Name    string   `msgpack:"name"`
	From    string   `msgpack:"from"`
	To      string   `msgpack:"to"` // empty after the last page
	Records []Pinned `msgpack:"records"`
	// Request, if set, replaces the pin's once the last page is added.
	Request  string `msgpack:"request"`
	PinNotes `msgpack:",inline"`
}

// AddToPin does nothing unless the pin's Cursor is the page's From, so two callers may count at once.
func (s *Store) AddToPin(ctx context.Context, page PinPage) (Pin, error) {
	return run[Pin](ctx, s, addToPinScript, page)
}

// PassOver counts a pinned record as refused or, given no refusal, as skipped. Operate counts the others.
func (s *Store) PassOver(ctx context.Context, name string, entry PinEntry, refusal string) error {
	if refusal == "" {
		return s.strikeOff(ctx, name, entry, "skipped", "")
	}
	return s.strikeOff(ctx, name, entry, "refused", refusal)
}

// CountChanged counts a pinned record whose change took more than one script.
func (s *Store) CountChanged(ctx context.Context, name string, entry PinEntry) error {
	return s.strikeOff(ctx, name, entry, "changed", "")
}

func (s *Store) strikeOff(ctx context.Context, name string, entry PinEntry, as, refusal string) error {
	_, err := run[struct{}](ctx, s, passOverScript, map[string]string{"name": name, "entry": string(entry), "as": as, "refusal": refusal})
	return err
}

// IsPinned reports whether a pin has an entry among those that are left.
func (s *Store) IsPinned(ctx context.Context, name string, entry PinEntry) (bool, error) {
	result, err := run[struct {
		IsLeft bool `msgpack:"is_left"`
	}](ctx, s, isPinnedScript, struct {
		Name  string   `msgpack:"name"`
		Entry PinEntry `msgpack:"entry"`
	}{name, entry})
	return result.IsLeft, err
}
