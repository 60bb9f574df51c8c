package store

import "context"

var (
	openPinScript  = newScript("open_pin", "pins")
	addToPinScript = newScript("add_to_pin", "pins")
	passOverScript = newScript("pass_over", "pins")
)

// Pin keeps which records a count found, and what a bulk change has done with them so far.
// It is forgotten an hour after its last use, or sooner if newer ones need the room.
type Pin struct {
	Request string `msgpack:"request"` // opaque to the store; empty if there is no such pin
	Cursor  string `msgpack:"cursor"`  // where the count goes on
	Counted bool   `msgpack:"counted"`
	Matched int    `msgpack:"matched"` // always the sum of Left, Changed, Skipped and Refused

	PinNotes `msgpack:",inline"`

	Left    int    `msgpack:"left"`
	Changed int    `msgpack:"changed"`
	Held    int    `msgpack:"held"` // those of Changed that could not be sent at that moment
	Skipped int    `msgpack:"skipped"`
	Refused int    `msgpack:"refused"`
	Refusal string `msgpack:"refusal"` // the latest

	Next []Pinned `msgpack:"next"` // the oldest of those that are left
}

// PinNotes count the pinned records that an operator should be warned of.
type PinNotes struct {
	Scheduled       int `msgpack:"scheduled"`
	LoseCredentials int `msgpack:"lose_credentials"`
	LoseQuery       int `msgpack:"lose_query"`
}

// Pinned is a record as it was when it was counted.
type Pinned struct {
	ID      string `msgpack:"id"`
	Epoch   int64  `msgpack:"epoch"`
	Created int64  `msgpack:"created"` // not set in Pin.Next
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
	Name     string   `msgpack:"name"`
	From     string   `msgpack:"from"`
	To       string   `msgpack:"to"` // empty after the last page
	Records  []Pinned `msgpack:"records"`
	PinNotes `msgpack:",inline"`
}

// AddToPin does nothing unless the pin's Cursor is the page's From, so two callers may count at once.
func (s *Store) AddToPin(ctx context.Context, page PinPage) (Pin, error) {
	return run[Pin](ctx, s, addToPinScript, page)
}

// PassOver counts a pinned record as refused or, given no refusal, as skipped. Operate counts the others.
func (s *Store) PassOver(ctx context.Context, name string, record Pinned, refusal string) error {
	_, err := run[struct{}](ctx, s, passOverScript, struct {
		Name    string `msgpack:"name"`
		Pinned  `msgpack:",inline"`
		Refusal string `msgpack:"refusal"`
	}{name, record, refusal})
	return err
}
