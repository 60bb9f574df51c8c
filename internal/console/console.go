// Package console serves the operators' web pages. Every action is a plain form; the script only adds comfort.
package console

import (
	"embed"
	"net/http"
	"net/url"
	"regexp"

	"github.com/redial-notifier/redial/internal/access"
	"github.com/redial-notifier/redial/internal/backstage"
	"github.com/redial-notifier/redial/internal/sso"
	"github.com/redial-notifier/redial/internal/web"
	"github.com/redial-notifier/redial/notifier"
)

//go:embed assets templates
var files embed.FS

// MaxFormBytes leaves room for the longest notify_url, percent-encoded.
const MaxFormBytes = 64 << 10

type console struct {
	engine   *notifier.Notifier
	gate     *access.Gate
	throttle *access.Throttle
	sso      *sso.Client
}

// visit is one request, and who made it.
type visit struct {
	*http.Request
	w        http.ResponseWriter
	who      access.Identity  // zero without a session
	open     bool             // everyone is let in, so there is no signing in or out
	provider *access.Provider // nil without single sign-on

	hasDatabase bool
	health      func(latest error) backstage.Health
	failure     error // what the page is about, if something failed
}

type route struct {
	pattern string
	role    access.Role // the least that may use it
	serve   func(*visit) error
}

const anyone access.Role = ""

func (c *console) routes() []route {
	return []route{
		{"GET /assets/{name}", anyone, asset},
		{"GET /sign-in", anyone, signInForm},
		{"POST /sign-in", anyone, c.signIn},
		{"GET /sign-in/oidc", anyone, c.beginSingleSignOn},
		{"GET " + access.CallbackPath, anyone, c.finishSingleSignOn},
		{"POST /sign-out", anyone, c.signOut},

		{"GET /{$}", access.Viewer, c.overview},
		{"GET /banners", access.Viewer, banners},
		{"GET /find", access.Viewer, c.find},
		{"GET /notifications", access.Viewer, c.search},
		{"GET /notifications/{id}", access.Viewer, c.notification},
		{"GET /notifications/{id}/body", access.Viewer, c.body},
		{"GET /notifications/{id}/replies/{attempt}", access.Viewer, c.reply},
		{"GET /exhausted", access.Viewer, c.exhausted},
		{"GET /rejected", access.Viewer, c.rejected},
		{"GET /rejected/{key}", access.Viewer, c.rejectedMessage},
		{"GET /rejected/{key}/body", access.Viewer, c.rejectedBody},
		{"GET /hosts", access.Viewer, c.hosts},
		{"GET /report", access.Viewer, c.report},

		{"POST /notifications/{id}/retry", access.Support, c.retry},

		{"GET /audit", access.Operator, c.audit},
		{"POST /notifications/{id}/retarget", access.Operator, c.retarget},
		{"POST /notifications/{id}/cancel", access.Operator, c.cancel},
		{"POST /notifications/{id}/erase", access.Operator, c.erase},
		{"GET /bulk/{action}", access.Operator, c.showBulk},
		{"POST /bulk/{action}", access.Operator, c.stepBulk},
		{"POST /rejected/clear", access.Operator, c.clearRejected},
		{"POST /rejected/resend", access.Operator, c.resendRejected},
		{"POST /hosts/pause", access.Operator, c.pause},
		{"POST /hosts/resume", access.Operator, c.resume},
		{"GET /merchants", access.Operator, c.merchant},
		{"POST /merchants/add-key", access.Operator, c.addKey},
		{"POST /merchants/delete-key", access.Operator, c.deleteKey},
		{"POST /merchants/link", access.Operator, c.portalLink},
		{"POST /merchants/end-sessions", access.Operator, c.endPortalSessions},

		{"/", anyone, func(*visit) error { return errNoPage }},
	}
}

// Patterns lists the console's pages as an http.ServeMux takes them.
func Patterns() (patterns []string) {
	for _, route := range (&console{}).routes() {
		patterns = append(patterns, route.pattern)
	}
	return patterns
}

// New returns the console, to be mounted at "/". The caller must refuse cross-origin writes and,
// while the gate is open, any Host that is not loopback.
func New(n *notifier.Notifier, gate *access.Gate) http.Handler {
	c, mux := &console{engine: n, gate: gate, throttle: access.NewThrottle(), sso: sso.NewClient()}, http.NewServeMux()
	for _, route := range c.routes() {
		mux.HandleFunc(route.pattern, func(w http.ResponseWriter, r *http.Request) {
			web.Protect(w)
			r.Body = http.MaxBytesReader(w, r.Body, MaxFormBytes)
			v := &visit{Request: r, w: w, who: c.identify(r, route), open: gate.Open(), provider: gate.Provider(),
				hasDatabase: n.Backstage().HasDatabase(), health: n.Backstage().Health}
			if err := route.admit(v); err != nil {
				v.fail(err)
			}
		})
	}
	return mux
}

func (r route) admit(v *visit) error {
	switch {
	case r.role != anyone && v.who.Role == "":
		return demandSignIn(v)
	case r.role != anyone && v.who.Role == access.Producer:
		return errProducer
	case r.role != anyone && !v.who.Role.Includes(r.role):
		return errRole(v.who.Role)
	case v.ParseForm() != nil: // half a form could turn a retarget into a plain retry
		return errForm
	}
	return r.serve(v)
}

// redirect ends a request with a page that is safe to reload. done, if set, is the key of that page's notice.
func (v *visit) redirect(path, done string) error {
	to := &url.URL{Path: "/"}
	if parsed, err := url.Parse(path); err == nil && localPath.MatchString(path) {
		to = parsed
	}
	if query := to.Query(); done != "" {
		query.Set("done", done)
		to.RawQuery = query.Encode()
	}
	http.Redirect(v.w, v.Request, to.String(), http.StatusSeeOther)
	return nil
}

func asset(v *visit) error {
	if !web.ServeAsset(v.w, v.Request, files) {
		return errNoPage
	}
	return nil
}

// localPath matches only what no browser takes for another site, as it would "//host" and "/\host".
var localPath = regexp.MustCompile(`^/([a-z][^\\]*)?$`)
