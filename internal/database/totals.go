package database

// The totals count the rows of each day, in all and by merchant and by host. Every change to a row corrects them in the
// same transaction, so a report never has to read a whole day's rows.

import (
	"context"
	"database/sql"
	"slices"
	"strings"

	"github.com/redial-notifier/redial/internal/ledger"
	"github.com/redial-notifier/redial/store"
)

// counting is how the totals count a row. It is stored, and report.sql knows the numbers too.
type counting int

const (
	uncounted counting = iota // a result or an alert, which Redial itself sent
	deliveredAtFirstTry
	deliveredLater
	exhausted
	cancelled
	countings
)

func countingOf(e ledger.WholeRecord) counting {
	isFirstAcknowledged := func(event store.Event) bool { return event.Number == 1 && event.Outcome == "acknowledged" }
	switch {
	case strings.HasPrefix(e.Record.Owner, "redial:"):
		return uncounted
	case e.Record.State == store.Exhausted:
		return exhausted
	case e.Record.State == store.Cancelled:
		return cancelled
	case slices.ContainsFunc(e.History, isFirstAcknowledged):
		return deliveredAtFirstTry
	}
	return deliveredLater
}

// Grouping is what a report has one line for each of.
type Grouping string

// The groupings.
const (
	ByDay      Grouping = "day"
	ByMerchant Grouping = "merchant"
	ByHost     Grouping = "host"
)

// group names one row of the totals.
type group struct {
	by   Grouping
	day  int64
	name string
}

func groupsOf(r store.Record) [3]group {
	day := dayOf(r.Created)
	return [3]group{{ByDay, day, ""}, {ByMerchant, day, r.Merchant}, {ByHost, day, r.Host}}
}

// totals are the changes that a transaction makes to them.
type totals map[group][countings]int64

func (t totals) add(groups [3]group, as counting, change int64) {
	for _, g := range groups {
		counts := t[g]
		counts[as] += change
		t[g] = counts
	}
}

func (t totals) apply(ctx context.Context, db *DB, tx *sql.Tx) error {
	additions, shrunk := bulk{name: "add_totals"}, map[int64]bool{}
	for g, counts := range t {
		if counts == [countings]int64{} {
			continue
		}
		delivered := counts[deliveredAtFirstTry] + counts[deliveredLater]
		kept := counts[uncounted] + delivered + counts[exhausted] + counts[cancelled]
		additions.add(string(g.by), g.day, blob(g.name), kept, delivered, counts[deliveredAtFirstTry], counts[exhausted], counts[cancelled])
		if kept < 0 {
			shrunk[g.day] = true
		}
	}
	if err := additions.run(ctx, db, tx); err != nil {
		return err
	}
	for day := range shrunk {
		if err := statement(db, "drop_empty_totals", day).run(ctx, tx); err != nil {
			return err
		}
	}
	return nil
}
