package desk

import (
	"context"
	"time"

	"github.com/redial-notifier/redial/notifier/internal/copies"
	"github.com/redial-notifier/redial/notifier/internal/failure"
	"github.com/redial-notifier/redial/notifier/internal/settings"
	"github.com/redial-notifier/redial/notifier/internal/stored"
	"github.com/redial-notifier/redial/notifier/internal/wait"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
)

// exportPageBytes bounds the bodies on one page of an export.
const exportPageBytes = 8 << 20

// Records reads notifications, and changes nothing.
type Records struct {
	Settings *settings.Current
	Store    *store.Store
	Copies   *copies.Copies
}

// Get returns a record with its body and history.
func (r Records) Get(ctx context.Context, caller Caller, id string) (wire.Record, error) {
	ctx, cancel := context.WithTimeout(ctx, wait.Patience)
	defer cancel()
	result, events, err := r.Store.Get(ctx, id, true)
	if err != nil {
		return wire.Record{}, err
	}
	if result.Verdict == store.Missing || !caller.sees(result.Record) {
		return wire.Record{}, failure.ErrNotFound
	}
	e, err := stored.FromRecord(result.Record)
	record := e.Present(r.Settings.Load())
	record.History = presentHistory(events, record.NotifyURL)
	return record, err
}

// List returns one page of records, without bodies.
func (r Records) List(ctx context.Context, caller Caller, query wire.Query) (wire.Page[wire.Record], error) {
	records, cursor, err := r.find(ctx, caller, query)
	page := wire.Page[wire.Record]{Items: make([]wire.Record, len(records)), NextCursor: cursor}
	current := r.Settings.Load()
	for i, record := range records {
		e, err := stored.FromRecord(record)
		if err != nil {
			return page, err
		}
		page.Items[i] = e.Present(current)
	}
	return page, err
}

// Export returns one page of whole notifications. Their delays are left out, so that they can be submitted again at once.
func (r Records) Export(ctx context.Context, caller Caller, query wire.Query, withCredentials bool) (wire.Page[wire.Notification], error) {
	records, cursor, err := r.find(ctx, caller, query)
	page := wire.Page[wire.Notification]{Items: []wire.Notification{}, NextCursor: cursor}
	size := 0
	for _, record := range records {
		e, _, err := r.Copies.Load(ctx, record.ID)
		if err != nil {
			return page, err
		}
		notification := e.Notification
		notification.Delay, notification.DeliverAt = 0, time.Time{}
		if !withCredentials {
			notification = notification.Masked()
		}
		page.Items = append(page.Items, notification)
		size += e.BodySize()
		if size > exportPageBytes {
			page.NextCursor = cursorAfter(record)
			break
		}
	}
	return page, err
}
