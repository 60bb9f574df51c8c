package browser

import (
	"testing"

	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

func TestAnOperatorErasesOneOrderAndThenAMerchantsWithAQuestionEachTime(t *testing.T) {
	key := rig.NewKey()
	d := newDesk(t, func(r *rig.Redial) { r.Use(rig.NewSQLite(t)).GiveKeys(key) })
	merchant := d.failingMerchant("no such customer")
	d.submitMany("order", 4, wire.Notification{NotifyURL: merchant.URL, Merchant: "shop", Reference: "1001", Body: "name=Someone"})
	d.submitMany("other", 1, wire.Notification{NotifyURL: merchant.URL, Merchant: "shop-2", Reference: "1001"})
	d.awaitCount(wire.Exhausted, 5)

	b := d.browse("/")
	b.see("#encryption", key.ID)
	b.open("/notifications/order-0")
	b.see("#body", "name=Someone")
	b.do(click("#ask-erase"))
	b.see("#erase-it", "cannot be undone")
	b.follow(click(":popover-open .primary"))
	b.see("#timeline", "Erased by local")
	b.await(`!/Someone|no such customer|1001|notify/.test(document.querySelector("main").innerText.replace(/[0-9a-f]{64}|:\d+/g, ""))`)
	b.await(`!document.querySelector("#actions, #retarget, #erase")`)

	b.open("/notifications")
	b.await(`!document.querySelector("#erase-all")`)
	b.open("/notifications?merchant=shop&reference=1001")
	b.follow(click("#erase-all"))
	b.see("#run", "Erase 3 notifications?")
	b.do(click("#go"))
	b.see("#tally", "3 of 3 erased")
	d.awaitCount(wire.Exhausted, 1)

	d.awaitTrail()
	b.follow(click(`nav a[href="/audit"]`))
	b.see("#entries tbody tr", "merchant=shop reference=sha256:")
	b.follow(enter(`input[name="target"]`, "order-0"))
	b.follow(click(`#entries a[href="/notifications/order-0"]`))
	b.see("#summary", "erased")
}
