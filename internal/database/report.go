package database

import (
	"context"
	"database/sql"
	"time"
)

// Line counts the rows of one day, merchant or host.
type Line struct {
	Key                                       string // a day is written 2006-01-02, in UTC
	Delivered, FirstTry, Exhausted, Cancelled int
}

// report is the input of report.sql: whole days from the totals, and the rows that are to be added to them or taken away.
type report struct {
	By              Grouping
	FirstDay, ToDay int64 // the second is left out
	Corrections     []correction
}

// correction stands for the rows that were created from one microsecond up to another.
type correction struct {
	From, To int64
	Subtract bool
}

// Report counts the rows that were created from one Unix microsecond up to another. Its lines are in the order of their keys.
// Only a bound that is not a midnight has rows read: those between it and the nearer midnight.
func (db *DB) Report(ctx context.Context, by Grouping, since, until int64) (lines []Line, _ error) {
	now := time.Now().UnixMicro()
	first, end := nearerMidnight(since, now), nearerMidnight(until, now)
	r := report{By: by, FirstDay: dayOf(first), ToDay: dayOf(end)}
	if since != first {
		r.Corrections = append(r.Corrections, correction{From: min(since, first), To: max(since, first), Subtract: since > first})
	}
	if until != end {
		r.Corrections = append(r.Corrections, correction{From: min(until, end), To: max(until, end), Subtract: until < end})
	}
	if first == end { // no whole day is in it, and its own rows are fewer than the corrections'
		r.Corrections = []correction{{From: since, To: until}}
	}
	err := statement(db, "report", r).each(ctx, db.searches, func(rows *sql.Rows) error {
		var line Line
		var day int64
		err := rows.Scan(&day, &line.Key, &line.Delivered, &line.FirstTry, &line.Exhausted, &line.Cancelled)
		if by == ByDay {
			line.Key = time.UnixMicro(day * dayMicroseconds).UTC().Format(time.DateOnly)
		}
		lines = append(lines, line)
		return err
	})
	return lines, err
}

// MerchantTotal counts one merchant's rows that were created on the day of a recent time, or since.
func (db *DB) MerchantTotal(ctx context.Context, merchant string, since time.Time) (delivered, exhausted int, _ error) {
	days := []int64{dayOf(since.UnixMicro())}
	for day := days[0] + 1; day <= dayOf(time.Now().UnixMicro()); day++ {
		days = append(days, day)
	}
	err := statement(db, "merchant_total", struct {
		Merchant []byte
		Days     []int64
	}{blob(merchant), days}).one(ctx, db.searches, &delivered, &exhausted)
	return delivered, exhausted, err
}

// nearerMidnight takes the time that is still to come for nothing, as it has no rows.
func nearerMidnight(at, now int64) int64 {
	before := dayOf(at) * dayMicroseconds
	after := before + dayMicroseconds
	if at == before || at-before <= min(after, now)-at {
		return before
	}
	return after
}
