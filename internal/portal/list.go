package portal

import (
	"errors"
	"net/http"
	"strings"

	"github.com/redial-notifier/redial/internal/web"
	"github.com/redial-notifier/redial/notifier"
	"github.com/redial-notifier/redial/notifier/wire"
)

const pageSize = 25

// filters are the lists that a merchant can choose from, by the parameter "show".
var filters = map[string]wire.Filter{
	"":          {},
	"retrying":  {State: wire.Pending, Attempted: true},
	"failed":    {State: wire.Exhausted},
	"delivered": {State: wire.Delivered},
}

type listPage struct {
	wire.Page[wire.Record]
	Order, Show string
	IsLater     bool // it is not the first page
}

func (listPage) Choices() []string { return []string{"", "retrying", "failed", "delivered"} }

// At is the address of a list for the same order number, from a cursor on.
func (p listPage) At(show, cursor string) string {
	return web.Link("/callbacks", "order", p.Order, "show", show, "cursor", cursor)
}

func list(v *visit) (err error) {
	cursor := v.FormValue("cursor")
	page := listPage{Order: v.FormValue("order"), Show: v.FormValue("show"), IsLater: cursor != ""}
	filter, isKnown := filters[page.Show]
	if !isKnown {
		return errNoPage
	}
	if strings.TrimSpace(page.Order) == "" { // the box looks empty
		page.Order = ""
	}
	filter.Reference = page.Order
	page.Page, err = v.merchant.List(v.Context(), wire.Query{Filter: filter, Limit: pageSize, Cursor: cursor})
	if err != nil {
		return err
	}
	if page.Order != "" && page.Show == "" && cursor == "" {
		switch id, err := onlyMatch(v, page); {
		case err == nil:
			return v.redirect("/callbacks/"+id, "")
		case !errors.Is(err, notifier.ErrNotFound):
			return err
		}
	}
	return render(v, http.StatusOK, "list", page)
}

// onlyMatch returns the id of the one callback that a search has found. If it has found none, the text may be an id from the merchant's log.
func onlyMatch(v *visit, found listPage) (string, error) {
	switch len(found.Items) {
	case 0:
		record, err := v.merchant.Get(v.Context(), strings.TrimSpace(found.Order))
		return record.ID, err
	case 1:
		return found.Items[0].ID, nil
	}
	return "", notifier.ErrNotFound
}
