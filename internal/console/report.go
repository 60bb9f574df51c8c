package console

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/redial-notifier/redial/internal/input"
	"github.com/redial-notifier/redial/notifier/wire"
)

const (
	day = 24 * time.Hour
	// usualReportDays is the period of a report that names none.
	usualReportDays = 30
	// mostChartDays and mostReportLines keep a page small, whatever it is asked for.
	mostChartDays, mostReportLines = 1000, 500
)

type reportPage struct {
	wire.ReportQuery
	wire.Report
	Lines   []wire.ReportLine // those that are shown
	Chart   chart
	Problem string
}

// FirstTryShare is that of a line's delivered notifications.
func (reportPage) FirstTryShare(line wire.ReportLine) float64 {
	return float64(line.FirstTry) / float64(max(line.Delivered, 1))
}

// Listing is the address of a line's notifications. It is empty for those with no merchant, which no filter selects.
func (p reportPage) Listing(line wire.ReportLine) string {
	filter := wire.Filter{Since: p.Since, Until: p.Until}
	switch {
	case line.Key == "":
		return ""
	case p.By == wire.ByMerchant:
		filter.Merchant = line.Key
	case p.By == wire.ByHost:
		filter.Host = line.Key
	default:
		filter.Since, _ = time.Parse(time.DateOnly, line.Key)
		filter.Until = filter.Since.Add(day)
	}
	return filtered("/notifications", filter)
}

func (c *console) report(v *visit) error {
	values := v.URL.Query()
	values.Del("done")
	query, err := input.ParseReportQuery(values)
	query.By = cmp.Or(query.By, wire.ByDay)
	if !values.Has("since") && query.Until.IsZero() {
		query.Since = time.Now().UTC().Truncate(day).AddDate(0, 0, 1-usualReportDays)
	}
	page := reportPage{ReportQuery: query}
	if err != nil {
		page.Problem = err.Error()
		return render(v, http.StatusBadRequest, "report", page)
	}
	byDay, err := c.engine.Report(v.Context(), wire.ReportQuery{Since: query.Since, Until: query.Until})
	page.Report = byDay
	if err == nil && query.By != wire.ByDay {
		page.Report, err = c.engine.Report(v.Context(), query)
	}
	if err != nil {
		return err
	}
	page.Lines = slices.Clone(page.Items)
	if query.By == wire.ByDay {
		slices.Reverse(page.Lines)
	}
	page.Lines = page.Lines[:min(len(page.Lines), mostReportLines)]
	if len(byDay.Items) > 0 {
		from, until := chartedDays(query, byDay)
		page.Chart = daysChart(byDay, from, until)
	}
	return render(v, http.StatusOK, "report", page)
}

// chartedDays is the query's period, without the future. An open or a very long one is cut to the days that have lines.
func chartedDays(query wire.ReportQuery, byDay wire.Report) (from, until time.Time) {
	first, _ := time.Parse(time.DateOnly, byDay.Items[0].Key)
	last, _ := time.Parse(time.DateOnly, byDay.Items[len(byDay.Items)-1].Key)
	from, until = query.Since.UTC().Truncate(day), time.Now()
	if !query.Until.IsZero() && query.Until.Before(until) {
		until = query.Until
	}
	if until.Sub(from) > mostChartDays*day {
		return first, last.Add(day)
	}
	return from, until
}
