package wire

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Filter selects records. Every field that is set must match.
type Filter struct {
	State     State     `json:"state,omitempty"` // or several, with commas
	Host      string    `json:"host,omitempty"`
	Merchant  string    `json:"merchant,omitempty"`
	Reference string    `json:"reference,omitempty"`
	Profile   string    `json:"profile,omitempty"`
	Outcome   Outcome   `json:"outcome,omitempty"` // of the last attempt
	Since     time.Time `json:"since,omitzero"`    // created at or after
	Until     time.Time `json:"until,omitzero"`    // created before
	// Attempted leaves out those with no attempt yet, such as the ones that are scheduled for later.
	Attempted bool `json:"attempted,omitempty"`
	// Scheduled is about those that still wait for their delay or their deliver_at: ScheduledOnly or ScheduledExclude.
	Scheduled string `json:"scheduled,omitempty"`
	// ReferencePrefix is the start of a reference, with no wildcards. It needs a database.
	ReferencePrefix string `json:"reference_prefix,omitempty"`
}

// The values of Filter.Scheduled.
const (
	ScheduledOnly    = "only"
	ScheduledExclude = "exclude"
)

// States returns the states that the filter names, each once. It is empty if the filter takes any state.
func (f Filter) States() (states []State) {
	if f.State == "" {
		return nil
	}
	for name := range strings.SplitSeq(string(f.State), ",") {
		if state := State(strings.TrimSpace(name)); !slices.Contains(states, state) {
			states = append(states, state)
		}
	}
	return states
}

// Query asks for one page of the records that match a filter, newest first unless it says otherwise.
type Query struct {
	Filter `json:"filter"`
	Limit  int    `json:"limit,omitempty"` // 100 if zero
	Cursor string `json:"cursor,omitempty"`

	// The rest are parameters of a URL, and no part of a Bulk.

	OldestFirst bool `json:"-"`
	WithTotal   bool `json:"-"` // has a list count all that match
	// KeepSchedule has an export give deliver_at to each notification whose submitter asked for a time that is still to come.
	KeepSchedule bool `json:"-"`
}

// Page is a part of a list. It may be short or empty: only an empty NextCursor ends the list.
type Page[Item Record | Notification] struct {
	Items      []Item `json:"items"`
	NextCursor string `json:"next_cursor,omitempty"`
	// PreviousCursor, given with the other order, leads back from the first item. Only a list's later pages have one.
	PreviousCursor string `json:"previous_cursor,omitempty"`
	// Total is of all pages, if the query asked for it. It is only a lower bound if counting would have taken too long.
	Total          int  `json:"total,omitempty"`
	TotalIsAtLeast bool `json:"total_is_at_least,omitempty"`
}

// Validate refuses a query that could only be a mistake. Its error is an *InvalidError.
func (q Query) Validate() error {
	switch {
	case slices.ContainsFunc(q.States(), func(state State) bool { return !slices.Contains(States(), state) }):
		return invalid("state", fmt.Sprintf("must be one of %v, or several with commas", States()))
	case q.Outcome != "" && !slices.Contains(Outcomes(), q.Outcome):
		return invalid("outcome", fmt.Sprintf("must be one of %v", Outcomes()))
	case q.Scheduled != "" && q.Scheduled != ScheduledOnly && q.Scheduled != ScheduledExclude:
		return invalid("scheduled", "must be only or exclude")
	case q.Limit < 0 || q.Limit > MaxBatch:
		return errLimit
	}
	return nil
}

var errLimit = invalid("limit", fmt.Sprintf("must be from 1 to %d", MaxBatch))

func (q *Query) textFields() map[string]*string {
	return map[string]*string{"state": (*string)(&q.State), "host": &q.Host, "merchant": &q.Merchant, "reference": &q.Reference,
		"profile": &q.Profile, "outcome": (*string)(&q.Outcome), "scheduled": &q.Scheduled, "cursor": &q.Cursor,
		"reference_prefix": &q.ReferencePrefix}
}

func (q *Query) timeFields() map[string]*time.Time {
	return map[string]*time.Time{"since": &q.Since, "until": &q.Until}
}

func (q *Query) switches() map[string]*bool {
	return map[string]*bool{"attempted": &q.Attempted, "total": &q.WithTotal, "keep_schedule": &q.KeepSchedule}
}

// Values writes the query as URL parameters.
func (q Query) Values() url.Values {
	values := url.Values{}
	for name, text := range q.textFields() {
		if *text != "" {
			values.Set(name, *text)
		}
	}
	for name, at := range q.timeFields() {
		if !at.IsZero() {
			values.Set(name, at.UTC().Format(time.RFC3339Nano))
		}
	}
	for name, on := range q.switches() {
		if *on {
			values.Set(name, "true")
		}
	}
	if q.OldestFirst {
		values.Set("order", "oldest")
	}
	if q.Limit != 0 {
		values.Set("limit", strconv.Itoa(q.Limit))
	}
	return values
}

// ParseQuery reads URL parameters. It refuses an unknown one, since a mistyped filter would match everything.
func ParseQuery(values url.Values) (Query, error) {
	var q Query
	texts, times, switches := q.textFields(), q.timeFields(), q.switches()
	for name, given := range values {
		var err error
		switch value := values.Get(name); {
		case texts[name] == nil && times[name] == nil && switches[name] == nil && name != "limit" && name != "order":
			return q, invalid("query", fmt.Sprintf("unknown parameter %.64q", name))
		case len(given) > 1:
			return q, invalid(name, "is repeated")
		case value == "":
		case texts[name] != nil:
			*texts[name] = value
		case times[name] != nil:
			*times[name], err = ParseTime(value)
			if err != nil {
				return q, invalid(name, err.Error())
			}
		case switches[name] != nil:
			*switches[name] = true
			if value != "true" {
				return q, invalid(name, "must be true, or left out")
			}
		case name == "order":
			q.OldestFirst = value == "oldest"
			if !q.OldestFirst && value != "newest" {
				return q, invalid(name, "must be newest or oldest")
			}
		default:
			q.Limit, err = strconv.Atoi(value)
			if err != nil || q.Limit == 0 {
				return q, errLimit
			}
		}
	}
	return q, q.Validate()
}
