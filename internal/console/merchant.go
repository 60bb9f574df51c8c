package console

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/redial-notifier/redial/internal/web"
	"github.com/redial-notifier/redial/notifier"
	"github.com/redial-notifier/redial/notifier/wire"
)

// merchantPage has one merchant's keys and portal. A secret or a link is on it only as the answer to the form that made it.
type merchantPage struct {
	Merchant string
	wire.MerchantKeys
	NoKeysBecause string // set if this instance cannot list them
	Added         *wire.NewKey
	Link          *wire.PortalLink
	Problem       string
	// Refused is the form for a key that was refused, whose choices must stay for the next try.
	Refused url.Values
}

// For is the merchant's name as each form carries it. It is escaped, as a browser would change a line break in a name.
func (p merchantPage) For() string { return url.QueryEscape(p.Merchant) }

// postedMerchant undoes For. A malformed name becomes an empty one, which the engine refuses.
func (v *visit) postedMerchant() string {
	merchant, _ := url.QueryUnescape(v.PostFormValue("merchant"))
	return merchant
}

// KeyIDs are those of the keys on the page. The form sends them back. If they have changed, as after a reload, no key is added.
func (p merchantPage) KeyIDs() string {
	var ids []string
	for _, key := range p.Items {
		ids = append(ids, key.ID)
	}
	return strings.Join(ids, " ")
}

// Scheme is the one that was chosen before, or else that of the newest key, which a rotation is likely to keep.
func (p merchantPage) Scheme() string {
	if p.Refused != nil || len(p.Items) == 0 {
		return p.Refused.Get("scheme")
	}
	return p.Items[0].Scheme
}

// Overlap is the choice for retire_others_after.
func (p merchantPage) Overlap() string {
	if p.Refused != nil {
		return p.Refused.Get("retire_others_after")
	}
	return "24h"
}

func (c *console) merchant(v *visit) error {
	return c.showMerchant(v, merchantPage{Merchant: cmp.Or(v.FormValue("merchant"), strings.TrimSpace(v.FormValue("typed")))}, nil)
}

// showMerchant takes what an action returned. It shows a refusal on the page, and leaves a store's trouble to the error page.
func (c *console) showMerchant(v *visit, page merchantPage, actionErr error) error {
	status := http.StatusOK
	if actionErr != nil {
		problem := explain(actionErr)
		if problem.Status == http.StatusServiceUnavailable {
			return actionErr
		}
		status, page.Problem = problem.Status, problem.Detail
	}
	if page.Merchant != "" {
		var err error
		page.MerchantKeys, err = c.engine.Keys(v.Context(), page.Merchant)
		if err != nil { // the portal needs no keys, and a new secret must be shown whatever else fails
			page.NoKeysBecause = err.Error()
		}
	}
	return render(v, status, "merchant", page)
}

func (c *console) addKey(v *visit) (err error) {
	page := merchantPage{Merchant: v.postedMerchant()}
	page.MerchantKeys, _ = c.engine.Keys(v.Context(), page.Merchant) // AddKey reports the same trouble
	if page.KeyIDs() != v.PostFormValue("shown") {
		return v.returnToMerchant("keys-changed")
	}
	request := wire.KeyRequest{Scheme: v.PostFormValue("scheme"), Secret: strings.TrimSpace(v.PostFormValue("secret")),
		Serial: strings.TrimSpace(v.PostFormValue("serial"))}
	request.RetireOthersAfter, err = v.duration("retire_others_after")
	if err != nil {
		return c.showMerchant(v, page, err)
	}
	added, err := c.engine.AddKey(v.Context(), v.who.Caller(), page.Merchant, request)
	if err == nil {
		page.Added = &added
	} else {
		page.Refused = v.PostForm
	}
	return c.showMerchant(v, page, err)
}

// duration returns nil for a field of the form that is empty.
func (v *visit) duration(name string) (*wire.Duration, error) {
	if v.PostFormValue(name) == "" {
		return nil, nil
	}
	parsed, err := wire.ParseDuration(v.PostFormValue(name))
	if err != nil {
		return nil, &wire.InvalidError{Field: name, Reason: err.Error()}
	}
	return new(wire.Duration(parsed)), nil
}

func (c *console) deleteKey(v *visit) error {
	switch err := c.engine.DeleteKey(v.Context(), v.who.Caller(), v.postedMerchant(), v.PostFormValue("id")); {
	case errors.Is(err, notifier.ErrNoKey):
		return v.returnToMerchant("keys-changed")
	case err != nil:
		return err
	}
	return v.returnToMerchant("key-deleted")
}

func (c *console) portalLink(v *visit) error {
	page := merchantPage{Merchant: v.postedMerchant()}
	life, err := v.duration("valid_for")
	if err != nil {
		return c.showMerchant(v, page, err)
	}
	made, err := c.engine.PortalLink(v.Context(), v.who.Caller(), page.Merchant, wire.PortalRequest{ValidFor: life})
	if err == nil {
		page.Link = &made
	}
	return c.showMerchant(v, page, err)
}

func (c *console) endPortalSessions(v *visit) error {
	switch links, err := c.engine.EndPortalSessions(v.Context(), v.who.Caller(), v.postedMerchant()); {
	case err != nil:
		return err
	case links.Ended == 0:
		return v.returnToMerchant("no-sessions")
	}
	return v.returnToMerchant("sessions-ended")
}

func (v *visit) returnToMerchant(done string) error {
	return v.redirect(web.Link("/merchants", "merchant", v.postedMerchant()), done)
}
