package words

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/redial-notifier/redial/notifier/wire"
)

// Warnings are what an operator should know before agreeing to a run that has been counted.
func Warnings(run wire.Run, isRetry bool) []string {
	scheduled := "Scheduled for later: %s."
	if isRetry {
		scheduled = "Scheduled for later, and would be sent now: %s."
	}
	return sentences(
		counted{scheduled, run.Scheduled},
		counted{"With credentials in the URL or the headers, which will be dropped: %s.", run.LoseCredentials},
		counted{"With a query, perhaps a signed one, which will be dropped: %s.", run.LoseQuery})
}

// Exceptions account for all of a run's notifications that were not simply changed.
func Exceptions(run wire.Run) []string {
	return sentences(
		counted{"Held, because the host is paused or a profile or a key is missing: %s.", run.Held},
		counted{"Left alone, because they had changed since they were counted: %s.", run.Skipped})
}

// MoveTarget is where a run moves its notifications, or "" if it does not.
func MoveTarget(run wire.Run) string { return cmp.Or(run.NotifyURL, run.Origin) }

// Fates sums up what became of some rejected messages.
func Fates(results []wire.RejectedResult) string {
	counts := map[wire.Fate]int{}
	for _, result := range results {
		counts[result.Fate]++
	}
	return strings.Join(sentences(
		counted{"%s removed.", counts[wire.FateRemoved]},
		counted{"%s accepted by intake.", counts[wire.FateAccepted]},
		counted{"%s refused again, and kept.", counts[wire.FateRefused]},
		counted{"%s kept, because a store did not answer.", counts[wire.FateKept]},
		counted{"%s already gone.", counts[wire.FateGone]}), " ")
}

// counted is a sentence with a place for a count, and is left out if that is zero.
type counted struct {
	format string
	count  int
}

func sentences(all ...counted) (written []string) {
	for _, sentence := range all {
		if sentence.count > 0 {
			written = append(written, fmt.Sprintf(sentence.format, Number(sentence.count)))
		}
	}
	return written
}
