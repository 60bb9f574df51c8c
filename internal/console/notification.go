package console

import (
	"cmp"
	"errors"
	"net/http"
	"strconv"
	"strings"

	"github.com/redial-notifier/redial/internal/readable"
	"github.com/redial-notifier/redial/internal/web"
	"github.com/redial-notifier/redial/internal/words"
	"github.com/redial-notifier/redial/notifier"
	"github.com/redial-notifier/redial/notifier/wire"
)

type notificationPage struct {
	wire.Record
	Size            int
	BodyAsUTF8      string // set if the body also reads so, besides in its declared charset
	Target, Problem string // of a retarget that was refused
}

func (p notificationPage) HasCredentials() bool { return words.MaskedCredentials(p.Notification) > 0 }

func (p notificationPage) IsErased() bool { return !p.ErasedAt.IsZero() }

// HasQuery reports whether the URL has one, which a retarget replaces.
func (p notificationPage) HasQuery() bool { return strings.Contains(p.NotifyURL, "?") }

func (c *console) notification(v *visit) error { return c.show(v, http.StatusOK, notificationPage{}) }

func (c *console) show(v *visit, status int, page notificationPage) (err error) {
	page.Record, err = c.engine.Get(v.Context(), v.who.Caller(), v.PathValue("id"))
	if err != nil {
		return err
	}
	body := page.Bytes()
	page.Size, page.BodyAsUTF8 = len(body), readable.OtherReading(page.BodyText, body)
	return render(v, status, "notification", page)
}

func (c *console) body(v *visit) error {
	record, err := c.engine.Get(v.Context(), v.who.Caller(), v.PathValue("id"))
	if err != nil {
		return err
	}
	return v.download(record.ID+".body", record.Bytes())
}

// reply gives the bytes that the history keeps of one attempt's reply.
func (c *console) reply(v *visit) error {
	record, err := c.engine.Get(v.Context(), v.who.Caller(), v.PathValue("id"))
	if err != nil {
		return err
	}
	for _, event := range record.History {
		if number := strconv.Itoa(event.Number); number == v.PathValue("attempt") && len(event.ReplyBase64) > 0 {
			return v.download(record.ID+"."+number+".reply", event.ReplyBase64)
		}
	}
	return errNoPage
}

func (v *visit) download(name string, content []byte) error {
	web.Download(v.w, name, content)
	return nil
}

func (c *console) retry(v *visit) error {
	record, err := c.engine.RetryIfUnchanged(v.Context(), v.who.Caller(), v.PathValue("id"), v.revision(), wire.Retarget{})
	return v.conclude(record, err, "retry")
}

func (c *console) retarget(v *visit) error {
	var record wire.Record
	target := strings.TrimSpace(v.PostFormValue("notify_url"))
	_, err := wire.ParseTarget(target) // the engine would take an empty one for a plain retry
	if err == nil {
		record, err = c.engine.RetryIfUnchanged(v.Context(), v.who.Caller(), v.PathValue("id"), v.revision(), wire.Retarget{NotifyURL: target})
	}
	if isInvalid(err) {
		return c.show(v, http.StatusBadRequest, notificationPage{Target: wire.MaskURL(target), Problem: err.Error()})
	}
	return v.conclude(record, err, "retarget")
}

func (c *console) cancel(v *visit) error {
	record, err := c.engine.CancelIfUnchanged(v.Context(), v.who.Caller(), v.PathValue("id"), v.revision())
	return v.conclude(record, err, "cancel")
}

func (c *console) erase(v *visit) error {
	record, err := c.engine.Erase(v.Context(), v.who.Caller(), v.PathValue("id"))
	return v.conclude(record, err, "erase")
}

// revision is that of the notification as the form's page showed it.
func (v *visit) revision() string { return v.PostFormValue("revision") }

// conclude returns to the list that the action came from, or else to the notification.
func (v *visit) conclude(record wire.Record, err error, done string) error {
	own := "/notifications/" + v.PathValue("id")
	switch {
	case errors.Is(err, notifier.ErrChanged):
		return v.redirect(own, "changed")
	case err != nil:
		return err
	case record.Held != "":
		done = heldKey(record.Held)
	}
	return v.redirect(cmp.Or(v.PostFormValue("back"), own), done)
}
