package store

import "context"

// The tests are outside the package, as they share their helpers with those of ledger. These are what they need from inside.

const UnreadSettings = unreadSettings

var WarningsIn = warningsIn

func (s *Store) AcceptWithToken(ctx context.Context, a Acceptance, token string) func() (Result, error) {
	return s.create(ctx, a, token)
}
