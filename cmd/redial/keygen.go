package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/redial-notifier/redial/internal/webhook"
)

func keygenCommand() *cobra.Command {
	return &cobra.Command{Use: "keygen KIND FILE", Short: "Make a signing key or a token", Args: cobra.ExactArgs(2),
		Long: "Write a new key to FILE, which must not exist, and print what the other side needs: the public half,\n" +
			"or the secret itself where it is shared. KIND is standard, standard-ed25519, stripe, wechatpay-v3 or token.",
		RunE: func(_ *cobra.Command, arguments []string) (err error) {
			private := "redial_" + rand.Text() + "\n"
			shared := private
			if arguments[0] != "token" {
				private, shared, err = webhook.GenerateKey(arguments[0])
				if err != nil {
					return fmt.Errorf("%w, nor is it token", err)
				}
			}
			file, err := os.OpenFile(arguments[1], os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
			if err != nil {
				return err
			}
			_, err = file.WriteString(private)
			if err := errors.Join(err, file.Close()); err != nil {
				return err
			}
			fmt.Print(shared)
			return nil
		}}
}
