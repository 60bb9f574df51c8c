package notifier

import (
	"context"
	"time"

	"github.com/redial-notifier/redial/internal/backstage"
	"github.com/redial-notifier/redial/notifier/wire"
)

// Backstage is for Redial's own console and portal. Importers must not use it: its result is of an internal type,
// whose methods may change in any release.
func (n *Notifier) Backstage() backstage.Engine { return backstageEngine{n} }

// backstageEngine forwards to the parts, as Notifier does.
type backstageEngine struct{ n *Notifier }

func (b backstageEngine) EnterPortal(ctx context.Context, token string) (session string, ends time.Time, _ error) {
	return b.n.desk.Portal.Enter(ctx, token)
}

func (b backstageEngine) ResumePortal(ctx context.Context, session string) (backstage.Merchant, error) {
	merchant, err := b.n.desk.Portal.Resume(ctx, session)
	if err != nil {
		return nil, err
	}
	return merchant, nil
}

func (b backstageEngine) HasDatabase() bool { return b.n.database != nil }

func (b backstageEngine) Health(latest error) backstage.Health {
	return b.n.desk.Overview.Health(latest)
}

func (b backstageEngine) AddToAudit(ctx context.Context, entry wire.AuditEntry) {
	if entry.By == "" {
		b.n.trail.AddAnonymous(ctx, entry)
	} else {
		b.n.trail.Add(ctx, entry)
	}
}

func (b backstageEngine) ShareEndedSessions(ctx context.Context, added map[string]int64) (map[string]int64, error) {
	return b.n.desk.Sessions.ShareEnded(ctx, added)
}
