package console

import (
	"context"
	"net/http"
	"slices"

	"github.com/redial-notifier/redial/internal/access"
	"github.com/redial-notifier/redial/internal/words"
	"github.com/redial-notifier/redial/notifier"
	"github.com/redial-notifier/redial/notifier/wire"
)

type rejectedPage struct {
	wire.List[wire.Rejected]
	Cursor  string
	Results []wire.RejectedResult // of the action that the page answers
	Outcome notice
	Unread  string // why the list could not be read after that action
}

func (c *console) rejected(v *visit) (err error) {
	page := rejectedPage{Cursor: v.FormValue("cursor")}
	page.List, err = c.engine.RejectedAfter(v.Context(), page.Cursor, pageSize)
	if err != nil {
		return err
	}
	return render(v, http.StatusOK, "rejected", page)
}

func (c *console) rejectedMessage(v *visit) error {
	message, err := c.engine.GetRejected(v.Context(), v.PathValue("key"))
	if err != nil {
		return err
	}
	return render(v, http.StatusOK, "rejected-message", message)
}

// rejectedBody gives an operator the very bytes, and anyone else what the page shows.
func (c *console) rejectedBody(v *visit) error {
	key := v.PathValue("key")
	body, err := c.readRejected(v, key)
	if err != nil {
		return err
	}
	return v.download(key+".message", body)
}

func (c *console) readRejected(v *visit, key string) ([]byte, error) {
	if v.who.Role == access.Operator {
		return c.engine.DownloadRejected(v.Context(), v.who.Caller(), key)
	}
	message, err := c.engine.GetRejected(v.Context(), key)
	return slices.Concat(message.BodyBase64, []byte(message.Body)), err // only one is set
}

func (c *console) clearRejected(v *visit) error  { return c.changeRejected(v, c.engine.RemoveRejected) }
func (c *console) resendRejected(v *visit) error { return c.changeRejected(v, c.engine.ResendRejected) }

// changeRejected answers with the list itself. The form names its messages, so posting it again changes nothing more.
func (c *console) changeRejected(v *visit, change func(context.Context, notifier.Caller, []string) (wire.RejectedResults, error)) (err error) {
	page := rejectedPage{Cursor: v.FormValue("cursor"), Outcome: notice{"warn", "No message was chosen, so nothing was done."}}
	if keys := v.PostForm["key"]; len(keys) > 0 {
		answer, err := change(context.WithoutCancel(v.Context()), v.who.Caller(), keys)
		if err != nil {
			return err
		}
		page.Results, page.Outcome = answer.Results, notice{"good", words.Fates(answer.Results)}
		for _, result := range answer.Results {
			if !result.Fate.IsDone() {
				page.Outcome.Tone = "warn"
			}
		}
	}
	page.List, err = c.engine.RejectedAfter(v.Context(), page.Cursor, pageSize)
	if err != nil { // what was done must still be told
		page.Unread = err.Error()
	}
	return render(v, http.StatusOK, "rejected", page)
}
