package portal

import (
	"errors"
	"net/http"

	"github.com/redial-notifier/redial/internal/backstage"
	"github.com/redial-notifier/redial/notifier"
	"github.com/redial-notifier/redial/notifier/wire"
)

// failingShown is how many of the retrying, and of the failed, the overview lists.
const failingShown = 5

type overviewPage struct {
	Retrying, Failed wire.Page[wire.Record]
	Rate             *backstage.SuccessRate // nil while it cannot be read
}

func (overviewPage) MostReplayed() int { return backstage.PortalReplay }

func overview(v *visit) (err error) {
	var page overviewPage
	page.Retrying, err = v.merchant.List(v.Context(), wire.Query{Filter: filters["retrying"], Limit: failingShown, WithTotal: true})
	if err != nil {
		return err
	}
	page.Failed, err = v.merchant.List(v.Context(), wire.Query{Filter: filters["failed"], Limit: failingShown, WithTotal: true})
	if err != nil {
		return err
	}
	if rate, err := v.merchant.SuccessRate(v.Context()); err == nil { // what is failing can be shown while the database is away
		page.Rate = &rate
	}
	return render(v, http.StatusOK, "overview", page)
}

func replay(v *visit) error {
	switch more, err := v.merchant.Replay(v.Context()); {
	case errors.Is(err, backstage.ErrTooOften):
		return errTooManyReplays
	case errors.Is(err, notifier.ErrChanged):
		return v.redirect("/", "changed")
	case err != nil:
		return err
	case more:
		return v.redirect("/", "replayed_part")
	}
	return v.redirect("/", "replayed")
}
