package main

import (
	"errors"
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
	command.RunE = remote(func(d desk, _ []string) error { return l.list(d, wire.State(state)) })
	return command
}

// list follows the cursor until it has enough, as a page may be short.
func (l *listing) list(d desk, state wire.State) error {
	filter, err := l.filter(state)
	if l.limit < 1 {
		err = errors.New("--limit: must be at least 1")
	}
	found := wire.Page[wire.Record]{Items: []wire.Record{}, NextCursor: l.cursor}
	for more := true; more && err == nil; more = found.NextCursor != "" && len(found.Items) < l.limit {
		var page wire.Page[wire.Record]
		page, err = d.api.List(d.ctx, wire.Query{Filter: filter, Limit: min(l.limit-len(found.Items), wire.MaxBatch), Cursor: found.NextCursor,
			OldestFirst: l.oldestFirst})
		found.Items, found.NextCursor = append(found.Items, page.Items...), page.NextCursor
	}
	if err == nil && (found.NextCursor != "" || l.cursor != "") {
		counted, _ := d.api.List(d.ctx, wire.Query{Filter: filter, Limit: 1, WithTotal: true}) // the list is worth having without it
		found.Total, found.TotalIsAtLeast = counted.Total, counted.TotalIsAtLeast
	}
	return show(d.output, found, err, printRecords)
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
