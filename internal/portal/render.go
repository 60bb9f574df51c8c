package portal

import (
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/redial-notifier/redial/internal/backstage"
	"github.com/redial-notifier/redial/internal/web"
	"github.com/redial-notifier/redial/notifier"
	"github.com/redial-notifier/redial/notifier/wire"
)

// view is what every template is given.
type view[Page any] struct {
	Page           Page
	Merchant       string // empty without a session
	Section        string // the path's first segment
	Notice         notice
	Language       *language
	OtherLanguages []*language

	address *url.URL // draws the page again
}

// notice says what the action that led to a page has done.
type notice struct {
	Tone    string // a class of the stylesheet
	Message string
}

// noticeTones are looked up by name, so that a link cannot put words of its own on a page.
var noticeTones = map[string]string{"resent": "good", "replayed": "good", "replayed_part": "warn", "changed": "warn"}

// In is the address of the same page in another language.
func (v view[Page]) In(other *language) string {
	query := v.address.Query()
	query.Del("done")
	query.Set(languageParameter, other.Tag)
	return web.WithQuery(v.address.EscapedPath(), query)
}

// For is the merchant's name as each form carries it, so that a form from another merchant's page is refused.
// It is escaped, as a browser would change a line break in a name.
func (v view[Page]) For() string { return url.QueryEscape(v.Merchant) }

func render[Page any](v *visit, status int, name string, page Page) error {
	shown := view[Page]{Page: page, Language: v.language, OtherLanguages: v.otherLanguages, address: v.URL}
	shown.Section, _, _ = strings.Cut(strings.TrimPrefix(v.URL.Path, "/"), "/")
	if v.Method == http.MethodPost || v.URL.Path == backstage.PortalPath || v.Pattern == "/" { // none of these may be repeated in a link
		shown.address = &url.URL{Path: "/"}
	}
	if v.merchant != nil {
		shown.Merchant = v.merchant.Name()
	}
	if done := v.URL.Query().Get("done"); noticeTones[done] != "" {
		shown.Notice = notice{Tone: noticeTones[done], Message: "notice." + done}
	}
	v.w.Header().Set("Content-Language", v.language.Tag)
	return web.Write(v.w, status, v.language.pages[name], shown)
}

// messagePage has a title and a text, whose ids are "page." and its Message, followed by ".title" and ".text".
// It never has an error's own text, which may tell of the provider's stores or of another merchant.
type messagePage struct {
	Status  int
	Message string
	Count   int // the number in the text, if it has one

	retryAfter string // in seconds, if waiting will help
}

func (p *messagePage) Error() string { return p.Message }

var (
	errNoPage         = &messagePage{Status: http.StatusNotFound, Message: "no_page"}
	errCrowded        = &messagePage{Status: http.StatusTooManyRequests, Message: "crowded", retryAfter: "1"}
	errOtherMerchant  = &messagePage{Status: http.StatusConflict, Message: "other_merchant"}
	errTooManyResends = &messagePage{Status: http.StatusTooManyRequests, Message: "too_many_resends", Count: backstage.PortalResends, retryAfter: "60"}
	errTooManyReplays = &messagePage{Status: http.StatusTooManyRequests, Message: "too_many_replays", retryAfter: "60"}
)

func explain(err error) messagePage {
	if page, is := errors.AsType[*messagePage](err); is {
		return *page
	}
	switch _, isInvalid := errors.AsType[*wire.InvalidError](err); {
	case errors.Is(err, backstage.ErrNoSession):
		return messagePage{Status: http.StatusUnauthorized, Message: "no_session"}
	case errors.Is(err, notifier.ErrNotFound):
		return messagePage{Status: http.StatusNotFound, Message: "no_callback"}
	case isInvalid:
		return messagePage{Status: http.StatusBadRequest, Message: "bad_address"}
	}
	return messagePage{Status: http.StatusServiceUnavailable, Message: "unavailable", retryAfter: "5"}
}

// fail logs the route's pattern, and never the address, which may hold a link's token.
func (p *Portal) fail(v *visit, err error) {
	page := explain(err)
	if page.Status == http.StatusServiceUnavailable {
		p.troubleLog.Do(func() { p.log.Warn("a page of the portal failed", "page", v.Pattern, "error", err) })
	}
	if page.retryAfter != "" {
		v.w.Header().Set("Retry-After", page.retryAfter)
	}
	if render(v, page.Status, "message", page) != nil {
		http.Error(v.w, http.StatusText(page.Status), page.Status)
	}
}
