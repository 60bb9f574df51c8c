package database

import (
	"context"
	"crypto/rand"
	"database/sql"
	"testing"
	"time"
)

func auditRow(at int64) []AuditRow {
	id := AuditPlace(at) + rand.Text()
	return []AuditRow{{ID: id, Run: id, At: at, Action: "retry"}}
}

func TestTheAuditsExpiryTakesTheWriteLockOnlyIfAnEntryIsDue(t *testing.T) {
	onBoth(t, func(t *testing.T, url string) {
		a, other := open(t, url), open(t, url)
		equal(t, "adding", a.AddAudit(a.ctx, append(auditRow(10), auditRow(20)...)), nil)
		equal(t, "adding in another namespace", other.AddAudit(a.ctx, auditRow(1)), nil)
		twin := must(Open(url, a.namespace))
		defer twin.Close()
		ctx, cancel := context.WithTimeout(a.ctx, 10*time.Second)
		defer cancel()
		_, err := twin.write(a.ctx, 0, func(*sql.Tx) error { return a.ExpireAudit(ctx, 10) })
		equal(t, "with none due, while another instance writes", err, nil)

		equal(t, "with one due", a.ExpireAudit(a.ctx, 11), nil)
		left := must(a.Audit(a.ctx, AuditSearch{From: AuditPlace(0), Before: AuditPlace(100), Limit: 10}))
		equal(t, "how many are left, and from when", []int64{int64(len(left)), left[0].At}, []int64{1, 20})
	})
}
