package console

import (
	"time"

	"github.com/redial-notifier/redial/notifier/wire"
)

// chart is a row of stacked bars, 100 units high: what went well, and above it what did not.
type chart struct {
	GoodWord, BadWord string // what the two parts are called
	Good, Bad         int    // of all the bars
	Bars              []bar
	Top, Middle       int // the axis's labels
	Ticks             []string
}

type bar struct {
	Label        string
	Good, Bad    int
	Lower, Upper int // the heights of Good and of Bad
}

// share is a percentage that rounds up, so that one among thousands can still be seen.
func share(part, whole int) int { return (100*part + whole - 1) / whole }

// scale works out the sums, the axis and the heights from the bars' counts.
func (c chart) scale() chart {
	tallest := 0
	for _, b := range c.Bars {
		c.Good, c.Bad, tallest = c.Good+b.Good, c.Bad+b.Bad, max(tallest, b.Good+b.Bad)
	}
	c.Top = 2
	for step := 2; c.Top < tallest; c.Top += step { // even round numbers: 2, 4 … 20, 40 … 200
		if c.Top == 10*step {
			step *= 10
		}
	}
	c.Middle = c.Top / 2
	for i, b := range c.Bars {
		c.Bars[i].Upper = share(b.Bad, c.Top)
		c.Bars[i].Lower = min(share(b.Good, c.Top), 100-c.Bars[i].Upper)
	}
	return c
}

// attemptsChart has a bar for each minute.
func attemptsChart(minutes []wire.Minute) chart {
	c := chart{GoodWord: "acknowledged", BadWord: "failed"}
	for i, minute := range minutes {
		c.Bars = append(c.Bars, bar{Label: minute.At.Format("15:04 MST"), Good: minute.Acknowledged, Bad: minute.Failed})
		if i == 0 {
			c.Ticks = append(c.Ticks, minute.At.Format("15:04 MST"))
		} else if i%15 == 0 || i == len(minutes)-1 {
			c.Ticks = append(c.Ticks, minute.At.Format("15:04"))
		}
	}
	return c.scale()
}

// daysChart has a bar for each day from one midnight up to a time, also for the days that the report has no line for.
func daysChart(report wire.Report, from, until time.Time) chart {
	c, lines := chart{GoodWord: "delivered", BadWord: "exhausted"}, map[string]wire.ReportLine{}
	for _, line := range report.Items {
		lines[line.Key] = line
	}
	for day := from; day.Before(until); day = day.AddDate(0, 0, 1) {
		name := day.Format(time.DateOnly)
		c.Bars = append(c.Bars, bar{Label: name, Good: lines[name].Delivered, Bad: lines[name].Exhausted})
	}
	if len(c.Bars) > 0 {
		c.Ticks = []string{c.Bars[0].Label, c.Bars[len(c.Bars)-1].Label}
	}
	return c.scale()
}
