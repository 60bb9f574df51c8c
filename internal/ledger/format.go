package ledger

import (
	"context"

	"github.com/redial-notifier/redial/internal/scripts"
)

var formatScript = scripts.New(files, "format")

// Format keeps the namespace's stored format, which never falls.
type Format struct{ runner *scripts.Runner }

// Formats say what the namespace may hold, and what it could.
type Formats struct {
	Now    int64 `msgpack:"now"`
	Format int   `msgpack:"format"` // the newest that may be written; 1 until it is raised
	// Announced is the format that an instance has begun to raise the namespace to, or zero.
	Announced int `msgpack:"announced"`
	// Readable is the newest format that every live instance reads, or zero while their list may not be whole.
	Readable int `msgpack:"readable"`
}

type formatChange struct {
	Announce int `msgpack:"announce"`
	RaiseTo  int `msgpack:"raise_to"`
}

// Read returns the formats as they are.
func (f Format) Read(ctx context.Context) (Formats, error) {
	return scripts.Run[Formats](ctx, f.runner, formatScript, formatChange{})
}

// Raise raises the namespace to a format, unless it is that high already.
func (f Format) Raise(ctx context.Context, format int) (Formats, error) {
	return scripts.Run[Formats](ctx, f.runner, formatScript, formatChange{RaiseTo: format})
}

// Announce notes that the namespace is about to be raised to a format. It shows in Formats until then.
func (f Format) Announce(ctx context.Context, format int) error {
	_, err := scripts.Run[Formats](ctx, f.runner, formatScript, formatChange{Announce: format})
	return err
}
