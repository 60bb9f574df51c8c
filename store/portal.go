package store

import (
	"context"
	"errors"

	"github.com/redis/go-redis/v9"
)

var (
	addSessionScript  = newGrowingScript("add_portal_session")
	endSessionsScript = newScript("end_portal_sessions")
	takeTurnScript    = newScript("take_turn")
)

// PortalSession lets someone into a merchant's portal.
type PortalSession struct {
	Name     string `msgpack:"name"` // a hash of its secret
	Merchant string `msgpack:"merchant"`
	Grant    string `msgpack:"grant"` // opaque to the store
	LifeMS   int64  `msgpack:"life"`
}

// AddPortalSession keeps a session for its life.
func (s *Store) AddPortalSession(ctx context.Context, session PortalSession) error {
	_, err := run[struct{}](ctx, s, addSessionScript, session)
	return err
}

// PortalGrant returns that of a session, or "" if there is no such session.
func (s *Store) PortalGrant(ctx context.Context, name string) (string, error) {
	grant, err := s.client.Get(ctx, s.prefix+"portal-session:"+name).Result()
	if errors.Is(err, redis.Nil) {
		return "", nil
	}
	return grant, awayUnlessNil(err)
}

// EndPortalSession forgets one.
func (s *Store) EndPortalSession(ctx context.Context, name string) error {
	return awayUnlessNil(s.client.Del(ctx, s.prefix+"portal-session:"+name).Err())
}

// EndedSessions is what one call of EndPortalSessions did.
type EndedSessions struct {
	Ended int  `msgpack:"ended"` // those that had not ended by themselves
	More  bool `msgpack:"more"`  // call again
}

// EndPortalSessions forgets a part of a merchant's sessions.
func (s *Store) EndPortalSessions(ctx context.Context, merchant string) (EndedSessions, error) {
	return run[EndedSessions](ctx, s, endSessionsScript, map[string]string{"merchant": merchant})
}

// TakeTurn reports whether something has been done fewer than limit times in the last minute, on any instance. If so, it counts once more.
func (s *Store) TakeTurn(ctx context.Context, what string, limit int) (granted bool, _ error) {
	result, err := run[struct {
		Granted bool `msgpack:"granted"`
	}](ctx, s, takeTurnScript, struct {
		What  string `msgpack:"what"`
		Limit int    `msgpack:"limit"`
		Token string `msgpack:"token"`
	}{what, limit, NewToken()})
	return result.Granted, err
}
