package deliverer

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/redial-notifier/redial/store"
	"github.com/redial-notifier/redial/tiers"
)

// slowRequest is how long a request may keep a shared message from being acknowledged.
const slowRequest = time.Second

// letGoIfSlow calls letGo for a part of a shared message, unless its request ends soon.
// The function that it returns stops a letGo that is under way, and waits for it.
func (d *Deliverer) letGoIfSlow(ctx context.Context, j *job, timeout time.Duration) (requestEnded func()) {
	if j.message == nil || j.message.LetGo == nil {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	var lettingGo sync.WaitGroup
	lettingGo.Add(1)
	timer := time.AfterFunc(slowRequest, func() {
		defer lettingGo.Done()
		d.letGo(ctx, j, timeout)
	})
	return func() {
		cancel()
		if !timer.Stop() {
			lettingGo.Wait()
		}
	}
}

// letGo parks a part until its request must be over, and so frees the shared message of it. The attempt goes on undisturbed,
// and the parked copy is stale by the time that it surfaces. If a step fails, the part stays where it is.
func (d *Deliverer) letGo(ctx context.Context, j *job, timeout time.Duration) {
	hops := tiers.Hops()
	outlasting, _ := slices.BinarySearch(hops, timeout) // the longest hop is far longer than any timeout
	noted, err := d.Redis.RetryUntilAnswered(ctx, func(ctx context.Context) (store.Result, error) {
		return d.Store.WillPark(ctx, j.entry.ID, hops[outlasting])
	})
	if err == nil && noted.Verdict == store.Done && d.Copies.Park(ctx, *j.message, hops[outlasting]) == nil {
		j.message.LetGo()
	}
}
