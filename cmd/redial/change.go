package main

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/redial-notifier/redial/internal/bulk"
	"github.com/redial-notifier/redial/notifier/wire"
)

type verb string

const (
	retrying   verb = "retry"
	cancelling verb = "cancel"
)

// change is a retry or a cancel, of the ids that are given or of all that a filter matches.
type change struct {
	verb        verb
	only        wire.State // set by a command that takes no --state
	states      []string
	filters     *filterFlags
	to          wire.Retarget
	rate        float64
	yes, dryRun bool
}

func changeCommand(command *cobra.Command, c change) *cobra.Command {
	flags := command.Flags()
	c.filters = addFilterFlags(command)
	if c.only == "" {
		flags.StringSliceVar(&c.states, "state", nil, "the `STATE` of those to change, or several with commas")
	}
	if c.verb == retrying {
		flags.StringVar(&c.to.NotifyURL, "notify-url", "", "move them to this `URL`")
		flags.StringVar(&c.to.Origin, "origin", "", "move them to this scheme and host, each keeping its path and query")
		flags.Float64Var(&c.rate, "rate", 0, "at most this many a second (default no limit)")
	}
	flags.BoolVarP(&c.yes, "yes", "y", false, "do not ask first")
	flags.BoolVar(&c.dryRun, "dry-run", false, "only count them")
	command.RunE = remote(func(d desk, ids []string) error {
		switch filtered := len(c.states) > 0 || *c.filters != (filterFlags{}); {
		case !(c.rate >= 0):
			return errors.New("--rate: must not be negative")
		case len(ids) > 0 && filtered:
			return errors.New("give either ids or a filter")
		case len(ids) > 0:
			return c.each(d, ids)
		case c.only != "":
			c.states = []string{string(c.only)}
		case len(c.states) == 0:
			return errors.New("give ids, or --state and a filter")
		}
		return c.all(d)
	})
	return command
}

func (c *change) each(d desk, ids []string) (failures error) {
	for _, id := range ids {
		record, err := d.api.Get(d.ctx, id)
		switch {
		case err != nil:
		case c.only != "" && record.State != c.only:
			err = fmt.Errorf("is %s, not %s", record.State, c.only)
		case c.dryRun:
		case c.verb == retrying:
			record, err = d.api.Retry(d.ctx, id, c.to)
		default:
			record, err = d.api.Cancel(d.ctx, id)
		}
		if err := show(d.output, record, err, printOutcome); err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", id, err))
		}
	}
	return failures
}

// all counts, asks, and then works a page at a time. The server checks each one's state again as it changes it.
func (c *change) all(d desk) error {
	counted, err := c.walk(d, true, wire.MaxBatch, func(int) {})
	if err != nil || c.dryRun || counted.Matched == 0 {
		return show(d.output, counted, err, func(r wire.BulkResult) { fmt.Printf("%d match; nothing was changed.\n", r.Matched) })
	}
	if !c.yes {
		if err := confirm(d.ctx, fmt.Sprintf("%d match. Go on and %s them?", counted.Matched, c.verb)); err != nil {
			return err
		}
	}
	pageSize, bar, nextPageAt := wire.MaxBatch, progress(string(c.verb), int64(counted.Matched)), time.Now()
	if c.rate > 0 {
		pageSize = int(min(max(c.rate/10, 1), wire.MaxBatch))
	}
	done, err := c.walk(d, false, pageSize, func(matched int) {
		_ = bar.Add(matched)
		if c.rate > 0 {
			nextPageAt = nextPageAt.Add(time.Duration(float64(matched) / c.rate * float64(time.Second)))
			if now := time.Now(); nextPageAt.Before(now) { // time lost to a slow page is not made up with a burst
				nextPageAt = now
			}
			select {
			case <-time.After(time.Until(nextPageAt)):
			case <-d.ctx.Done():
			}
		}
	})
	_ = bar.Finish()
	for _, refused := range done.Refused {
		note(refused.ID + ": " + refused.Error)
	}
	if err != nil {
		err = fmt.Errorf("stopped early: %w\nIt is safe to run the command again", err)
	} else if len(done.Refused) > 0 {
		err = fmt.Errorf("%d were refused", len(done.Refused))
	}
	return errors.Join(err, show(d.output, done, nil, func(r wire.BulkResult) { fmt.Printf("%d matched, %d changed.\n", r.Matched, r.Changed) }))
}

// walk goes through every page of each of the states, and returns their total.
func (c *change) walk(d desk, dryRun bool, pageSize int, afterPage func(matched int)) (total wire.BulkResult, _ error) {
	doPage := d.api.CancelMany
	if c.verb == retrying {
		doPage = d.api.RetryMany
	}
	// Pending goes first, or what a retry has just made pending would be retried twice.
	states := slices.Compact(slices.Sorted(slices.Values(c.states)))
	if i := slices.Index(states, string(wire.Pending)); i > 0 {
		states[0], states[i] = states[i], states[0]
	}
	for _, state := range states {
		filter, err := c.filters.filter(wire.State(state))
		if err != nil {
			return total, err
		}
		request := wire.Bulk{Query: wire.Query{Filter: filter, Limit: pageSize}, Retarget: c.to, DryRun: dryRun}
		err = bulk.Walk(d.ctx, doPage, &request, &total, func(page wire.BulkResult) bool {
			afterPage(page.Matched)
			return true
		})
		if err != nil {
			return total, err
		}
	}
	return total, nil
}
