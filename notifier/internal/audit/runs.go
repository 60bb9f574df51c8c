package audit

// A bulk run or an export takes many requests, and is one entry. The database gets a row for each request at once, so that a run
// which is cut short is still counted. The log gets one line, when the run ends or has paused for long.

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"time"

	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
)

// runPause is how long a run may go without a request before it counts as abandoned.
const runPause = time.Minute

// Part is one request of a run.
type Part struct {
	wire.AuditEntry     // without its Count
	Count           int // of this request alone
	// Pin names the run on every instance. A run with no pin is known by its entry, and only to the instance that it began on.
	Pin             string
	IsFirst, IsLast bool
}

type run struct {
	entry wire.AuditEntry // with the count so far
	name  string
	heard time.Time
}

// AddPart is Add for one request of a run.
func (t *Trail) AddPart(ctx context.Context, part Part) {
	if part.IsFirst && !part.IsLast && !t.archive.IsOn() { // or a kill would leave no trace of it
		t.writeAs("audit_begun", part.AuditEntry)
	}
	name := t.follow(part)
	if part.Count > 0 || part.IsFirst {
		part.AuditEntry.Count = &part.Count
		t.save(ctx, newRow(part.AuditEntry, name))
	}
}

// follow adds a part to its run, and returns the run's name.
func (t *Trail) follow(part Part) string {
	// The name comes from all that the entry shows, so that no request can be hidden in the run of another.
	key := fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%q", []string{part.By, part.Action, part.Target, part.Detail, part.Pin})))
	t.mu.Lock()
	defer t.mu.Unlock()
	r := t.runs[key]
	if r != nil && part.IsFirst && part.Pin == "" { // the one before was abandoned
		t.write(r.entry)
		r = nil
	}
	if r == nil {
		r = &run{entry: part.AuditEntry, name: key}
		r.entry.Count = new(0)
		if part.Pin == "" {
			r.name = store.NewToken() + store.NewToken()
		}
	}
	*r.entry.Count += part.Count
	r.heard, t.runs[key] = time.Now(), r
	if part.IsLast {
		t.write(r.entry)
		delete(t.runs, key)
	}
	return r.name
}

// writeRuns logs and forgets the runs that have had no request since a time.
func (t *Trail) writeRuns(since time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.runs, func(_ string, r *run) bool {
		if r.heard.After(since) {
			return false
		}
		t.write(r.entry)
		return true
	})
}
