// Package bulk pages through a retry or a cancel of all that a filter matches, for the command line and the console alike.
package bulk

import (
	"context"

	"github.com/redial-notifier/redial/notifier/wire"
)

// PageFunc changes or counts one page. It is the client's or the engine's RetryMany or CancelMany.
type PageFunc func(context.Context, wire.Bulk) (wire.BulkResult, error)

// Walk goes from the request's cursor to the last page, adds each page to total, and keeps the cursor at the next page to do.
// So after an error or an early stop, the same request takes up where this walk left off.
//
// It calls goOn after every page, the last one too, and stops if that returns false. goOn may change the request's Limit.
func Walk(ctx context.Context, doPage PageFunc, request *wire.Bulk, total *wire.BulkResult, goOn func(page wire.BulkResult) bool) error {
	for {
		page, err := doPage(ctx, *request)
		total.Changed += page.Changed // a page that failed may have changed some before it did
		if err != nil {
			return err
		}
		total.Matched += page.Matched
		total.Refused = append(total.Refused, page.Refused...)
		request.Cursor = page.NextCursor
		if !goOn(page) || request.Cursor == "" {
			return nil
		}
	}
}
