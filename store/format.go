package store

import "context"

var formatScript = newScript("format")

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

// Format raises the namespace's format to raiseTo, unless it is that high already. Give zero only to read it.
func (s *Store) Format(ctx context.Context, raiseTo int) (Formats, error) {
	return run[Formats](ctx, s, formatScript, formatChange{RaiseTo: raiseTo})
}

// AnnounceFormat notes that the namespace is about to be raised to a format. It shows in Formats until then.
func (s *Store) AnnounceFormat(ctx context.Context, format int) error {
	_, err := run[Formats](ctx, s, formatScript, formatChange{Announce: format})
	return err
}
