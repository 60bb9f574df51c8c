package main

import (
	"cmp"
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
	flags.StringVar(&query.Target, "target", "", "only what was done to this id, host, merchant, queue or key alone, and not in a bulk run")
	flags.StringVar(&since, "since", "", "only since a `TIME`: a date, a time in RFC 3339, or a duration ago such as 7d")
	flags.StringVar(&until, "until", "", "only before a `TIME`, written the same way")
	flags.IntVar(&query.Limit, "limit", 50, "the most to list")
	flags.StringVar(&query.Cursor, "cursor", "", "go on where an earlier list ended")
	flags.StringVar(&format, "format", "table", formatUsage)
	command.RunE = remote(func(conn connection, _ []string) (err error) {
		query.Since, query.Until, err = parsePeriod(since, until)
		if err := cmp.Or(err, checkFormat(command)); err != nil {
			return err
		}
		found, err := readAudit(conn, query)
		if err != nil {
			return err
		}
		if found.NextCursor != "" {
			defer note("There are more: add --cursor " + found.NextCursor)
		}
		if format == "csv" {
			return writeAuditSheet(found)
		}
		return show(output{json: conn.json || format == "json"}, found, nil, printAudit)
	})
	return command
}

func readAudit(conn connection, query wire.AuditQuery) (found wire.AuditPage, err error) {
	found.Items, found.NextCursor, err = collect(query.Limit, query.Cursor, func(limit int, cursor string) ([]wire.AuditEntry, string, error) {
		query.Limit, query.Cursor = limit, cursor
		page, err := conn.api.Audit(conn.ctx, query)
		return page.Items, page.NextCursor, err
	})
	return found, err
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
