package wire

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"time"
)

// AuditEntry says who did what to which, and when. It holds no content and no secret.
type AuditEntry struct {
	At     time.Time `json:"at"`
	By     string    `json:"by"`
	Action string    `json:"action"`
	// Target is an id, a host, a queue or the like. For a bulk run or an export it is the filter, as Filter.Veiled gives it.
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

func (q *AuditQuery) textFields() map[string]*string {
	return map[string]*string{"by": &q.By, "action": &q.Action, "target": &q.Target}
}

// Values writes the query as URL parameters.
func (q AuditQuery) Values() url.Values {
	values := Query{Filter: Filter{Since: q.Since, Until: q.Until}, Limit: q.Limit, Cursor: q.Cursor}.Values()
	for name, text := range q.textFields() {
		if *text != "" {
			values.Set(name, *text)
		}
	}
	return values
}

var actionName = regexp.MustCompile(`^[a-z_]*$`)

// ParseAuditQuery reads URL parameters, and refuses an unknown one.
func ParseAuditQuery(values url.Values) (q AuditQuery, _ error) {
	values = maps.Clone(values)
	for name, text := range q.textFields() {
		if len(values[name]) > 1 {
			return q, invalid(name, "is repeated")
		}
		*text = values.Get(name)
		delete(values, name)
	}
	if !actionName.MatchString(q.Action) { // PostgreSQL fails on some other bytes, which would pass for an outage
		return q, invalid("action", "must be a name in lower case, such as retry or sign_in_failed")
	}
	paging, err := ParseQuery(values)
	q.Since, q.Until, q.Limit, q.Cursor = paging.Since, paging.Until, paging.Limit, paging.Cursor
	if err == nil && paging != (Query{Filter: Filter{Since: q.Since, Until: q.Until}, Limit: q.Limit, Cursor: q.Cursor}) {
		err = invalid("query", "takes only by, action, target, since, until, limit and cursor")
	}
	return q, err
}

// VeilPrefix begins what Veiled puts in place of a reference.
const VeilPrefix = "sha256:"

// Veiled returns the filter as it may be kept. A reference must not outlast an erasure, so the start of its SHA-256 stands for it.
// A host that was given as a URL loses the rest of that.
func (f Filter) Veiled() Filter {
	for _, text := range []*string{&f.Reference, &f.ReferencePrefix} {
		if *text != "" {
			*text = fmt.Sprintf("%s%.8x", VeilPrefix, sha256.Sum256([]byte(*text)))
		}
	}
	f.Host, _ = ParseHost(f.Host)
	return f
}
