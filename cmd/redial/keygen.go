package main

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/redial-notifier/redial/internal/seal"
	"github.com/redial-notifier/redial/internal/webhook"
)

func keygenCommand() *cobra.Command {
	var add bool
	command := &cobra.Command{Use: "keygen KIND FILE", Short: "Make a signing key, an encryption key or a token", Args: cobra.ExactArgs(2),
		Long: "Write a new key to FILE, which must not exist unless --add is given, and print what the other side needs: the public half,\n" +
			"or the secret itself where it is shared. KIND is standard, standard-ed25519, stripe, wechatpay-v3, token or encryption.\n" +
			"Of an encryption key, only its id is printed.",
		RunE: func(_ *cobra.Command, arguments []string) (err error) {
			kind, path := arguments[0], arguments[1]
			if kind == "encryption" {
				return makeEncryptionKey(path, add)
			}
			private := "redial_" + rand.Text() + "\n"
			shared := private
			if kind != "token" {
				private, shared, err = webhook.GenerateKey(kind)
				if err != nil {
					return fmt.Errorf("%w, nor is it token or encryption", err)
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
	if _, err := webhook.NewSigner(kind, string(existing), ""); err != nil {
		return fmt.Errorf("--add: %s is not a file of %s keys: %w", path, kind, err)
	}
	if !bytes.HasSuffix(existing, []byte("\n")) {
		key = "\n" + key
	}
	return writeKey(path, os.O_APPEND, key)
}

func makeEncryptionKey(path string, add bool) (err error) {
	line, id := seal.NewLine()
	if add {
		err = putKeyFirst(path, line)
	} else {
		err = writeKey(path, os.O_CREATE|os.O_EXCL, line)
	}
	if err == nil {
		fmt.Println(id)
		note("Keep a copy of " + path + " apart from the stores' backups. Without it, nothing that it has sealed can be sent or read.")
	}
	return err
}

// putKeyFirst replaces the file in one step, because a crash must not lose the keys that it has. It keeps the file's owner and mode.
func putKeyFirst(path, line string) error {
	existing, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if _, err := seal.ParseKeys(string(existing)); err != nil {
		return fmt.Errorf("--add: %s: %w", path, err)
	}
	path, err = filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	old, err := os.Stat(path)
	if err != nil {
		return err
	}
	next, owner := path+".new", old.Sys().(*syscall.Stat_t)
	if err := writeKey(next, os.O_CREATE|os.O_EXCL|os.O_SYNC, line+strings.TrimPrefix(string(existing), "\ufeff")); err != nil {
		return err
	}
	if err := errors.Join(os.Chown(next, int(owner.Uid), int(owner.Gid)), os.Chmod(next, old.Mode())); err != nil {
		return errors.Join(err, os.Remove(next))
	}
	return os.Rename(next, path)
}

func writeKey(path string, how int, key string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|how, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(key)
	return errors.Join(err, file.Close())
}
