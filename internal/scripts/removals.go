package scripts

import (
	"context"
	"sync"

	"github.com/redis/go-redis/v9"
)

// Collection names a sorted set, without the namespace's prefix. If Hash is set, that has a field for each member.
type Collection struct{ SortedSet, Hash string }

// removals are members that wait to be removed, all by one command for each key and with no round trip of their own.
type removals struct {
	mu      sync.Mutex
	members map[Collection][]string
}

// RemoveLater removes a member in front of the runner's next change, whatever that is. If that fails, the member stays.
func (r *Runner) RemoveLater(from Collection, member string) {
	r.removals.mu.Lock()
	defer r.removals.mu.Unlock()
	r.removals.members[from] = append(r.removals.members[from], member)
}

// addRemovals puts all that have gathered in front of a round trip's scripts.
func (r *Runner) addRemovals(ctx context.Context, pipe redis.Pipeliner) {
	r.removals.mu.Lock()
	defer r.removals.mu.Unlock()
	for from, members := range r.removals.members {
		if from.Hash != "" {
			pipe.HDel(ctx, r.Prefix+from.Hash, members...) // first, as nothing would find a field that is only in the hash
		}
		pipe.ZRem(ctx, r.Prefix+from.SortedSet, members)
	}
	clear(r.removals.members)
}
