package store

import "context"

var endedSessionsScript = newScript("ended_sessions")

// ShareEndedSessions adds some names, each with a time until which it matters, and returns all that the instances have added.
// Of two times for one name, the later stands.
func (s *Store) ShareEndedSessions(ctx context.Context, added map[string]int64) (map[string]int64, error) {
	shared, err := run[struct {
		Ended []Count `msgpack:"ended"`
	}](ctx, s, endedSessionsScript, added)
	all := make(map[string]int64, len(shared.Ended))
	for _, ended := range shared.Ended {
		all[ended.Name] = ended.Value
	}
	return all, err
}
