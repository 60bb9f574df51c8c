package main

import (
	"fmt"
	"net/url"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/redial-notifier/redial/internal/words"
	"github.com/redial-notifier/redial/notifier/wire"
)

func hostsCommand() *cobra.Command {
	var query wire.HostQuery
	command := &cobra.Command{Use: "hosts", Short: "List merchants' hosts, those in most trouble first; pause and resume them", Args: cobra.NoArgs,
		RunE: remote(func(conn connection, _ []string) error {
			hosts, err := conn.api.FindHosts(conn.ctx, query)
			return show(conn.output, hosts, err, func(hosts wire.List[wire.Host]) {
				printHosts(hosts.Items...)
				noteNextPage(hosts)
			})
		})}
	command.Flags().StringVar(&query.Search, "search", "", "only the hosts whose name holds this `TEXT`")
	command.Flags().IntVar(&query.Limit, "limit", 0, "the most to list, up to 1000 (without it, 5000)")
	command.Flags().StringVar(&query.Cursor, "cursor", "", "go on where an earlier list ended")
	setPaused := func(use, short string, paused bool) *cobra.Command {
		return &cobra.Command{Use: use, Short: short, Args: cobra.ExactArgs(1),
			RunE: remote(func(conn connection, arguments []string) error {
				host, err := conn.api.SetPaused(conn.ctx, arguments[0], paused)
				if host.Unseen {
					conn.noteUnseen(host.Host)
				}
				return show(conn.output, host, err, func(host wire.Host) { printHosts(host) })
			})}
	}
	command.AddCommand(setPaused("pause HOST", "Hold a host's notifications, which then use no rung", true),
		setPaused("resume HOST", "Send what was held, oldest first", false))
	return command
}

// noteUnseen warns of a host that may be mistyped, and names a few that differ from it only a little, as in their port.
func (conn connection) noteUnseen(host string) {
	note("warning: " + words.UnseenHost)
	similar, _ := conn.api.FindHosts(conn.ctx, wire.HostQuery{Search: (&url.URL{Host: host}).Hostname(), Limit: 5}) // only a hint
	for _, other := range similar.Items {
		if !other.Unseen {
			note("There is a host " + other.Host)
		}
	}
}

func printHosts(hosts ...wire.Host) {
	rows := table{{"HOST", "PENDING", "HELD", "EXHAUSTED", "FAILING", "PAUSED", "LAST ERROR"}}
	var notes table
	for _, host := range hosts {
		notes = append(notes, hostNotes(host)...)
		paused := "no"
		if host.Paused {
			paused = "by " + host.PauseChangedBy
		}
		rows.add(host.Host, strconv.Itoa(host.Pending), strconv.Itoa(host.Held), strconv.Itoa(host.Exhausted),
			fmt.Sprintf("%.0f%%", 100*host.FailureRate), paused, excerpt(host.LastError, 80))
	}
	rows.print()
	if len(notes) > 0 {
		fmt.Println()
		notes.print()
	}
}

// hostNotes says what is true of few hosts, and so has no column.
func hostNotes(host wire.Host) (notes table) {
	if rule := words.HostRule(host); rule != "" {
		notes.add(host.Host, rule)
	}
	if !host.FailingSince.IsZero() {
		notes.add(host.Host, "failing since "+clock(host.FailingSince))
	}
	if catchUp := host.CatchUp; !catchUp.Since.IsZero() {
		notes.add(host.Host, "catching up since "+clock(catchUp.Since)+": "+words.CatchUpProgress(catchUp))
	}
	return notes
}
