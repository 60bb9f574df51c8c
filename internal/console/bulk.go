package console

import (
	"context"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/redial-notifier/redial/internal/bulk"
	"github.com/redial-notifier/redial/notifier"
	"github.com/redial-notifier/redial/notifier/wire"
)

const (
	bulkPage = 500
	// stepBudget keeps a step inside a proxy's patience. It is long because without the script each step is a click.
	stepBudget = 15 * time.Second
	// countBudget is how long a filter that has no counter is counted before the answer is "at least".
	countBudget = 5 * time.Second
	sampleSize  = 5
)

// run is a retry or a cancel of a whole filter. It travels in the form from step to step,
// so any instance can take the next one, and leaving the page stops it.
type run struct {
	wire.Bulk
	Cancel bool
	Target string // Origin or NotifyURL
	Total  int    // as confirmed
	Exact  bool   // Total is the whole count, and no more than that are changed

	Matched, Changed, Refused int
	Refusal                   string // the reason for the latest of them
	Finished                  bool
	Problem                   string
	Sample                    []wire.Record
}

// At is the run's filter at a path.
func (r *run) At(path string) string { return withQuery(path, wire.Query{Filter: r.Filter}.Values()) }

// Action is where the run's form is posted.
func (r *run) Action() string {
	if r.Cancel {
		return r.At("/bulk/cancel")
	}
	return r.At("/bulk/retry")
}

// Verb is the operators' word for the run.
func (r *run) Verb() string {
	switch exhausted := r.State == wire.Exhausted; {
	case r.Cancel && exhausted:
		return "Discard"
	case r.Cancel:
		return "Cancel"
	case exhausted:
		return "Replay"
	}
	return "Send"
}

// pageFunc returns the engine's method that does one page of the run, as the caller.
func (r *run) pageFunc(engine *notifier.Notifier, caller notifier.Caller) bulk.PageFunc {
	change := engine.RetryMany
	if r.Cancel {
		change = engine.CancelMany
	}
	return func(ctx context.Context, page wire.Bulk) (wire.BulkResult, error) { return change(ctx, caller, page) }
}

func newRun(v *visit) (*run, error) {
	action := v.PathValue("action")
	if action != "retry" && action != "cancel" {
		return nil, errNoPage
	}
	query, err := v.query()
	return &run{Bulk: wire.Bulk{Query: wire.Query{Filter: query.Filter}}, Cancel: action == "cancel"}, err
}

func (c *console) confirmBulk(v *visit) error {
	r, err := newRun(v)
	if err != nil {
		return err
	}
	return c.confirm(v, http.StatusOK, r)
}

func (c *console) confirm(v *visit, status int, r *run) error {
	if err := c.count(v, r); err != nil {
		return err
	}
	sample, err := c.engine.List(v.Context(), v.who.Caller(), wire.Query{Filter: r.Filter, Limit: sampleSize})
	if err != nil {
		return err
	}
	r.Sample = sample.Items
	if len(r.Sample) > 0 { // what is submitted from here on is not what was confirmed
		r.Until = r.Sample[0].CreatedAt.Add(time.Microsecond)
	}
	return render(v, status, "confirm", r)
}

// count begins with a dry run, so that the engine refuses now whatever it would refuse later.
func (c *console) count(v *visit, r *run) error {
	dryRun := wire.Bulk{Query: wire.Query{Filter: r.Filter, Limit: wire.MaxBatch}, DryRun: true}
	deadline, isFirstPage := time.Now().Add(countBudget), true
	var counted wire.BulkResult
	return bulk.Walk(v.Context(), r.pageFunc(c.engine, v.who.Caller()), &dryRun, &counted, func(page wire.BulkResult) bool {
		r.Total, r.Exact = counted.Matched, page.NextCursor == ""
		if isFirstPage && !r.Exact {
			if total := c.counter(v.Context(), r.Filter); total > 0 {
				r.Total, r.Exact = total, true
			}
		}
		isFirstPage = false
		return !r.Exact && time.Now().Before(deadline)
	})
}

// counter reads the size of the two filters that an outage makes huge: a part of the exhausted queue, and
// a host's backlog. It returns 0 where the records must be counted instead.
func (c *console) counter(ctx context.Context, filter wire.Filter) (total int) {
	switch filter {
	case wire.Filter{State: wire.Exhausted, Host: filter.Host, Outcome: filter.Outcome}:
		groups, _ := c.engine.Causes(ctx)
		for _, group := range groups.Items {
			if len(groups.Items) == groups.Total && (filter.Host == "" || filter.Host == group.Host) &&
				(filter.Outcome == "" || filter.Outcome == group.Outcome) {
				total += group.Count
			}
		}
	case wire.Filter{State: wire.Pending, Host: filter.Host}:
		hosts, _ := c.engine.Hosts(ctx)
		for _, host := range hosts.Items {
			if host.Host == filter.Host {
				total = host.Pending
			}
		}
	}
	return total
}

func (c *console) runBulk(v *visit) error {
	r, err := newRun(v)
	if err != nil {
		return err
	}
	if err := r.resume(v); err != nil {
		return err
	}
	status := http.StatusOK
	if wire.MaskURL(r.Target) != r.Target { // each step's page would carry the password
		err = &wire.InvalidError{Field: "target", Reason: "has credentials, which the console cannot carry; use redial retry"}
	} else {
		err = c.step(v, r)
	}
	if isInvalid(err) {
		return c.confirm(v, http.StatusBadRequest, &run{Bulk: r.Bulk, Cancel: r.Cancel, Target: wire.MaskURL(r.Target), Problem: err.Error()})
	} else if err != nil {
		status, r.Problem = http.StatusServiceUnavailable, err.Error()
	}
	return render(v, status, "progress", r)
}

// resume reads from the form how far the run has got.
func (r *run) resume(v *visit) error {
	r.Cursor, r.Refusal, r.Exact = v.PostFormValue("cursor"), v.PostFormValue("refusal"), v.PostFormValue("exact") == "true"
	for name, field := range map[string]*int{"total": &r.Total, "matched": &r.Matched, "changed": &r.Changed, "refused": &r.Refused} {
		count, err := strconv.Atoi(v.PostFormValue(name))
		if err != nil || count < 0 {
			return errForm
		}
		*field = count
	}
	r.Target = strings.TrimSpace(v.PostFormValue("target"))
	if v.PostFormValue("whole") == "true" {
		r.NotifyURL = r.Target
	} else {
		r.Origin = r.Target
	}
	return nil
}

// step changes pages until its time is up, or only one for the script, which draws the progress between them.
func (c *console) step(v *visit, r *run) error {
	r.Limit = r.nextPageSize()
	if r.Limit <= 0 {
		return &wire.InvalidError{Field: "total", Reason: "leaves nothing to change"}
	}
	deadline := time.Now().Add(stepBudget)
	done := wire.BulkResult{Matched: r.Matched, Changed: r.Changed}
	err := bulk.Walk(v.Context(), r.pageFunc(c.engine, v.who.Caller()), &r.Bulk, &done, func(page wire.BulkResult) bool {
		r.Matched = done.Matched
		r.Limit = r.nextPageSize()
		r.Finished = page.NextCursor == "" || r.Limit <= 0
		return !r.Finished && !v.PostForm.Has("brief") && time.Now().Before(deadline)
	})
	r.Changed = done.Changed
	for _, refused := range done.Refused {
		r.Refused, r.Refusal = r.Refused+1, refused.ID+": "+refused.Error
	}
	return err
}

// nextPageSize keeps a run from changing more than the operator confirmed.
func (r *run) nextPageSize() int {
	if r.Exact {
		return min(bulkPage, r.Total-r.Matched)
	}
	return bulkPage
}
