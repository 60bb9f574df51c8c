package wire

import (
	"fmt"
	"net/url"
	"slices"
	"time"
)

// ArchiveProgress says how far the archive is behind Redis.
type ArchiveProgress struct {
	Database string   `json:"database"` // the namespace's; empty until an instance has reached it
	Waiting  int      `json:"waiting"`  // ended notifications that are still to be archived
	Lag      Duration `json:"lag"`      // how long the oldest of them has waited
	Backfill Backfill `json:"backfill,omitzero"`
}

// Backfill counts the records that Redis already held when the database was turned on. It is zero once all are archived.
type Backfill struct {
	Done  int `json:"done"`
	Total int `json:"total"`
}

// Grouping is what a report has one line for each of.
type Grouping string

// The groupings.
const (
	ByDay      Grouping = "day"
	ByMerchant Grouping = "merchant"
	ByHost     Grouping = "host"
)

// Groupings lists every grouping.
func Groupings() []Grouping { return []Grouping{ByDay, ByMerchant, ByHost} }

// ReportQuery asks how the notifications ended that were created in some period.
type ReportQuery struct {
	By    Grouping  // ByDay if empty
	Since time.Time // created at or after; no bound if zero
	Until time.Time // created before
}

// Report counts each archived notification once, by its latest end.
type Report struct {
	Items []ReportLine `json:"items"`
	// Archive says what the report does not count yet.
	Archive ArchiveProgress `json:"archive"`
}

// ReportLine is one day, merchant or host.
type ReportLine struct {
	Key       string `json:"key"` // a day is written 2006-01-02, in UTC; it is empty for those with no merchant
	Delivered int    `json:"delivered"`
	FirstTry  int    `json:"first_try"` // those of Delivered whose first attempt was acknowledged
	Exhausted int    `json:"exhausted"`
	Cancelled int    `json:"cancelled"`
}

// Ended counts the line's notifications.
func (l ReportLine) Ended() int { return l.Delivered + l.Exhausted + l.Cancelled }

// Total adds up the lines.
func (r Report) Total() (total ReportLine) {
	for _, line := range r.Items {
		total.Delivered, total.FirstTry = total.Delivered+line.Delivered, total.FirstTry+line.FirstTry
		total.Exhausted, total.Cancelled = total.Exhausted+line.Exhausted, total.Cancelled+line.Cancelled
	}
	return total
}

// Validate refuses a query that could only be a mistake. Its error is an *InvalidError.
func (q ReportQuery) Validate() error {
	switch {
	case q.By != "" && !slices.Contains(Groupings(), q.By):
		return invalid("by", fmt.Sprintf("must be one of %v", Groupings()))
	case !q.Until.IsZero() && q.Until.Before(q.Since):
		return invalid("until", "is before since")
	}
	return nil
}

// Values writes the query as URL parameters.
func (q ReportQuery) Values() url.Values {
	values := Query{Filter: Filter{Since: q.Since, Until: q.Until}}.Values()
	if q.By != "" {
		values.Set("by", string(q.By))
	}
	return values
}
