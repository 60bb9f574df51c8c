package ledger

import (
	"context"

	"github.com/redial-notifier/redial/internal/scripts"
)

var (
	keysAfterScript  = scripts.New(files, "keys_after", "merchant_keys")
	appendKeysScript = scripts.NewGrowing(files, "append_keys", "merchant_keys")
)

// SigningKeys is Redis's copy of the merchants' keys, for an instance that starts while the database, where they live, is away.
type SigningKeys struct{ runner *scripts.Runner }

// MerchantKeys are all the keys of one merchant, as of one change.
type MerchantKeys struct {
	Merchant string `msgpack:"merchant"`
	// Version orders the changes of all merchants. It is about the Unix microsecond of the change.
	Version int64  `msgpack:"version"`
	Sealed  string `msgpack:"sealed"` // opaque to the ledger
}

// KeysPage is a part of all merchants' keys, in the order of their versions.
type KeysPage struct {
	Changes []MerchantKeys `msgpack:"changes"`
	Latest  int64          `msgpack:"latest"` // the highest version of all, and not only of the page; zero if there are no keys
}

// KeysAfter returns up to limit merchants whose keys have changed since a version.
func (s SigningKeys) KeysAfter(ctx context.Context, version int64, limit int) (KeysPage, error) {
	return scripts.Run[KeysPage](ctx, s.runner, keysAfterScript, map[string]int64{"version": version, "limit": int64(limit)})
}

// AppendKeys stores changes, but only if the highest version is still the given one. So the copy never has a gap.
func (s SigningKeys) AppendKeys(ctx context.Context, latest int64, changes []MerchantKeys) (appended bool, _ error) {
	result, err := scripts.Run[struct {
		Appended bool `msgpack:"appended"`
	}](ctx, s.runner, appendKeysScript, KeysPage{Changes: changes, Latest: latest})
	return result.Appended, err
}
