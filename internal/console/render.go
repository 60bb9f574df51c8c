package console

import (
	"errors"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/redial-notifier/redial/internal/access"
	"github.com/redial-notifier/redial/internal/backstage"
	"github.com/redial-notifier/redial/internal/web"
	"github.com/redial-notifier/redial/notifier"
	"github.com/redial-notifier/redial/notifier/wire"
)

var pages = web.ParsePages(files, functions, "overview", "search", "notification", "exhausted", "move", "run", "rejected", "rejected-message",
	"hosts", "merchant", "report", "audit", "sign-in", "error", "banners")

// view is what every template is given.
type view[Page any] struct {
	Page                                Page
	Who                                 access.Identity
	MayLook, MayRetry, MayAct           bool
	IsGuarded, HasProvider, HasDatabase bool
	Section                             string // the path's first segment
	Notice                              notice
	Health                              backstage.Health
	DrawnAt                             time.Time
	// Address draws the page again. It is empty for the answer to a form, which the script must not post a second time.
	Address string
}

func render[Page any](v *visit, status int, name string, page Page) error {
	section, _, _ := strings.Cut(strings.TrimPrefix(v.URL.Path, "/"), "/")
	may := v.who.Role.Includes
	shown := view[Page]{Page: page, Who: v.who, MayLook: may(access.Viewer), MayRetry: may(access.Support), MayAct: may(access.Operator),
		IsGuarded: !v.open, HasProvider: v.provider != nil, HasDatabase: v.hasDatabase,
		Section: section, Notice: noticeFor(v.URL.Query().Get("done")), Health: v.health(v.failure), DrawnAt: time.Now()}
	if v.Method != http.MethodPost && v.URL.Path != access.CallbackPath { // whose code is good only once
		shown.Address = v.address()
	}
	if err := web.Write(v.w, status, pages[name], shown); err != nil {
		return &wire.Problem{Status: http.StatusInternalServerError, Title: "The page could not be drawn", Detail: err.Error()}
	}
	return nil
}

// address is the request's, without its notice.
func (v *visit) address() string {
	query := v.URL.Query()
	query.Del("done")
	return web.WithQuery(v.URL.EscapedPath(), query)
}

// banners is what the script asks for on a page that is not live, so that it too names a store that is away.
func banners(v *visit) error { return render(v, http.StatusOK, "banners", struct{}{}) }

var (
	errNoPage   = &wire.Problem{Status: http.StatusNotFound, Title: "No such page", Detail: "The console has nothing at this address."}
	errForm     = &wire.Problem{Status: http.StatusBadRequest, Title: "That was refused", Detail: "The form or the address is malformed or too large."}
	errProducer = &wire.Problem{Status: http.StatusForbidden, Title: "Not allowed", Detail: "A producer's token is for the API. Use one with the role viewer, support or operator."}
)

func errRole(role access.Role) *wire.Problem {
	may := "A viewer may look but not act."
	if role == access.Support {
		may = "Support may look, and send one notification again."
	}
	return &wire.Problem{Status: http.StatusForbidden, Title: "Not allowed", Detail: may + " That needs a higher role."}
}

func explain(err error) *wire.Problem {
	if problem, ok := errors.AsType[*wire.Problem](err); ok {
		return problem
	}
	switch {
	case errors.Is(err, notifier.ErrNotFound):
		return &wire.Problem{Status: http.StatusNotFound, Title: "No such notification",
			Detail: "Check the id. Delivered and cancelled notifications are deleted when their retention ends."}
	case errors.Is(err, notifier.ErrNoRejected):
		return &wire.Problem{Status: http.StatusNotFound, Title: "No such rejected message", Detail: "It may have been removed, or accepted since."}
	case errors.Is(err, notifier.ErrConflict):
		return &wire.Problem{Status: http.StatusConflict, Title: "Too late for that", Detail: err.Error()}
	case errors.Is(err, notifier.ErrNotConfigured):
		return &wire.Problem{Status: http.StatusNotImplemented, Title: "That is not set up", Detail: err.Error()}
	case isInvalid(err):
		return &wire.Problem{Status: http.StatusBadRequest, Title: "That was refused", Detail: err.Error()}
	}
	detail, _, _ := strings.Cut(err.Error(), "\n") // the banners say the rest
	return &wire.Problem{Status: http.StatusServiceUnavailable, Title: "A store is not answering", Detail: detail}
}

func isInvalid(err error) bool {
	_, invalid := errors.AsType[*wire.InvalidError](err)
	return invalid
}

type errorPage struct {
	wire.Problem
	Return string // where to go once the stores answer again; empty if they are not the trouble
}

func (v *visit) fail(err error) {
	page := errorPage{Problem: *explain(err)}
	if page.Status == http.StatusServiceUnavailable {
		v.w.Header().Set("Retry-After", "2")
		page.Return = v.returnAddress()
	}
	v.failure = err
	if render(v, page.Status, "error", page) != nil {
		http.Error(v.w, page.Detail, page.Status)
	}
}

// returnAddress is that of the page itself or, after an action, of the page that shows whether the action was done.
func (v *visit) returnAddress() string {
	if v.Method != http.MethodPost || strings.HasPrefix(v.URL.Path, "/bulk/") {
		return v.address()
	}
	return web.Link(path.Dir(v.URL.EscapedPath()), "merchant", v.PostFormValue("merchant"), "done", "unknown")
}
