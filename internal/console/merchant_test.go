package console

import (
	"net/url"
	"strings"
	"testing"

	"github.com/redial-notifier/redial/notifier"
	"github.com/redial-notifier/redial/notifier/wire"
)

func TestAMerchantsFormsActOnTheNameThatThePageShows(t *testing.T) {
	d := newDesk(t, func(options *notifier.Options) { options.PortalURL = "https://callbacks.example" })
	const name = "100% +\nshop"
	must(d.engine.PortalLink(d.Context(), notifier.Caller{}, name, wire.PortalRequest{}))(t)
	posted := d.get("/merchants?merchant=" + url.QueryEscape(name)).expect(200).hidden().Get("merchant")
	posted = strings.ReplaceAll(posted, "\n", "\r\n") // as a browser does
	d.post("/merchants/end-sessions", url.Values{"merchant": {posted}}).expectRedirect("/merchants?done=sessions-ended&merchant=" + url.QueryEscape(name))
}
