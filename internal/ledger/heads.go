package ledger

import (
	"context"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/redial-notifier/redial/internal/scripts"
	"github.com/redial-notifier/redial/store"
)

var headsScript = scripts.NewRead(files, "heads", "record")

// Heads reads many records at once, without their bodies.
type Heads struct{ runner *scripts.Runner }

// Read returns the records that have these ids, as Store.Scan does. Keep them to some hundreds.
func (h Heads) Read(ctx context.Context, ids []string) ([]store.Record, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	found, err := scripts.Run[struct {
		Records []msgpack.RawMessage `msgpack:"records"`
		Heads   [][]byte             `msgpack:"heads"`
	}](ctx, h.runner, headsScript, ids)
	if err != nil {
		return nil, err
	}
	records := make([]store.Record, len(found.Heads))
	for i, head := range found.Heads {
		records[i], err = store.DecodeRecord(found.Records[i], nil)
		if err != nil {
			return nil, err
		}
		records[i].Head = head
	}
	return records, nil
}
