package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/redial-notifier/redial/internal/words"
	"github.com/redial-notifier/redial/notifier/wire"
)

// tallyPatience is how long a run that has stopped waits to hear its tally.
const tallyPatience = 10 * time.Second

// run is a change of all that a filter matches. The server walks it and keeps its tally, under the pin.
type run struct {
	desk
	*change
	pin     string
	tally   wire.Run
	refused []wire.BatchResult
}

// all counts, asks, and then has the server change exactly those that it counted.
func (c *change) all(d desk) error {
	r := &run{desk: d, change: c, pin: c.resume}
	if err := r.count(); err != nil {
		return err
	}
	if r.tally.Left > 0 {
		for _, warning := range words.Warnings(r.tally, c.verb == cancelling) {
			note(warning)
		}
	}
	if c.dryRun || r.tally.Matched == 0 {
		return r.report(fmt.Sprintf("%d match; nothing was changed.", r.tally.Left))
	}
	if !c.yes && r.tally.Left > 0 {
		if err := confirm(d.ctx, r.question()); err != nil {
			return err
		}
	}
	err := r.work()
	for _, refused := range r.refused {
		note(refused.ID + ": " + refused.Error)
	}
	if err != nil {
		return r.stopEarly(err)
	}
	if r.tally.Refused > 0 {
		err = fmt.Errorf("%d were refused", r.tally.Refused)
	}
	return errors.Join(err, r.reportTally())
}

// ask makes one request of the run.
func (r *run) ask(ctx context.Context, request wire.Bulk) error {
	send := r.api.CancelMany
	if r.verb == retrying {
		send = r.api.RetryMany
	}
	request.Pin = r.pin
	result, err := send(ctx, request)
	if err == nil {
		r.tally, r.refused = result.Run, append(r.refused, result.Refused...)
	}
	return err
}

func (r *run) count() (err error) {
	request := wire.Bulk{DryRun: true}
	if r.pin == "" {
		r.pin, request.Retarget = wire.NewID(), r.to
		request.Filter, err = r.filters.filter(wire.State(strings.Join(r.states, ",")))
	}
	bar := progress("counting", -1)
	defer func() { _ = bar.Finish() }()
	for err == nil && !r.tally.Counted {
		err = r.ask(r.ctx, request)
		_ = bar.Set(r.tally.Matched)
	}
	return err
}

func (r *run) question() string {
	if target := words.Target(r.tally); target != "" {
		return fmt.Sprintf("%d match. Go on and move them to %s?", r.tally.Left, target)
	}
	return fmt.Sprintf("%d match. Go on and %s them?", r.tally.Left, r.verb)
}

// work asks for a page at a time, and under --rate for a tenth of a second's worth.
func (r *run) work() error {
	pageSize, nextPageAt := wire.MaxBatch, time.Now()
	if r.rate > 0 {
		pageSize = int(min(max(r.rate/10, 1), wire.MaxBatch))
	}
	bar := progress(string(r.verb), int64(r.tally.Matched))
	defer func() { _ = bar.Finish() }()
	for !r.tally.Finished() {
		select {
		case <-time.After(time.Until(nextPageAt)):
		case <-r.ctx.Done():
			return errors.New("interrupted")
		}
		if r.rate > 0 { // counted from now, so that time lost to a slow page is not made up with a burst
			nextPageAt = time.Now().Add(time.Duration(float64(pageSize) / r.rate * float64(time.Second)))
		}
		// An interrupt waits for the page under way, so that the tally which follows is final.
		if err := r.ask(context.WithoutCancel(r.ctx), wire.Bulk{Query: wire.Query{Limit: pageSize}}); err != nil {
			return err
		}
		_ = bar.Set(r.tally.Matched - r.tally.Left)
	}
	return nil
}

// stopEarly reads the tally afresh, because the request that failed may have changed some first.
func (r *run) stopEarly(cause error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.ctx), tallyPatience)
	defer cancel()
	goOn := "To go on, and change nothing twice, give the same command only --resume " + r.pin
	if err := r.ask(ctx, wire.Bulk{DryRun: true}); err != nil {
		if !isUnavailable(err) {
			goOn = "This run cannot be resumed"
		}
		return fmt.Errorf("stopped early: %w\nHow many were changed is not known: at least %d of %d.\n%s", cause, r.tally.Changed, r.tally.Matched, goOn)
	}
	if r.tally.Finished() {
		note("The run came to its end, in spite of this: " + cause.Error())
		return r.reportTally()
	}
	return errors.Join(r.reportTally(), fmt.Errorf("stopped early, with %d left: %w\n%s", r.tally.Left, cause, goOn))
}

func (r *run) reportTally() error {
	lines := []string{fmt.Sprintf("%d matched, %d changed.", r.tally.Matched, r.tally.Changed)}
	if target := words.Target(r.tally); target != "" && r.tally.Changed > 0 {
		lines = append(lines, "They now go to "+target+".")
	}
	return r.report(append(lines, words.Exceptions(r.tally)...)...)
}

func (r *run) report(lines ...string) error {
	total := wire.BulkResult{Matched: r.tally.Matched, Changed: r.tally.Changed, Refused: r.refused, Run: r.tally}
	return show(r.output, total, nil, func(wire.BulkResult) { fmt.Println(printableLines(strings.Join(lines, "\n"))) })
}
