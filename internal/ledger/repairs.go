package ledger

import (
	"context"

	"github.com/redial-notifier/redial/internal/scripts"
	"github.com/redial-notifier/redial/store"
)

var (
	markDamagedScript = scripts.New(files, "mark_damaged", "record")
	reviveScript      = scripts.NewGrowing(files, "revive", scripts.ChangingRecords...)
	reviveLostScript  = scripts.New(files, "revive", scripts.ChangingRecords...)
)

// Repairs gives Redis back the records that it lacks or cannot read, from their messages or from the archive.
type Repairs struct{ runner *scripts.Runner }

// Damage names a record that could not be used.
type Damage struct {
	ID string `msgpack:"id"`
	// Created, if set, keeps the damage of an archived row from being taken for that of a later record with the same id.
	Created    int64  `msgpack:"created"`
	Unreadable bool   `msgpack:"unreadable"` // it, or its document, cannot be read
	Line       string `msgpack:"line"`       // the host from whose line it was claimed, if it was
}

// MarkDamaged has an unreadable record rebuilt by the next of its messages, and takes an id out of a line that cannot start it.
func (r Repairs) MarkDamaged(ctx context.Context, damage Damage) error {
	_, err := scripts.Run[struct{}](ctx, r.runner, markDamagedScript, damage)
	return err
}

// Revival is an archived record that is to be put back in Redis.
type Revival struct {
	WholeRecord
	// Lost says that Redis has lost the record. Any other revival is refused while Redis is out of memory.
	Lost bool
}

// Revive gives the verdict Restored; Done, if Redis has a whole record; Stale, if it has a later tombstone; or Conflict.
func (r Repairs) Revive(ctx context.Context, revival Revival) (store.Result, error) {
	script := reviveScript
	if revival.Lost {
		script = reviveLostScript
	}
	request := r.runner.NewRequest(ctx, script)
	request.Inputs.Flags(&revival.Lost)
	scripts.Encode(&request.Inputs, revival.History)
	store.EncodeRecord(request, revival.Record)
	return store.AwaitResult(request.Submit())
}
