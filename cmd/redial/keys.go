package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/redial-notifier/redial/internal/input"
	"github.com/redial-notifier/redial/internal/webhook"
	"github.com/redial-notifier/redial/internal/words"
	"github.com/redial-notifier/redial/notifier/wire"
)

func keysCommand() *cobra.Command {
	add := newKeyCommand(&cobra.Command{Use: "add MERCHANT", Short: "Make or import a key, and keep the merchant's others",
		Example: "  redial keys add shop-7\n  redial keys add shop-7 --scheme stripe --secret-file old.key"}, nil)
	overlap := new("24h")
	rotate := newKeyCommand(&cobra.Command{Use: "rotate MERCHANT", Short: "Add a key, and have the merchant's others of its scheme expire",
		Example: "  redial keys rotate shop-7 --retire-others-after 7d"}, overlap)
	rotate.Flags().StringVar(overlap, "retire-others-after", *overlap, "the `DURATION` after which the others expire; 0s ends them at once")
	command := group("keys", "Make, import, list, rotate and delete merchants' signing keys", add, rotate, listKeysCommand(), deleteKeyCommand(), importKeysCommand())
	command.Long = command.Short + ".\nThe server needs database.url and encryption.key_file. A key signs only under a profile that has merchant_keys."
	return command
}

func addSchemeFlags(command *cobra.Command, scheme, serial *string) {
	command.Flags().StringVar(scheme, "scheme", "", "one of "+strings.Join(webhook.Schemes(), ", ")+" (default that of the profiles with merchant_keys)")
	command.Flags().StringVar(serial, "serial", "", "under wechatpay-v3, the `NAME` by which the merchant knows the key")
}

// newKeyCommand takes nil for the overlap if the merchant's other keys are to stay.
func newKeyCommand(command *cobra.Command, overlap *string) *cobra.Command {
	var request wire.KeyRequest
	var secretFile string
	addSchemeFlags(command, &request.Scheme, &request.Serial)
	command.Flags().StringVar(&secretFile, "secret-file", "", "import the key in this `FILE`, or - for standard input (default make one)")
	command.Long = command.Short + ".\nIt prints what the merchant verifies with: the public key, or the secret, which is never shown again.\n" +
		"The merchant's keys sign side by side until they expire, with one exception.\n" + words.NoOverlap
	command.Args, command.PreRunE = cobra.ExactArgs(1), refuseEmptyFlags
	command.RunE = remote(func(conn connection, arguments []string) (err error) {
		if overlap != nil {
			request.RetireOthersAfter, err = durationFlag("retire-others-after", *overlap)
		}
		if err == nil && secretFile != "" {
			request.Secret, err = readKeyFile(secretFile)
		}
		if err == nil && overlap != nil {
			err = conn.checkHasKey(arguments[0])
		}
		if err != nil {
			return err
		}
		added, err := conn.api.AddKey(conn.ctx, arguments[0], request)
		if added.Unused {
			note("warning: " + words.UnusedKey)
		} else if webhook.HasOneSignature(added.Scheme) {
			note(words.NoOverlap)
		}
		return show(conn.output, added, err, printNewKey)
	})
	return command
}

// checkHasKey keeps a rotation for a mistyped merchant from passing for the end of a leaked key. It leaves any other trouble to the rotation.
func (conn connection) checkHasKey(merchant string) error {
	if keys, err := conn.api.Keys(conn.ctx, merchant); err == nil && len(keys.Items) == 0 {
		return fmt.Errorf("the merchant %q has no key to rotate; check its spelling, or use `redial keys add`", merchant)
	}
	return nil
}

func durationFlag(name, text string) (*wire.Duration, error) {
	parsed, err := wire.ParseDuration(text)
	if err != nil {
		return nil, fmt.Errorf("--%s: %w", name, err)
	}
	return new(wire.Duration(parsed)), nil
}

// readKeyFile refuses what the server would take for something else: no secret at all, or bytes that JSON would change.
func readKeyFile(path string) (_ string, err error) {
	file := os.Stdin
	if path != "-" {
		file, err = os.Open(path)
		if err != nil {
			return "", err
		}
		defer func() { _ = file.Close() }()
	}
	content, err := io.ReadAll(io.LimitReader(file, input.MaxKeyFileBytes+1))
	switch {
	case err != nil:
		return "", err
	case len(content) > input.MaxKeyFileBytes:
		err = fmt.Errorf("is over the limit of %d bytes", input.MaxKeyFileBytes)
	case len(content) == 0:
		err = errors.New("is empty")
	case !utf8.Valid(content):
		err = errors.New("is not UTF-8; save it as UTF-8")
	default:
		return string(content), nil
	}
	return "", fmt.Errorf("%s: %w", path, err)
}

func printNewKey(added wire.NewKey) {
	about := "The key " + added.ID + " (" + added.Scheme + ")"
	if added.Serial != "" {
		about += ", with the serial " + added.Serial + ","
	}
	if added.Secret != "" {
		note(about + " is kept. Give the merchant this secret, which is never shown again:")
	} else {
		note(about + " is kept. Give the merchant its public half:")
	}
	fmt.Println(printableLines(added.Secret + added.PublicKey))
}

func listKeysCommand() *cobra.Command {
	return &cobra.Command{Use: "list MERCHANT", Short: "List a merchant's keys; --json also has the public halves", Args: cobra.ExactArgs(1),
		RunE: remote(func(conn connection, arguments []string) error {
			keys, err := conn.api.Keys(conn.ctx, arguments[0])
			return show(conn.output, keys, err, printKeys)
		})}
}

func printKeys(keys wire.MerchantKeys) {
	if len(keys.Items) == 0 {
		fmt.Println("The merchant has no key.")
		return
	}
	rows := table{{"ID", "SCHEME", "CREATED", "EXPIRES", "SERIAL"}}
	for _, key := range keys.Items {
		if key.Unused {
			key.Scheme += " (unused)"
		}
		rows.add(key.ID, key.Scheme, clock(key.CreatedAt), cmp.Or(clock(key.ExpiresAt), "never"), key.Serial)
	}
	rows.print()
}

func deleteKeyCommand() *cobra.Command {
	command := &cobra.Command{Use: "delete MERCHANT ID", Short: "End a key at once; with none left, the merchant's notifications are held", Args: cobra.ExactArgs(2),
		RunE: remote(func(conn connection, arguments []string) error {
			if err := conn.api.DeleteKey(conn.ctx, arguments[0], arguments[1]); err != nil {
				return err
			}
			note("The key " + arguments[1] + " is deleted.")
			return nil
		})}
	return askFirst(command, func(arguments []string) string {
		return fmt.Sprintf("The key %s of the merchant %q stops signing at once, and this cannot be undone. Delete it?", arguments[1], arguments[0])
	})
}
