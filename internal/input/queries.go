package input

import (
	"fmt"
	"maps"
	"net/url"
	"strings"
	"time"

	"github.com/redial-notifier/redial/notifier/wire"
)

// ParseAuditQuery reads URL parameters, and refuses an unknown one.
func ParseAuditQuery(values url.Values) (q wire.AuditQuery, _ error) {
	values = maps.Clone(values)
	for name, text := range map[string]*string{"by": &q.By, "action": &q.Action, "target": &q.Target} {
		if len(values[name]) > 1 {
			return q, invalid(name, "is repeated")
		}
		*text = values.Get(name)
		delete(values, name)
	}
	paging, err := wire.ParseQuery(values)
	q.Since, q.Until, q.Limit, q.Cursor = paging.Since, paging.Until, paging.Limit, paging.Cursor
	if err == nil && paging != (wire.Query{Filter: wire.Filter{Since: q.Since, Until: q.Until}, Limit: q.Limit, Cursor: q.Cursor}) {
		err = invalid("query", "takes only by, action, target, since, until, limit and cursor")
	}
	return q, err
}

// ParseReportQuery reads URL parameters. It refuses an unknown one, since a mistyped bound would widen the report.
func ParseReportQuery(values url.Values) (q wire.ReportQuery, err error) {
	times := map[string]*time.Time{"since": &q.Since, "until": &q.Until}
	for name, given := range values {
		switch value := values.Get(name); {
		case name != "by" && times[name] == nil:
			return q, invalid("query", fmt.Sprintf("unknown parameter %.64q", name))
		case len(given) > 1:
			return q, invalid(name, "is repeated")
		case name == "by":
			q.By = wire.Grouping(value)
		case value != "":
			*times[name], err = ParseDayOrTime(value)
			if err != nil {
				return q, invalid(name, err.Error())
			}
		}
	}
	return q, q.Validate()
}

// ParseDayOrTime is wire.ParseTime, but also takes a date, as its first moment in UTC.
func ParseDayOrTime(text string) (time.Time, error) {
	if day, err := time.Parse(time.DateOnly, strings.TrimSpace(text)); err == nil {
		return day, nil
	}
	at, err := wire.ParseTime(text)
	if err != nil {
		err = fmt.Errorf("%w; a date such as 2026-01-31 will do too", err)
	}
	return at, err
}
