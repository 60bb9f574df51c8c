package rig

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/redial-notifier/redial/internal/seal"
	"github.com/redial-notifier/redial/notifier/wire"
)

// Key is an encryption key.
type Key struct{ Line, ID string }

// NewKey makes a random one.
func NewKey() Key {
	line, id := seal.NewLine()
	return Key{Line: line, ID: id}
}

// GiveKeys replaces the instance's key file, which it uses from its next start on. A running one that uses it already follows.
func (r *Redial) GiveKeys(keys ...Key) *Redial {
	r.t.Helper()
	var file strings.Builder
	for _, key := range keys {
		file.WriteString(key.Line)
	}
	r.Write("store.key.next", file.String())
	Check(r.t, os.Rename(filepath.Join(r.Dir, "store.key.next"), filepath.Join(r.Dir, "store.key")))
	r.Env["REDIAL_ENCRYPTION_KEY_FILE"] = "store.key"
	return r
}

// AwaitKeyUse waits until the status gives a key a use.
func (r *Redial) AwaitKeyUse(key Key, use wire.EncryptionKeyUse) wire.Status {
	r.t.Helper()
	return r.Status("the key "+key.ID+" is: "+string(use), func(status wire.Status) bool {
		return status.Encryption != nil &&
			slices.ContainsFunc(status.Encryption.Keys, func(listed wire.EncryptionKey) bool { return listed.ID == key.ID && listed.Use == use })
	})
}
