package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/redial-notifier/redial/internal/config"
	"github.com/redial-notifier/redial/internal/words"
	"github.com/redial-notifier/redial/notifier/wire"
)

func configCommand() *cobra.Command {
	return group("config", "Work with the config file", &cobra.Command{
		Use: "check", Short: "Validate the config offline, and print each ladder's timetable", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			source := configSource(command)
			checked, err := source.Load()
			if err != nil {
				return err
			}
			ladders := laddersOf(checked)
			for _, name := range slices.Sorted(maps.Keys(ladders)) {
				fmt.Printf("Profile %s: %s\n", name, words.Plural(len(ladders[name]), "attempt"))
				rows := table{{"  ATTEMPT", "WAIT", "AFTER"}}
				for i := range ladders[name] {
					rows.add(append([]string{"  " + strconv.Itoa(i+1)}, timetableCells(ladders[name], i)...)...)
				}
				rows.print()
				fmt.Println()
			}
			for _, warning := range checked.Warnings {
				note("warning: " + warning)
			}
			if held := checked.Engine.Warnings(); len(held) > 0 {
				return errors.New(source.Path + ": " + strings.Join(held, "\n"))
			}
			fmt.Println("The config is valid.")
			return nil
		}})
}

func laddersOf(c *config.Config) map[string][]wire.Duration {
	ladders := map[string][]wire.Duration{}
	for name, profile := range c.Engine.Profiles {
		for _, wait := range profile.Ladder {
			ladders[name] = append(ladders[name], wire.Duration(wait))
		}
	}
	return ladders
}

// timetableCells gives a rung's wait, and the waits up to it together.
func timetableCells(ladder []wire.Duration, rung int) []string {
	if rung >= len(ladder) {
		return []string{"-", "-"}
	}
	var after wire.Duration
	for _, wait := range ladder[:rung+1] {
		after += wait
	}
	return []string{ladder[rung].String(), after.String()}
}
