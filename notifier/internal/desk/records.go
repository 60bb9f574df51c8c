package desk

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redial-notifier/redial/internal/readable"
	"github.com/redial-notifier/redial/notifier/internal/archive"
	"github.com/redial-notifier/redial/notifier/internal/audit"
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

// Records reads notifications, from Redis and the archive alike, and changes nothing.
type Records struct {
	Settings *settings.Current
	Store    *store.Store
	Archive  *archive.Archive
	Copies   *copies.Copies
	Trail    *audit.Trail
	// ScanTime is how long a filter that no index serves is followed before a short page is returned.
	ScanTime time.Duration
}

// Get returns a record with its body and history. A damaged one has what is left of it, and says so in its last error.
func (r Records) Get(ctx context.Context, caller Caller, id string) (wire.Record, error) {
	return r.getUse(ctx, caller, id, 0)
}

// getUse is Get for the use of an id that was created at a time, or for the latest use if that is zero.
func (r Records) getUse(ctx context.Context, caller Caller, id string, created int64) (wire.Record, error) {
	ctx, cancel := context.WithTimeout(ctx, wait.Patience)
	defer cancel()
	loaded, giveBack, err := r.Copies.Find(ctx, copies.Wanted{ID: id, Created: created, WithHistory: true})
	defer giveBack()
	if err := caller.checkLoaded(loaded, err); err != nil {
		return wire.Record{}, err
	}
	return r.presentWhole(loaded), nil
}

func (r Records) presentWhole(loaded copies.Loaded) wire.Record {
	record := loaded.Entry.Present(r.Settings.Load())
	if charset := readable.Charset(record.ContentType); charset != "" {
		if text, raw := stored.PresentBytes(record.Bytes(), charset, false); raw != nil {
			record.BodyText = text
		}
	}
	record.History = loaded.Entry.PresentHistory(loaded.History)
	return record
}

// List returns one page of records, without bodies.
func (r Records) List(ctx context.Context, caller Caller, query wire.Query) (wire.Page[wire.Record], error) {
	records, cursor, err := r.find(ctx, caller, query)
	page := wire.Page[wire.Record]{Items: make([]wire.Record, len(records)), NextCursor: cursor}
	current := r.Settings.Load()
	for i, record := range records {
		e, _ := r.Copies.DecodeHead(ctx, record) // a damaged one is listed with what is left of it
		page.Items[i] = e.Present(current)
	}
	if query.Cursor != "" && len(records) > 0 {
		page.PreviousCursor = cursorAfter(records[0])
	}
	switch {
	case err != nil || !query.WithTotal:
	case query.Cursor == "" && cursor == "":
		page.Total = len(records)
	default:
		page.Total, page.TotalIsAtLeast, err = r.count(ctx, caller, query.Filter)
	}
	return page, err
}

// Export returns one page of whole notifications. Unless the query keeps them, their delays are left out,
// so that they can be submitted again at once, and on a whole ladder. A damaged one has no notify_url, so that submitting it is refused.
// An erased one is left out.
func (r Records) Export(ctx context.Context, caller Caller, query wire.Query, withCredentials bool) (wire.Page[wire.Notification], error) {
	page, err := r.exportPage(ctx, caller, query, withCredentials)
	if err != nil {
		return page, err
	}
	exporting := job{Action: "export", Filter: query.Filter}
	if withCredentials {
		exporting.Action = "export_credentials"
	}
	r.Trail.AddPart(ctx, audit.Part{AuditEntry: exporting.auditEntry(caller), Count: len(page.Items), IsFirst: query.Cursor == "", IsLast: page.NextCursor == ""})
	return page, nil
}

func (r Records) exportPage(ctx context.Context, caller Caller, query wire.Query, withCredentials bool) (wire.Page[wire.Notification], error) {
	records, cursor, err := r.find(ctx, caller, query)
	page := wire.Page[wire.Notification]{Items: []wire.Notification{}, NextCursor: cursor}
	size := 0
	for _, record := range records {
		loaded, giveBack, err := r.Copies.Find(ctx, copies.Wanted{ID: record.ID, Created: record.Created})
		giveBack() // the page has a limit of its own
		if err := caller.checkLoaded(loaded, err); errors.Is(err, failure.ErrNotFound) {
			continue // its retention ended a moment ago
		} else if err != nil {
			return page, err
		}
		if err := loaded.Entry.Unopened(); err != nil {
			return page, fmt.Errorf("%w: %w", failure.ErrNotConfigured, err)
		}
		if loaded.Entry.Erased != 0 {
			continue
		}
		notification := loaded.Entry.Notification
		notification.Delay, notification.DeliverAt, notification.StartRung = 0, time.Time{}, nil
		if askedFor := loaded.Entry.AskedFor(); query.KeepSchedule && askedFor.After(stored.Time(loaded.Result.Now)) {
			notification.DeliverAt = askedFor
		}
		if !withCredentials {
			notification = notification.Masked()
		}
		page.Items = append(page.Items, notification)
		size += loaded.Entry.BodySize()
		if size > exportPageBytes {
			page.NextCursor = cursorAfter(record)
			break
		}
	}
	return page, err
}
