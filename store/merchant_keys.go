package store

// The merchants' keys live in the database. Redis has a copy, for an instance that starts while that is away.

import (
	"context"
)

var (
	keysAfterScript  = newScript("keys_after", "merchant_keys")
	appendKeysScript = newGrowingScript("append_keys", "merchant_keys")
)

// MerchantKeys are all the keys of one merchant, as of one change.
type MerchantKeys struct {
	Merchant string `msgpack:"merchant"`
	// Version orders the changes of all merchants. It is about the Unix microsecond of the change.
	Version int64  `msgpack:"version"`
	Sealed  string `msgpack:"sealed"` // opaque to the store
}

// KeysPage is a part of all merchants' keys, in the order of their versions.
type KeysPage struct {
	Changes []MerchantKeys `msgpack:"changes"`
	Latest  int64          `msgpack:"latest"` // the highest version of all, and not only of the page; zero if there are no keys
}

// KeysAfter returns up to limit merchants whose keys have changed since a version.
func (s *Store) KeysAfter(ctx context.Context, version int64, limit int) (KeysPage, error) {
	return run[KeysPage](ctx, s, keysAfterScript, map[string]int64{"version": version, "limit": int64(limit)})
}

// AppendKeys stores changes, but only if the highest version is still the given one. So the copy never has a gap.
func (s *Store) AppendKeys(ctx context.Context, latest int64, changes []MerchantKeys) (appended bool, _ error) {
	result, err := run[struct {
		Appended bool `msgpack:"appended"`
	}](ctx, s, appendKeysScript, KeysPage{Changes: changes, Latest: latest})
	return result.Appended, err
}
