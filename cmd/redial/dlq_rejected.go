package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/redial-notifier/redial/internal/words"
	"github.com/redial-notifier/redial/notifier/wire"
)

// rejectedListing is the flags of the command that lists rejected messages, and may act on those that it has shown.
type rejectedListing struct {
	limit               int
	cursor              string
	remove, resend, yes bool
}

func dlqRejectedCommand() *cobra.Command {
	var l rejectedListing
	command := &cobra.Command{Use: "rejected", Short: "List the messages that intake refused, oldest first; read, resend or remove them",
		Args: cobra.NoArgs, RunE: remote(func(conn connection, _ []string) error { return l.run(conn) })}
	flags := command.Flags()
	flags.IntVar(&l.limit, "limit", 100, "the most to list")
	flags.StringVar(&l.cursor, "cursor", "", "go on where an earlier list ended")
	flags.BoolVar(&l.remove, "clear", false, "remove those that are listed, for good")
	flags.BoolVar(&l.resend, "resend", false, "give those that are listed to intake again")
	addYesFlag(command, &l.yes)
	command.MarkFlagsMutuallyExclusive("clear", "resend")
	command.AddCommand(
		&cobra.Command{Use: "show KEY", Short: "Show a whole message, with its credentials masked", Args: cobra.ExactArgs(1), RunE: remote(showRejected)},
		&cobra.Command{Use: "download KEY", Short: "Write a message to standard output, byte for byte", Args: cobra.ExactArgs(1), RunE: remote(downloadRejected)},
		&cobra.Command{Use: "resend KEY...", Short: "Give messages to intake again", Args: cobra.MinimumNArgs(1),
			RunE: remote(func(conn connection, keys []string) error {
				return conn.reportFates(conn.changeRejected(keys, conn.api.ResendRejected))
			})},
		removeRejectedCommand())
	return command
}

func removeRejectedCommand() *cobra.Command {
	command := &cobra.Command{Use: "remove KEY...", Short: "Remove messages for good", Args: cobra.MinimumNArgs(1),
		RunE: remote(func(conn connection, keys []string) error {
			return conn.reportFates(conn.changeRejected(keys, conn.api.RemoveRejected))
		})}
	return askFirst(command, func(keys []string) string { return "Remove " + words.Plural(len(keys), "message") + " for good?" })
}

func (l rejectedListing) run(conn connection) error {
	listed, err := l.list(conn)
	if err != nil || !l.remove && !l.resend || len(listed.Items) == 0 {
		return show(conn.output, listed, err, printRejected)
	}
	if !conn.json {
		printRejected(listed)
	} else if !l.yes { // standard output is for the result
		for _, message := range listed.Items {
			note(message.Key + "  " + message.Reason)
		}
	}
	change, question := conn.api.RemoveRejected, fmt.Sprintf("Remove these %d of %d for good?", len(listed.Items), listed.Total)
	if l.resend {
		change, question = conn.api.ResendRejected, fmt.Sprintf("Give these %d of %d to intake again?", len(listed.Items), listed.Total)
	}
	if !l.yes {
		if err := confirm(conn.ctx, question); err != nil {
			return err
		}
	}
	var keys []string
	for _, message := range listed.Items {
		keys = append(keys, message.Key)
	}
	results, err := conn.changeRejected(keys, change)
	if !l.remove || !conn.json {
		return conn.reportFates(results, err)
	}
	// With --json, --clear prints the messages that it has removed.
	listed.Items = slices.DeleteFunc(listed.Items, func(message wire.Rejected) bool {
		return !slices.Contains(results, wire.RejectedResult{Key: message.Key, Fate: wire.FateRemoved})
	})
	return errors.Join(err, printJSON(listed, "  "))
}

func (l rejectedListing) list(conn connection) (found wire.List[wire.Rejected], err error) {
	wanted := cmp.Or(l.limit, 100) // as in the API
	found.Items, found.NextCursor, err = collect(wanted, l.cursor, func(limit int, cursor string) ([]wire.Rejected, string, error) {
		page, err := conn.api.RejectedAfter(conn.ctx, cursor, limit)
		found.Total = page.Total
		return page.Items, page.NextCursor, err
	})
	return found, err
}

// changeRejected resends or removes messages, a batch at a time. After an error it still returns the results up to there.
func (conn connection) changeRejected(keys []string,
	change func(context.Context, []string) (wire.RejectedResults, error)) (results []wire.RejectedResult, _ error) {
	for some := range slices.Chunk(keys, wire.MaxBatch) {
		answer, err := change(conn.ctx, some)
		if err != nil {
			return results, fmt.Errorf("%w\nList the messages again to see which are left", err)
		}
		results = append(results, answer.Results...)
	}
	return results, nil
}

// reportFates fails unless every message has had what was asked for.
func (conn connection) reportFates(results []wire.RejectedResult, err error) error {
	var rows table
	for _, result := range results {
		if result.Fate != wire.FateRemoved {
			rows.add(result.Key, string(result.Fate), result.ID+result.Error)
		}
		if err == nil && !result.Fate.IsDone() {
			err = errors.New("some were kept, or were not there")
		}
	}
	if len(results) == 0 {
		return err
	}
	return errors.Join(err, show(conn.output, wire.RejectedResults{Results: results}, nil, func(wire.RejectedResults) {
		rows.print()
		fmt.Println(words.Fates(results))
	}))
}

func showRejected(conn connection, keys []string) error {
	message, err := conn.api.GetRejected(conn.ctx, keys[0])
	return show(conn.output, message, err, func(r wire.Rejected) {
		table{{"key", r.Key}, {"at", clock(r.At)}, {"message id", r.MessageID}, {"reason", r.Reason}, {"size", words.Plural(r.Size, "byte")}}.print()
		fmt.Printf("\n%s\n", printableLines(textOrBytes(r.Body, r.BodyBase64)))
	})
}

func downloadRejected(conn connection, keys []string) error {
	if term.IsTerminal(int(os.Stdout.Fd())) {
		return errors.New("a terminal would obey what a producer wrote: send the output to a file, or use show")
	}
	body, err := conn.api.DownloadRejected(conn.ctx, keys[0])
	if err == nil {
		_, err = os.Stdout.Write(body)
	}
	return err
}

func printRejected(rejected wire.List[wire.Rejected]) {
	if len(rejected.Items) == 0 {
		fmt.Println("No message is rejected.")
		return
	}
	rows := table{{"KEY", "AT", "MESSAGE ID", "REASON", "MESSAGE"}}
	for _, r := range rejected.Items {
		rows.add(r.Key, clock(r.At), r.MessageID, r.Reason, excerpt(textOrBytes(r.Body, r.BodyBase64), 100))
	}
	rows.print()
	noteNextPage(rejected)
}
