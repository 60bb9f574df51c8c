package deliverer

import (
	"context"
	"time"
)

// releaseFollowers returns to their hosts' lines the notifications that have waited for their predecessor, until ctx ends.
// An end on this instance starts that at once, so that a long chain moves quickly. The tick finds cancels, the ends on
// instances that died, and the predecessors that never came.
func (d *Deliverer) releaseFollowers(ctx context.Context) {
	tick := time.NewTicker(lineTick)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		case <-d.predecessorEnded:
		}
		woken, _ := d.Followers.Release(ctx) // after an error, the next tick comes back
		d.lines.wake(woken.Hosts...)
		if woken.More {
			d.noteFollowersMayGo()
		}
	}
}

func (d *Deliverer) noteFollowersMayGo() {
	select {
	case d.predecessorEnded <- struct{}{}:
	default: // a call is due already
	}
}
