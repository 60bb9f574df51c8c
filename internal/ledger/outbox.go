package ledger

import (
	"context"
	"iter"
	"strings"

	"github.com/redis/go-redis/v9"
	"github.com/vmihailenco/msgpack/v5"

	"github.com/redial-notifier/redial/internal/scripts"
	"github.com/redial-notifier/redial/store"
)

var (
	addResultScript   = scripts.New(files, "add_result", "outbox")
	takeResultsScript = scripts.New(files, "take_results", "outbox")
	dropResultScript  = scripts.New(files, "drop_result", "outbox")
)

// Outbox keeps a notification's result, from the script that ends the notification until the result has been handed on.
type Outbox struct{ runner *scripts.Runner }

// OutboxResult is what a result tells: a record as it was when it ended, or else the Document that Add was given.
type OutboxResult struct {
	Record   store.Record // with its head, and no body
	History  []store.Event
	Document []byte
}

// OpenResult decodes an entry. Its error is a *scripts.RecordError.
func OpenResult(entry store.OutboxEntry) (OutboxResult, error) {
	var kept struct {
		Record   msgpack.RawMessage `msgpack:"record"`
		Head     []byte             `msgpack:"head"`
		History  []store.Event      `msgpack:"history"`
		Document []byte             `msgpack:"document"`
	}
	if err := msgpack.Unmarshal([]byte(entry.Packed), &kept); err != nil {
		return OutboxResult{}, &scripts.RecordError{Err: err}
	}
	if len(kept.Record) == 0 {
		return OutboxResult{Document: kept.Document}, nil
	}
	record, err := store.DecodeRecord(kept.Record, nil)
	if err != nil {
		return OutboxResult{}, err
	}
	record.Head = kept.Head
	return OutboxResult{Record: record, History: kept.History}, nil
}

// Add puts a result that belongs to no record in the outbox, and leaves it to the caller for some seconds.
// If the outbox holds limit already, the result is counted as dropped, and the entry is zero.
func (o Outbox) Add(ctx context.Context, key string, document []byte, limit int) (store.OutboxEntry, error) {
	return scripts.Run[store.OutboxEntry](ctx, o.runner, addResultScript, struct {
		Key      string `msgpack:"key"`
		Document string `msgpack:"document"`
		Limit    int    `msgpack:"limit"`
	}{key, string(document), limit})
}

// Take returns some results that nobody has in hand, and reports whether to call again. They are left to the caller for some seconds.
func (o Outbox) Take(ctx context.Context) (_ []store.OutboxEntry, more bool, _ error) {
	taken, err := scripts.Run[struct {
		Entries []store.OutboxEntry `msgpack:"entries"`
		More    bool                `msgpack:"more"`
	}](ctx, o.runner, takeResultsScript, struct{}{})
	return taken.Entries, taken.More, err
}

// RemoveLater takes a result out of the outbox with the store's next change. If that fails, Take gives the result again.
func (o Outbox) RemoveLater(key string) {
	o.runner.RemoveLater(scripts.Collection{SortedSet: "outbox-due", Hash: "outbox"}, key)
}

// Release gives back a result that was left to the caller, so that Take can have it at once.
func (o Outbox) Release(ctx context.Context, key string) error {
	return scripts.AwayUnlessNil(o.runner.Client.ZAddXX(ctx, o.runner.Prefix+"outbox-due", redis.Z{Member: key}).Err())
}

// CountDropped counts a result for which a destination had no room.
func (o Outbox) CountDropped(ctx context.Context) error {
	_, err := scripts.Run[struct{}](ctx, o.runner, dropResultScript, struct{}{})
	return err
}

// scanCount is how much of the outbox one command reads, so that a full one does not keep Redis busy.
const scanCount = 500

// Any reports whether the outbox has a result that matches. It takes none.
func (o Outbox) Any(ctx context.Context, matches func(OutboxResult) bool) (bool, error) {
	scan := o.runner.Client.HScan(ctx, o.runner.Prefix+"outbox", 0, "", scanCount).Iterator()
	for _, packed := range inPairs(scan.Vals(ctx)) {
		if result, err := OpenResult(store.OutboxEntry{Packed: packed}); err == nil && matches(result) {
			return true, nil
		}
	}
	return false, scripts.AwayUnlessNil(scan.Err())
}

// KeysAbout returns the keys of the results in the outbox that are about these ids, by id.
func (o Outbox) KeysAbout(ctx context.Context, ids map[string]bool) (map[string][]string, error) {
	keys := map[string][]string{}
	scan := o.runner.Client.ZScan(ctx, o.runner.Prefix+"outbox-due", 0, "", scanCount).Iterator()
	for key := range inPairs(scan.Vals(ctx)) {
		if id := key[strings.LastIndexByte(key, ' ')+1:]; ids[id] {
			keys[id] = append(keys[id], key)
		}
	}
	return keys, scripts.AwayUnlessNil(scan.Err())
}

// inPairs takes the scan of a hash or a sorted set, in which each name is followed by its value.
func inPairs(scanned iter.Seq[string]) iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		name, isValue := "", false
		for item := range scanned {
			if isValue && !yield(name, item) {
				return
			}
			name, isValue = item, !isValue
		}
	}
}
