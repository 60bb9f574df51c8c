package notifier

import (
	"context"

	"github.com/redial-notifier/redial/notifier/internal/acceptor"
	"github.com/redial-notifier/redial/notifier/internal/desk"
	"github.com/redial-notifier/redial/notifier/internal/failure"
	"github.com/redial-notifier/redial/notifier/wire"
)

// An error of a Notifier's method is one of these, a *wire.InvalidError, or else a store's trouble.
var (
	ErrNotFound = failure.ErrNotFound
	ErrConflict = failure.ErrConflict
	// ErrChanged is an ErrConflict about a revision.
	ErrChanged = failure.ErrChanged
	// ErrNoRejected is the answer about a rejected message that is not in its queue.
	ErrNoRejected = failure.ErrNoRejected
	// ErrNoKey is the answer about a signing key that its merchant does not have.
	ErrNoKey = failure.ErrNoKey
	// ErrNotConfigured is the answer to a call that needs an option which is not set, such as DatabaseURL.
	ErrNotConfigured = failure.ErrNotConfigured
)

// Caller is who asks.
type Caller struct {
	Name    string // kept with what it submits and does
	OwnOnly bool   // it sees only what it submitted
}

func (c Caller) atDesk() desk.Caller { return desk.Caller{Name: c.Name, OwnOnly: c.OwnOnly} }

// Receipt answers one submission.
type Receipt struct {
	Record   wire.Record // has at least the id
	Repeated bool        // the same content had been accepted under this id before
	// Err is nil once the notification is in both stores. After a store's trouble it may still be sent,
	// so the caller should repeat it under the same id.
	Err error
}

// Accept takes notifications, in order, and gives an id to each that has none.
// If tracing is on, their attempts join the trace of ctx.
func (n *Notifier) Accept(ctx context.Context, caller Caller, notifications ...wire.Notification) []Receipt {
	accepted := n.acceptor.Accept(ctx, acceptor.Submitter(caller), notifications...)
	receipts := make([]Receipt, len(accepted)) // only now, so that a batch that waits for its turn holds no receipts
	for i, receipt := range accepted {
		receipts[i] = Receipt(receipt)
	}
	return receipts
}

// Get returns a record with its body and history.
func (n *Notifier) Get(ctx context.Context, caller Caller, id string) (wire.Record, error) {
	return n.desk.Records.Get(ctx, caller.atDesk(), id)
}

// List returns one page of records, without bodies.
func (n *Notifier) List(ctx context.Context, caller Caller, query wire.Query) (wire.Page[wire.Record], error) {
	return n.desk.Records.List(ctx, caller.atDesk(), query)
}

// Export returns one page of whole notifications that can be submitted again. Their delays are left out,
// unless the query has KeepSchedule.
func (n *Notifier) Export(ctx context.Context, caller Caller, query wire.Query, withCredentials bool) (wire.Page[wire.Notification], error) {
	return n.desk.Records.Export(ctx, caller.atDesk(), query, withCredentials)
}

// Retry has a notification tried now, in any state, and at a new target if one is given.
// A pending one that fails this attempt keeps its place; any other starts its ladder afresh.
func (n *Notifier) Retry(ctx context.Context, caller Caller, id string, to wire.Retarget) (wire.Record, error) {
	return n.RetryIfUnchanged(ctx, caller, id, "", to)
}

// RetryIfUnchanged is Retry, but fails with ErrChanged unless the record still has the revision. So it is safe to repeat.
func (n *Notifier) RetryIfUnchanged(ctx context.Context, caller Caller, id, revision string, to wire.Retarget) (wire.Record, error) {
	return n.desk.Actions.Retry(ctx, caller.atDesk(), desk.Shown{ID: id, Revision: revision}, to)
}

// Cancel ends a pending or exhausted notification. A request that is already in flight may still deliver it.
func (n *Notifier) Cancel(ctx context.Context, caller Caller, id string) (wire.Record, error) {
	return n.CancelIfUnchanged(ctx, caller, id, "")
}

// CancelIfUnchanged is Cancel, but fails with ErrChanged unless the record still has the revision.
func (n *Notifier) CancelIfUnchanged(ctx context.Context, caller Caller, id, revision string) (wire.Record, error) {
	return n.desk.Actions.Cancel(ctx, caller.atDesk(), desk.Shown{ID: id, Revision: revision})
}

// RetryMany is Retry for one page of a filter, oldest first.
func (n *Notifier) RetryMany(ctx context.Context, caller Caller, bulk wire.Bulk) (wire.BulkResult, error) {
	return n.desk.Bulk.Retry(ctx, caller.atDesk(), bulk)
}

// CancelMany is Cancel for one page of a filter.
func (n *Notifier) CancelMany(ctx context.Context, caller Caller, bulk wire.Bulk) (wire.BulkResult, error) {
	return n.desk.Bulk.Cancel(ctx, caller.atDesk(), bulk)
}

// Erase cancels a notification unless it has been delivered, and removes its content, its reference and its replies for good.
// It covers every notification that has had the id, and returns what is left of the latest. It is safe to repeat.
func (n *Notifier) Erase(ctx context.Context, caller Caller, id string) (wire.Record, error) {
	return n.desk.Eraser.Erase(ctx, caller.atDesk(), id)
}

// EraseMany erases one page of a filter, which must name a merchant, a reference or a reference prefix.
// A filter with no state matches every state.
func (n *Notifier) EraseMany(ctx context.Context, caller Caller, bulk wire.Bulk) (wire.BulkResult, error) {
	return n.desk.Bulk.Erase(ctx, caller.atDesk(), bulk)
}

// Hosts lists the hosts that are paused, have a backlog or were called lately, those in most trouble first.
func (n *Notifier) Hosts(ctx context.Context) (wire.List[wire.Host], error) {
	return n.FindHosts(ctx, wire.HostQuery{})
}

// FindHosts is Hosts with a search and with pages.
func (n *Notifier) FindHosts(ctx context.Context, query wire.HostQuery) (wire.List[wire.Host], error) {
	return n.desk.Hosts.List(ctx, query)
}

// SetPaused pauses or resumes a host on every instance. While it is paused its notifications are held, and use no rung.
func (n *Notifier) SetPaused(ctx context.Context, caller Caller, host string, paused bool) (wire.Host, error) {
	return n.desk.Hosts.SetPaused(ctx, caller.atDesk(), host, paused)
}

// Causes groups the exhausted notifications by host and last outcome: the largest thousand groups, largest first.
func (n *Notifier) Causes(ctx context.Context) (wire.List[wire.Cause], error) {
	return n.desk.Hosts.Causes(ctx)
}

// Rejected returns the oldest rejected messages, and leaves them in their queue.
func (n *Notifier) Rejected(ctx context.Context, limit int) (wire.List[wire.Rejected], error) {
	return n.RejectedAfter(ctx, "", limit)
}

// RejectedAfter is Rejected for the page that follows a cursor.
func (n *Notifier) RejectedAfter(ctx context.Context, cursor string, limit int) (wire.List[wire.Rejected], error) {
	return n.desk.Rejected.List(ctx, limit, cursor)
}

// GetRejected returns one rejected message whole, with its credentials masked.
func (n *Notifier) GetRejected(ctx context.Context, key string) (wire.Rejected, error) {
	return n.desk.Rejected.Get(ctx, key)
}

// DownloadRejected returns one rejected message byte for byte, with any credentials.
func (n *Notifier) DownloadRejected(ctx context.Context, caller Caller, key string) ([]byte, error) {
	return n.desk.Rejected.Download(ctx, caller.atDesk(), key)
}

// RemoveRejected removes the rejected messages that have these keys.
func (n *Notifier) RemoveRejected(ctx context.Context, caller Caller, keys []string) (wire.RejectedResults, error) {
	return n.desk.Rejected.Remove(ctx, caller.atDesk(), keys)
}

// ResendRejected gives rejected messages to intake again, and removes those that it accepts.
func (n *Notifier) ResendRejected(ctx context.Context, caller Caller, keys []string) (wire.RejectedResults, error) {
	return n.desk.Rejected.Resend(ctx, caller.atDesk(), keys)
}

// ClearRejected removes the oldest rejected messages, whichever they are by now, and returns them.
func (n *Notifier) ClearRejected(ctx context.Context, caller Caller, limit int) (wire.List[wire.Rejected], error) {
	return n.desk.Rejected.Clear(ctx, caller.atDesk(), limit)
}

// Plan says what would change if these ladders, by profile, replaced those in force. It changes nothing.
func (n *Notifier) Plan(ctx context.Context, ladders map[string][]wire.Duration) (wire.Plan, error) {
	return n.desk.Ladders.Plan(ctx, ladders)
}

// Prune removes the retired tiers that are provably empty, and says why it keeps each of the others.
func (n *Notifier) Prune(ctx context.Context, caller Caller, dryRun bool) (wire.List[wire.TierFate], error) {
	return n.desk.Ladders.Prune(ctx, caller.atDesk(), dryRun)
}

// Report counts the archived notifications by day, merchant or host. It needs a database.
func (n *Notifier) Report(ctx context.Context, query wire.ReportQuery) (wire.Report, error) {
	return n.desk.Archive.Report(ctx, query)
}

// AdoptDatabase makes this instance's database the namespace's archive. What is only in the one before is no longer read.
func (n *Notifier) AdoptDatabase(ctx context.Context, caller Caller) (wire.ArchiveProgress, error) {
	return n.desk.Archive.Adopt(ctx, caller.atDesk())
}

// Reseal works for about a second on sealing all that is stored with the first of the EncryptionKeys. Repeat it until it has finished.
func (n *Notifier) Reseal(ctx context.Context, caller Caller, request wire.ResealRequest) (wire.Resealing, error) {
	return n.resealer.Step(ctx, caller.Name, request)
}

// Audit returns one page of the audit trail, newest first. It needs a database.
func (n *Notifier) Audit(ctx context.Context, query wire.AuditQuery) (wire.AuditPage, error) {
	return n.trail.List(ctx, query)
}

// Status describes the whole namespace. It needs Redis; without RabbitMQ it has a warning in place of the queues.
func (n *Notifier) Status(ctx context.Context) (wire.Status, error) {
	return n.desk.Overview.Status(ctx)
}

// Ready returns nil while the instance is connected to both stores and consuming, and otherwise what it waits for.
func (n *Notifier) Ready() error { return n.instance.Ready() }

// SetConfigProblem says, in the status and the metrics, why the config file is not wholly in force. "" clears it.
func (n *Notifier) SetConfigProblem(problem string) { n.instance.SetConfigProblem(problem) }
