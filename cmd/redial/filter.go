package main

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/redial-notifier/redial/internal/input"
	"github.com/redial-notifier/redial/notifier/wire"
)

// filterFlags are the flags that select records, but for the state, which each command treats in its own way.
type filterFlags struct {
	wire.Filter
	since, until string
}

func addFilterFlags(command *cobra.Command) *filterFlags {
	f, flags := &filterFlags{}, command.Flags()
	flags.StringVar(&f.Host, "host", "", "only this host")
	flags.StringVar(&f.Merchant, "merchant", "", "only this merchant")
	flags.StringVar(&f.Reference, "reference", "", "only this reference")
	flags.StringVar(&f.ReferencePrefix, "reference-prefix", "", "only references that start with this `TEXT`; needs a database")
	flags.StringVar(&f.Profile, "profile", "", "only this profile")
	flags.StringVar((*string)(&f.Outcome), "outcome", "", fmt.Sprintf("only those whose last attempt ended so: %v", wire.Outcomes()))
	flags.BoolVar(&f.Attempted, "attempted", false, "leave out those with no attempt yet, such as the ones that are scheduled for later")
	flags.StringVar(&f.Scheduled, "scheduled", "", "what to do with those that are scheduled for later, as a `WORD`: only or exclude")
	flags.StringVar(&f.since, "since", "", "only those created since a `TIME`: a date, a time in RFC 3339, or a duration ago such as 14h")
	flags.StringVar(&f.until, "until", "", "only those created before a `TIME`, written the same way")
	command.PreRunE = refuseEmptyFlags
	return f
}

func errEmptyFlag(name string) error { return fmt.Errorf("--%s: is empty", name) }

// refuseEmptyFlags keeps an unset shell variable from widening a filter to everything.
func refuseEmptyFlags(command *cobra.Command, _ []string) error {
	for _, name := range []string{"host", "merchant", "reference", "reference-prefix", "profile", "outcome", "scheduled", "since", "until",
		"notify-url", "origin", "resume", "by", "action", "target", "secret-file"} {
		if command.Flags().Changed(name) && strings.TrimSpace(flagText(command, name)) == "" {
			return errEmptyFlag(name)
		}
	}
	return nil
}

func (f *filterFlags) filter(state wire.State) (filter wire.Filter, err error) {
	filter = f.Filter
	filter.State = state
	filter.Since, filter.Until, err = parsePeriod(f.since, f.until)
	return filter, err
}

// parsePeriod reads the flags since and until.
func parsePeriod(since, until string) (from, to time.Time, _ error) {
	from, sinceErr := parseDayTimeOrAge("since", since)
	to, untilErr := parseDayTimeOrAge("until", until)
	return from, to, cmp.Or(sinceErr, untilErr)
}

func parseDayTimeOrAge(flag, text string) (time.Time, error) {
	if age, err := wire.ParseDuration(text); err == nil {
		return time.Now().Add(-age), nil
	}
	return parseTimeFlag(flag, text, input.ParseDayOrTime)
}

// parseTimeFlag returns the zero time for a flag that was not given.
func parseTimeFlag(flag, text string, parse func(string) (time.Time, error)) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	at, err := parse(text)
	if err != nil {
		return at, fmt.Errorf("--%s: %w", flag, err)
	}
	return at, nil
}
