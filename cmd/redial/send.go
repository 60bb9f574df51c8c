package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/redial-notifier/redial/notifier/wire"
)

func sendCommand() *cobra.Command {
	var (
		n                                wire.Notification
		file, bodyFile, delay, deliverAt string
		headers                          []string
		startRung                        int
	)
	command := &cobra.Command{Use: "send {URL | --file FILE}", Short: "Submit one notification, or a JSON Lines file of them",
		Args: cobra.MaximumNArgs(1),
		Example: `  redial send https://shop.example/notify --reference 1001 --body '{"paid":true}'
  redial send --file callbacks.jsonl`}
	command.RunE = remote(func(conn connection, arguments []string) (err error) {
		if (file != "") == (len(arguments) == 1) {
			return errors.New("give either the notify_url or --file")
		}
		if file != "" {
			return conn.sendFile(file)
		}
		n.NotifyURL, n.Headers = arguments[0], map[string]string{}
		n.BodyIsJSON = true // the client heeds this only if --body is a JSON object or array
		for _, header := range headers {
			name, value, found := strings.Cut(header, ":")
			if _, repeated := n.Headers[name]; !found || repeated {
				return errors.New(`--header: must be "Name: value", and each name once`)
			}
			n.Headers[name] = strings.TrimSpace(value)
		}
		if bodyFile != "" {
			n.BodyBase64, err = os.ReadFile(bodyFile)
			if err != nil {
				return err
			}
		}
		if delay != "" {
			if err := n.Delay.UnmarshalText([]byte(delay)); err != nil {
				return fmt.Errorf("--delay: %w", err)
			}
		}
		n.DeliverAt, err = parseTimeFlag("deliver-at", deliverAt, wire.ParseTime)
		if err != nil {
			return err
		}
		if command.Flags().Changed("start-rung") {
			n.StartRung = &startRung
		}
		record, err := conn.api.Send(conn.ctx, n)
		if isUnavailable(err) {
			err = fmt.Errorf("%w\nIt may still be sent, so repeat it with --id %s", err, record.ID)
		}
		return show(conn.output, record, err, printOutcome)
	})
	flags := command.Flags()
	flags.StringVar(&n.ID, "id", "", "the idempotency key; one is made if left out")
	flags.StringVar(&n.Body, "body", "", "the body, sent byte for byte")
	flags.StringVar(&bodyFile, "body-file", "", "a `FILE` whose bytes are the body")
	flags.StringVar(&n.ContentType, "content-type", "", "the body's type (default the profile's)")
	flags.StringVar(&n.Method, "method", "", "POST, PUT or GET (default POST)")
	flags.StringArrayVarP(&headers, "header", "H", nil, "a header, as `'Name: value'`; may be repeated")
	flags.StringVar(&n.Profile, "profile", "", "the profile (default default)")
	flags.StringVar(&n.Merchant, "merchant", "", "the merchant's id")
	flags.StringVar(&n.Reference, "reference", "", "the merchant's order number")
	flags.StringVar(&delay, "delay", "", "put off the first attempt by a `DURATION`, such as 30m")
	flags.StringVar(&deliverAt, "deliver-at", "", "put it off until a `TIME` in RFC 3339")
	flags.StringVar(&n.After, "after", "", "do not send it while the notification with this `ID` is pending")
	flags.IntVar(&startRung, "start-rung", 0, "begin on this `RUNG` of the ladder, counted from 0, without its wait")
	fields := []string{"id", "body", "body-file", "content-type", "method", "header", "profile", "merchant", "reference", "delay", "deliver-at",
		"after", "start-rung"}
	flags.StringVarP(&file, "file", "f", "", "a `FILE` with one notification's JSON on each line; - is standard input")
	for _, field := range fields {
		command.MarkFlagsMutuallyExclusive("file", field)
	}
	return command
}

func printOutcome(record wire.Record) { table{{record.ID, stateOf(record)}}.print() }

func stateOf(record wire.Record) string {
	if record.ErasedAt.IsZero() {
		return string(record.State)
	}
	return string(record.State) + " (erased)"
}
