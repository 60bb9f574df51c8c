package browser

import (
	"net/http"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

func TestAnOperatorGoesFromTheReportToAnArchivedOrderAndSendsItAgain(t *testing.T) {
	d := newDesk(t, func(r *rig.Redial) { r.Use(rig.NewSQLite(t)).Env["REDIAL_RETENTION_HOT"] = "0s" })
	const merchant = "<b>Shop</b>"
	up, down := rig.NewMerchant(t, rig.Status(http.StatusOK, "")), d.failingMerchant("")
	d.submitMany("paid", 3, wire.Notification{NotifyURL: up.URL, Merchant: merchant})
	d.submitMany("stuck", 1, wire.Notification{NotifyURL: down.URL})
	d.awaitCount(wire.Pending, 0)
	d.redial.AwaitMovedOut()

	b := d.browse("/")
	b.see("#archive", "SQLite")
	b.follow(click(`nav a[href="/report"]`))
	b.see("#chart .legend", "3 delivered")
	b.await(`document.querySelector("#chart rect.exhausted").getBoundingClientRect().height > 0`)
	b.do(chromedp.SetValue(chromedp.CSS(`select[name="by"]`), "merchant"))
	b.follow(click("#period button"))
	b.see("#lines", merchant)
	b.follow(click("#lines tbody a"))
	b.see("#total", "3 notifications")
	b.follow(click(`a[href="/notifications/paid-1"]`))
	b.do(click("#ask-again"))
	b.follow(click(":popover-open .primary"))
	b.see("#timeline", "Retried by")
	up.Await(2, "paid-1")
}
