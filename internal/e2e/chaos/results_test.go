//go:build chaos

package chaos

import (
	"net/http"
	"slices"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/redial-notifier/redial/internal/e2e/faults"
	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

const endingID = "ending"

// ending is one notification whose request is in flight, with results on the queue and at a URL.
type ending struct {
	*faults.Trial
	redial   *rig.Redial
	redis    *redis.Client
	merchant *rig.Merchant
	atURL    *rig.Results
	answer   chan struct{} // the merchant acknowledges once this is closed
}

func newEnding(t *testing.T, withURL bool) *ending {
	e := &ending{atURL: rig.NewResults(t), answer: make(chan struct{})}
	producer := rig.NewMerchant(t, e.atURL.Reply)
	e.Trial = faults.Begin(t, faults.Fault{Needs: faults.Proxies, Prepare: func(tr *faults.Trial) {
		if withURL {
			tr.Set("REDIAL_RESULTS_URL", producer.URL)
		}
	}}, 1)
	e.redial, e.redis = e.Instances[0], faults.Client(t, e.Redis)
	e.merchant = rig.NewMerchant(t, func(_ http.ResponseWriter, r *http.Request, _ rig.Call) {
		select {
		case <-e.answer:
		case <-r.Context().Done():
		}
	})
	e.redial.Send(wire.Notification{ID: endingID, NotifyURL: e.merchant.URL})
	e.merchant.Await(1)
	return e
}

func (e *ending) awaitOutbox(count int64) {
	rig.Eventually(e, "the outbox has what is due", func() bool { return e.redis.HLen(e.Context(), e.redial.Key("outbox")).Val() == count })
}

func (e *ending) awaitQueued() { e.Results().Await(endingID, wire.Delivered) }

// In each of these a proxy keeps the next step from taking effect, and the instance is killed once the step before it shows.
var stepsOfAResult = map[string]struct {
	withURL   bool
	state     wire.State
	killAfter func(e *ending)
}{
	"the merchant acknowledges": {true, wire.Delivered, func(e *ending) {
		e.RedisProxy.Stall(func() { close(e.answer); e.KillWithItsTraffic() })
	}},
	"Redis records the end": {false, wire.Delivered, func(e *ending) {
		e.RabbitMQProxy.Stall(func() { close(e.answer); e.awaitOutbox(1); e.KillWithItsTraffic() })
	}},
	"the URL's notification has its record": {true, wire.Delivered, func(e *ending) {
		e.RabbitMQProxy.Stall(func() {
			close(e.answer)
			rig.Eventually(e, "it is pending", func() bool { return e.redis.ZScore(e.Context(), e.redial.Key("totals"), "results").Val() == 1 })
			e.KillWithItsTraffic()
		})
	}},
	"the result is published": {false, wire.Delivered, func(e *ending) {
		e.RabbitMQProxy.DropReplies(func() { close(e.answer); e.awaitQueued(); e.KillWithItsTraffic() })
	}},
	"the result leaves the outbox": {true, wire.Delivered, func(e *ending) {
		close(e.answer)
		e.awaitQueued()
		e.awaitOutbox(0)
		e.KillWithItsTraffic()
	}},
	"an operator's cancel is recorded": {true, wire.Cancelled, func(e *ending) {
		e.RabbitMQProxy.Stall(func() { e.redial.Cancel(endingID); e.KillWithItsTraffic() })
	}},
}

// judge waits until nothing is left to hand on, and requires one and the same result at each destination.
func (e *ending) judge(state wire.State, withURL bool) {
	first := e.Results().Await(endingID, state)
	if withURL {
		e.atURL.Await(endingID, state)
	}
	e.redial.Status("no result is left", func(status wire.Status) bool {
		return *status.Results == wire.ResultBacklog{Limit: status.Results.Limit}
	})
	heard := slices.Concat(e.Results().Of(endingID), e.atURL.Of(endingID))
	if slices.ContainsFunc(heard, func(result wire.Result) bool { return result.ResultID != first.ResultID }) {
		e.Errorf("the producer heard %+v", heard)
	}
}

func TestAKillAfterAnyStepOfAResultLosesNothingAndKeepsItsID(t *testing.T) {
	t.Parallel()
	for name, step := range stepsOfAResult {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := newEnding(t, step.withURL)
			step.killAfter(e)
			e.merchant.Answer(acknowledge)
			e.redial.Start()
			e.judge(step.state, step.withURL)
		})
	}
}

// The message is acknowledged only after the result's confirm, so it is still there to bring the notification back.
func TestAResultThatRedisLosesFromItsOutboxComesAgainWithTheSameID(t *testing.T) {
	t.Parallel()
	e := newEnding(t, false)
	stepsOfAResult["the result is published"].killAfter(e)
	e.EmptyRedis()
	e.redial.Start()
	rig.Eventually(t, "it has come twice", func() bool { return len(e.Results().Of(endingID)) == 2 })
	e.judge(wire.Delivered, false)
}

func TestWhatEndsWhileTheBrokerIsAwayHasItsResultOnceThatIsBack(t *testing.T) {
	t.Parallel()
	e := newEnding(t, true)
	e.RabbitMQProxy.Cut(func() {
		awaitUnready(e.Trial)
		close(e.answer)
		e.redial.Reaches(endingID, wire.Delivered)
		e.awaitOutbox(1)
	})
	e.judge(wire.Delivered, true)
}
