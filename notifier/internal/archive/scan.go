package archive

import (
	"cmp"
	"context"
	"slices"

	"github.com/redial-notifier/redial/internal/database"
	"github.com/redial-notifier/redial/notifier/internal/stored"
	"github.com/redial-notifier/redial/store"
)

// In a position, these stand for the two ends of all that was created in one microsecond. No id has either character.
const (
	BeforeEveryID = "!"
	AfterEveryID  = "~"
)

// Covers reports whether a scan may have records that are in the archive alone.
func (a *Archive) Covers(scan database.Scan) bool { return a.Exists() && len(scan.States()) > 0 }

// Scan is the store's Scan over Redis and the archive together. Where both have a record, it gives Redis's.
// If there are more, the next scan goes on from the last record. That may be one with no state, which only marks the place.
func (a *Archive) Scan(ctx context.Context, scan database.Scan) (_ []store.Record, more bool, _ error) {
	if scan.ReferencePrefix != "" && !a.IsOn() {
		return nil, false, NeedsDatabase("reference_prefix")
	}
	// Redis goes first. A record leaves it only after its row is committed, so one that moves meanwhile is met at least once.
	records, more, err := a.scanRedis(ctx, scan)
	if err != nil || !a.Covers(scan) {
		return records, more, err
	}
	if err := a.checkReadable(ctx); err != nil {
		return nil, false, err
	}
	if more && scan.OldestFirst { // no row beyond Redis's last record can be given yet
		scan.Before = stored.PositionOf(records[len(records)-1])
	} else if more {
		scan.After = stored.PositionOf(records[len(records)-1])
	}
	rows, err := a.db.Scan(ctx, scan)
	if err != nil {
		return nil, false, unavailable(err)
	}
	more = more || len(rows) == scan.Limit
	rows, err = a.preferRedis(ctx, records, rows)
	records = append(records, rows...)
	slices.SortFunc(records, func(x, y store.Record) int {
		if !scan.OldestFirst {
			x, y = y, x
		}
		return cmp.Or(cmp.Compare(x.Created, y.Created), cmp.Compare(x.ID, y.ID))
	})
	return records[:min(len(records), scan.Limit)], more || len(records) > scan.Limit, err
}

func (a *Archive) scanRedis(ctx context.Context, scan database.Scan) (_ []store.Record, more bool, _ error) {
	if scan.ReferencePrefix == "" || scan.Reference != "" {
		records, err := a.store.Scan(ctx, scan.Scan)
		return records, len(records) == scan.Limit, err
	}
	records, through, err := a.store.ScanByPrefix(ctx, scan.Scan, scan.ReferencePrefix)
	if through == 0 || len(records) == scan.Limit {
		return records, len(records) == scan.Limit, err
	}
	// The place is beyond all that were created in that microsecond.
	place := store.Record{Version: store.Version{ID: BeforeEveryID}, Created: through}
	if scan.OldestFirst {
		place.ID = AfterEveryID
	}
	return append(records, place), true, err
}

// preferRedis leaves out the rows of the records that are in hand already. It replaces each other row with its record in Redis,
// if there is one: a replay may have taken that out of the scan's states, or to another host.
func (a *Archive) preferRedis(ctx context.Context, inHand, rows []store.Record) ([]store.Record, error) {
	isInHand := map[store.Position]bool{}
	for _, record := range inHand {
		isInHand[stored.PositionOf(record)] = record.State != "" // or else it is only the leftover of an index
	}
	rows = slices.DeleteFunc(rows, func(row store.Record) bool { return isInHand[stored.PositionOf(row)] })
	ids := make([]string, len(rows))
	for i, row := range rows {
		ids[i] = row.ID
	}
	current, err := a.heads.Read(ctx, ids)
	for _, record := range current {
		if i := slices.IndexFunc(rows, func(row store.Record) bool { return stored.PositionOf(row) == stored.PositionOf(record) }); i >= 0 {
			rows[i] = record
		}
	}
	return rows, err
}

// CountRows returns how many rows a scan has in the archive, up to its limit. Redis may have some of them too.
func (a *Archive) CountRows(ctx context.Context, scan database.Scan) (int, error) {
	if !a.Covers(scan) {
		return 0, nil
	}
	if err := a.checkReadable(ctx); err != nil {
		return 0, err
	}
	count, err := a.db.Count(ctx, scan)
	return count, unavailable(err)
}
