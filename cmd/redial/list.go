package main

import (
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/redial-notifier/redial/notifier/wire"
)

// listing is the flags of a command that lists records.
type listing struct {
	*filterFlags
	limit       int
	cursor      string
	oldestFirst bool
}

func addListingFlags(command *cobra.Command) *listing {
	l := &listing{filterFlags: addFilterFlags(command)}
	command.Flags().IntVar(&l.limit, "limit", 50, "the most to list")
	command.Flags().StringVar(&l.cursor, "cursor", "", "go on where an earlier list ended")
	command.Flags().BoolVar(&l.oldestFirst, "oldest-first", false, "turn the order round")
	return l
}

func listCommand() *cobra.Command {
	var state string
	command := &cobra.Command{Use: "list", Short: "List notifications, newest first", Args: cobra.NoArgs,
		Example: "  redial list --reference 1001\n  redial list --state pending --host shop.example"}
	l := addListingFlags(command)
	command.Flags().StringVar(&state, "state", "", fmt.Sprintf("only this state, or several with commas: %v", wire.States()))
	command.RunE = remote(func(conn connection, _ []string) error { return l.list(conn, wire.State(state)) })
	return command
}

func (l *listing) list(conn connection, state wire.State) error {
	filter, err := l.filter(state)
	if err != nil {
		return err
	}
	var found wire.Page[wire.Record]
	found.Items, found.NextCursor, err = collect(l.limit, l.cursor, func(limit int, cursor string) ([]wire.Record, string, error) {
		page, err := conn.api.List(conn.ctx, wire.Query{Filter: filter, Limit: limit, Cursor: cursor, OldestFirst: l.oldestFirst})
		return page.Items, page.NextCursor, err
	})
	if err == nil && (found.NextCursor != "" || l.cursor != "") {
		counted, _ := conn.api.List(conn.ctx, wire.Query{Filter: filter, Limit: 1, WithTotal: true}) // the list is worth having without it
		found.Total, found.TotalIsAtLeast = counted.Total, counted.TotalIsAtLeast
	}
	return show(conn.output, found, err, printRecords)
}

func printRecords(page wire.Page[wire.Record]) {
	if len(page.Items) == 0 {
		fmt.Println("No notification matches.")
		return
	}
	rows := table{{"ID", "STATE", "ATTEMPTS", "CREATED", "HOST", "MERCHANT", "REFERENCE", "LAST ERROR"}}
	for _, r := range page.Items {
		state := stateOf(r)
		if r.Held == "after" {
			state += " (held: after " + r.After + ")"
		} else if r.Held != "" {
			state += " (held: " + r.Held + ")"
		}
		rows.add(r.ID, state, strconv.Itoa(r.Attempts), clock(r.CreatedAt), r.Host, r.Merchant, r.Reference, excerpt(r.LastError, 60))
	}
	rows.print()
	if page.TotalIsAtLeast {
		note(fmt.Sprintf("These are %d of at least %d.", len(page.Items), page.Total))
	} else if page.Total > 0 {
		note(fmt.Sprintf("These are %d of %d.", len(page.Items), page.Total))
	}
	if page.NextCursor != "" {
		note("There are more: add --cursor " + page.NextCursor)
	}
}
