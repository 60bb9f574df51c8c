package ledger

import (
	"context"

	"github.com/redial-notifier/redial/internal/scripts"
)

// AuditBuffer keeps the entries of the audit trail that are made while the database, where the trail lives, is away.
type AuditBuffer struct{ runner *scripts.Runner }

// Keep keeps an entry, which is opaque to the ledger.
func (a AuditBuffer) Keep(ctx context.Context, id, entry string) error {
	return scripts.AwayUnlessNil(a.runner.Client.HSet(ctx, a.runner.Prefix+"audit", id, entry).Err())
}

// Kept returns up to limit of the entries that are kept, by their ids.
func (a AuditBuffer) Kept(ctx context.Context, limit int) (map[string]string, error) {
	some, err := a.runner.Client.HRandFieldWithValues(ctx, a.runner.Prefix+"audit", limit).Result()
	kept := make(map[string]string, len(some))
	for _, entry := range some {
		kept[entry.Key] = entry.Value
	}
	return kept, scripts.AwayUnlessNil(err)
}

// Forget drops entries that the database has committed. It needs at least one id.
func (a AuditBuffer) Forget(ctx context.Context, ids []string) error {
	return scripts.AwayUnlessNil(a.runner.Client.HDel(ctx, a.runner.Prefix+"audit", ids...).Err())
}
