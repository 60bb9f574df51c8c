package ledger

import (
	"context"
	"errors"

	"github.com/redis/go-redis/v9"

	"github.com/redial-notifier/redial/internal/scripts"
)

var (
	addSessionScript  = scripts.NewGrowing(files, "add_portal_session")
	endSessionsScript = scripts.New(files, "end_portal_sessions")
)

// PortalSessions keeps the sessions of the merchants' portal.
type PortalSessions struct{ runner *scripts.Runner }

// PortalSession lets someone into a merchant's portal.
type PortalSession struct {
	Name     string `msgpack:"name"` // a hash of its secret
	Merchant string `msgpack:"merchant"`
	Grant    string `msgpack:"grant"` // opaque to the ledger
	LifeMS   int64  `msgpack:"life"`
}

// Add keeps a session for its life.
func (p PortalSessions) Add(ctx context.Context, session PortalSession) error {
	_, err := scripts.Run[struct{}](ctx, p.runner, addSessionScript, session)
	return err
}

// Grant returns the grant of a session, or "" if there is no such session.
func (p PortalSessions) Grant(ctx context.Context, name string) (string, error) {
	grant, err := p.runner.Client.Get(ctx, p.runner.Prefix+"portal-session:"+name).Result()
	if errors.Is(err, redis.Nil) {
		return "", nil
	}
	return grant, scripts.AwayUnlessNil(err)
}

// End forgets a session.
func (p PortalSessions) End(ctx context.Context, name string) error {
	return scripts.AwayUnlessNil(p.runner.Client.Del(ctx, p.runner.Prefix+"portal-session:"+name).Err())
}

// EndSome forgets a part of a merchant's sessions. It counts those that had not ended by themselves, and reports whether to call again.
func (p PortalSessions) EndSome(ctx context.Context, merchant string) (ended int, more bool, _ error) {
	result, err := scripts.Run[struct {
		Ended int  `msgpack:"ended"`
		More  bool `msgpack:"more"`
	}](ctx, p.runner, endSessionsScript, map[string]string{"merchant": merchant})
	return result.Ended, result.More, err
}
