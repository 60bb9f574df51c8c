package store

import "context"

var (
	releaseFollowersScript = newScript("release_followers", append(changingRecords, "predecessor")...)
	breakCyclesScript      = newScript("break_cycles", append(changingRecords, "predecessor")...)
)

// Readied says in whose lines a script has put records that can be started now.
type Readied struct {
	Hosts []string `msgpack:"hosts"` // once for each record
	More  bool     `msgpack:"more"`  // the script stopped short, and is to be called again
}

// ReleaseFollowers readies some of the records that need no longer wait for their predecessor.
func (s *Store) ReleaseFollowers(ctx context.Context) (Readied, error) {
	return run[Readied](ctx, s, releaseFollowersScript, struct{}{})
}

// BreakCycles goes on with the search for records that wait for each other. It returns the ids of those that it has freed,
// one for each cycle, and reports whether to call again.
func (s *Store) BreakCycles(ctx context.Context) (freed []string, more bool, _ error) {
	result, err := run[struct {
		Freed []string `msgpack:"freed"`
		More  bool     `msgpack:"more"`
	}](ctx, s, breakCyclesScript, struct{}{})
	return result.Freed, result.More, err
}
