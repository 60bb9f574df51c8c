package wire

import (
	"net/url"
	"time"
)

// AuditEntry says who did what to which, and when. It holds no content and no secret.
type AuditEntry struct {
	At     time.Time `json:"at"`
	By     string    `json:"by"`
	Action string    `json:"action"`
	// Target is an id, a host, a queue or the like. For a bulk run or an export it is the filter,
	// in which "sha256:" and the start of a hash stand for a reference.
	Target string `json:"target"`
	Detail string `json:"detail,omitempty"`
	// Count is how many notifications or messages the action changed or gave out. It is nil for an action on one thing.
	Count *int `json:"count,omitempty"`
}

// AuditPage is a part of the audit trail, newest first.
type AuditPage struct {
	Items      []AuditEntry `json:"items"`
	NextCursor string       `json:"next_cursor,omitempty"`
}

// AuditQuery asks for one page of the entries that match every field that is set.
type AuditQuery struct {
	By, Action, Target string
	Since, Until       time.Time
	Limit              int // 100 if zero
	Cursor             string
}

// Values writes the query as URL parameters.
func (q AuditQuery) Values() url.Values {
	values := Query{Filter: Filter{Since: q.Since, Until: q.Until}, Limit: q.Limit, Cursor: q.Cursor}.Values()
	for name, text := range map[string]string{"by": q.By, "action": q.Action, "target": q.Target} {
		if text != "" {
			values.Set(name, text)
		}
	}
	return values
}
