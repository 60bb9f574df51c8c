package deliverer

import (
	"context"
	"slices"
	"time"

	"github.com/redial-notifier/redial/store"
	"github.com/redial-notifier/redial/tiers"
)

// slowRequest is how long a request may keep a shared message from being acknowledged.
const slowRequest = time.Second

// letGoIfSlow calls letGo for a part of a shared message, unless the function that it returns is called soon.
func (d *Deliverer) letGoIfSlow(ctx context.Context, j *job, timeout time.Duration) (requestEnded func()) {
	if j.message == nil || j.message.LetGo == nil {
		return func() {}
	}
	started := make(chan func(), 1)
	timer := time.AfterFunc(slowRequest, func() {
		ctx, cancel := context.WithCancel(ctx)
		done := make(chan struct{})
		defer close(done)
		started <- func() { cancel(); <-done }
		d.letGo(ctx, j, timeout)
	})
	return func() {
		if !timer.Stop() {
			stop := <-started
			stop()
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
