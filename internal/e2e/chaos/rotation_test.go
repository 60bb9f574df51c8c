//go:build chaos

package chaos

import (
	"fmt"
	"testing"
	"time"

	"github.com/redial-notifier/redial/internal/e2e/faults"
	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

func TestALargeExhaustedQueueIsRotatedOnlyOnceATwentiethIsStale(t *testing.T) {
	t.Parallel()
	const exhausted, replayed, discarded = 1200, 20, 50 // the two together, and not the first alone, are over a twentieth
	redial, merchant := rig.New(t, "profiles.default.ladder = ['0s']\nlog.level = 'warn'").Start(), rig.NewMerchant(t, refuse)
	broker := connect(t, redial)
	// A rotation publishes every message again, under a header of its own.
	rotation := func() string { return fmt.Sprint(broker.Peek("exhausted").Headers["redial-rotation"]) }
	awaitDepth := func(depth int) {
		rig.Eventually(t, fmt.Sprint("the exhausted queue holds ", depth), func() bool { return broker.Depth("exhausted") == depth })
	}
	ids := redial.SendMany(exhausted, wire.Notification{NotifyURL: merchant.URL})
	awaitDepth(exhausted)
	before := rotation()

	merchant.Answer(acknowledge)
	for _, id := range ids[exhausted-replayed:] {
		redial.Retry(id)
		redial.Reaches(id, wire.Delivered)
	}
	faults.Throughout(t, redial, 10*time.Second, "a few stale messages stay, and are taken for no loss", func(status wire.Status) bool {
		return rig.Messages(status) >= exhausted-1 && len(status.OneCopy) == 0 // the first may still be on its way back from the peek
	})
	if after := rotation(); after != before {
		t.Fatalf("%d replays rotated the queue: its header was %s, and is %s", replayed, before, after)
	}

	redial.Cancel(ids[:discarded]...)
	rig.Eventually(t, "the queue is rotated", func() bool { return rotation() != before })
	const left, fewStale = exhausted - replayed - discarded, discarded / 2 // the rotation may begin before the last is discarded
	rig.Eventually(t, "the stale messages are dropped", func() bool {
		depth := broker.Depth("exhausted")
		return depth >= left && depth < left+fewStale
	})

	// A purge is mended at once, and not with the rotation that comes every ten minutes. With stale messages about, too.
	redial.Retry(ids[discarded])
	redial.Reaches(ids[discarded], wire.Delivered)
	purge(t, redial, left-1, "exhausted")
	awaitDepth(left - 1)
}
