package upkeep

import (
	"context"

	"github.com/redial-notifier/redial/internal/ledger"
)

// FollowerReleaser returns to their hosts' lines the notifications that have waited for their predecessor.
// An end on this instance starts a pass at once, so that a long chain moves quickly. The regular passes find cancels,
// the ends on instances that died, and the predecessors that never came.
type FollowerReleaser struct {
	Followers ledger.Followers
	Wake      func(hosts ...string) // has their lines drained now
}

// Pass goes on until none is left that may go.
func (r FollowerReleaser) Pass(ctx context.Context) error {
	return wakeInSteps(r.Wake, func() (ledger.WokenHosts, error) { return r.Followers.Release(ctx) })
}
