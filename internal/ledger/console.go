package ledger

import (
	"context"

	"github.com/redial-notifier/redial/internal/scripts"
	"github.com/redial-notifier/redial/store"
)

var endedConsoleSessionsScript = scripts.New(files, "ended_console_sessions")

// ConsoleSessions lets the instances tell each other which of the console's sessions have ended.
type ConsoleSessions struct{ runner *scripts.Runner }

// ShareEnded adds some names, each with a time until which it matters, and returns all that the instances have added.
// Of two times for one name, the later stands.
func (c ConsoleSessions) ShareEnded(ctx context.Context, added map[string]int64) (map[string]int64, error) {
	shared, err := scripts.Run[struct {
		Ended []store.Count `msgpack:"ended"`
	}](ctx, c.runner, endedConsoleSessionsScript, added)
	all := make(map[string]int64, len(shared.Ended))
	for _, ended := range shared.Ended {
		all[ended.Name] = ended.Value
	}
	return all, err
}
