package portal

import (
	"errors"
	"net/http"

	"github.com/redial-notifier/redial/internal/backstage"
	"github.com/redial-notifier/redial/internal/web"
	"github.com/redial-notifier/redial/notifier"
	"github.com/redial-notifier/redial/notifier/wire"
)

type callbackPage struct {
	wire.Record
	Size int // of the body
}

// LastFailure is the attempt that the page explains first. It is nil unless the callback is failing, or has failed.
func (p callbackPage) LastFailure() *wire.Event {
	switch {
	case p.State != wire.Pending && p.State != wire.Exhausted, !p.Outcome.IsFailure():
		return nil
	case len(p.History) > 0 && p.History[0].Outcome == p.Outcome:
		return &p.History[0]
	}
	return &wire.Event{Outcome: p.Outcome} // no request was made, or its history is lost
}

func callback(v *visit) error {
	record, err := v.merchant.Get(v.Context(), v.PathValue("id"))
	if err != nil {
		return err
	}
	return render(v, http.StatusOK, "callback", callbackPage{Record: record, Size: len(record.Bytes())})
}

func body(v *visit) error {
	record, err := v.merchant.Get(v.Context(), v.PathValue("id"))
	if err == nil {
		web.Download(v.w, record.ID+".body", record.Bytes())
	}
	return err
}

func resend(v *visit) error {
	id := v.PathValue("id")
	switch err := v.merchant.Resend(v.Context(), id, v.PostFormValue("revision")); {
	case errors.Is(err, backstage.ErrTooOften):
		return errTooManyResends
	case errors.Is(err, notifier.ErrConflict):
		return v.redirect("/callbacks/"+id, "changed")
	case err != nil:
		return err
	}
	return v.redirect("/callbacks/"+id, "resent")
}
