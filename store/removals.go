package store

import (
	"context"
	"sync"

	"github.com/redis/go-redis/v9"
)

// removals are members that wait to be removed from a set, all by one command and with no round trip of their own.
type removals struct {
	mu      sync.Mutex
	members []string
}

func (r *removals) add(member string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.members = append(r.members, member)
}

func (r *removals) take() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	taken := r.members
	r.members = nil
	return taken
}

// addRemovals puts all that have gathered in front of a round trip's scripts.
func (s *Store) addRemovals(ctx context.Context, pipe redis.Pipeliner) {
	if marks := s.confirmed.take(); len(marks) > 0 {
		pipe.ZRem(ctx, s.prefix+"unqueued", marks)
	}
	if keys := s.paid.take(); len(keys) > 0 {
		pipe.HDel(ctx, s.prefix+"outbox", keys...) // first, as nothing would find a result that is only in the hash
		pipe.ZRem(ctx, s.prefix+"outbox-due", keys)
	}
}
