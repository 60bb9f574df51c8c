package console

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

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
	return render(v, http.StatusOK, "overview", overviewPage{Status: status, Chart: newChart(status.Recent),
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

// share is a percentage that rounds up, so that one among thousands can still be seen.
func share(part, whole int) int { return (100*part + whole - 1) / whole }

// chart is a stacked bar for each minute, 100 units high.
type chart struct {
	Bars                 []bar
	Top, Middle          int // the axis's labels
	Acknowledged, Failed int
	Ticks                []time.Time
}

type bar struct {
	wire.Minute
	Lower, Upper int // the heights of Acknowledged and of Failed
}

func newChart(minutes []wire.Minute) chart {
	c, tallest := chart{Top: 2}, 0
	for _, minute := range minutes {
		c.Acknowledged, c.Failed = c.Acknowledged+minute.Acknowledged, c.Failed+minute.Failed
		tallest = max(tallest, minute.Acknowledged+minute.Failed)
	}
	for step := 2; c.Top < tallest; c.Top += step { // even round numbers: 2, 4 … 20, 40 … 200
		if c.Top == 10*step {
			step *= 10
		}
	}
	c.Middle = c.Top / 2
	for i, minute := range minutes {
		upper := share(minute.Failed, c.Top)
		c.Bars = append(c.Bars, bar{Minute: minute, Lower: min(share(minute.Acknowledged, c.Top), 100-upper), Upper: upper})
		if i%15 == 0 || i == len(minutes)-1 {
			c.Ticks = append(c.Ticks, minute.At)
		}
	}
	return c
}
