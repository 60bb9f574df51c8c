package wire

import "time"

// Retarget moves a notification as it is retried. At most one field is set.
type Retarget struct {
	NotifyURL string `json:"notify_url,omitempty"`
	Origin    string `json:"origin,omitempty"` // a new scheme and host; the path and query stay
}

// Bulk asks to retry, cancel or erase one page of records.
// Its filter must name a state or, for an erasure, a merchant, a reference or a reference prefix.
type Bulk struct {
	Query
	Retarget
	DryRun bool `json:"dry_run,omitempty"`
	// Pin names a run, which changes exactly what it counted, and each of those once. The caller makes the name, as with NewID.
	//
	// Repeat a dry run with the name until its Run is Counted, and then the real request until none is Left. The server keeps
	// the place, so there is no cursor, and any of these requests is safe to repeat. After the first, each may leave out
	// the filter and the target.
	Pin string `json:"pin,omitempty"`
}

// BulkResult says what one page of a Bulk did. A record that changed state meanwhile is matched but not changed.
type BulkResult struct {
	Matched    int           `json:"matched"`
	Changed    int           `json:"changed"`
	Refused    []BatchResult `json:"refused,omitempty"` // those that are damaged, or whose new target is not valid for them
	NextCursor string        `json:"next_cursor,omitempty"`
	Run        Run           `json:"run,omitzero"` // set if the Bulk has a Pin
}

// Run is how far a pinned Bulk has got, over all of its requests.
type Run struct {
	Filter   Filter `json:"filter"`
	Retarget        // with its credentials masked

	Counted   bool      `json:"counted"`    // Matched is final
	CountedAt time.Time `json:"counted_at"` // when the count began
	Matched   int       `json:"matched"`    // the sum of Left, Changed, Skipped and Refused

	// These count some of the matched, for the question that an operator is asked.

	Scheduled       int `json:"scheduled"`        // still wait for their delay or their deliver_at
	LoseCredentials int `json:"lose_credentials"` // have some, in the URL or the headers, that the new target does not get
	LoseQuery       int `json:"lose_query"`       // have a query, which may be signed, that the new target replaces

	Left        int    `json:"left"`
	Changed     int    `json:"changed"`
	Held        int    `json:"held"`    // those of Changed whose host was paused, or whose profile or key was missing
	Skipped     int    `json:"skipped"` // had left their state, or someone else had changed them, since they were counted
	Refused     int    `json:"refused"`
	LastRefusal string `json:"last_refusal,omitempty"`

	Next []string `json:"next,omitempty"` // the ids of the oldest few that are left
}

// Finished reports whether the run has nothing more to count or to change.
func (r Run) Finished() bool { return r.Counted && r.Left == 0 }
