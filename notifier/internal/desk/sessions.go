package desk

import (
	"context"
	"time"

	"github.com/redial-notifier/redial/internal/ledger"
	"github.com/redial-notifier/redial/notifier/internal/health"
)

// sessionPatience is short, because every page of the console waits for it.
const sessionPatience = time.Second

// Sessions lets the instances tell each other which of the console's sessions have ended.
type Sessions struct {
	Ledger ledger.ConsoleSessions
	Redis  *health.Redis
}

// ShareEnded is that of ledger.ConsoleSessions, but fails at once while Redis is known to be away.
func (s Sessions) ShareEnded(ctx context.Context, added map[string]int64) (map[string]int64, error) {
	if err := s.Redis.Err(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, sessionPatience)
	defer cancel()
	return s.Ledger.ShareEnded(ctx, added)
}
