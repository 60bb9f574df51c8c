package upkeep

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"

	"github.com/redial-notifier/redial/internal/ledger"
	"github.com/redial-notifier/redial/notifier/internal/wait"
	"github.com/redial-notifier/redial/tiers"
)

// NewestFormat is the newest stored format that this release reads and writes.
// Format 2 is all that the first release would mishandle. That is tombstones, shared messages, and some fields of records.
const NewestFormat = 2

var formatMark = fmt.Sprint("format.", NewestFormat)

// FormatLatch raises the namespace to the newest format once every live instance reads it, and never lowers it.
// It keeps that fact in both stores. So a store that lacks it while the other has it must have lost its data.
type FormatLatch struct {
	Format ledger.Format
	Losses ledger.Losses
	Broker *tiers.Broker
	Raised *atomic.Bool // is set once the namespace is seen to have the format
	Log    *slog.Logger

	// seenUnmarked spares asking again for a mark that cannot be there yet, as RabbitMQ logs an error each time.
	seenUnmarked bool
}

// Pass compares the two stores, and sets the format in whichever should have it.
func (f *FormatLatch) Pass(ctx context.Context) error {
	if err := f.Broker.Err(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, wait.Patience)
	defer cancel()
	formats, err := f.Format.Read(ctx)
	if err != nil {
		return err
	}
	inRedis, allReadIt := formats.Format >= NewestFormat, formats.Readable >= NewestFormat
	if inRedis {
		f.Raised.Store(true)
	}
	if !inRedis && !allReadIt && f.seenUnmarked {
		return nil
	}
	inBroker, err := f.Broker.HasMark(ctx, formatMark)
	if err != nil {
		return err
	}
	f.seenUnmarked = !inBroker

	switch {
	case inRedis && inBroker, !inRedis && !inBroker && !allReadIt:
		return nil
	case inRedis:
		f.Log.Warn("RabbitMQ has lost its data; every pending notification is published again")
		err = f.Losses.NoteRabbitMQ(ctx, formats.Now)
	case inBroker:
		err = f.noteRedisLossUnlessRaising(ctx, formats.Now)
	default:
		f.Log.Info("every live instance reads the newest stored format, so the namespace now uses it", "format", NewestFormat)
		err = f.Format.Announce(ctx, NewestFormat)
	}
	if err != nil {
		return err
	}
	// The mark goes first, as the format in Redis alone would look like a loss of RabbitMQ's data.
	if err := f.Broker.SetMark(ctx, formatMark); err != nil {
		return err
	}
	f.seenUnmarked = false
	_, err = f.Format.Raise(ctx, NewestFormat)
	if err == nil {
		f.Raised.Store(true)
	}
	return err
}

// noteRedisLossUnlessRaising explains a mark that RabbitMQ has and Redis lacked. It reads Redis again,
// as an instance may have begun to raise the format since, or have been stopped between its steps.
func (f *FormatLatch) noteRedisLossUnlessRaising(ctx context.Context, evidenceAt int64) error {
	formats, err := f.Format.Read(ctx)
	if err != nil || max(formats.Format, formats.Announced) >= NewestFormat {
		return err
	}
	f.Log.Warn("Redis has lost its data; each record is rebuilt from RabbitMQ when its next attempt is due")
	return f.Losses.NoteRedis(ctx, evidenceAt)
}
