// Command redial runs the webhook retry notifier, and talks to a running one.
package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/redial-notifier/redial/internal/config"
	"github.com/redial-notifier/redial/notifier/client"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	if err := rootCommand().ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "redial:", printableLines(err.Error()))
		os.Exit(1)
	}
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use: "redial", Short: "Redial calls a merchant's notify_url until the merchant acknowledges",
		Version: currentVersion(), SilenceUsage: true, SilenceErrors: true,
	}
	root.PersistentFlags().String("config", "", "the config `FILE` (default $REDIAL_CONFIG, else config.toml if there is one)")
	root.AddCommand(serveCommand(), devCommand(), configCommand(), keygenCommand(), versionCommand(), readyCommand())
	for _, remote := range []*cobra.Command{sendCommand(), showCommand(), listCommand(), retryCommand(), cancelCommand(), eraseCommand(),
		exportCommand(""), statusCommand(), hostsCommand(), dlqCommand(), ladderCommand(), reportCommand(), archiveCommand(),
		resealCommand(), auditCommand(), keysCommand(), portalCommand()} {
		addRemoteFlags(remote)
		root.AddCommand(remote)
	}
	return root
}

// group makes a command that only has subcommands, and fails on a mistyped one.
func group(name, short string, subcommands ...*cobra.Command) *cobra.Command {
	command := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() }}
	command.AddCommand(subcommands...)
	return command
}

func flagText(command *cobra.Command, name string) string { return command.Flag(name).Value.String() }

func configSource(command *cobra.Command) config.Source {
	named := cmp.Or(flagText(command, "config"), os.Getenv("REDIAL_CONFIG"))
	return config.Source{Path: cmp.Or(named, "config.toml"), Optional: named == "", Environ: os.Environ()}
}

const serverFlagUsage = "the server's `URL` (default $REDIAL_SERVER, else the config's http.listen)"

func addRemoteFlags(command *cobra.Command) {
	flags := command.PersistentFlags()
	flags.String("server", "", serverFlagUsage)
	flags.String("token", "", "the `TOKEN` to call it with (default $REDIAL_TOKEN)")
	flags.Bool("json", false, "print JSON")
}

func serverURL(command *cobra.Command) (string, error) {
	if server := cmp.Or(flagText(command, "server"), os.Getenv("REDIAL_SERVER")); server != "" {
		return server, nil
	}
	return configSource(command).ServerURL()
}

// connection is what a command that talks to a server works with.
type connection struct {
	ctx context.Context
	api *client.Client
	output
}

// remote gives a command its connection.
func remote(run func(conn connection, arguments []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, arguments []string) error {
		server, err := serverURL(command)
		if err != nil {
			return err
		}
		api, err := client.New(server, client.Options{Token: cmp.Or(flagText(command, "token"), os.Getenv("REDIAL_TOKEN"))})
		if err != nil {
			return err
		}
		return run(connection{ctx: command.Context(), api: api, output: output{json: flagText(command, "json") == "true"}}, arguments)
	}
}
