package store

// The audit trail lives in the database. Redis keeps the entries that are made while that is away.

import (
	"context"
)

// KeepAudit keeps an entry, which is opaque to the store.
func (s *Store) KeepAudit(ctx context.Context, id, entry string) error {
	return awayUnlessNil(s.client.HSet(ctx, s.prefix+"audit", id, entry).Err())
}

// KeptAudit returns up to limit of the entries that are kept, by their ids.
func (s *Store) KeptAudit(ctx context.Context, limit int) (map[string]string, error) {
	some, err := s.client.HRandFieldWithValues(ctx, s.prefix+"audit", limit).Result()
	kept := make(map[string]string, len(some))
	for _, entry := range some {
		kept[entry.Key] = entry.Value
	}
	return kept, awayUnlessNil(err)
}

// ForgetAudit drops entries that the database has committed. It needs at least one id.
func (s *Store) ForgetAudit(ctx context.Context, ids []string) error {
	return awayUnlessNil(s.client.HDel(ctx, s.prefix+"audit", ids...).Err())
}
