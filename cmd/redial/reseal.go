package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/redial-notifier/redial/internal/words"
	"github.com/redial-notifier/redial/notifier/wire"
)

// progressEvery is how often a resealing says how far it has come.
const progressEvery = 5 * time.Second

func resealCommand() *cobra.Command {
	return &cobra.Command{Use: "reseal", Short: "Seal all that is stored with the first encryption key", Args: cobra.NoArgs,
		Long: "Seal all that is stored in the clear, or with an earlier key, with the first key of encryption.key_file. Deliveries go on meanwhile.\n" +
			"If it is stopped, it goes on where it was. Afterwards `redial status` says when the earlier keys are no longer needed.",
		RunE: remote(func(conn connection, _ []string) error {
			finished, err := reseal(conn)
			if err := show(conn.output, finished, err, func(r wire.Resealing) { fmt.Println("Resealing has " + words.Resealing(r) + ".") }); err != nil {
				return err
			}
			if status, err := conn.api.Status(conn.ctx); err == nil && status.Encryption != nil { // the resealing stands without it
				for _, key := range status.Encryption.Keys {
					note("The key " + key.ID + " " + words.EncryptionKeyUse(key) + ".")
				}
			}
			if finished.Unopened > 0 {
				return fmt.Errorf("%d could not be opened, as encryption.key_file lacks the key %s; add it, and run this again",
					finished.Unopened, strings.Join(finished.MissingKeys, " and "))
			}
			return nil
		})}
}

func reseal(conn connection) (wire.Resealing, error) {
	request := wire.ResealRequest{Again: true}
	for nextNote := time.Now(); ; {
		progress, err := conn.api.Reseal(conn.ctx, request)
		if err != nil {
			return progress, fmt.Errorf("%w\nWhat has been sealed again stays so, and this command goes on from there", err)
		}
		if progress.Stage == wire.ResealingFinished {
			return progress, nil
		}
		// Once it has begun, Again would start it afresh if another command took the last step, or that step's reply was lost.
		if hasBegun := progress.WaitingFor == "" || progress.Looked > 0; hasBegun {
			request.Again = false
		}
		line := words.Resealing(progress)
		if progress.WaitingFor != "" {
			line += "; waiting for " + progress.WaitingFor
			select {
			case <-time.After(time.Second / 2):
			case <-conn.ctx.Done():
			}
		}
		if time.Now().After(nextNote) {
			note(line)
			nextNote = time.Now().Add(progressEvery)
		}
	}
}
