// Package api is Redial's HTTP API: its routes, who may call each, and how errors are answered.
// Its Port bounds what the clients of one listener can take, and also carries the portal.
package api

import (
	_ "embed" // the spec
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/redial-notifier/redial/internal/access"
	"github.com/redial-notifier/redial/notifier"
)

//go:embed openapi.yaml
var spec []byte

// Options are what a Server serves.
type Options struct {
	Engine           *notifier.Notifier
	Gate             *access.Gate
	Metrics, Console http.Handler

	MaxFormBytes   int // the largest body that Console reads
	MaxConnections int
	BytesInHand    int // of requests and answers together
}

// Server answers every request that reaches Redial's own port.
type Server struct {
	*Port
	engine *notifier.Notifier
	gate   *access.Gate
	routes *http.ServeMux
}

// call is a request to an endpoint.
type call struct {
	*http.Request
	exchange *exchange
	role     access.Role
}

// forbiddenError refuses a caller whose token is known.
type forbiddenError struct {
	role   access.Role
	action string
}

func (e forbiddenError) Error() string {
	return fmt.Sprintf("Authorization: the role %s may not %s", e.role, e.action)
}

// endpoint returns an answer or an error, and leaves the writing to its wrapper.
type endpoint func(r call, caller notifier.Caller) (answer, error)

// New sets up the routes. Each names the least roles that may call it, and one that names none is for operators.
func New(options Options) *Server {
	s := &Server{engine: options.Engine, gate: options.Gate, routes: http.NewServeMux()}
	s.Port = newPort(s.serveRoutes, options.MaxConnections, options.BytesInHand, configuredLimits)
	v1 := http.NewServeMux()
	route := func(pattern string, serve endpoint, roles ...access.Role) { v1.Handle(pattern, s.guard(serve, roles)) }
	route("POST /v1/notifications", s.submit, access.Producer)
	route("POST /v1/notifications/batch", s.submitBatch, access.Producer)
	route("GET /v1/notifications", withRoom(usualAnswer, s.list), access.Producer, access.Viewer)
	route("GET /v1/notifications/{id}", withRoom(usualAnswer, s.get), access.Producer, access.Viewer)
	route("POST /v1/notifications/{id}/cancel", withRoom(usualAnswer, s.cancel), access.Producer)
	route("POST /v1/notifications/{id}/retry", withRoom(usualAnswer, s.retry), access.Support)
	route("POST /v1/notifications/{id}/erase", withoutInput(s.erase))
	route("POST /v1/retry", withRoom(usualAnswer, s.bulk(s.engine.RetryMany)))
	route("POST /v1/cancel", withRoom(usualAnswer, s.bulk(s.engine.CancelMany)))
	route("POST /v1/erase", withoutQuery(withRoom(usualAnswer, s.bulk(s.engine.EraseMany))))
	route("GET /v1/export", withRoom(longAnswer, s.export(false)), access.Viewer)
	route("GET /v1/export/with-credentials", withRoom(longAnswer, s.export(true)))
	route("GET /v1/exhausted", withRoom(usualAnswer, s.causes), access.Viewer)
	route("GET /v1/rejected", withRoom(usualAnswer, s.rejected), access.Viewer)
	route("GET /v1/rejected/messages/{key}", withRoom(longAnswer, s.getRejected), access.Viewer)
	route("GET /v1/rejected/messages/{key}/body", withRoom(longAnswer, s.downloadRejected))
	route("POST /v1/rejected/resend", withoutQuery(withRoom(usualAnswer, changeRejected(s.engine.ResendRejected))))
	route("POST /v1/rejected/remove", withoutQuery(withRoom(usualAnswer, changeRejected(s.engine.RemoveRejected))))
	route("POST /v1/rejected/clear", withRoom(longAnswer, s.clearRejected))
	route("GET /v1/hosts", withRoom(usualAnswer, s.hosts), access.Viewer)
	route("POST /v1/hosts/{host}/pause", s.setPaused(true))
	route("POST /v1/hosts/{host}/resume", s.setPaused(false))
	route("GET /v1/report", withRoom(longAnswer, s.report), access.Viewer)
	route("POST /v1/archive/adopt", withoutInput(s.adoptDatabase))
	route("POST /v1/reseal", withoutQuery(s.reseal))
	route("GET /v1/audit", withRoom(usualAnswer, s.audit))
	route("POST /v1/merchants/{merchant}/keys", withoutQuery(s.addKey))
	route("GET /v1/merchants/{merchant}/keys", s.keys)
	route("DELETE /v1/merchants/{merchant}/keys/{id}", withoutInput(s.deleteKey))
	route("POST /v1/keys/import", withoutQuery(withRoom(usualAnswer, s.importKeys)))
	route("POST /v1/merchants/{merchant}/portal", withoutQuery(s.portalLink))
	route("DELETE /v1/merchants/{merchant}/portal", withoutInput(s.endPortalSessions))
	route("GET /v1/status", s.status, access.Viewer)
	route("POST /v1/ladders/plan", s.plan, access.Viewer)
	route("POST /v1/ladders/prune", s.prune)
	v1.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) { refuseRoute(w, r, v1) })

	s.routes.Handle("/v1/", v1)
	s.routes.Handle("/", handlerWithRoom(options.Console, options.MaxFormBytes))
	s.routes.Handle("GET /metrics", options.Metrics) // like the status, it is small, and needed most when there is no room
	s.routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "alive") })
	s.routes.HandleFunc("GET /readyz", s.ready)
	s.routes.HandleFunc("GET /openapi.yaml", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/yaml")
		_, _ = w.Write(spec)
	})
	return s
}

// emptyNames match the paths in which a name has been left out, as by an unset variable.
// The mux would answer them with a redirect, which curl takes for a success.
var emptyNames = map[string]*regexp.Regexp{
	"id":       regexp.MustCompile(`^/v1/notifications//(cancel|retry|erase)$`),
	"host":     regexp.MustCompile(`^/v1/hosts//(pause|resume)$`),
	"key":      regexp.MustCompile(`^/v1/rejected/messages//body$`),
	"merchant": regexp.MustCompile(`^/v1/merchants//`),
}

// emptyNameIn returns the name that a path leaves out, or "".
func emptyNameIn(path string) string {
	if !strings.Contains(path, "//") { // this spares every submission the patterns
		return ""
	}
	for name, pattern := range emptyNames {
		if pattern.MatchString(path) {
			return name
		}
	}
	return ""
}

func (s *Server) serveRoutes(w http.ResponseWriter, r *http.Request) {
	switch emptyName := emptyNameIn(r.URL.EscapedPath()); {
	case s.gate.Open() && !access.IsLoopback(r.Host): // or a web page could reach us under a name of its own
		writeProblem(w, http.StatusForbidden, "Host: must be localhost or a loopback address while no token is configured")
	case emptyName != "":
		writeProblem(w, http.StatusBadRequest, emptyName+": is empty")
	default:
		s.routes.ServeHTTP(w, r)
	}
}

func (s *Server) guard(serve endpoint, roles []access.Role) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		if !strings.EqualFold(scheme, "Bearer") {
			secret = ""
		}
		identity, known := s.gate.Identify(strings.TrimSpace(secret))
		if !known {
			w.Header().Set("WWW-Authenticate", `Bearer realm="redial"`)
			writeProblem(w, http.StatusUnauthorized, "Authorization: must be Bearer and a token that the config lists")
			return
		}
		if identity.Role != access.Operator && !slices.ContainsFunc(roles, identity.Role.Includes) {
			writeError(w, forbiddenError{identity.Role, "do this"})
			return
		}
		exchange := w.(*exchange)
		answer, err := serve(call{Request: r, exchange: exchange, role: identity.Role}, identity.Caller())
		if err != nil {
			exchange.fail(err)
		} else {
			answer(w)
		}
	}
}

// refuseRoute gives the answers that the mux would, as problems.
func refuseRoute(w http.ResponseWriter, r *http.Request, routes *http.ServeMux) {
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodDelete} {
		if _, pattern := routes.Handler(&http.Request{Method: method, URL: r.URL}); pattern != "/" {
			w.Header().Add("Allow", method)
		}
	}
	if allowed := w.Header().Values("Allow"); len(allowed) > 0 {
		writeProblem(w, http.StatusMethodNotAllowed, "method: must be "+strings.Join(allowed, " or "))
	} else {
		writeProblem(w, http.StatusNotFound, "path: no such route; /openapi.yaml lists them")
	}
}

func (s *Server) ready(w http.ResponseWriter, _ *http.Request) {
	if err := s.engine.Ready(); err != nil {
		writeError(w, err)
		return
	}
	fmt.Fprintln(w, "ready")
}
