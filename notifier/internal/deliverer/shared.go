package deliverer

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/redial-notifier/redial/store"
	"github.com/redial-notifier/redial/tiers"
)

// slowAttempt is how long an attempt, from its request to its settling, may keep a shared message from being acknowledged.
const slowAttempt = time.Second

// letGoIfSlow calls letGo for a part of a shared message, unless j.lettingGo is stopped soon.
func (d *Deliverer) letGoIfSlow(ctx context.Context, j *job, timeout time.Duration) {
	if j.message == nil || j.message.LetGo == nil || j.lettingGo != nil {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	j.lettingGo = &lettingGo{cancel: cancel}
	j.lettingGo.ended.Add(1)
	j.lettingGo.timer = time.AfterFunc(slowAttempt, func() {
		defer j.lettingGo.ended.Done()
		j.lettingGo.parked = d.letGo(ctx, j, timeout)
	})
}

// lettingGo is a call of letGo that is yet to come, under way or over.
type lettingGo struct {
	timer  *time.Timer
	cancel context.CancelFunc
	ended  sync.WaitGroup
	parked bool
}

// stop keeps the call from coming or waits for its end, and reports whether it parked the part.
func (l *lettingGo) stop() (parked bool) {
	if l == nil {
		return false
	}
	l.cancel()
	if l.timer.Stop() {
		l.ended.Done()
	}
	l.ended.Wait()
	return l.parked
}

// letGo parks a part until its request must be over, and so frees the shared message of it. The attempt goes on undisturbed,
// and the parked copy is stale by the time that it surfaces, unless the record was held. If a step fails, the part stays where it is.
func (d *Deliverer) letGo(ctx context.Context, j *job, timeout time.Duration) (parked bool) {
	hops := tiers.Hops()
	outlasting, _ := slices.BinarySearch(hops, timeout) // the longest hop is far longer than any timeout
	noted, err := d.Redis.RetryUntilAnswered(ctx, func(ctx context.Context) (store.Result, error) {
		return d.Lines.WillPark(ctx, j.entry.ID, hops[outlasting])
	})
	if err != nil || noted.Verdict != store.Done || d.Copies.Park(ctx, *j.message, hops[outlasting]) != nil {
		return false
	}
	j.message.LetGo()
	return true
}
