package copies

import (
	"context"
	"math"

	"github.com/redial-notifier/redial/internal/ledger"
	"github.com/redial-notifier/redial/internal/seal"
	"github.com/redial-notifier/redial/notifier/internal/failure"
	"github.com/redial-notifier/redial/notifier/internal/stored"
	"github.com/redial-notifier/redial/notifier/internal/wait"
	"github.com/redial-notifier/redial/store"
)

// smallDocument is the size up to which a document is read without first making room for it.
const smallDocument = 16 << 10

// Loaded is a notification as it is stored.
type Loaded struct {
	Entry   stored.Entry
	Result  store.Result
	History []store.Event
	// IsArchived says that it was read from the archive, as Redis does not have it.
	IsArchived bool

	size int // of the whole document
}

// LoadHead reads a notification without its body.
//
// Each way of reading fails with failure.ErrNotFound if there is no record. For a damaged one, it returns
// what is left of it with a *failure.UnreadableError, and has it rebuilt from its message if it has one.
func (c *Copies) LoadHead(ctx context.Context, id string) (Loaded, error) {
	return c.load(ctx, store.Read{ID: id})
}

// LoadClaimed reads a whole notification that was claimed from a host's line. Its slot is the room for its body.
// An id that cannot be started from that line is taken out of it, or it would be claimed again and again.
func (c *Copies) LoadClaimed(ctx context.Context, host, id string) (stored.Entry, bool) {
	loaded, err := c.load(ctx, store.Read{ID: id, MaxBytes: math.MaxInt32})
	if failure.IsAway(err) {
		return stored.Entry{}, false
	}
	if err == nil && loaded.Entry.State == store.Pending && loaded.Entry.Host == host {
		return loaded.Entry, true
	}
	_ = c.Repairs.MarkDamaged(ctx, ledger.Damage{ID: id, Line: host, Unreadable: err != nil}) // or else at its next claim
	return stored.Entry{}, false
}

// Borrow reads a whole notification, and first waits for room in memory if its body is large.
// The caller must call giveBack, even after an error, and must not borrow another before it has.
func (c *Copies) Borrow(ctx context.Context, id string, withHistory bool) (_ Loaded, giveBack func(), _ error) {
	return c.borrow(ctx, func(maxBytes int) (Loaded, error) {
		return c.load(ctx, store.Read{ID: id, History: withHistory, MaxBytes: maxBytes})
	})
}

func (c *Copies) borrow(ctx context.Context, load func(maxBytes int) (Loaded, error)) (_ Loaded, giveBack func(), _ error) {
	loaded, err := load(smallDocument)
	if err != nil || loaded.size <= smallDocument {
		return loaded, func() {}, err
	}
	giveBack, err = c.Memory.Take(ctx, loaded.size)
	if err != nil {
		return Loaded{}, func() {}, err
	}
	loaded, err = load(math.MaxInt32)
	return loaded, giveBack, err
}

func (c *Copies) load(ctx context.Context, read store.Read) (Loaded, error) {
	ctx, cancel := context.WithTimeout(ctx, wait.Patience)
	defer cancel()
	reading, err := c.Store.Read(ctx, read)
	if err != nil {
		return Loaded{}, err
	}
	return c.open(ctx, reading, read.MaxBytes)
}

// open decodes what was read. That has no body if its document is larger than maxBytes.
func (c *Copies) open(ctx context.Context, reading store.Reading, maxBytes int) (loaded Loaded, err error) {
	if reading.Verdict == store.Missing {
		return Loaded{}, failure.ErrNotFound
	}
	loaded = Loaded{Result: reading.Result, History: reading.History, size: reading.Size}
	loaded.Result.Record.Document = store.Document{} // the entry has its own copy
	if reading.Size > maxBytes {
		loaded.Entry, err = c.DecodeHead(ctx, reading.Record)
	} else {
		loaded.Entry, err = c.decode(ctx, reading.Record, stored.FromRecord)
	}
	return loaded, err
}

// DecodeHead is stored.FromHead, but also has a damaged record rebuilt.
func (c *Copies) DecodeHead(ctx context.Context, record store.Record) (stored.Entry, error) {
	return c.decode(ctx, record, stored.FromHead)
}

func (c *Copies) decode(ctx context.Context, record store.Record, from func(*seal.Ring, store.Record) (stored.Entry, error)) (stored.Entry, error) {
	e, err := from(c.Keys, record)
	if err != nil {
		_ = c.Repairs.MarkDamaged(ctx, ledger.Damage{ID: record.ID, Created: record.Created, Unreadable: true}) // or else when it is next read
	}
	return e, err
}
