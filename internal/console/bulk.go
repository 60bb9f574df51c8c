package console

// The engine walks a run and keeps its tally. These pages carry only the run's pin, so any instance can take the next step,
// a repeated one changes nothing twice, and leaving the page stops the run.

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/redial-notifier/redial/internal/input"
	"github.com/redial-notifier/redial/notifier"
	"github.com/redial-notifier/redial/notifier/wire"
)

const (
	bulkPage = 500
	// slowStep keeps a step inside a proxy's patience. It is long because without the script each step is a click.
	slowStep = 15 * time.Second
	// quickStep is for the script, which draws the progress between two steps, and for the first of a count.
	quickStep = 500 * time.Millisecond
	// withScheduled is the console's own value of the parameter scheduled, by which an operator asks for those too.
	withScheduled = "include"
)

// runPage is a run at any stage: being counted, asked about, under way or finished.
type runPage struct {
	wire.Run
	Action  string // retry, cancel or erase
	Pin     string
	Begun   bool // the operator has agreed
	GoOn    bool // the script may take the next step by itself
	Unknown bool // Run could not be read
	Problem string

	Sample  []wire.Record
	LeftOut wire.Page[wire.Record] // the scheduled ones that the console has kept out
}

func (p *runPage) IsRetry() bool  { return p.Action == "retry" }
func (p *runPage) IsCancel() bool { return p.Action == "cancel" }
func (p *runPage) IsErase() bool  { return p.Action == "erase" }

// Has reports whether the filter names a state.
func (p *runPage) Has(state wire.State) bool { return slices.Contains(p.Filter.States(), state) }

// Verb is the operators' word for the run.
func (p *runPage) Verb() string {
	switch exhausted := p.Filter.State == wire.Exhausted; {
	case p.IsErase():
		return "Erase"
	case p.IsCancel() && exhausted:
		return "Discard"
	case p.IsCancel():
		return "Cancel"
	case p.Retarget != wire.Retarget{}:
		return "Move"
	case exhausted:
		return "Replay"
	}
	return "Send"
}

// Done counts those that the run has dealt with, in whatever way.
func (p *runPage) Done() int { return p.Matched - p.Left }

// List is the address of the list that has the run's filter.
// A counted erasure keeps only a hash of its reference, which would find nothing.
func (p *runPage) List() string {
	filter := p.Filter
	if p.IsErase() && input.HasHashedReference(filter) {
		filter.Reference, filter.ReferencePrefix = "", ""
	}
	return filtered("/notifications", filter)
}

// WithScheduled is the address of the same run, but with the scheduled ones.
func (p *runPage) WithScheduled() string {
	filter, action := p.Filter, p.Action
	filter.Scheduled = withScheduled
	if p.Verb() == "Move" {
		action = "move"
	}
	return filtered("/bulk/"+action, filter)
}

// movePage asks for the new address, which comes before the count because the question says what it would drop.
type movePage struct {
	wire.Filter
	Target, Problem string
	Whole           bool
}

func (p movePage) List() string { return filtered("/notifications", p.Filter) }

// showBulk begins a count or, given a pin, shows how far its run has got.
func (c *console) showBulk(v *visit) error {
	page, err := newRunPage(v)
	if err != nil {
		return err
	}
	if page.Pin != "" {
		return c.step(v, page, wire.Bulk{DryRun: true}, 0)
	}
	filter, err := v.bulkFilter(page)
	if err != nil {
		return err
	}
	if v.PathValue("action") == "move" {
		return render(v, http.StatusOK, "move", movePage{Filter: filter})
	}
	return c.beginCount(v, page, filter, wire.Retarget{})
}

// stepBulk takes a run's next step. The first of a move comes with the address, and no pin.
func (c *console) stepBulk(v *visit) error {
	page, err := newRunPage(v)
	if err != nil {
		return err
	}
	if page.Pin == "" {
		return c.beginMove(v, page)
	}
	patience := slowStep
	if v.PostForm.Has("quick") {
		patience = quickStep
	}
	page.Begun, page.GoOn = v.PostForm.Has("agreed"), true
	return c.step(v, page, wire.Bulk{Query: wire.Query{Limit: bulkPage}, DryRun: !page.Begun}, patience)
}

func newRunPage(v *visit) (*runPage, error) {
	page := &runPage{Action: v.PathValue("action"), Pin: v.FormValue("pin")}
	switch page.Action {
	case "move":
		page.Action = "retry"
	case "retry", "cancel", "erase":
	default:
		return nil, errNoPage
	}
	return page, nil
}

// bulkFilter reads the address's filter. A retry leaves out what is scheduled for later, unless the address asks for it.
func (v *visit) bulkFilter(page *runPage) (wire.Filter, error) {
	values := v.URL.Query()
	isAskedFor := values.Get("scheduled") == withScheduled
	if isAskedFor {
		values.Del("scheduled")
	}
	query, err := parseQuery(values)
	if !isAskedFor && page.IsRetry() && query.Scheduled == "" && slices.Contains(query.States(), wire.Pending) {
		query.Scheduled = wire.ScheduledExclude
	}
	if err == nil && query.State == "" && !page.IsErase() {
		err = &wire.InvalidError{Field: "state", Reason: "is required, so that nothing is changed by an oversight"}
	}
	return query.Filter, err
}

func (c *console) beginMove(v *visit, page *runPage) error {
	if v.PathValue("action") != "move" {
		return errForm
	}
	filter, err := v.bulkFilter(page)
	if err != nil {
		return err
	}
	form := movePage{Filter: filter, Target: strings.TrimSpace(v.PostFormValue("target")), Whole: v.PostFormValue("whole") == "true"}
	switch {
	case form.Target == "":
		err = &wire.InvalidError{Field: "address", Reason: "is required; without one they would go to the old host again"}
	case form.Whole:
		err = c.beginCount(v, page, filter, wire.Retarget{NotifyURL: form.Target})
	default:
		err = c.beginCount(v, page, filter, wire.Retarget{Origin: form.Target})
	}
	if isInvalid(err) {
		form.Target, form.Problem = wire.MaskURL(form.Target), err.Error()
		return render(v, http.StatusBadRequest, "move", form)
	}
	return err
}

func (c *console) beginCount(v *visit, page *runPage, filter wire.Filter, to wire.Retarget) error {
	page.Pin, page.GoOn = wire.NewID(), true
	return c.step(v, page, wire.Bulk{Query: wire.Query{Filter: filter}, Retarget: to, DryRun: true}, quickStep)
}

// step repeats a request until its stage of the run is over or its time is up, and draws the run as it then stands.
func (c *console) step(v *visit, page *runPage, request wire.Bulk, patience time.Duration) (err error) {
	for deadline := time.Now().Add(patience); ; {
		page.Run, err = c.askEngine(v, page, request)
		isOver := page.Finished() || request.DryRun && page.Counted
		if err != nil || isOver || time.Now().After(deadline) || v.Context().Err() != nil {
			break
		}
	}
	if err != nil && (!page.Begun || isInvalid(err) || errors.Is(err, notifier.ErrConflict)) {
		return err
	} else if err != nil {
		return c.showInterrupted(v, page, err)
	}
	page.Begun = page.Begun || page.Done() > 0
	if page.Counted && !page.Begun {
		if err := c.addSamples(v, page); err != nil {
			return err
		}
	}
	return render(v, http.StatusOK, "run", page)
}

// askEngine ends on a whole page even if the browser goes away.
func (c *console) askEngine(v *visit, page *runPage, request wire.Bulk) (wire.Run, error) {
	change := c.engine.RetryMany
	switch {
	case page.IsCancel():
		change = c.engine.CancelMany
	case page.IsErase():
		change = c.engine.EraseMany
	}
	request.Pin = page.Pin
	result, err := change(context.WithoutCancel(v.Context()), v.who.Caller(), request)
	return result.Run, err
}

// showInterrupted reads the tally afresh, because the step that failed may have changed some first.
func (c *console) showInterrupted(v *visit, page *runPage, cause error) (err error) {
	page.Run, err = c.askEngine(v, page, wire.Bulk{DryRun: true})
	page.Unknown, page.GoOn, page.Problem, v.failure = err != nil, false, cause.Error(), cause
	return render(v, http.StatusServiceUnavailable, "run", page)
}

func (c *console) addSamples(v *visit, page *runPage) (err error) {
	for _, id := range page.Next {
		if record, err := c.engine.Get(v.Context(), v.who.Caller(), id); err == nil { // the question stands without it
			page.Sample = append(page.Sample, record)
		}
	}
	if scheduled := page.Filter; scheduled.Scheduled == wire.ScheduledExclude {
		scheduled.Scheduled = wire.ScheduledOnly
		page.LeftOut, err = c.engine.List(v.Context(), v.who.Caller(), wire.Query{Filter: scheduled, Limit: 1, WithTotal: true})
	}
	return err
}
