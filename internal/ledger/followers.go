package ledger

import (
	"context"

	"github.com/redial-notifier/redial/internal/scripts"
)

var (
	releaseFollowersScript = scripts.New(files, "release_followers", append(scripts.ChangingRecords, "predecessor")...)
	breakCyclesScript      = scripts.New(files, "break_cycles", append(scripts.ChangingRecords, "predecessor")...)
)

// Followers looks after the records that wait for a predecessor.
type Followers struct{ runner *scripts.Runner }

// WokenHosts are those in whose lines a script has put records that can be started now.
type WokenHosts struct {
	Hosts []string `msgpack:"hosts"` // once for each record
	More  bool     `msgpack:"more"`  // the script stopped short, and is to be called again
}

// Release readies some of the records that need no longer wait for their predecessor.
func (f Followers) Release(ctx context.Context) (WokenHosts, error) {
	return scripts.Run[WokenHosts](ctx, f.runner, releaseFollowersScript, struct{}{})
}

// BreakCycles goes on with the search for records that wait for each other. It returns the ids of those that it has freed,
// one for each cycle, and reports whether to call again.
func (f Followers) BreakCycles(ctx context.Context) (freed []string, more bool, _ error) {
	result, err := scripts.Run[struct {
		Freed []string `msgpack:"freed"`
		More  bool     `msgpack:"more"`
	}](ctx, f.runner, breakCyclesScript, struct{}{})
	return result.Freed, result.More, err
}
