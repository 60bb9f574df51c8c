package main

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/redial-notifier/redial/notifier/wire"
)

func auditCommand() *cobra.Command {
	var query wire.AuditQuery
	var since, until, format string
	command := &cobra.Command{Use: "audit", Short: "Show who did what to which, and when", Args: cobra.NoArgs,
		Long:    "Show the audit trail, newest first. It needs a database; without one, the trail is in the log.",
		Example: "  redial audit --target order-1001\n  redial audit --action export_credentials --since 30d --limit 100000 --format csv > exports.csv",
		PreRunE: refuseEmptyFlags}
	flags := command.Flags()
	flags.StringVar(&query.By, "by", "", "only what the token or the person of this `NAME` did")
	flags.StringVar(&query.Action, "action", "", "only this action, such as retry, erase or sign_in_failed")
	flags.StringVar(&query.Target, "target", "", "only what was done to this id or host alone, and not in a bulk run")
	flags.StringVar(&since, "since", "", "only since a `TIME`: a date, a time in RFC 3339, or a duration ago such as 7d")
	flags.StringVar(&until, "until", "", "only before a `TIME`, written the same way")
	flags.IntVar(&query.Limit, "limit", 50, "the most to list")
	flags.StringVar(&query.Cursor, "cursor", "", "go on where an earlier list ended")
	flags.StringVar(&format, "format", "table", formatUsage)
	command.RunE = remote(func(d desk, _ []string) (err error) {
		query.Since, query.Until, err = parsePeriod(since, until)
		if err := cmp.Or(err, checkFormat(format)); err != nil {
			return err
		}
		found, err := readAudit(d, query)
		if err != nil {
			return err
		}
		if found.NextCursor != "" {
			defer note("There are more: add --cursor " + found.NextCursor)
		}
		if format == "csv" {
			return writeAuditSheet(found)
		}
		return show(output{json: d.json || format == "json"}, found, nil, printAudit)
	})
	return command
}

// readAudit follows the cursor until it has as many as the query's limit, which may be more than a page.
func readAudit(d desk, query wire.AuditQuery) (wire.AuditPage, error) {
	found, wanted := wire.AuditPage{Items: []wire.AuditEntry{}, NextCursor: query.Cursor}, query.Limit
	if wanted < 1 {
		return found, errors.New("--limit: must be at least 1")
	}
	for more := true; more; more = found.NextCursor != "" && len(found.Items) < wanted {
		query.Limit, query.Cursor = min(wanted-len(found.Items), wire.MaxBatch), found.NextCursor
		page, err := d.api.Audit(d.ctx, query)
		if err != nil {
			return found, err
		}
		found.Items, found.NextCursor = append(found.Items, page.Items...), page.NextCursor
	}
	return found, nil
}

func countOf(entry wire.AuditEntry) string {
	if entry.Count == nil {
		return ""
	}
	return strconv.Itoa(*entry.Count)
}

func printAudit(page wire.AuditPage) {
	if len(page.Items) == 0 {
		fmt.Println("No entry matches.")
		return
	}
	rows := table{{"AT", "BY", "ACTION", "TARGET", "COUNT", "DETAIL"}}
	for _, entry := range page.Items {
		rows.add(clock(entry.At), cmp.Or(entry.By, "(unknown)"), entry.Action, cmp.Or(entry.Target, "(all)"), countOf(entry), entry.Detail)
	}
	rows.print()
}

func writeAuditSheet(page wire.AuditPage) error {
	sheet := newSheet("at", "by", "action", "target", "count", "detail")
	for _, entry := range page.Items { // the sheet keeps the error
		_ = sheet.Write([]string{entry.At.Format(time.RFC3339Nano), textCell(entry.By), entry.Action, textCell(entry.Target), countOf(entry), textCell(entry.Detail)})
	}
	sheet.Flush()
	return sheet.Error()
}
