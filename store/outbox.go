package store

// A notification's result waits in the outbox from the script that ends it until its caller has handed it on.

import (
	"context"
	"slices"
	"strings"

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
func (s *Store) AnyOwed(ctx context.Context, matches func(End) bool) (found bool, _ error) {
	err := eachPair(func(cursor uint64) *redis.ScanCmd {
		return s.client.HScan(ctx, s.prefix+"outbox", cursor, "", scanCount)
	},
		func(_, packed string) bool {
			end, err := Owed{Packed: packed}.Open()
			found = err == nil && matches(end)
			return !found
		})
	return found, err
}

// OwedAbout returns the keys of the results in the outbox that are about these ids, by id.
func (s *Store) OwedAbout(ctx context.Context, ids map[string]bool) (map[string][]string, error) {
	keys := map[string][]string{}
	return keys, eachPair(func(cursor uint64) *redis.ScanCmd {
		return s.client.ZScan(ctx, s.prefix+"outbox-due", cursor, "", scanCount)
	},
		func(key, _ string) bool {
			if id := key[strings.LastIndexByte(key, ' ')+1:]; ids[id] {
				keys[id] = append(keys[id], key)
			}
			return true
		})
}

// scanCount is how much of the outbox one command reads, so that a full one does not keep Redis busy.
const scanCount = 500

// eachPair visits a hash's fields or a sorted set's members, with their values, until visit returns false.
func eachPair(scan func(cursor uint64) *redis.ScanCmd, visit func(name, value string) bool) error {
	for cursor := uint64(0); ; {
		flat, next, err := scan(cursor).Result()
		for pair := range slices.Chunk(flat, 2) {
			if !visit(pair[0], pair[1]) {
				return nil
			}
		}
		if err != nil || next == 0 {
			return awayUnlessNil(err)
		}
		cursor = next
	}
}
