package main

import "github.com/spf13/cobra"

func retryCommand() *cobra.Command {
	return changeCommand(&cobra.Command{Use: "retry {ID... | --state STATE [filter]}", Short: "Try notifications now, in any state, or move them to a new URL",
		Long: "Try notifications now. A pending one that fails this attempt keeps its place; any other starts its ladder afresh.",
		Example: `  redial retry order-1001
  redial retry --host shop.example --state pending --scheduled exclude --rate 100
  redial retry --host old.example --state pending,exhausted --origin https://new.example`}, change{verb: retrying})
}
