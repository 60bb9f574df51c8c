package api

import (
	"cmp"
	"context"
	"net/http"
	"strconv"

	"github.com/redial-notifier/redial/notifier"
	"github.com/redial-notifier/redial/notifier/wire"
)

func (s *Server) rejected(r call, _ notifier.Caller) (answer, error) {
	query, err := readQuery(r, wire.ParseQuery)
	if err == nil && query != (wire.Query{Limit: query.Limit, Cursor: query.Cursor}) {
		err = &wire.InvalidError{Field: "query", Reason: "takes only limit and cursor"}
	}
	if err != nil {
		return nil, err
	}
	return ok(s.engine.RejectedAfter(r.Context(), query.Cursor, cmp.Or(query.Limit, usualItems)))
}

func (s *Server) getRejected(r call, _ notifier.Caller) (answer, error) {
	return ok(s.engine.GetRejected(r.Context(), r.PathValue("key")))
}

func (s *Server) downloadRejected(r call, caller notifier.Caller) (answer, error) {
	body, err := s.engine.DownloadRejected(r.Context(), caller, r.PathValue("key"))
	return func(w http.ResponseWriter) {
		w.Header().Set("Content-Type", "application/octet-stream")
		w.Header().Set("Content-Length", strconv.Itoa(len(body)))
		_, _ = w.Write(body) // fails only if the caller has gone
	}, err
}

func changeRejected(change func(context.Context, notifier.Caller, []string) (wire.RejectedResults, error)) endpoint {
	return func(r call, caller notifier.Caller) (answer, error) {
		chosen, err := readDocument[wire.RejectedKeys](r)
		if err != nil {
			return nil, err
		}
		return ok(change(context.WithoutCancel(r.Context()), caller, chosen.Keys))
	}
}

func (s *Server) clearRejected(r call, caller notifier.Caller) (answer, error) {
	request, err := readDocument[struct {
		Limit int `json:"limit"`
	}](r)
	if err != nil {
		return nil, err
	}
	return ok(s.engine.ClearRejected(r.Context(), caller, cmp.Or(request.Limit, usualItems)))
}
