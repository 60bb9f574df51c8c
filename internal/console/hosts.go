package console

import (
	"cmp"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/redial-notifier/redial/internal/web"
	"github.com/redial-notifier/redial/notifier/wire"
)

const hostsPageSize = 100

type hostsPage struct {
	wire.List[wire.Host]
	Search         string
	Skipped        int    // on earlier pages
	Typed, Problem string // of a host that was refused
}

// At is the address of the page that begins after so many hosts.
func (p hostsPage) At(skipped int) string {
	return web.Link("/hosts", "search", p.Search, "cursor", strings.TrimPrefix(strconv.Itoa(max(skipped, 0)), "0"))
}

func (p hostsPage) First() int    { return p.Skipped + 1 }
func (p hostsPage) Last() int     { return p.Skipped + len(p.Items) }
func (p hostsPage) Previous() int { return p.Skipped - hostsPageSize }

func (c *console) hosts(v *visit) error {
	page := hostsPage{Search: wire.MaskURL(v.FormValue("search"))}
	page.Skipped, _ = strconv.Atoi(v.FormValue("cursor")) // the engine refuses any other cursor
	return c.showHosts(v, http.StatusOK, page)
}

func (c *console) showHosts(v *visit, status int, page hostsPage) (err error) {
	page.List, err = c.engine.FindHosts(v.Context(), wire.HostQuery{Search: v.FormValue("search"), Limit: hostsPageSize, Cursor: v.FormValue("cursor")})
	if err != nil {
		return err
	}
	return render(v, status, "hosts", page)
}

func (c *console) pause(v *visit) error  { return c.setPaused(v, true, "pause") }
func (c *console) resume(v *visit) error { return c.setPaused(v, false, "resume") }

// setPaused returns to the page that the host was chosen on. A typed host is shown with those that differ only in their port.
func (c *console) setPaused(v *visit, paused bool, done string) error {
	host, err := c.engine.SetPaused(v.Context(), v.who.Caller(), v.PostFormValue("host"), paused)
	if isInvalid(err) {
		return c.showHosts(v, http.StatusBadRequest, hostsPage{Typed: wire.MaskURL(v.PostFormValue("host")), Problem: err.Error()})
	} else if err != nil {
		return err
	}
	if host.Unseen {
		done += "-unseen"
	}
	return v.redirect(cmp.Or(v.PostFormValue("back"), web.Link("/hosts", "search", (&url.URL{Host: host.Host}).Hostname())), done)
}
