//go:build chaos

package chaos

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"strings"

	"github.com/redial-notifier/redial/internal/e2e/faults"
	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/internal/localstack"
	"github.com/redial-notifier/redial/notifier/wire"
)

const operatorToken = "an-operators-token-for-this-trial"

// turnEachPartOn follows docs/upgrading.md while the load runs. Each address of the page's examples becomes one on loopback.
func turnEachPartOn(tr *faults.Trial) {
	manual, first, shop := openManual(tr, "upgrading.md"), tr.Instances[0], rig.NewShop(tr)

	tr.GiveArchive(faults.Postgres)
	manual.follow("The database", "sqlite:redial.db", first.Env["REDIAL_DATABASE_URL"])
	manual.follow("Sealing")

	atURL, onQueue := rig.NewResults(tr), rig.ConsumeResults(tr, first.Namespace(), tr.RabbitMQ.URL())
	manual.follow("Results", "https://orders.example/redial-result", rig.NewMerchant(tr, atURL.Reply).URL)

	manual.follow("`after`", "$NOTIFY_URL", shop.URL)
	first.Record("test-refunded", "waits for its payment", func(record wire.Record) bool { return record.Held == "after" })
	first.Retry("test-paid")
	atURL.Await("test-refunded", wire.Delivered)
	onQueue.Await("test-refunded", wire.Delivered)

	manual.follow("Catch-up")

	old, gone := rig.NewMerchant(tr, refuse), rig.NewMerchant(tr, acknowledge)
	manual.follow("Standing host rules", "old.example", old.Host, "https://new.example", "http://"+shop.Host, "gone.example", gone.Host)
	first.Reaches(first.Send(wire.Notification{NotifyURL: old.URL}), wire.Delivered)
	first.Reaches(first.Send(wire.Notification{NotifyURL: gone.URL}), wire.Exhausted)
	// It is left there, because the message of a discarded one can stay in a long queue for ten minutes.
	tr.AlsoExhausted++

	manual.follow("Merchants' keys")
	tr.ImportMerchantsKeys()
	tr.AwaitServed() // so that no request from before the change is still on its way
	tr.RequireSignatures()

	for _, instance := range tr.Instances {
		instance.ServePortal() // each on a port of its own
	}
	manual.follow("The portal", "https://callbacks.example", first.PortalURL())
	expectPage(tr, first.PortalLink("m-1"), "m-1")

	// The page asks for these in words. Nobody signs in, so the provider is never called.
	manual.write("oidc.secret", "a-client-secret-for-this-trial")
	manual.write("operator.token", operatorToken)
	manual.configure(`tokens = [{ name = "on-call", role = "operator", token_file = "operator.token" }]`, false)
	manual.follow("Single sign-on", "https://login.example", "http://"+localstack.Loopback(localstack.FreePort()))
	expectPage(tr, first.URL+"/sign-in", "/sign-in/oidc")

	manual.follow("The support role")
	atURL.Await(first.Send(wire.Notification{NotifyURL: shop.URL, Merchant: "m-1"}), wire.Delivered)
}

// expectPage opens a page as a browser would, with its cookies and redirects.
func expectPage(tr *faults.Trial, url, part string) {
	jar, err := cookiejar.New(nil)
	rig.Check(tr, err)
	response, err := (&http.Client{Jar: jar}).Get(url)
	rig.Check(tr, err)
	defer func() { _ = response.Body.Close() }()
	page, err := io.ReadAll(response.Body)
	rig.Check(tr, err)
	if response.StatusCode != http.StatusOK || !strings.Contains(string(page), part) {
		tr.Errorf("%s answers %s, and lacks %q:\n%s", url, response.Status, part, page)
	}
}
