package browser

import (
	"context"
	"os"

	"github.com/chromedp/chromedp"
)

// chromium is the one browser in which every test opens its tabs, because a start takes as much CPU as a whole test.
var chromium context.Context

// startChromium sets chromium. The function that it returns ends the browser, and deletes its files.
func startChromium() (stop func()) {
	scratch, err := os.MkdirTemp("", "redial-browser")
	if err != nil {
		panic(err)
	}
	launcher, quit := chromedp.NewExecAllocator(context.Background(), chromedp.ExecPath("chromium"), chromedp.WindowSize(1360, 900),
		chromedp.Env("TMPDIR="+scratch),
		chromedp.Flag("headless", true), chromedp.Flag("disable-gpu", true), chromedp.Flag("disable-quic", true),
		chromedp.Flag("no-first-run", true), chromedp.Flag("disable-background-networking", true),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-sync", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("ignore-certificate-errors", true), // the tests' own
		// Chromium would draw its own toolbar as a web page in each window, and keep a spare renderer. No test uses either.
		chromedp.Flag("disable-features", "WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,SpareRendererForSitePerProcess"),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	chromium, _ = chromedp.NewContext(launcher) // quit ends this context too
	if err := chromedp.Do(chromium); err != nil {
		panic(err)
	}
	return func() {
		quit()
		_ = os.RemoveAll(scratch)
	}
}
