package rig

import (
	"github.com/redial-notifier/redial/internal/localstack"
	"github.com/redial-notifier/redial/notifier/wire"
)

// ServePortal gives the instance a portal from its next start on.
func (r *Redial) ServePortal() *Redial {
	r.Env["REDIAL_PORTAL_LISTEN"] = localstack.Loopback(localstack.FreePort())
	return r
}

// PortalURL is where the instance serves its portal.
func (r *Redial) PortalURL() string { return "http://" + r.Env["REDIAL_PORTAL_LISTEN"] }

// PortalLink asks for a link that lasts as long as one does by default.
func (r *Redial) PortalLink(merchant string) string {
	r.t.Helper()
	link, err := r.API.PortalLink(r.t.Context(), merchant, wire.PortalRequest{})
	Check(r.t, err)
	return link.URL
}

// AddKey gives a merchant a signing key.
func (r *Redial) AddKey(merchant string, request wire.KeyRequest) wire.NewKey {
	r.t.Helper()
	added, err := r.API.AddKey(r.t.Context(), merchant, request)
	Check(r.t, err)
	return added
}

// KeyIDs lists a merchant's signing keys.
func (r *Redial) KeyIDs(merchant string) (ids []string) {
	r.t.Helper()
	listed, err := r.API.Keys(r.t.Context(), merchant)
	Check(r.t, err)
	for _, key := range listed.Items {
		ids = append(ids, key.ID)
	}
	return ids
}
