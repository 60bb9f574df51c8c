package portal

import (
	"errors"
	"net/http"
	"time"

	"github.com/redial-notifier/redial/notifier"
	"github.com/redial-notifier/redial/notifier/wire"
)

const (
	// ratedDays are those that the success rate is about: today and the ones before it, in UTC.
	ratedDays = 7
	// failingShown is how many of the retrying, and of the failed, the overview lists.
	failingShown = 5
)

type overviewPage struct {
	Retrying, Failed wire.Page[wire.Record]
	Ended            *wire.ReportLine // nil while it cannot be read
}

func (overviewPage) RatedDays() int    { return ratedDays }
func (overviewPage) MostReplayed() int { return wire.PortalReplay }

// Tried counts those that the success rate is of. What the provider withdrew is no failure of the merchant's.
func (p overviewPage) Tried() int { return p.Ended.Delivered + p.Ended.Exhausted }

func (p overviewPage) SuccessRate() float64 { return float64(p.Ended.Delivered) / float64(p.Tried()) }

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
	since := time.Now().UTC().Truncate(24*time.Hour).AddDate(0, 0, 1-ratedDays)
	if ended, err := v.merchant.Ended(v.Context(), since); err == nil { // what is failing can be shown while the database is away
		page.Ended = &ended
	}
	return render(v, http.StatusOK, "overview", page)
}

func replay(v *visit) error {
	switch more, err := v.merchant.Replay(v.Context()); {
	case errors.Is(err, notifier.ErrTooOften):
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

func keys(v *visit) error {
	listed, err := v.merchant.Keys()
	if err != nil {
		return err
	}
	return render(v, http.StatusOK, "keys", listed)
}
