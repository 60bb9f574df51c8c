package main

import (
	"github.com/spf13/cobra"

	"github.com/redial-notifier/redial/internal/words"
)

func eraseCommand() *cobra.Command {
	return changeCommand(&cobra.Command{Use: "erase {ID... | {--merchant M | --reference R | --reference-prefix P} [filter]}",
		Short: "Remove notifications' content, reference and replies for good", Long: words.Erasure,
		Example: "  redial erase order-1001\n  redial erase --merchant 42 --reference 1001\n  redial erase --merchant 42 --dry-run"}, change{verb: erasing})
}
