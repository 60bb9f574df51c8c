package main

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/redial-notifier/redial/internal/webhook"
)

func keygenCommand() *cobra.Command {
	var add bool
	command := &cobra.Command{Use: "keygen KIND FILE", Short: "Make a signing key or a token", Args: cobra.ExactArgs(2),
		Long: "Write a new key to FILE, which must not exist unless --add is given, and print what the other side needs: the public half,\n" +
			"or the secret itself where it is shared. KIND is standard, standard-ed25519, stripe, wechatpay-v3 or token.",
		RunE: func(_ *cobra.Command, arguments []string) (err error) {
			kind, path := arguments[0], arguments[1]
			private := "redial_" + rand.Text() + "\n"
			shared := private
			if kind != "token" {
				private, shared, err = webhook.GenerateKey(kind)
				if err != nil {
					return fmt.Errorf("%w, nor is it token", err)
				}
			}
			if add {
				err = addKey(kind, path, private)
			} else {
				err = writeKey(path, os.O_CREATE|os.O_EXCL, private)
			}
			if err == nil {
				fmt.Print(shared)
			}
			return err
		}}
	command.Flags().BoolVar(&add, "add", false, "add the key to those in FILE, for a rotation")
	return command
}

// addKey first checks that the file holds keys of the same kind, as one of another would spoil it.
func addKey(kind, path, key string) error {
	if kind == "token" || kind == webhook.SchemeWeChatPay {
		return fmt.Errorf("--add: a file of the kind %s holds only one, so make a new file", kind)
	}
	existing, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if _, err := webhook.NewSigner(kind, strings.TrimPrefix(string(existing), "\ufeff"), ""); err != nil {
		return fmt.Errorf("--add: %s is not a file of %s keys: %w", path, kind, err)
	}
	if !bytes.HasSuffix(existing, []byte("\n")) {
		key = "\n" + key
	}
	return writeKey(path, os.O_APPEND, key)
}

func writeKey(path string, how int, key string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|how, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(key)
	return errors.Join(err, file.Close())
}
