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

var errInterrupted = errors.New("interrupted")

// run is a change of all that a filter matches. The server walks it and keeps its tally, under the pin.
type run struct {
	connection
	*change
	pin     string
	tally   wire.Run
	refused []wire.BatchResult
}

// all counts, asks, and then has the server change exactly those that it counted.
func (c *change) all(conn connection) error {
	r := &run{connection: conn, change: c, pin: c.resume}
	if err := r.count(); err != nil {
		return err
	}
	if c.resume != "" {
		if c.only != "" && r.tally.Filter.State != c.only {
			return fmt.Errorf("--resume: that run is for the %s, and this command only for the %s", r.tally.Filter.State, c.only)
		}
		note("The run's filter is " + wire.Query{Filter: r.tally.Filter}.Values().Encode())
	}
	if r.tally.Left == r.tally.Matched { // the warnings count all that matched, so they mislead once some are done
		for _, warning := range words.Warnings(r.tally, c.verb == retrying) {
			note(warning)
		}
	}
	switch {
	case c.dryRun && c.resume != "":
		return r.reportTally()
	case c.dryRun || r.tally.Matched == 0:
		return r.report(fmt.Sprintf("%d match; nothing was changed.", r.tally.Matched))
	case !c.yes && r.tally.Left > 0:
		if c.verb == erasing {
			note(words.Erasure)
		}
		if err := confirm(conn.ctx, r.question()); err != nil {
			return err
		}
	}
	return r.finish(r.work())
}

// ask makes one request of the run.
func (r *run) ask(ctx context.Context, request wire.Bulk) error {
	send := r.api.CancelMany
	switch r.verb {
	case retrying:
		send = r.api.RetryMany
	case erasing:
		send = r.api.EraseMany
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
	if target := words.MoveTarget(r.tally); target != "" {
		return fmt.Sprintf("%d match. Go on and move them to %s?", r.tally.Left, target)
	}
	return fmt.Sprintf("%d match. Go on and %s them?", r.tally.Left, r.path[strings.LastIndex(r.path, " ")+1:])
}

// work asks for a page at a time, and under --rate for a tenth of a second's worth.
func (r *run) work() error {
	pageSize, nextPageAt := wire.MaxBatch, time.Now()
	if r.rate > 0 {
		pageSize = int(min(max(r.rate/10, 1), wire.MaxBatch))
	}
	if r.tally.Left > pageSize { // a kill leaves no time to say so
		note("If this stops early, go on with: " + r.resumeCommand())
	}
	bar := progress(string(r.verb), int64(r.tally.Matched))
	defer func() { _ = bar.Finish() }()
	for !r.tally.Finished() {
		select {
		case <-time.After(time.Until(nextPageAt)):
		case <-r.ctx.Done():
			return errInterrupted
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

func (r *run) resumeCommand() string {
	command := r.path + " --resume " + r.pin
	if r.rate > 0 {
		command += fmt.Sprint(" --rate ", r.rate)
	}
	return command
}

// finish reports on a run. stop is why it stopped early, if it did.
func (r *run) finish(stop error) error {
	for _, refused := range r.refused {
		note(refused.ID + ": " + refused.Error)
	}
	goOn := "To go on, and change nothing twice: " + r.resumeCommand()
	if stop != nil && !errors.Is(stop, errInterrupted) { // the request that failed may have changed some first
		ctx, cancel := context.WithTimeout(context.WithoutCancel(r.ctx), tallyPatience)
		defer cancel()
		if err := r.ask(ctx, wire.Bulk{DryRun: true}); err != nil {
			if !isUnavailable(err) {
				goOn = "This run cannot be resumed"
			}
			return fmt.Errorf("stopped early: %w\nHow many were changed is not known: at least %d of %d.\n%s", stop, r.tally.Changed, r.tally.Matched, goOn)
		}
		goOn = "The last request may still be under way, so the final tally is not known.\n" + goOn
	}
	var err error
	switch {
	case !r.tally.Finished():
		err = fmt.Errorf("stopped early: %w\n%s", stop, goOn)
	case r.tally.Refused > 0:
		err = fmt.Errorf("%d were refused", r.tally.Refused)
	case stop != nil:
		note("The run came to its end, in spite of this: " + stop.Error())
	}
	return errors.Join(r.reportTally(), err)
}

func (r *run) reportTally() error {
	lines := []string{fmt.Sprintf("%d matched, %d changed.", r.tally.Matched, r.tally.Changed)}
	if !r.tally.Finished() {
		lines[0] = fmt.Sprintf("%d matched, %d changed so far.", r.tally.Matched, r.tally.Changed)
	}
	if target := words.MoveTarget(r.tally); target != "" && r.tally.Changed > 0 {
		lines = append(lines, "They now go to "+target+".")
	}
	return r.report(append(lines, words.Exceptions(r.tally)...)...)
}

func (r *run) report(lines ...string) error {
	total := wire.BulkResult{Matched: r.tally.Matched, Changed: r.tally.Changed, Refused: r.refused, Run: r.tally}
	return show(r.output, total, nil, func(wire.BulkResult) { fmt.Println(printableLines(strings.Join(lines, "\n"))) })
}
