package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/redial-notifier/redial/internal/input"
	"github.com/redial-notifier/redial/internal/words"
	"github.com/redial-notifier/redial/notifier/wire"
)

type verb string

const (
	retrying   verb = "retry"
	cancelling verb = "cancel"
	erasing    verb = "erase"
)

// change is a retry, a cancel or an erasure, of the ids that are given or of all that a filter matches.
type change struct {
	verb        verb
	only        wire.State // set by a command that takes no --state
	path        string     // of the command, as in "redial dlq replay"
	states      []string
	filters     *filterFlags
	to          wire.Retarget
	rate        float64
	resume      string // the pin of a run that stopped early
	yes, dryRun bool
}

func changeCommand(command *cobra.Command, c change) *cobra.Command {
	flags := command.Flags()
	c.filters = addFilterFlags(command)
	if c.only == "" {
		usage := "the `STATE` of those to change, or several with commas"
		if c.verb == erasing {
			usage += " (default every state, pending included)"
		}
		flags.StringSliceVar(&c.states, "state", nil, usage)
	}
	if c.verb == retrying {
		flags.StringVar(&c.to.NotifyURL, "notify-url", "", "move them to this `URL`")
		flags.StringVar(&c.to.Origin, "origin", "", "move them to this scheme and host, each keeping its path and query")
		flags.Float64Var(&c.rate, "rate", 0, "at most this many a second (default no limit)")
	}
	flags.StringVar(&c.resume, "resume", "", "go on with the run of this `PIN`, which stopped early")
	addYesFlag(command, &c.yes)
	flags.BoolVar(&c.dryRun, "dry-run", false, "only count them")
	command.RunE = remote(func(conn connection, ids []string) error {
		c.path = command.CommandPath()
		switch filtered := len(c.states) > 0 || *c.filters != (filterFlags{}); {
		case !(c.rate >= 0):
			return errors.New("--rate: must not be negative")
		case c.resume != "" && (len(ids) > 0 || filtered || c.to != wire.Retarget{}):
			return errors.New("--resume: takes no id, filter or address, as the run has its own")
		case c.resume != "":
		case len(ids) > 0 && filtered:
			return errors.New("give either ids or a filter")
		case len(ids) > 0:
			return c.each(conn, ids)
		case c.only != "":
			c.states = []string{string(c.only)}
		case flags.Changed("state") && strings.Join(c.states, "") == "": // an erasure would take it for every state
			return errEmptyFlag("state")
		case c.verb == erasing && !input.NamesMerchantOrReference(c.filters.Filter):
			return errors.New("give ids, --merchant, --reference or --reference-prefix")
		case c.verb != erasing && len(c.states) == 0:
			return errors.New("give ids, or --state and a filter")
		}
		return c.all(conn)
	})
	return command
}

func (c *change) each(conn connection, ids []string) (failures error) {
	if c.verb == erasing && !c.yes && !c.dryRun {
		note(words.Erasure)
		if err := confirm(conn.ctx, "Go on and erase "+words.Plural(len(ids), "notification")+"?"); err != nil {
			return err
		}
	}
	for _, id := range ids {
		record, err := c.one(conn, id)
		if err := show(conn.output, record, err, printOutcome); err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", id, err))
		}
	}
	return failures
}

// one acts on the revision that it has read, so that it does nothing to a notification that a colleague has just dealt with.
func (c *change) one(conn connection, id string) (wire.Record, error) {
	if c.verb == erasing && !c.dryRun { // whatever has become of it, and without fetching its content
		return conn.api.Erase(conn.ctx, id)
	}
	before, err := conn.api.Get(conn.ctx, id)
	switch {
	case err != nil:
		return before, err
	case c.only != "" && before.State != c.only:
		return before, fmt.Errorf("is %s, not %s", before.State, c.only)
	case c.dryRun:
		return before, nil
	}
	var after wire.Record
	switch {
	case c.verb == retrying:
		after, err = conn.api.RetryIfUnchanged(conn.ctx, id, before.Revision, c.to)
	case c.only != "":
		after, err = conn.api.CancelIfUnchanged(conn.ctx, id, before.Revision)
	default: // it is to be cancelled in whatever state, and a second cancel does nothing
		after, err = conn.api.Cancel(conn.ctx, id)
	}
	if isUnavailable(err) {
		return after, fmt.Errorf("%w\nIt may have been done: look with redial show before you repeat it", err)
	} else if err == nil {
		noteEffects(before, after)
	}
	return after, err
}

// noteEffects says what an action has done that its operator may not expect.
func noteEffects(before, after wire.Record) {
	if after.NotifyURL != before.NotifyURL {
		note(after.ID + ": moved to " + after.NotifyURL)
	}
	if words.MaskedCredentials(after.Notification) < words.MaskedCredentials(before.Notification) {
		note(after.ID + ": its credentials were dropped")
	}
	if _, query, _ := strings.Cut(before.NotifyURL, "?"); query != "" && !strings.HasSuffix(after.NotifyURL, "?"+query) {
		note(after.ID + ": the query of its URL was dropped")
	}
	if after.Held != "" {
		note(after.ID + ": the attempt is held, because " + words.HeldBecause(after.Held))
	}
}
