package store

import "context"

var formatScript = newScript("format")

// Formats say what the namespace may hold, and what it could.
type Formats struct {
	Now    int64 `msgpack:"now"`
	Format int   `msgpack:"format"` // the newest that may be written; 1 until it is raised
	// Readable is the newest format that every live instance reads, or zero while their list may not be whole.
	Readable int `msgpack:"readable"`
}

// Format raises the namespace's format to raiseTo, unless it is that high already. Give zero only to read it.
func (s *Store) Format(ctx context.Context, raiseTo int) (Formats, error) {
	return run[Formats](ctx, s, formatScript, struct {
		RaiseTo int `msgpack:"raise_to"`
	}{raiseTo})
}
