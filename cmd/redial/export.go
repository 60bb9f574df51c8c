package main

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/redial-notifier/redial/internal/words"
	"github.com/redial-notifier/redial/notifier/wire"
)

// exportCommand takes --state unless it is for only one.
func exportCommand(only wire.State) *cobra.Command {
	var (
		format                        string
		withCredentials, keepSchedule bool
	)
	state := string(only)
	command := &cobra.Command{Use: "export", Short: "Write exhausted notifications to standard output", Args: cobra.NoArgs,
		Example: "  redial dlq export --host shop.example > shop.jsonl\n  redial dlq export --format csv > exhausted.csv"}
	if only == "" {
		command.Short = "Write notifications to standard output; this is no backup"
		command.Example = "  redial export --state pending --keep-schedule > pending.jsonl"
		command.Flags().StringVar(&state, "state", "", "only this `STATE`, or several with commas")
		command.Flags().BoolVar(&keepSchedule, "keep-schedule", false, "keep the time of those that are scheduled for later; otherwise send --file sends them at once")
		_ = command.MarkFlagRequired("state") // or send --file would send what was cancelled or delivered
	}
	filters := addFilterFlags(command)
	command.Flags().StringVar(&format, "format", "jsonl", "jsonl, which send --file takes back, or csv, for a spreadsheet")
	command.Flags().BoolVar(&withCredentials, "with-credentials", false, "leave credentials unmasked in jsonl; needs an operator's token")
	command.RunE = remote(func(conn connection, _ []string) error {
		filter, err := filters.filter(wire.State(state))
		switch query := (wire.Query{Filter: filter, Limit: wire.MaxBatch, KeepSchedule: keepSchedule}); {
		case err != nil:
			return err
		case state == "":
			return errEmptyFlag("state")
		case format == "jsonl":
			return conn.exportLines(query, withCredentials)
		case format == "csv":
			return conn.exportCSV(query)
		}
		return errors.New("--format: must be jsonl or csv")
	})
	return command
}

// eachItem follows a query to its end, and counts on the terminal as it goes.
func eachItem[Item wire.Record | wire.Notification](query wire.Query, fetch func(wire.Query) (wire.Page[Item], error), write func(Item) error) error {
	bar := progress("exporting", -1)
	defer func() { _ = bar.Finish() }()
	for more := true; more; more = query.Cursor != "" {
		page, err := fetch(query)
		for _, item := range page.Items {
			if err == nil {
				err = write(item)
			}
		}
		if err != nil {
			return fmt.Errorf("the export is incomplete: %w", err)
		}
		query.Cursor = page.NextCursor
		_ = bar.Add(len(page.Items))
	}
	return nil
}

func (conn connection) exportLines(query wire.Query, withCredentials bool) error {
	masked, damaged := 0, 0
	fetch := func(query wire.Query) (wire.Page[wire.Notification], error) {
		return conn.api.Export(conn.ctx, query, withCredentials)
	}
	err := eachItem(query, fetch, func(n wire.Notification) error {
		if words.MaskedCredentials(n) > 0 {
			masked++
		}
		if n.NotifyURL == "" {
			damaged++
		}
		return printJSON(n, "")
	})
	if masked > 0 {
		note(fmt.Sprintf("Lines with masked credentials, which send --file refuses: %d. Export with --with-credentials for that.", masked))
	}
	if damaged > 0 {
		note(fmt.Sprintf("Lines of damaged records, which have no notify_url and no body: %d.", damaged))
	}
	return err
}

func (conn connection) exportCSV(query wire.Query) error {
	sheet := newSheet("id", "created_at", "finished_at", "host", "notify_url", "profile", "merchant", "reference", "attempts", "outcome", "last_error")
	fetch := func(query wire.Query) (wire.Page[wire.Record], error) { return conn.api.List(conn.ctx, query) }
	err := eachItem(query, fetch, func(r wire.Record) error {
		return sheet.Write([]string{textCell(r.ID), timeCell(r.CreatedAt), timeCell(r.FinishedAt), textCell(r.Host),
			textCell(r.NotifyURL), textCell(r.Profile), textCell(r.Merchant), textCell(r.Reference), strconv.Itoa(r.Attempts),
			string(r.Outcome), textCell(r.LastError)})
	})
	sheet.Flush()
	return errors.Join(err, sheet.Error())
}
