package desk

import (
	"errors"
	"net/url"
	"testing"

	"github.com/redial-notifier/redial/notifier/internal/enginetest"
	"github.com/redial-notifier/redial/notifier/internal/failure"
	"github.com/redial-notifier/redial/notifier/internal/settings"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
)

func TestAMerchantReachesOnlyItsOwn(t *testing.T) {
	w := enginetest.New(t, 0)
	w.Reconfigure(func(s *settings.Settings) { s.PortalURL = "https://portal.example" })
	for _, merchant := range []string{"shop", "shop-2", ""} {
		e, _ := w.Create(wire.Notification{ID: "of-" + merchant, Merchant: merchant, NotifyURL: enginetest.Nowhere}, "")
		enginetest.Must(w.Store.Lease(t.Context(), store.Lease{Version: e.Version, Token: "t", DurationMS: 60_000}))
		enginetest.Must(w.Store.Finish(t.Context(), store.Finish{Version: e.Version, Last: true, Event: store.Event{Token: "t", Outcome: "timeout"}}))
	}
	d := newDesk(w)
	link := enginetest.Must(url.Parse(enginetest.Must(d.Portal.Link(t.Context(), Caller{}, "shop", wire.PortalRequest{})).URL))
	session, _, err := d.Portal.Enter(t.Context(), link.Query().Get("token"))
	w.Check(err)
	shop := enginetest.Must(d.Portal.Resume(t.Context(), session))

	listed := enginetest.Must(shop.List(t.Context(), wire.Query{Filter: wire.Filter{Merchant: "shop-2"}})).Items
	if len(listed) != 1 || listed[0].ID != "of-shop" {
		t.Errorf("the list has %+v", listed)
	}
	enginetest.Must(shop.Replay(t.Context()))
	enginetest.Equal(t, "its own, after a replay", w.Record("of-shop").State, store.Pending)
	for _, id := range []string{"of-shop-2", "of-"} {
		_, getErr := shop.Get(t.Context(), id)
		resendErr := shop.Resend(t.Context(), id, enginetest.Must(d.Records.Get(t.Context(), Caller{}, id)).Revision)
		if !errors.Is(getErr, failure.ErrNotFound) || !errors.Is(resendErr, failure.ErrNotFound) || w.Record(id).State != store.Exhausted {
			t.Errorf("%s is %s: %v, %v", id, w.Record(id).State, getErr, resendErr)
		}
	}
}
