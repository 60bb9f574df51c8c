//go:build chaos

package chaos

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/redial-notifier/redial/internal/e2e/faults"
	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

// sharedBatch is one batch on its way through an instance. Every fourth of its notifications hangs at its first request.
// So whichever of them come to share a message, some slow one has neighbours.
type sharedBatch struct {
	*faults.Trial
	redial        *rig.Redial
	broker        *rig.Broker
	merchant      *rig.Merchant
	notifications []wire.Notification
	slow          []string
}

const batchSize, slowInBatch = 40, 10

func newSharedBatch(t *testing.T) *sharedBatch {
	tr := faults.Begin(t, faults.Fault{Needs: faults.Proxies, Prepare: func(tr *faults.Trial) {
		// Neither must run out before the kill. With this timeout a slow part is parked in the 30s tier.
		tr.Set("REDIAL_PROFILES_DEFAULT_TIMEOUT", "20s")
		tr.Set("REDIAL_RECOVERY_GRACE", "10s")
		tr.Set("REDIAL_PROFILES_DEFAULT_LADDER", "0s,30s") // so that tier is declared before a proxy drops any reply
	}}, 1)
	b := &sharedBatch{Trial: tr, redial: tr.Instances[0], broker: tr.Broker()}
	b.merchant = rig.NewMerchant(t, func(w http.ResponseWriter, r *http.Request, call rig.Call) {
		if slices.Contains(b.slow, call.ID) {
			hang(w, r, call)
		}
	})
	for i := range batchSize {
		id := fmt.Sprint("part-", i)
		b.notifications = append(b.notifications, wire.Notification{ID: id, NotifyURL: b.merchant.URL, Body: "body of " + id})
		if i%(batchSize/slowInBatch) == 0 {
			b.slow = append(b.slow, id)
		}
	}
	return b
}

// submit requires the same status for each notification.
func (b *sharedBatch) submit(status int) {
	results, err := b.redial.API.SendBatch(b.Context(), b.notifications)
	if err != nil || slices.ContainsFunc(results, func(result wire.BatchResult) bool { return result.Status != status }) {
		b.Fatalf("not all got %d: %+v, %v", status, results, err)
	}
}

// submitAndAwaitQuick returns once only the slow ones are still pending, with their requests in flight.
func (b *sharedBatch) submitAndAwaitQuick() {
	b.submit(http.StatusAccepted)
	b.merchant.Await(batchSize)
	redis := faults.Client(b, b.Redis)
	rig.Eventually(b, "the quick ones are delivered", func() bool {
		return redis.ZCard(b.Context(), b.redial.Key("state:pending")).Val() == slowInBatch
	})
}

// awaitSlowRecordChange waits until Redis notes that a slow part is to be parked, as nothing else changes one during its request.
func (b *sharedBatch) awaitSlowRecordChange() {
	redis := faults.Client(b, b.Redis)
	read := func() (records []string) {
		for _, id := range b.slow {
			records = append(records, redis.Get(b.Context(), b.redial.Key("r:"+id)).Val())
		}
		return records
	}
	before := read()
	rig.Eventually(b, "a slow part is about to be parked", func() bool { return !slices.Equal(read(), before) || b.broker.Depth("delay.30s") > 0 })
}

func (b *sharedBatch) awaitParked() {
	rig.Eventually(b, "a slow part is parked", func() bool { return b.broker.Depth("delay.30s") > 0 })
}

// awaitLetGo waits until the only messages in hand are those of the slow ones that shared none, and so were not parked.
func (b *sharedBatch) awaitLetGo() {
	b.awaitParked()
	rig.Eventually(b, "every shared message is acknowledged", func() bool {
		line := fmt.Sprintf("%s.ready\t%d\n", b.redial.Namespace(), slowInBatch-b.broker.Depth("delay.30s"))
		return strings.Contains(control(b.Trial, b.RabbitMQ, "list_queues", "name", "messages"), line)
	})
}

// In each of these a proxy keeps the next step from taking effect, and the instance is killed once the step before it shows.
var stepsOfASharedMessage = []struct {
	name      string
	accepted  bool
	killAfter func(b *sharedBatch)
}{
	{"the records are made", false, func(b *sharedBatch) {
		b.RabbitMQProxy.Stall(func() { b.submit(http.StatusServiceUnavailable); b.KillWithItsTraffic() })
	}},
	{"the message is published", false, func(b *sharedBatch) {
		b.RabbitMQProxy.DropReplies(func() { b.submit(http.StatusServiceUnavailable); b.KillWithItsTraffic() })
		rig.Eventually(b, "a shared message is back in the queue", func() bool {
			return slices.ContainsFunc(b.broker.Bodies("ready"), func(body string) bool { return strings.HasPrefix(body, `{"format":2,`) })
		})
	}},
	{"the quick parts are settled", true, func(b *sharedBatch) {
		b.submitAndAwaitQuick()
		b.RedisProxy.Stall(b.KillWithItsTraffic)
	}},
	{"Redis notes the parking", true, func(b *sharedBatch) {
		b.submitAndAwaitQuick()
		b.RabbitMQProxy.Stall(func() { b.awaitSlowRecordChange(); b.KillWithItsTraffic() })
	}},
	{"a slow part is parked", true, func(b *sharedBatch) {
		b.submitAndAwaitQuick()
		b.RabbitMQProxy.DropReplies(func() { b.awaitParked(); b.KillWithItsTraffic() })
	}},
	{"the message is acknowledged", true, func(b *sharedBatch) {
		b.submitAndAwaitQuick()
		b.awaitLetGo()
		b.KillWithItsTraffic()
	}},
}

func TestAKillAfterAnyStepOfASharedMessageLosesNothingAndRepeatsOnlyWhatWasInFlight(t *testing.T) {
	t.Parallel()
	for _, step := range stepsOfASharedMessage {
		t.Run(step.name, func(t *testing.T) {
			t.Parallel()
			b := newSharedBatch(t)
			step.killAfter(b)
			b.merchant.Answer(acknowledge)
			b.redial.Start()
			for _, sent := range b.notifications {
				want := 1
				if step.accepted && slices.Contains(b.slow, sent.ID) {
					want = 2
				}
				record := b.redial.Reaches(sent.ID, wire.Delivered)
				if calls := b.merchant.Calls(sent.ID); len(calls) != want || calls[want-1].Body != sent.Body || record.Rung != 0 {
					t.Errorf("%s ended on rung %d after %+v, where %d requests were due", sent.ID, record.Rung, calls, want)
				}
			}
		})
	}
}

func TestASlowPartHasASecondCopyAfterEveryStep(t *testing.T) {
	t.Parallel()
	for _, step := range stepsOfASharedMessage {
		if !step.accepted {
			continue
		}
		t.Run(step.name, func(t *testing.T) {
			t.Parallel()
			b := newSharedBatch(t)
			step.killAfter(b)
			b.EmptyRedis()
			b.merchant.Answer(acknowledge)
			b.redial.Start()
			for _, id := range b.slow {
				b.redial.Reaches(id, wire.Delivered)
			}
		})
	}
}
