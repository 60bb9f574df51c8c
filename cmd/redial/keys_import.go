package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/redial-notifier/redial/internal/config"
	"github.com/redial-notifier/redial/internal/input"
	"github.com/redial-notifier/redial/internal/words"
	"github.com/redial-notifier/redial/notifier/wire"
)

func importKeysCommand() *cobra.Command {
	var request wire.KeyImport
	command := &cobra.Command{Use: "import DIR", Short: "Import a secrets_dir, whose files are named after their merchants", Args: cobra.ExactArgs(1),
		Long: "Import a secrets_dir, whose files are named MERCHANT or MERCHANT.key. It is safe to repeat.\n" +
			"A file is refused, and the rest go on, if it is broken or its merchant has other keys of the scheme already.",
		Example: "  redial keys import /etc/redial/merchant-keys --scheme standard"}
	addSchemeFlags(command, &request.Scheme, &request.Serial)
	command.RunE = remote(func(conn connection, arguments []string) error {
		result, err := importKeys(conn, arguments[0], request)
		if err := show(conn.output, result, err, printImport); err != nil {
			return err
		}
		if len(result.Refused) > 0 {
			return fmt.Errorf("%s could not be imported", words.Plural(len(result.Refused), "file"))
		}
		return nil
	})
	return command
}

func importKeys(conn connection, dir string, request wire.KeyImport) (total wire.KeyImportResult, _ error) {
	names, err := config.KeyFilesIn(dir)
	if err != nil {
		return total, fmt.Errorf("%s: %w", dir, err)
	}
	if len(names) == 0 {
		return total, fmt.Errorf("%s: has no key file", dir)
	}
	bar := progress("importing", int64(len(names)))
	defer func() { _ = bar.Finish() }()
	for merchants := range slices.Chunk(slices.Sorted(maps.Keys(names)), wire.MaxBatch) {
		request.Files = nil
		for _, merchant := range merchants {
			if strings.Contains(strings.ToLower(merchant), ".key") { // as Notepad or a backup names a file
				note(fmt.Sprintf("warning: the file %s is for the merchant %q, as only a last .key is no part of the name", names[merchant], merchant))
			}
			content, err := readKeyFile(dir + "/" + names[merchant]) // not cleaned, or a file named - would be standard input
			if err := cmp.Or(input.ValidateMerchant(merchant), err); err != nil {
				total.Refused = append(total.Refused, wire.RefusedKeyFile{Merchant: merchant, Error: err.Error()})
			} else {
				request.Files = append(request.Files, wire.KeyFile{Merchant: merchant, Content: content})
			}
		}
		result, err := conn.api.ImportKeys(conn.ctx, request)
		if err != nil {
			return total, fmt.Errorf("%w\n%s had been imported before that, and the command is safe to repeat", err, words.Plural(total.Imported, "file"))
		}
		total.Imported, total.Unchanged = total.Imported+result.Imported, total.Unchanged+result.Unchanged
		total.Refused = append(total.Refused, result.Refused...)
		_ = bar.Add(len(merchants))
	}
	return total, nil
}

func printImport(result wire.KeyImportResult) {
	fmt.Printf("%s imported, %s there already, %s refused.\n", words.Number(result.Imported), words.Number(result.Unchanged), words.Number(len(result.Refused)))
	var rows table
	for _, refused := range result.Refused {
		rows.add(refused.Merchant, refused.Error)
	}
	rows.print()
}
