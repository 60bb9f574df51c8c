package main

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/redial-notifier/redial/internal/words"
	"github.com/redial-notifier/redial/notifier/wire"
)

func reportCommand() *cobra.Command {
	var by, since, until, format string
	command := &cobra.Command{Use: "report", Short: "Count the delivered, exhausted and cancelled by day, merchant or host", Args: cobra.NoArgs,
		Long:    "Count how the notifications ended that were created in a period. It needs a database. Days are those of UTC.",
		Example: "  redial report --since 7d\n  redial report --by merchant --since 2026-11-01 --until 2026-12-01 --format csv > november.csv",
		PreRunE: refuseEmptyFlags}
	command.Flags().StringVar(&by, "by", string(wire.ByDay), fmt.Sprintf("give one line for each of these: %v", wire.Groupings()))
	command.Flags().StringVar(&since, "since", "", "only those created since a `TIME`: a date, a time in RFC 3339, or a duration ago such as 7d")
	command.Flags().StringVar(&until, "until", "", "only those created before a `TIME`, written the same way")
	command.Flags().StringVar(&format, "format", "table", formatUsage)
	command.RunE = remote(func(conn connection, _ []string) error {
		from, to, err := parsePeriod(since, until)
		if err := cmp.Or(err, checkFormat(command)); err != nil {
			return err
		}
		report, err := conn.api.Report(conn.ctx, wire.ReportQuery{By: wire.Grouping(by), Since: from, Until: to})
		if err != nil {
			return err
		}
		if caveat := words.ReportCaveat(report.Archive); caveat != "" {
			defer note(caveat)
		}
		if format == "csv" {
			return writeReportSheet(by, report)
		}
		return show(output{json: conn.json || format == "json"}, report, nil, func(report wire.Report) { printReport(by, report) })
	})
	return command
}

func reportCells(key string, line wire.ReportLine) []string {
	return []string{key, strconv.Itoa(line.Delivered), strconv.Itoa(line.FirstTry), strconv.Itoa(line.Exhausted), strconv.Itoa(line.Cancelled)}
}

func printReport(by string, report wire.Report) {
	if len(report.Items) == 0 {
		fmt.Println("No archived notification was created in this period.")
		return
	}
	rows := table{{strings.ToUpper(by), "DELIVERED", "FIRST TRY", "EXHAUSTED", "CANCELLED"}}
	for _, line := range report.Items {
		rows.add(reportCells(cmp.Or(line.Key, "(none)"), line)...)
	}
	rows.add(reportCells("(total)", report.Total())...)
	rows.print()
}

func writeReportSheet(by string, report wire.Report) error {
	sheet := newSheet(by, "delivered", "first_try", "exhausted", "cancelled")
	for _, line := range report.Items {
		_ = sheet.Write(reportCells(textCell(line.Key), line)) // the sheet keeps the error
	}
	sheet.Flush()
	return sheet.Error()
}
