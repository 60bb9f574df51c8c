package ledger

import (
	"strings"

	"github.com/redial-notifier/redial/store"
)

// HoldSealedWith is the hold of a record whose content is sealed with a key that its worker lacks.
func HoldSealedWith(key string) string { return store.HoldSealed + ":" + key }

// HeldFor is a record's Held without the name of any key.
func HeldFor(record store.Record) string {
	reason, _, _ := strings.Cut(record.Held, ":")
	return reason
}

// KeyAwaitedBy returns the encryption key that a group waits for, or "" if it waits for something else.
func KeyAwaitedBy(group store.Group) string {
	if key, is := strings.CutPrefix(string(group), HoldSealedWith("")); is {
		return key
	}
	return ""
}
