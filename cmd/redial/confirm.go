package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

func addYesFlag(command *cobra.Command, yes *bool) {
	command.Flags().BoolVarP(yes, "yes", "y", false, "do not ask first")
}

// askFirst has a command put a question about its arguments before it runs, unless it is given --yes.
func askFirst(command *cobra.Command, question func(arguments []string) string) *cobra.Command {
	var yes bool
	addYesFlag(command, &yes)
	command.PreRunE = func(command *cobra.Command, arguments []string) error {
		if yes {
			return nil
		}
		return confirm(command.Context(), question(arguments))
	}
	return command
}

func confirm(ctx context.Context, question string) error {
	fmt.Fprint(os.Stderr, printable(question), " [y/N] ")
	typed, keyboard := make(chan string, 1), bufio.NewReader(os.Stdin)
	go func() { // ends with the process
		line, _ := keyboard.ReadString('\n')
		typed <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-typed:
		if slices.Contains([]string{"y", "yes"}, answer) {
			return nil
		}
	case <-ctx.Done():
	}
	return errors.New("nothing was changed; answer y, or give --yes")
}
