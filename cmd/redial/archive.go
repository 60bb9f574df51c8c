package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/redial-notifier/redial/notifier/wire"
)

func archiveCommand() *cobra.Command {
	adopt := &cobra.Command{Use: "adopt", Short: "Make the answering instance's database the archive, and leave the old one behind", Args: cobra.NoArgs,
		Long: "A namespace keeps to the database in which its archive was made, and refuses any other. This makes it take that of the instance\n" +
			"that answers. Nothing is copied from the old one: what has left Redis can no longer be read.",
		RunE: remote(func(conn connection, _ []string) error {
			progress, err := conn.api.AdoptDatabase(conn.ctx)
			return show(conn.output, progress, err, func(progress wire.ArchiveProgress) {
				fmt.Println("The archive is now", printable(progress.Database)+".")
			})
		})}
	askFirst(adopt, func([]string) string { return "What is only in the present archive will no longer be found. Go on?" })
	return group("archive", "Look after the database", adopt)
}
