package browser

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/redial-notifier/redial/internal/e2e/rig"
)

// tab is a page at a desk, which shares no cookies or storage with any other.
// A script's exception or a breach of the content policy fails the test.
type tab struct {
	*desk
	ctx context.Context
}

func (d *desk) browse(path string) *tab {
	ctx, closeTab := chromedp.NewContext(chromium, chromedp.WithNewBrowserContext())
	if err := chromedp.Do(ctx); err != nil {
		d.Fatal(err)
	}
	var listening sync.WaitGroup
	messages := chromedp.Console(ctx)
	listening.Go(func() {
		for message, err := range messages {
			if err == nil && (message.IsException() || message.Source == "security") {
				d.Errorf("the browser says: %s", message)
			}
		}
	})
	limited, cancel := context.WithTimeout(ctx, 3*time.Minute)
	d.Cleanup(func() { cancel(); closeTab(); listening.Wait() })
	b := &tab{desk: d, ctx: limited}
	b.open(path)
	return b
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.Fatal(err)
	}
}

func (b *tab) open(path string) { b.Helper(); b.do(chromedp.Navigate(b.url + path)) }

// follow does something that loads another page, and waits for that page.
func (b *tab) follow(step chromedp.Action[chromedp.Void]) {
	b.Helper()
	_, err := chromedp.RunResponse(b.ctx, step)
	rig.Check(b, err)
}

func click(selector string) chromedp.Action[chromedp.Void] {
	return chromedp.Click(chromedp.CSS(selector))
}

func enter(selector, text string) chromedp.Action[chromedp.Void] {
	return chromedp.SendKeys(chromedp.CSS(selector), text+kb.Enter)
}

func (b *tab) value(expression string) string {
	b.Helper()
	text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String(("+expression+"))"))
	rig.Check(b, err)
	return text
}

// await waits until an expression of the page is true, even if the page loads again meanwhile.
func (b *tab) await(expression string) {
	b.Helper()
	rig.Eventually(b, expression, func() bool {
		holds, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("Boolean("+expression+")"))
		return holds
	})
}

func (b *tab) see(selector, text string) {
	b.Helper()
	b.await(fmt.Sprintf("document.querySelector(%q)?.checkVisibility() && document.querySelector(%[1]q).innerText.includes(%q)", selector, text))
}

// The dot is green only on a page that has the first of these classes, and the figures are dimmed on one that has the second.
const isLive, isStale = `document.body.classList.contains("is-live")`, `document.body.classList.contains("is-stale")`

func (b *tab) signIn() {
	b.Helper()
	b.follow(enter("#token", operatorToken))
}
