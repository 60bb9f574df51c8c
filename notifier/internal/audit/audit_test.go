package audit_test

import (
	"context"
	"testing"

	"github.com/redial-notifier/redial/notifier/internal/enginetest"
	"github.com/redial-notifier/redial/notifier/wire"
)

func TestMain(m *testing.M) { enginetest.Main(m) }

func TestStrangersCannotFillTheTrailAndAreStillCounted(t *testing.T) {
	w := enginetest.New(t, 0)
	_, archiver := w.UseSQLite()
	w.ArchiveAll(archiver)
	const tries = 1000
	trail := w.Trail()
	for range tries {
		trail.AddAnonymous(t.Context(), wire.AuditEntry{Action: "sign_in_failed"})
	}
	stopped, stop := context.WithCancel(t.Context())
	stop()
	trail.Close(stopped)

	entries, counted := enginetest.Must(trail.List(t.Context(), wire.AuditQuery{Limit: tries})).Items, 0
	for _, entry := range entries {
		if entry.Count == nil {
			entry.Count = new(1)
		}
		counted += *entry.Count
	}
	if len(entries) > tries/10 || counted != tries {
		t.Errorf("%d entries count %d", len(entries), counted)
	}
}
