package api

import (
	"context"
	"net/http"

	"github.com/redial-notifier/redial/notifier"
	"github.com/redial-notifier/redial/notifier/wire"
)

// created passes on a document that has a secret, which no cache may keep.
func created[Document wire.NewKey | wire.PortalLink](document Document, err error) (answer, error) {
	return func(w http.ResponseWriter) {
		w.Header().Set("Cache-Control", "no-store")
		respond(http.StatusCreated, document)(w)
	}, err
}

func noContent(w http.ResponseWriter) { w.WriteHeader(http.StatusNoContent) }

func (s *Server) addKey(r call, caller notifier.Caller) (answer, error) {
	request, err := readDocument[wire.KeyRequest](r)
	if err != nil {
		return nil, err
	}
	return created(s.engine.AddKey(r.Context(), caller, r.PathValue("merchant"), request))
}

func (s *Server) keys(r call, _ notifier.Caller) (answer, error) {
	return ok(s.engine.Keys(r.Context(), r.PathValue("merchant")))
}

func (s *Server) deleteKey(r call, caller notifier.Caller) (answer, error) {
	return noContent, s.engine.DeleteKey(r.Context(), caller, r.PathValue("merchant"), r.PathValue("id"))
}

func (s *Server) importKeys(r call, caller notifier.Caller) (answer, error) {
	request, err := readDocument[wire.KeyImport](r)
	if err != nil {
		return nil, err
	}
	return ok(s.engine.ImportKeys(context.WithoutCancel(r.Context()), caller, request))
}

func (s *Server) portalLink(r call, caller notifier.Caller) (answer, error) {
	request, err := readDocument[wire.PortalRequest](r)
	if err != nil {
		return nil, err
	}
	return created(s.engine.PortalLink(r.Context(), caller, r.PathValue("merchant"), request))
}

func (s *Server) endPortalSessions(r call, caller notifier.Caller) (answer, error) {
	return ok(s.engine.EndPortalSessions(r.Context(), caller, r.PathValue("merchant")))
}
