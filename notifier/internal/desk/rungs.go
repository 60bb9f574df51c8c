package desk

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/redial-notifier/redial/notifier/internal/settings"
	"github.com/redial-notifier/redial/notifier/internal/stored"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
)

// rungCounts says how many pending notifications stand on each rung, and how many of those do not have its wait.
func rungCounts(summary store.Summary, current *settings.Settings) []wire.RungCount {
	counts := []wire.RungCount{}
	for _, count := range summary.Rungs {
		position, profile, _ := strings.Cut(count.Name, " ")
		rung, _ := strconv.Atoi(position)
		counts = append(counts, wire.RungCount{Profile: profile, Rung: rung, Pending: int(count.Value)})
	}
	slices.SortFunc(counts, byProfileAndRung)
	for _, waiting := range summary.Waits {
		var on wire.RungCount
		var waitMS int64
		_, _ = fmt.Sscan(waiting.Name, &on.Rung, &waitMS, &on.Profile)
		i, found := slices.BinarySearchFunc(counts, on, byProfileAndRung)
		if !found {
			continue
		}
		count := &counts[i]
		apart := min(int(waiting.Value), count.Pending-count.Scheduled-count.Retired) // damage can leave a counter too high
		switch profile := current.Profiles[on.Profile]; {
		case waitMS < 0:
			count.Scheduled += apart
		case profile != nil && (on.Rung >= len(profile.Ladder) || profile.Ladder[on.Rung] != stored.Duration(waitMS)):
			count.Retired += apart
		}
	}
	return counts
}

func byProfileAndRung(a, b wire.RungCount) int {
	return cmp.Or(cmp.Compare(a.Profile, b.Profile), a.Rung-b.Rung)
}
