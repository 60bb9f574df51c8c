package upkeep

import (
	"fmt"
	"testing"

	"github.com/redial-notifier/redial/internal/webhook"
	"github.com/redial-notifier/redial/notifier/internal/enginetest"
	"github.com/redial-notifier/redial/notifier/internal/settings"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
)

func TestOnePassReleasesTheMerchantsWithAKeyAmongManyThatWait(t *testing.T) {
	w := enginetest.New(t, 0)
	const waiting, given = 1500, 500
	files := map[string]string{}
	for i := range waiting {
		e, _ := w.Create(wire.Notification{ID: fmt.Sprint(i), NotifyURL: enginetest.Nowhere, Merchant: fmt.Sprint("shop-", i)}, "")
		enginetest.Must(w.Store.Lease(w.Context(), store.Lease{Version: e.Version, Token: "lease", Hold: store.HoldKey}))
		if i < given {
			files[e.Merchant] = "secret"
		}
	}
	keys, _, err := settings.ParseKeys(settings.KeyFiles{Scheme: webhook.SchemeStripe, ByMerchant: files})
	w.Check(err)
	w.Reconfigure(func(s *settings.Settings) { s.Profiles = map[string]*settings.Profile{"default": {Keys: keys}} })

	var latest int64
	watcher := &KeyWatcher{Settings: w.Settings, Store: w.Store, Lines: w.Ledger.Lines, Latest: func() int64 { return latest }}
	for _, want := range []int64{waiting, waiting - given} { // the first pass has heard of no change
		w.Check(watcher.Pass(w.Context()))
		enginetest.Equal(t, "merchants that wait", w.RawRedis.ZCard(w.Context(), w.Key("asides")).Val(), want)
		latest++
	}
}
