package wire

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"time"
)

// Filter selects records. Every field that is set must match.
type Filter struct {
	State     State     `json:"state,omitempty"`
	Host      string    `json:"host,omitempty"`
	Merchant  string    `json:"merchant,omitempty"`
	Reference string    `json:"reference,omitempty"`
	Profile   string    `json:"profile,omitempty"`
	Outcome   Outcome   `json:"outcome,omitempty"` // of the last attempt
	Since     time.Time `json:"since,omitzero"`    // created at or after
	Until     time.Time `json:"until,omitzero"`    // created before
	// Attempted leaves out those with no attempt yet, such as the ones that are scheduled for later.
	Attempted bool `json:"attempted,omitempty"`
}

// Query asks for one page of the records that match a filter, newest first.
type Query struct {
	Filter `json:"filter"`
	Limit  int    `json:"limit,omitempty"` // 100 if zero
	Cursor string `json:"cursor,omitempty"`
}

// Page is a part of a list. It may be short or empty: only an empty NextCursor ends the list.
type Page[Item Record | Notification] struct {
	Items      []Item `json:"items"`
	NextCursor string `json:"next_cursor,omitempty"`
}

// Retarget moves a notification as it is retried. At most one field is set.
type Retarget struct {
	NotifyURL string `json:"notify_url,omitempty"`
	Origin    string `json:"origin,omitempty"` // a new scheme and host; the path and query stay
}

// Bulk asks to retry or cancel one page of records. Its filter must name a state.
type Bulk struct {
	Query
	Retarget
	DryRun bool `json:"dry_run,omitempty"`
}

// BulkResult says what one page of a Bulk did. A record that changed state meanwhile is matched but not changed.
type BulkResult struct {
	Matched    int           `json:"matched"`
	Changed    int           `json:"changed"`
	Refused    []BatchResult `json:"refused,omitempty"` // those whose new target is not valid for them
	NextCursor string        `json:"next_cursor,omitempty"`
}

// Validate refuses a query that could only be a mistake. Its error is an *InvalidError.
func (q Query) Validate() error {
	switch {
	case q.State != "" && !slices.Contains(States(), q.State):
		return invalid("state", fmt.Sprintf("must be one of %v", States()))
	case q.Outcome != "" && !slices.Contains(Outcomes(), q.Outcome):
		return invalid("outcome", fmt.Sprintf("must be one of %v", Outcomes()))
	case q.Limit < 0 || q.Limit > MaxBatch:
		return errLimit
	}
	return nil
}

var errLimit = invalid("limit", fmt.Sprintf("must be from 1 to %d", MaxBatch))

func (q *Query) textFields() map[string]*string {
	return map[string]*string{"state": (*string)(&q.State), "host": &q.Host, "merchant": &q.Merchant,
		"reference": &q.Reference, "profile": &q.Profile, "outcome": (*string)(&q.Outcome), "cursor": &q.Cursor}
}

// Values writes the query as URL parameters.
func (q Query) Values() url.Values {
	values := url.Values{}
	for name, text := range q.textFields() {
		if *text != "" {
			values.Set(name, *text)
		}
	}
	for name, at := range map[string]time.Time{"since": q.Since, "until": q.Until} {
		if !at.IsZero() {
			values.Set(name, at.UTC().Format(time.RFC3339Nano))
		}
	}
	if q.Attempted {
		values.Set("attempted", "true")
	}
	if q.Limit != 0 {
		values.Set("limit", strconv.Itoa(q.Limit))
	}
	return values
}

// ParseQuery reads URL parameters. It refuses an unknown one, since a mistyped filter would match everything.
func ParseQuery(values url.Values) (Query, error) {
	var q Query
	texts, times := q.textFields(), map[string]*time.Time{"since": &q.Since, "until": &q.Until}
	for name, given := range values {
		var err error
		switch value := values.Get(name); {
		case texts[name] == nil && times[name] == nil && name != "limit" && name != "attempted":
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
		case name == "attempted":
			q.Attempted = true
			if value != "true" {
				return q, invalid(name, "must be true, or left out")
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
