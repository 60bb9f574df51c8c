package upkeep

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/redial-notifier/redial/notifier/internal/wait"
	"github.com/redial-notifier/redial/store"
	"github.com/redial-notifier/redial/tiers"
)

// NewestFormat is the newest stored format that this release reads and writes.
// Format 2 is all that the first release would mishandle. So far that is tombstones.
const NewestFormat = 2

// FormatLatch raises the namespace to the newest format once every live instance reads it, and never lowers it.
// It keeps that fact in both stores. So a store that lacks it while the other has it must have lost its data.
type FormatLatch struct {
	Store  *store.Store
	Broker *tiers.Broker
	Log    *slog.Logger

	seenUnmarked bool // RabbitMQ lacked the mark when it was last asked
}

// Pass compares the two stores, and sets the format in whichever should have it.
func (f *FormatLatch) Pass(ctx context.Context) error {
	if err := f.Broker.Err(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, wait.Patience)
	defer cancel()
	formats, err := f.Store.Format(ctx, 0)
	if err != nil {
		return err
	}
	inRedis, allReadIt := formats.Format >= NewestFormat, formats.Readable >= NewestFormat
	if !inRedis && !allReadIt && f.seenUnmarked {
		return nil // RabbitMQ would log an error each time that it was asked
	}
	mark := fmt.Sprint("format.", NewestFormat)
	inBroker, err := f.Broker.HasMark(ctx, mark)
	if err != nil {
		return err
	}
	beingRaised := allReadIt && f.seenUnmarked // another instance may be between its two steps
	f.seenUnmarked = !inBroker

	switch {
	case inRedis && inBroker, !inRedis && !inBroker && !allReadIt:
		return nil
	case inRedis:
		f.Log.Warn("RabbitMQ has lost its data; every pending notification is published again")
		err = f.Store.NoteRabbitMQLoss(ctx, formats.Now)
	case inBroker && !beingRaised:
		f.Log.Warn("Redis has lost its data; records are rebuilt from the queues as their messages surface")
		err = f.Store.NoteRedisLoss(ctx, formats.Now)
	default:
		f.Log.Info("every live instance reads the newest stored format, so the namespace now uses it", "format", NewestFormat)
	}
	if err != nil {
		return err
	}
	// The mark goes first, as the format in Redis alone would look like a loss of RabbitMQ's data.
	if err := f.Broker.SetMark(ctx, mark); err != nil {
		return err
	}
	f.seenUnmarked = false
	_, err = f.Store.Format(ctx, NewestFormat)
	return err
}
