package main

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/redial-notifier/redial/notifier/wire"
)

func dlqCommand() *cobra.Command {
	return group("dlq", "Work with the exhausted and rejected queues", dlqListCommand(), exportCommand(wire.Exhausted), dlqRejectedCommand(),
		changeCommand(&cobra.Command{Use: "replay [ID... | filter]", Short: "Start exhausted notifications on their ladder again"},
			change{verb: retrying, only: wire.Exhausted}),
		changeCommand(&cobra.Command{Use: "discard [ID... | filter]", Short: "Cancel exhausted notifications"},
			change{verb: cancelling, only: wire.Exhausted}))
}

func dlqListCommand() *cobra.Command {
	var grouped bool
	command := &cobra.Command{Use: "list", Short: "List exhausted notifications; looking never consumes", Args: cobra.NoArgs}
	l := addListingFlags(command)
	command.Flags().BoolVar(&grouped, "group", false, "count them by host and cause instead")
	command.RunE = remote(func(conn connection, _ []string) error {
		if !grouped {
			return l.list(conn, wire.Exhausted)
		}
		if *l.filterFlags != (filterFlags{}) {
			return errors.New("--group: counts the whole queue, and takes no filter")
		}
		causes, err := conn.api.Causes(conn.ctx)
		return show(conn.output, causes, err, printCauses)
	})
	return command
}

func printCauses(causes wire.List[wire.Cause]) {
	rows := table{{"EXHAUSTED", "HOST", "OUTCOME"}}
	for _, cause := range causes.Items {
		rows.add(strconv.Itoa(cause.Count), cause.Host, string(cause.Outcome))
	}
	rows.print()
	if causes.Total > len(causes.Items) {
		note(fmt.Sprintf("These are the largest of %d groups.", causes.Total))
	}
}
