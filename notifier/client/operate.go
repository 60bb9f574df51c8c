package client

import (
	"context"
	"net/url"

	"github.com/redial-notifier/redial/notifier/wire"
)

func recordPath(id string) string { return "/v1/notifications/" + url.PathEscape(id) }

// Get returns a record with its body and history.
func (c *Client) Get(ctx context.Context, id string) (wire.Record, error) {
	return get[wire.Record](ctx, c, recordPath(id))
}

// List returns one page of records, newest first.
func (c *Client) List(ctx context.Context, query wire.Query) (wire.Page[wire.Record], error) {
	return get[wire.Page[wire.Record]](ctx, c, "/v1/notifications?"+query.Values().Encode())
}

// Export returns one page of whole notifications. Only an operator may have their credentials unmasked.
func (c *Client) Export(ctx context.Context, query wire.Query, withCredentials bool) (wire.Page[wire.Notification], error) {
	path := "/v1/export"
	if withCredentials {
		path += "/with-credentials"
	}
	return get[wire.Page[wire.Notification]](ctx, c, path+"?"+query.Values().Encode())
}

// Retry has a notification tried now, at a new target if one is given. It is not repeated, as that could send twice.
func (c *Client) Retry(ctx context.Context, id string, to wire.Retarget) (wire.Record, error) {
	return post[wire.Record](ctx, c, c.once, recordPath(id)+"/retry", to)
}

// RetryIfUnchanged is Retry, but fails with ErrConflict unless the record still has the revision. So the caller may repeat it.
func (c *Client) RetryIfUnchanged(ctx context.Context, id, revision string, to wire.Retarget) (wire.Record, error) {
	return post[wire.Record](ctx, c, c.once, recordPath(id)+"/retry"+ifRevision(revision), to)
}

// Cancel ends a pending or exhausted notification.
func (c *Client) Cancel(ctx context.Context, id string) (wire.Record, error) {
	return post[wire.Record](ctx, c, c.patient, recordPath(id)+"/cancel", struct{}{})
}

// CancelIfUnchanged is Cancel, but fails with ErrConflict unless the record still has the revision.
func (c *Client) CancelIfUnchanged(ctx context.Context, id, revision string) (wire.Record, error) {
	return post[wire.Record](ctx, c, c.once, recordPath(id)+"/cancel"+ifRevision(revision), struct{}{})
}

func ifRevision(revision string) string {
	if revision == "" {
		return ""
	}
	return "?if_revision=" + url.QueryEscape(revision)
}

// RetryMany is Retry for one page of a filter, oldest first.
func (c *Client) RetryMany(ctx context.Context, bulk wire.Bulk) (wire.BulkResult, error) {
	return post[wire.BulkResult](ctx, c, c.once, "/v1/retry", bulk)
}

// CancelMany is Cancel for one page of a filter.
func (c *Client) CancelMany(ctx context.Context, bulk wire.Bulk) (wire.BulkResult, error) {
	return post[wire.BulkResult](ctx, c, c.once, "/v1/cancel", bulk)
}

// Erase cancels a notification unless it has been delivered, and removes its content, its reference and its replies for good.
func (c *Client) Erase(ctx context.Context, id string) (wire.Record, error) {
	return post[wire.Record](ctx, c, c.patient, recordPath(id)+"/erase", struct{}{})
}

// EraseMany erases one page of a filter, which must name a merchant, a reference or a reference prefix.
// A filter with no state matches every state, and cancels what is pending or exhausted.
func (c *Client) EraseMany(ctx context.Context, bulk wire.Bulk) (wire.BulkResult, error) {
	return post[wire.BulkResult](ctx, c, c.once, "/v1/erase", bulk)
}

// Reseal has the server work for about a second on sealing all that is stored with its first key. Repeat it until it has finished.
func (c *Client) Reseal(ctx context.Context, request wire.ResealRequest) (wire.Resealing, error) {
	return post[wire.Resealing](ctx, c, c.patient, "/v1/reseal", request)
}

// Audit returns one page of the audit trail, newest first. The server needs a database.
func (c *Client) Audit(ctx context.Context, query wire.AuditQuery) (wire.AuditPage, error) {
	return get[wire.AuditPage](ctx, c, "/v1/audit?"+query.Values().Encode())
}

// Causes groups the exhausted notifications by host and last outcome.
func (c *Client) Causes(ctx context.Context) (wire.List[wire.Cause], error) {
	return get[wire.List[wire.Cause]](ctx, c, "/v1/exhausted")
}

// Hosts lists the hosts that are paused, have a backlog or were called lately, those in most trouble first.
func (c *Client) Hosts(ctx context.Context) (wire.List[wire.Host], error) {
	return c.FindHosts(ctx, wire.HostQuery{})
}

// FindHosts is Hosts with a search and with pages.
func (c *Client) FindHosts(ctx context.Context, query wire.HostQuery) (wire.List[wire.Host], error) {
	values := wire.Query{Limit: query.Limit, Cursor: query.Cursor}.Values()
	if query.Search != "" {
		values.Set("search", query.Search)
	}
	return get[wire.List[wire.Host]](ctx, c, "/v1/hosts?"+values.Encode())
}

// SetPaused pauses or resumes a host, on every instance.
func (c *Client) SetPaused(ctx context.Context, host string, paused bool) (wire.Host, error) {
	verb := "/resume"
	if paused {
		verb = "/pause"
	}
	return post[wire.Host](ctx, c, c.patient, "/v1/hosts/"+url.PathEscape(host)+verb, struct{}{})
}

// Report counts the archived notifications by day, merchant or host. The server needs a database.
func (c *Client) Report(ctx context.Context, query wire.ReportQuery) (wire.Report, error) {
	return get[wire.Report](ctx, c, "/v1/report?"+query.Values().Encode())
}

// AdoptDatabase makes the answering instance's database the namespace's archive. What is only in the one before is no longer read.
func (c *Client) AdoptDatabase(ctx context.Context) (wire.ArchiveProgress, error) {
	return post[wire.ArchiveProgress](ctx, c, c.once, "/v1/archive/adopt", struct{}{})
}

// Status describes the whole namespace.
func (c *Client) Status(ctx context.Context) (wire.Status, error) {
	return get[wire.Status](ctx, c, "/v1/status")
}

// Plan says what would change if these ladders, by profile, replaced those in force.
func (c *Client) Plan(ctx context.Context, ladders map[string][]wire.Duration) (wire.Plan, error) {
	return post[wire.Plan](ctx, c, c.patient, "/v1/ladders/plan", map[string]map[string][]wire.Duration{"ladders": ladders})
}

// Prune removes the retired tiers that are provably empty.
func (c *Client) Prune(ctx context.Context, dryRun bool) (wire.List[wire.TierFate], error) {
	return post[wire.List[wire.TierFate]](ctx, c, c.patient, "/v1/ladders/prune", map[string]bool{"dry_run": dryRun})
}
