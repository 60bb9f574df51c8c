package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/redial-notifier/redial/internal/input"
	"github.com/redial-notifier/redial/internal/words"
	"github.com/redial-notifier/redial/notifier/wire"
)

func portalCommand() *cobra.Command {
	var validFor string
	link := &cobra.Command{Use: "link MERCHANT", Short: "Print a link that lets whoever has it into a merchant's portal", Args: cobra.ExactArgs(1),
		Long: "Print a link that lets whoever has it into a merchant's portal. The server needs portal.listen or portal.url.",
		RunE: remote(func(conn connection, arguments []string) error {
			life, err := durationFlag("valid-for", validFor)
			if err != nil {
				return err
			}
			made, err := conn.api.PortalLink(conn.ctx, arguments[0], wire.PortalRequest{ValidFor: life})
			return show(conn.output, made, err, func(made wire.PortalLink) {
				fmt.Println(printable(made.URL))
				note("It works until " + clock(made.ExpiresAt) + ".")
			})
		})}
	link.Flags().StringVar(&validFor, "valid-for", wire.Duration(input.DefaultPortalValidity).String(),
		"the `DURATION` of the link and its sessions, up to "+wire.Duration(input.MaxPortalValidity).String())
	end := &cobra.Command{Use: "end MERCHANT", Short: "End all of a merchant's links and sessions", Args: cobra.ExactArgs(1),
		RunE: remote(func(conn connection, arguments []string) error {
			links, err := conn.api.EndPortalSessions(conn.ctx, arguments[0])
			return show(conn.output, links, err, func(links wire.EndedLinks) {
				if links.Ended == 0 {
					fmt.Printf("The merchant %q had no link or session. Check its spelling.\n", arguments[0])
				} else {
					fmt.Printf("Ended %s of the merchant %q, and every session.\n", words.Plural(links.Ended, "link"), arguments[0])
				}
			})
		})}
	return group("portal", "Let a merchant into the portal, or end its sessions", link, end)
}
