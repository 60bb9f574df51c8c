package api

import (
	"context"
	"net/url"

	"github.com/redial-notifier/redial/internal/access"
	"github.com/redial-notifier/redial/internal/input"
	"github.com/redial-notifier/redial/notifier"
	"github.com/redial-notifier/redial/notifier/wire"
)

// readQuery refuses what r.URL.Query would drop in silence, and so widen the filter.
func readQuery[Query wire.Query | wire.ReportQuery | wire.AuditQuery](r call, parse func(url.Values) (Query, error)) (query Query, _ error) {
	values, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return query, &wire.InvalidError{Field: "query", Reason: err.Error()}
	}
	return parse(values)
}

func (s *Server) get(r call, caller notifier.Caller) (answer, error) {
	return ok(s.engine.Get(r.Context(), caller, r.PathValue("id")))
}

func (s *Server) list(r call, caller notifier.Caller) (answer, error) {
	query, err := readQuery(r, wire.ParseQuery)
	if err != nil {
		return nil, err
	}
	return ok(s.engine.List(r.Context(), caller, query))
}

func (s *Server) export(withCredentials bool) endpoint {
	return func(r call, caller notifier.Caller) (answer, error) {
		query, err := readQuery(r, wire.ParseQuery)
		if err != nil {
			return nil, err
		}
		return ok(s.engine.Export(r.Context(), caller, query, withCredentials))
	}
}

func (s *Server) retry(r call, caller notifier.Caller) (answer, error) {
	to, err := readDocument[wire.Retarget](r)
	if err != nil {
		return nil, err
	}
	if to != (wire.Retarget{}) && r.role != access.Operator {
		return nil, forbiddenError{r.role, "move a notification"}
	}
	revision, err := readRevision(r)
	if err != nil {
		return nil, err
	}
	return ok(s.engine.RetryIfUnchanged(r.Context(), caller, r.PathValue("id"), revision, to))
}

func (s *Server) cancel(r call, caller notifier.Caller) (answer, error) {
	revision, err := readRevision(r)
	if err != nil {
		return nil, err
	}
	return ok(s.engine.CancelIfUnchanged(r.Context(), caller, r.PathValue("id"), revision))
}

func (s *Server) erase(r call, caller notifier.Caller) (answer, error) {
	return ok(s.engine.Erase(r.Context(), caller, r.PathValue("id")))
}

func readRevision(r call) (string, error) {
	const name = "if_revision"
	given := r.URL.Query()
	if given.Has(name) && given.Get(name) == "" {
		return "", errEmpty(name)
	}
	return given.Get(name), nil
}

func (s *Server) bulk(change func(context.Context, notifier.Caller, wire.Bulk) (wire.BulkResult, error)) endpoint {
	return func(r call, caller notifier.Caller) (answer, error) {
		bulk, err := readDocument[wire.Bulk](r)
		if err != nil {
			return nil, err
		}
		return ok(change(context.WithoutCancel(r.Context()), caller, bulk)) // an interrupted command still ends on a whole page
	}
}

func (s *Server) causes(r call, _ notifier.Caller) (answer, error) {
	return ok(s.engine.Causes(r.Context()))
}

func (s *Server) hosts(r call, _ notifier.Caller) (answer, error) {
	given := r.URL.Query()
	paging, err := wire.ParseQuery(url.Values{"limit": given["limit"], "cursor": given["cursor"]})
	if err != nil {
		return nil, err
	}
	return ok(s.engine.FindHosts(r.Context(), wire.HostQuery{Search: given.Get("search"), Limit: paging.Limit, Cursor: paging.Cursor}))
}

func (s *Server) setPaused(paused bool) endpoint {
	return func(r call, caller notifier.Caller) (answer, error) {
		return ok(s.engine.SetPaused(r.Context(), caller, r.PathValue("host"), paused))
	}
}

func (s *Server) report(r call, _ notifier.Caller) (answer, error) {
	query, err := readQuery(r, input.ParseReportQuery)
	if err != nil {
		return nil, err
	}
	return ok(s.engine.Report(r.Context(), query))
}

func (s *Server) adoptDatabase(r call, caller notifier.Caller) (answer, error) {
	return ok(s.engine.AdoptDatabase(r.Context(), caller))
}

func (s *Server) reseal(r call, caller notifier.Caller) (answer, error) {
	request, err := readDocument[wire.ResealRequest](r)
	if err != nil {
		return nil, err
	}
	return ok(s.engine.Reseal(context.WithoutCancel(r.Context()), caller, request))
}

func (s *Server) audit(r call, _ notifier.Caller) (answer, error) {
	query, err := readQuery(r, input.ParseAuditQuery)
	if err != nil {
		return nil, err
	}
	return ok(s.engine.Audit(r.Context(), query))
}

func (s *Server) status(r call, _ notifier.Caller) (answer, error) {
	return ok(s.engine.Status(r.Context()))
}

func (s *Server) plan(r call, _ notifier.Caller) (answer, error) {
	request, err := readDocument[struct {
		Ladders map[string][]wire.Duration `json:"ladders"`
	}](r)
	if err != nil {
		return nil, err
	}
	if len(request.Ladders) == 0 {
		return nil, &wire.InvalidError{Field: "ladders", Reason: "is required: every profile's ladder, by its name"}
	}
	return ok(s.engine.Plan(r.Context(), request.Ladders))
}

func (s *Server) prune(r call, caller notifier.Caller) (answer, error) {
	request, err := readDocument[struct {
		DryRun bool `json:"dry_run"`
	}](r)
	if err != nil {
		return nil, err
	}
	return ok(s.engine.Prune(r.Context(), caller, request.DryRun))
}
