package browser

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/internal/localstack"
	"github.com/redial-notifier/redial/notifier/wire"
)

// withPortal prepares an instance that serves the portal, and whose profile "signed" uses the merchants' own keys.
func withPortal(t *testing.T) func(*rig.Redial) {
	return func(r *rig.Redial) {
		r.Write("config.toml", profiles+"profiles.signed = { signing = 'standard', merchant_keys = true }\n"+
			"profiles.pairs = { signing = 'standard-ed25519', merchant_keys = true }")
		r.Use(rig.NewSQLite(t)).GiveKeys(rig.NewKey()).ServePortal()
	}
}

// pretend makes the browser that of a reader with this language and zone.
func (b *tab) pretend(language, zone string) {
	_, err := chromedp.Call(b.ctx, emulation.SetUserAgentOverride, emulation.SetUserAgentOverrideParams{UserAgent: "test", AcceptLanguage: language})
	rig.Check(b, err)
	_, err = chromedp.Call(b.ctx, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: zone})
	rig.Check(b, err)
}

// tabTo moves the focus to an element with the Tab key alone.
func (b *tab) tabTo(selector string) {
	b.Helper()
	for range 40 {
		if b.value(fmt.Sprintf("document.activeElement.matches(%q)", selector)) == "true" {
			return
		}
		b.do(chromedp.KeyEvent(kb.Tab))
	}
	b.Fatalf("the Tab key does not reach %s", selector)
}

func TestAMerchantGetsAKeyFailsFindsOutWhyMendsAndSendsAgainByKeyboard(t *testing.T) {
	address := localstack.Loopback(localstack.FreePort())
	d := newDesk(t, withPortal(t), func(r *rig.Redial) { r.Env["REDIAL_PORTAL_URL"] = "https://" + address })
	nginx, _ := d.startNginx("portal.conf", address, "127.0.0.1:8090", d.redial.Env["REDIAL_PORTAL_LISTEN"])
	rig.Check(t, nginx.Await(t.Context(), func() error {
		connection, err := net.Dial("tcp", address)
		if err != nil {
			return err
		}
		return connection.Close()
	}))
	var verifier atomic.Pointer[standardwebhooks.Webhook] // nil until the merchant has mended its server
	shop := rig.NewMerchant(t, func(w http.ResponseWriter, _ *http.Request, call rig.Call) {
		if hook := verifier.Load(); hook == nil || hook.Verify([]byte(call.Body), call.Header) != nil {
			http.Error(w, "bad <b>signature</b>", http.StatusUnauthorized)
		}
	})
	id := d.redial.Send(wire.Notification{NotifyURL: shop.URL, Profile: "signed", Merchant: "shop", Reference: "A-1001", Body: `{"paid":true}`})

	// The provider, in the console.
	b := d.browse("/notifications/" + id)
	b.see("#timeline", "its signing key is missing")
	b.follow(click(`#details a[href^="/merchants"]`))
	b.value(`document.querySelector("#add-key select").value = "standard"`)
	b.follow(click("#add-key button"))
	secret := b.value(`document.querySelector("#added pre").textContent`)
	b.follow(chromedp.Reload())
	b.see("#notice", "did nothing")
	b.await(fmt.Sprintf(`document.querySelectorAll("#keys tbody tr").length === 1 && !document.body.innerHTML.includes(%q)`, secret))
	b.follow(click("#make-link"))
	link := b.value(`document.querySelector("#link pre").textContent`)
	failed := d.redial.Reaches(id, wire.Exhausted)

	// The merchant.
	b.pretend("en-GB", "Asia/Kolkata")
	b.do(chromedp.Navigate(link))
	b.see("#failed-count", "1")
	rig.Equal(t, "the address", b.value("location.href + document.referrer + document.cookie"), "https://"+address+"/")
	b.tabTo("#order")
	b.follow(chromedp.KeyEvent("A-1001 " + kb.Enter))
	b.see("#outlook", "Your server denied access")
	b.see(".reply", "bad <b>signature</b>")
	b.see("#body", `{"paid":true}`)
	b.see("#sent time", failed.CreatedAt.In(time.FixedZone("", 5*3600+1800)).Format("4:05"))
	b.see("#sent time", "GMT+5:30")

	hook, err := standardwebhooks.NewWebhook(secret)
	rig.Check(t, err)
	verifier.Store(hook)
	d.setPaused(shop.Host, true) // so that the page has to follow the delivery by itself
	b.tabTo("#resend")
	b.follow(chromedp.KeyEvent(kb.Enter))
	b.see("#notice", "on its way")
	d.setPaused(shop.Host, false)
	b.see("#outlook", "Your server acknowledged it")
	b.see("#attempts li", "Attempt 2")

	logged, err := os.ReadFile(filepath.Join(d.redial.Dir, "usual.log"))
	rig.Check(t, err)
	if _, token, _ := strings.Cut(link, "="); !strings.Contains(string(logged), "/callbacks?order=") || strings.Contains(string(logged)+nginx.Log()+d.redial.Log(), token) {
		t.Errorf("the token is in a log, or nginx has logged nothing:\n%s", logged)
	}

	// The provider again.
	b.open("/merchants?typed=+shop")
	b.follow(click("#add-key button"))
	b.await(`document.querySelectorAll("#keys tbody tr").length === 2 && document.querySelector("#keys tbody tr + tr").innerText.includes("in 23h")`)
	b.do(click("#keys tbody tr + tr .danger"))
	b.follow(click(":popover-open .primary"))
	b.see("#notice", "The key is deleted")
	b.follow(click("#end-sessions"))
	b.do(chromedp.Navigate("https://" + address))
	b.see("#message", "This link has expired")
}

// shoot saves a picture of the page, if REDIAL_SCREENSHOTS names a folder for them.
func (b *tab) shoot(name string) {
	if folder := os.Getenv("REDIAL_SCREENSHOTS"); folder != "" {
		picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
		rig.Check(b, err)
		rig.Check(b, os.WriteFile(filepath.Join(folder, name+".png"), picture, 0o600))
	}
}

func (d *desk) stockShop() {
	up, down := rig.NewMerchant(d, rig.Status(http.StatusOK, "success")), d.failingMerchant("<h1>503 Service Unavailable</h1>\n数据库连接失败")
	model := wire.Notification{Merchant: "tea-house-shanghai", Body: `{"order":"20260114-0042","amount":12900,"currency":"CNY","status":"paid"}`,
		Headers: map[string]string{"X-Event": "payment.succeeded", "X-Api-Key": "secret-of-the-producer"}}
	send := func(id, reference, profile, url string) string {
		model.ID, model.Reference, model.Profile, model.NotifyURL = id, reference, profile, url
		return d.redial.Send(model)
	}
	for i := range 4 {
		d.redial.Reaches(send(fmt.Sprint("delivered-", i), fmt.Sprint("20260114-003", i), "", up.URL), wire.Delivered)
	}
	d.redial.Reaches(send("failed", "20260114-0042", "", down.URL), wire.Exhausted)
	d.redial.Reaches(send("unreached", strings.Repeat("20260114", 8), "", "http://127.0.0.1:1/notify"), wire.Exhausted)
	d.redial.Record(send("retrying", "20260114-0044", "slow", down.URL), "has failed", func(r wire.Record) bool { return r.Rung == 1 })
	d.redial.AddKey(model.Merchant, wire.KeyRequest{Scheme: "standard"})
	d.redial.AddKey(model.Merchant, wire.KeyRequest{Scheme: "standard-ed25519"})
	d.redial.AddKey(model.Merchant, wire.KeyRequest{Scheme: "standard-ed25519", RetireOthersAfter: new(wire.Duration(72 * time.Hour))})
	d.redial.AwaitArchived()
}

func TestEveryPageOfThePortalIsInBothLanguagesAndFitsAPhoneInTheDark(t *testing.T) {
	d := newDesk(t, withPortal(t))
	d.stockShop()
	b := d.browse("/merchants?merchant=tea-house-shanghai")
	b.shoot("console-merchant")
	d.url = d.redial.PortalURL()
	b.pretend("zh-CN", "Asia/Shanghai")
	b.do(chromedp.Navigate(d.redial.PortalLink("tea-house-shanghai")))

	pages := []struct{ name, path, english, chinese string }{
		{"overview", "/", "67%", "67%"},
		{"list", "/callbacks", "Delivered", "已送达"},
		{"no-match", "/callbacks?order=none", "No callback has this order number", "没有该订单号的回调"},
		{"failed", "/callbacks/failed", "Your server had an error", "您的服务器内部出错"},
		{"retrying", "/callbacks/retrying", "minutes)", "分钟后"},
		{"delivered", "/callbacks/delivered-0", "Your server acknowledged it", "您的服务器已确认"},
		{"keys", "/keys", "(in 3 days)", "(3天后)"},
		{"no-callback", "/callbacks/none", "No such callback", "回调不存在"},
		{"expired", "/enter?token=none", "This link has expired", "链接已失效"},
		{"signed-out", "/signed-out", "You are signed out", "您已退出"},
	}
	isChinese := regexp.MustCompile(`\p{Han}`).MatchString
	for _, language := range []string{"zh-Hans", "en"} { // first the browser's own, and then that of the switch
		for _, look := range []struct {
			name, scheme, background string
			width                    int64
		}{{"wide", "light", "rgb(245, 246, 249)", 1200}, {"phone", "dark", "rgb(14, 17, 23)", 360}} {
			_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
				Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: look.scheme}}})
			rig.Check(t, err)
			b.do(chromedp.EmulateViewport(look.width, 640))
			for _, page := range pages {
				b.open(page.path)
				b.see("main", map[string]string{"en": page.english, "zh-Hans": page.chinese}[language])
				rig.Equal(t, page.name+": its language, background, and whether it fits",
					b.value(`[(root = document.documentElement).lang, getComputedStyle(root).backgroundColor, root.scrollWidth <= root.clientWidth].join(" ")`),
					language+" "+look.background+" true")
				rig.Equal(t, page.name+": its title is Chinese", isChinese(b.value("document.title")), language != "en")
				b.shoot(page.name + "-" + language + "-" + look.name)
			}
			b.open("/")
			b.do(click("#ask-replay"))
			b.see("#replay", "1,000")
			b.shoot("replay-" + language + "-" + look.name)
		}
		b.open("/callbacks?show=failed")
		b.follow(click(".who a"))
		b.await(`location.search === "?show=failed"`)
	}

	b.open("/")
	b.do(click("#ask-replay"))
	b.follow(click("#replay .primary"))
	b.see("#notice", "正在发往")
	d.redial.Record("failed", "has been sent again", func(r wire.Record) bool { return r.Attempts == 2 })
	b.follow(click("#sign-out"))
	b.see("#message", "您已退出")
}
