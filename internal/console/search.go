package console

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/redial-notifier/redial/internal/input"
	"github.com/redial-notifier/redial/internal/web"
	"github.com/redial-notifier/redial/notifier"
	"github.com/redial-notifier/redial/notifier/wire"
)

const pageSize = 50

// searchPage always has the newest on top. Going back asks for the oldest first from a cursor, and turns that page round.
type searchPage struct {
	wire.Query
	wire.Page[wire.Record]
	Newer, Older string // the addresses of the pages beside it, if there are any
	Namesake     bool   // a notification has the reference that was asked for as its id
	Problem      string
}

// From is the address of the same list from a cursor on.
func (p searchPage) From(cursor string, towardsNewer bool) string {
	return web.WithQuery("/notifications", wire.Query{Filter: p.Filter, Limit: p.Limit, Cursor: cursor, OldestFirst: towardsNewer}.Values())
}

// unfinished is what a bulk action is for when the list names no state.
const unfinished = wire.Pending + "," + wire.Exhausted

// Bulk is the address of an action on all that the list matches.
func (p searchPage) Bulk(action string) string {
	p.State = cmp.Or(p.State, unfinished)
	return filtered("/bulk/"+action, p.Filter)
}

// Erasure is the address of an erasure of all that the list matches, or "" if the list is not about one merchant or reference.
func (p searchPage) Erasure() string {
	if !input.NamesMerchantOrReference(p.Filter) {
		return ""
	}
	return filtered("/bulk/erase", p.Filter)
}

func (p searchPage) MayCancel() bool {
	return !slices.Contains(p.States(), wire.Delivered) && p.State != wire.Cancelled
}

// StateChoices has whatever the address names, so that the box always agrees with the list.
func (p searchPage) StateChoices() []wire.State {
	choices := append(wire.States(), unfinished)
	if p.State != "" && !slices.Contains(choices, p.State) {
		choices = append(choices, p.State)
	}
	return choices
}

func (p searchPage) Filtered() bool { return p.Filter != wire.Filter{} }

// asTyped turns what a form sent into the API's parameters. A browser's date field has no zone, and the console's times are all UTC.
func asTyped(values url.Values) url.Values {
	values.Del("done")
	for name := range values {
		if strings.TrimSpace(values.Get(name)) == "" && len(values[name]) == 1 { // the box looks empty
			values.Set(name, "")
		}
	}
	for _, name := range []string{"since", "until"} {
		for _, layout := range []string{"2006-01-02T15:04", "2006-01-02T15:04:05"} {
			if at, err := time.Parse(layout, values.Get(name)); err == nil {
				values.Set(name, at.Format(time.RFC3339Nano))
			}
		}
	}
	return values
}

// parseQuery reads an address's filter.
func parseQuery(values url.Values) (wire.Query, error) {
	query, err := wire.ParseQuery(asTyped(values))
	if err == nil && query.Host != "" { // a pasted URL may hold a password, which must not be shown again
		query.Host, err = wire.ParseHost(query.Host)
	}
	return query, err
}

func (c *console) search(v *visit) error {
	query, err := parseQuery(v.URL.Query())
	page := searchPage{Query: query}
	if err == nil {
		query.Limit, query.WithTotal = cmp.Or(query.Limit, pageSize), true
		page.Page, err = c.engine.List(v.Context(), v.who.Caller(), query)
	}
	if err == nil {
		page.Namesake, _ = c.exists(v, query.Reference) // the list stands without it, also while the database is away
	}
	if isInvalid(err) {
		page.Problem = err.Error()
		return render(v, http.StatusBadRequest, "search", page)
	} else if err != nil {
		return err
	}
	newer, older := page.PreviousCursor, page.NextCursor
	if query.OldestFirst {
		slices.Reverse(page.Items)
		newer, older = older, newer
	}
	if newer != "" {
		page.Newer = page.From(newer, true)
	}
	if older != "" {
		page.Older = page.From(older, false)
	}
	return render(v, http.StatusOK, "search", page)
}

// find opens the one notification that has the text as its id or reference, or else lists what it found.
func (c *console) find(v *visit) error {
	text := strings.TrimSpace(v.FormValue("q"))
	if text == "" {
		return v.redirect("/notifications", "")
	}
	isID, err := c.exists(v, text)
	if err != nil {
		return err
	}
	found, err := c.engine.List(v.Context(), v.who.Caller(), wire.Query{Filter: wire.Filter{Reference: text}, Limit: 1})
	switch {
	case err != nil && !isID:
		return err
	case isID && len(found.Items) == 0: // also while the database is away
		return v.redirect("/notifications/"+text, "")
	case len(found.Items) == 1 && found.NextCursor == "" && (!isID || found.Items[0].ID == text):
		return v.redirect("/notifications/"+found.Items[0].ID, "")
	}
	return v.redirect(web.Link("/notifications", "reference", text), "")
}

func (c *console) exists(v *visit, id string) (bool, error) {
	if id == "" {
		return false, nil
	}
	_, err := c.engine.Get(v.Context(), v.who.Caller(), id)
	if errors.Is(err, notifier.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}
