package ledger

import (
	"context"

	"github.com/redial-notifier/redial/internal/scripts"
	"github.com/redial-notifier/redial/store"
)

var allowPerMinuteScript = scripts.New(files, "allow_per_minute")

// Throttle limits how often something is done, across all instances.
type Throttle struct{ runner *scripts.Runner }

// AllowPerMinute reports whether something has been done fewer than limit times in the last minute, on any instance. If so, it counts once more.
func (t Throttle) AllowPerMinute(ctx context.Context, what string, limit int) (granted bool, _ error) {
	result, err := scripts.Run[struct {
		Granted bool `msgpack:"granted"`
	}](ctx, t.runner, allowPerMinuteScript, struct {
		What  string `msgpack:"what"`
		Limit int    `msgpack:"limit"`
		Token string `msgpack:"token"`
	}{what, limit, store.NewToken()})
	return result.Granted, err
}
