package console

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/redial-notifier/redial/notifier/wire"
)

const troubledShown = 5

type overviewPage struct {
	wire.Status
	Chart    chart
	Profiles []ladder
	Troubled []wire.Host
}

func (p overviewPage) Count(state wire.State) int { return p.Counts[state] }

// IsIncomplete reports whether Redis lacks records that are still on their way back from RabbitMQ.
func (p overviewPage) IsIncomplete() bool {
	return slices.ContainsFunc(p.OneCopy, func(loss wire.OneCopy) bool { return loss.Lost == wire.StoreRedis })
}

func (c *console) overview(v *visit) error {
	status, err := c.engine.Status(v.Context())
	if err != nil {
		return err
	}
	hosts, err := c.engine.FindHosts(v.Context(), wire.HostQuery{Limit: troubledShown})
	if err != nil {
		return err
	}
	// The banners of every page give these already.
	health := v.health(nil)
	status.Warnings = slices.DeleteFunc(status.Warnings, func(warning string) bool {
		return slices.Contains(health.Losses, warning) ||
			slices.ContainsFunc(health.Outages, func(outage wire.Outage) bool { return strings.HasPrefix(warning, outage.Meaning) })
	})
	troubled := slices.DeleteFunc(hosts.Items, func(host wire.Host) bool {
		return !host.Paused && host.Held+host.Exhausted == 0 && host.CatchUp.Since.IsZero() &&
			host.FailureRate == 0 && (host.Pending == 0 || host.LastError == "")
	})
	return render(v, http.StatusOK, "overview", overviewPage{Status: status, Chart: attemptsChart(status.Recent),
		Profiles: newLadders(status), Troubled: troubled})
}

type ladder struct {
	Profile string
	Rungs   []rung
	Pending int
	// These are drawn apart, as no rung has their wait.
	Scheduled, Retired int
	Beyond             int // on rungs that the ladder has since lost
	Length             wire.Duration
}

type rung struct {
	Attempt int
	Wait    wire.Duration
	Pending int
	Width   int // in percent of the fullest rung
}

// newLadders puts the busiest first.
func newLadders(status wire.Status) (ladders []ladder) {
	for _, profile := range slices.Sorted(maps.Keys(status.Ladders)) {
		l, fullest := ladder{Profile: profile}, 1
		for i, wait := range status.Ladders[profile] {
			l.Rungs, l.Length = append(l.Rungs, rung{Attempt: i + 1, Wait: wait}), l.Length+wait
		}
		for _, count := range status.Rungs {
			if count.Profile != profile {
				continue
			}
			l.Pending += count.Pending
			if count.Rung < len(l.Rungs) {
				own := count.Pending - count.Scheduled - count.Retired
				l.Rungs[count.Rung].Pending, fullest = own, max(fullest, own)
				l.Scheduled, l.Retired = l.Scheduled+count.Scheduled, l.Retired+count.Retired
			} else {
				l.Beyond += count.Pending
			}
		}
		for i := range l.Rungs {
			l.Rungs[i].Width = share(l.Rungs[i].Pending, fullest)
		}
		ladders = append(ladders, l)
	}
	slices.SortStableFunc(ladders, func(a, b ladder) int { return cmp.Compare(b.Pending, a.Pending) })
	return ladders
}
