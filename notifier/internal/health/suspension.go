package health

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/redial-notifier/redial/notifier/internal/wait"
)

// shortestSuspension is the shortest pause of the whole process that counts as one.
const shortestSuspension = time.Second

// Suspensions notices when the whole process was frozen, by SIGSTOP or a stalled machine.
// A request that failed during such a pause is not the merchant's fault.
type Suspensions struct {
	lastAwake, lastResumed atomic.Pointer[time.Time]
}

// Watch looks at the clock several times a second until ctx ends. A gap between two looks is a suspension.
func (s *Suspensions) Watch(ctx context.Context) {
	for ctx.Err() == nil {
		now := time.Now()
		if last := s.lastAwake.Load(); last != nil && now.Sub(*last) > shortestSuspension {
			s.lastResumed.Store(&now)
		}
		s.lastAwake.Store(&now)
		_ = wait.For(ctx, shortestSuspension/4)
	}
}

// Since reports whether the process was suspended at any time after start.
func (s *Suspensions) Since(start time.Time) bool {
	if awake := s.lastAwake.Load(); awake != nil && time.Since(*awake) > shortestSuspension {
		return true // the caller woke before Watch did
	}
	resumed := s.lastResumed.Load()
	return resumed != nil && resumed.After(start)
}
