package audit

import (
	"context"
	"time"

	"golang.org/x/time/rate"

	"github.com/redial-notifier/redial/notifier/wire"
)

// Anyone who reaches the port can fail to sign in. So that this cannot fill the database, only so many failures are listed singly.
const listedAtOnce, listedEvery = 30, 10 * time.Second

// flood counts the failures that came too fast to be listed.
type flood struct {
	listing  *rate.Limiter
	unlisted int
	latest   wire.AuditEntry
	summed   time.Time // when they were last made into an entry
}

func newFlood() flood { return flood{listing: rate.NewLimiter(rate.Every(listedEvery), listedAtOnce)} }

// AddAnonymous keeps a failed sign-in. During a flood it keeps only the latest, with a count.
func (t *Trail) AddAnonymous(ctx context.Context, entry wire.AuditEntry) {
	if t.flood.listing.Allow() {
		t.Add(ctx, entry)
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.flood.unlisted, t.flood.latest = t.flood.unlisted+1, entry
}

// addUnlisted makes one entry of the failures that were only counted, unless the last such entry is recent and ctx goes on.
func (t *Trail) addUnlisted(ctx context.Context) {
	t.mu.Lock()
	entry, count := t.flood.latest, t.flood.unlisted
	isDue := count > 0 && (ctx.Err() != nil || time.Since(t.flood.summed) >= listedEvery)
	if isDue {
		t.flood.unlisted, t.flood.summed = 0, time.Now()
	}
	t.mu.Unlock()
	if isDue {
		entry.Count = &count
		t.Add(ctx, entry)
	}
}
