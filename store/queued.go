package store

// A version is marked as unqueued until its message is confirmed. This file clears those marks.

import (
	"context"
	"strconv"

	"github.com/redial-notifier/redial/internal/scripts"
)

var queuedScript = scripts.New(files, "queued")

var unqueued = scripts.Collection{SortedSet: "unqueued"}

// mark is the version's name while it is unqueued, as in record.lua.
func (v Version) mark() string {
	return strconv.FormatInt(v.Epoch, 10) + " " + strconv.Itoa(v.Step) + " " + v.State + " " + v.ID
}

// Queued notes that a message of this version is in RabbitMQ.
func (s *Store) Queued(ctx context.Context, version Version) error {
	_, err := scripts.Run[struct{}](ctx, s.runner, queuedScript, version.mark())
	return err
}

// QueuedLater is Queued with no script and no wait. The note goes in front of the store's next change, whatever that is,
// and is lost if that fails. So it suits a version whose message is about to be leased, which notes it too.
func (s *Store) QueuedLater(version Version) { s.runner.RemoveLater(unqueued, version.mark()) }
