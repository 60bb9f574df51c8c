package store

// A notification's result waits in the outbox from the script that ends it until its caller has handed it on.

import (
	"context"

	"github.com/redis/go-redis/v9"
	"github.com/vmihailenco/msgpack/v5"
)

var (
	oweScript        = newScript("owe", "outbox")
	takeOwedScript   = newScript("take_owed", "outbox")
	dropResultScript = newScript("drop_result", "outbox")
)

// Owed is a result in the outbox.
type Owed struct {
	Key    string `msgpack:"key"`
	Packed string `msgpack:"packed"` // see Open
}

// End is what a result tells: a record as it was when it ended, or else the Document that Owe was given.
type End struct {
	Record   Record // with its head, and no body
	History  []Event
	Document []byte
}

// Open decodes a result. Its error is a *RecordError.
func (o Owed) Open() (End, error) {
	var kept struct {
		Record   storedRecord `msgpack:"record"`
		Head     []byte       `msgpack:"head"`
		History  []Event      `msgpack:"history"`
		Document []byte       `msgpack:"document"`
	}
	if err := msgpack.Unmarshal([]byte(o.Packed), &kept); err != nil {
		return End{}, &RecordError{err}
	}
	kept.Record.Head = kept.Head
	return End{Record: kept.Record.Record, History: kept.History, Document: kept.Document}, nil
}

// Owe puts a result that belongs to no record in the outbox, and leaves it to the caller for some seconds.
// If the outbox holds limit already, the result is counted as dropped, and the Owed is zero.
func (s *Store) Owe(ctx context.Context, key string, document []byte, limit int) (Owed, error) {
	return run[Owed](ctx, s, oweScript, struct {
		Key      string `msgpack:"key"`
		Document string `msgpack:"document"`
		Limit    int    `msgpack:"limit"`
	}{key, string(document), limit})
}

// TakeOwed returns some results that nobody has in hand, and reports whether to call again. They are left to the caller for some seconds.
func (s *Store) TakeOwed(ctx context.Context) (_ []Owed, more bool, _ error) {
	taken, err := run[struct {
		Owed []Owed `msgpack:"owed"`
		More bool   `msgpack:"more"`
	}](ctx, s, takeOwedScript, struct{}{})
	return taken.Owed, taken.More, err
}

// PaidLater takes a result out of the outbox with the store's next change. If that fails, TakeOwed gives the result again.
func (s *Store) PaidLater(key string) { s.paid.add(key) }

// GiveBack lets TakeOwed have a result at once that was left to the caller.
func (s *Store) GiveBack(ctx context.Context, key string) error {
	return awayUnlessNil(s.client.ZAddXX(ctx, s.prefix+"outbox-due", redis.Z{Member: key}).Err())
}

// CountDroppedResult counts one for which a destination had no room.
func (s *Store) CountDroppedResult(ctx context.Context) error {
	_, err := run[struct{}](ctx, s, dropResultScript, struct{}{})
	return err
}

// AnyOwed reports whether the outbox has a result that matches. It takes none.
func (s *Store) AnyOwed(ctx context.Context, matches func(End) bool) (bool, error) {
	const batch = 250
	for fields := s.client.HScan(ctx, s.prefix+"outbox", 0, "", batch).Iterator(); ; {
		if !fields.Next(ctx) || !fields.Next(ctx) { // a key, and then its result
			return false, awayUnlessNil(fields.Err())
		}
		if end, err := (Owed{Packed: fields.Val()}).Open(); err == nil && matches(end) {
			return true, nil
		}
	}
}
