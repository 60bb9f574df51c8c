package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/redial-notifier/redial/internal/words"
	"github.com/redial-notifier/redial/notifier/wire"
)

func ladderCommand() *cobra.Command {
	return group("ladder", "Plan a change of ladders, and clean up after one", ladderPlanCommand(), ladderPruneCommand())
}

func ladderPlanCommand() *cobra.Command {
	command := &cobra.Command{Use: "plan --config NEW", Short: "Show what a config would change on the running system", Args: cobra.NoArgs}
	command.RunE = remote(func(conn connection, _ []string) error {
		source := configSource(command)
		source.Optional = false
		next, err := source.Load()
		if err != nil {
			return err
		}
		plan, err := conn.api.Plan(conn.ctx, laddersOf(next))
		return show(conn.output, plan, err, printPlan)
	})
	return command
}

func printPlan(plan wire.Plan) {
	if len(plan.Profiles) == 0 {
		fmt.Println("No ladder changes.")
		return
	}
	for _, p := range plan.Profiles {
		fmt.Printf("Profile %s: from %s to %d\n", printable(p.Profile), words.Plural(len(p.Old), "attempt"), len(p.New))
		rows := table{{"  ATTEMPT", "OLD WAIT", "AFTER", "NEW WAIT", "AFTER"}}
		for i := range max(len(p.Old), len(p.New)) {
			rows.add(slices.Concat([]string{"  " + strconv.Itoa(i+1)}, timetableCells(p.Old, i), timetableCells(p.New, i))...)
		}
		rows.print()
		if len(p.New) == 0 {
			fmt.Printf("  The profile is removed, so its %d pending are held until it is back.\n\n", p.Held)
		} else {
			fmt.Printf("  Of %d pending, %d gain attempts and %d lose some.\n\n", p.Pending, p.Gain, p.Lose)
		}
	}
	list := func(queues []string) string {
		if len(queues) == 0 {
			return "none"
		}
		return strings.Join(queues, ", ")
	}
	table{{"Queues to make:", list(plan.Create)}, {"Queues to retire:", list(plan.Retire)}}.print()
}

func ladderPruneCommand() *cobra.Command {
	var dryRun bool
	command := &cobra.Command{Use: "prune", Short: "Remove the retired tiers that are provably empty", Args: cobra.NoArgs,
		RunE: remote(func(conn connection, _ []string) error {
			fates, err := conn.api.Prune(conn.ctx, dryRun)
			return show(conn.output, fates, err, printFates)
		})}
	command.Flags().BoolVar(&dryRun, "dry-run", false, "only say what would be removed")
	return command
}

func printFates(fates wire.List[wire.TierFate]) {
	var rows table
	for _, fate := range fates.Items {
		if fate.Removed {
			rows.add(fate.Queue, "removed")
		} else {
			rows.add(fate.Queue, "kept: "+fate.Reason)
		}
	}
	rows.print()
	if len(rows) == 0 {
		fmt.Println("No tier is retired.")
	}
}
