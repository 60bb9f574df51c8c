package upkeep

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/redial-notifier/redial/notifier/internal/stored"
	"github.com/redial-notifier/redial/store"
)

// eachPage walks a scan to its end. It waits for the work that start begins on one page before it reads the next.
func eachPage(ctx context.Context, from *store.Store, scan store.Scan, start func(page []store.Record, work *errgroup.Group)) error {
	scan.Limit = scanPage
	for {
		page, err := from.Scan(ctx, scan)
		if err != nil || len(page) == 0 {
			return err
		}
		var work errgroup.Group
		work.SetLimit(fanOut)
		start(page, &work)
		if err := work.Wait(); err != nil {
			return err
		}
		if last := stored.PositionOf(page[len(page)-1]); scan.OldestFirst {
			scan.After = last
		} else {
			scan.Before = last
		}
	}
}
