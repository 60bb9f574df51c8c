package e2e

import (
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/redial-notifier/redial/internal/e2e/rig"
)

// guest is a merchant's browser, without the script.
type guest struct {
	t                        *testing.T
	portal, merchant, cookie string
}

// enterPortal follows a new link.
func enterPortal(t *testing.T, r *rig.Redial, merchant string) guest {
	t.Helper()
	return guest{t: t, portal: r.PortalURL(), merchant: merchant}.follow(r.PortalLink(merchant))
}

func (g guest) follow(link string) guest {
	g.t.Helper()
	parsed, err := url.Parse(link)
	rig.Check(g.t, err)
	entered := g.get(parsed.RequestURI()).expect(g.t, http.StatusSeeOther)
	g.cookie, _, _ = strings.Cut(entered.header.Get("Set-Cookie"), ";")
	return g
}

// call makes a request such as "GET /keys", and follows no redirect.
func (g guest) call(route, form string, headers ...string) reply {
	g.t.Helper()
	headers = append([]string{asForm, "Cookie: " + g.cookie}, headers...)
	return exchangeOnce(g.t, newRequest(g.t, &rig.Redial{URL: g.portal}, route, form, headers...))
}

func (g guest) get(path string) reply {
	g.t.Helper()
	return g.call("GET "+path, "")
}

// post sends a form as the merchant's own page would, with some more fields.
func (g guest) post(path, fields string) reply {
	g.t.Helper()
	return g.call("POST "+path, "for="+url.QueryEscape(url.QueryEscape(g.merchant))+"&"+fields)
}

var revisionField = regexp.MustCompile(`name="revision" value="([^"]*)"`)

// resend presses the button on a callback's page, which must have one.
func (g guest) resend(id string) reply {
	g.t.Helper()
	found := revisionField.FindStringSubmatch(g.get("/callbacks/" + id).body)
	if found == nil {
		g.t.Fatalf("%s cannot be sent again", id)
	}
	return g.post("/callbacks/"+id+"/resend", "revision="+found[1])
}

var olderLink = regexp.MustCompile(`rel="next" href="([^"]*)"`)

// pages returns every page of a list.
func (g guest) pages(path string) (all string) {
	g.t.Helper()
	for {
		page := g.get(path).expect(g.t, http.StatusOK).body
		all += page
		older := olderLink.FindStringSubmatch(page)
		if older == nil {
			return all
		}
		path = html.UnescapeString(older[1])
	}
}

var tag = regexp.MustCompile(`<[^>]*>`)

// text is a page as it is read.
func (r reply) text() string {
	return html.UnescapeString(strings.Join(strings.Fields(tag.ReplaceAllString(r.body, " ")), " "))
}

func (r reply) leadsTo(t *testing.T, address string) {
	t.Helper()
	rig.Equal(t, "the redirect", r.expect(t, http.StatusSeeOther).header.Get("Location"), address)
}
