// Package portal serves the pages on which a merchant looks up its own callbacks, and sends them again.
//
// No handler chooses whose data it reads: a session gives a backstage.Merchant, which reaches only that merchant's.
// All the text is in messages/, with one file for each language. The pages work without their script.
package portal

import (
	"embed"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/redial-notifier/redial/internal/backstage"
	"github.com/redial-notifier/redial/internal/web"
)

//go:embed assets messages templates
var files embed.FS

// MaxFormBytes is small, as no form has more than a merchant's name and a revision.
const MaxFormBytes = 4 << 10

// Portal is the merchants' site. Whoever serves it must refuse cross-origin writes.
type Portal struct {
	engine   backstage.Portal
	routes   *http.ServeMux
	inFlight requestsInFlight
	isHTTPS  atomic.Bool

	log        *slog.Logger
	troubleLog rate.Sometimes
}

// visit is one request.
type visit struct {
	*http.Request
	w              http.ResponseWriter
	language       *language
	otherLanguages []*language // are those that the switch offers
	isHTTPS        bool
	// merchant is the only way from a page to any data. It is nil unless the request has a session.
	merchant backstage.Merchant
}

type route struct {
	pattern string
	serve   func(*visit) error
}

func (p *Portal) allRoutes() []route {
	return []route{
		{"GET /assets/{name}", asset},
		{"GET " + backstage.PortalPath, p.enter},
		{"GET /signed-out", signedOut},

		{"GET /{$}", p.withSession(overview)},
		{"GET /callbacks", p.withSession(list)},
		{"GET /callbacks/{id}", p.withSession(callback)},
		{"GET /callbacks/{id}/body", p.withSession(body)},
		{"GET /keys", p.withSession(keys)},
		{"POST /callbacks/{id}/resend", p.withSession(resend)},
		{"POST /replay", p.withSession(replay)},
		{"POST /sign-out", p.withSession(signOut)},

		{"/", func(*visit) error { return errNoPage }},
	}
}

// Patterns lists the portal's pages as an http.ServeMux takes them.
func Patterns() (patterns []string) {
	for _, route := range (&Portal{}).allRoutes() {
		patterns = append(patterns, route.pattern)
	}
	return patterns
}

// New returns the portal, to be mounted at "/".
func New(engine backstage.Portal, log *slog.Logger) *Portal {
	p := &Portal{engine: engine, routes: http.NewServeMux(), log: log, troubleLog: rate.Sometimes{Interval: 30 * time.Second}}
	spoken := loadLanguages()
	for _, route := range p.allRoutes() {
		p.routes.HandleFunc(route.pattern, func(w http.ResponseWriter, r *http.Request) {
			v := &visit{Request: r, w: w, isHTTPS: p.isHTTPS.Load()}
			v.chooseLanguage(spoken)
			if err := route.serve(v); err != nil {
				p.fail(v, err)
			}
		})
	}
	return p
}

// SetURL says how merchants reach the portal. Under https, its cookies are sent in no other way.
func (p *Portal) SetURL(url string) {
	p.isHTTPS.Store(strings.HasPrefix(strings.ToLower(url), "https:"))
}

func (p *Portal) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	web.Protect(w)
	w.Header().Set("X-Robots-Tag", "noindex")
	if r.URL.Query().Has(tokenParameter) { // other pages keep same-origin, without which a form's Origin cannot be checked
		w.Header().Set("Referrer-Policy", "no-referrer")
	}
	p.routes.ServeHTTP(w, r)
}

func asset(v *visit) error {
	if !web.ServeAsset(v.w, v.Request, files) {
		return errNoPage
	}
	return nil
}

// redirect ends a request with a page that is safe to reload. done, if set, names that page's notice.
func (v *visit) redirect(path, done string) error {
	http.Redirect(v.w, v.Request, web.Link(path, "done", done), http.StatusSeeOther)
	return nil
}
