package upkeep

import (
	"context"

	"github.com/redial-notifier/redial/internal/ledger"
	"github.com/redial-notifier/redial/internal/seal"
	"github.com/redial-notifier/redial/notifier/internal/settings"
	"github.com/redial-notifier/redial/store"
)

// KeyWatcher releases what waited for a merchant's key as soon as this instance has heard of that key.
// Recovery would too, but it looks only at a sample, and thousands of merchants may be waiting.
type KeyWatcher struct {
	Settings       *settings.Current
	EncryptionKeys *seal.Ring
	Store          *store.Store
	Lines          ledger.Lines
	// Latest is the version of the last change to any merchant's keys.
	Latest func() int64

	seen int64
}

// Pass looks at every group that waits, if a key has changed since it last did.
func (w *KeyWatcher) Pass(ctx context.Context) error {
	latest := w.Latest()
	for cursor := uint64(0); latest != w.seen; {
		groups, next, err := w.Lines.Groups(ctx, cursor)
		if err == nil {
			err = release(ctx, w.Settings, w.EncryptionKeys, w.Store, groups)
		}
		if err != nil {
			return err
		}
		cursor = next
		if next == 0 {
			w.seen = latest
		}
	}
	return nil
}
