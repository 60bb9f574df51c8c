//go:build chaos

package chaos

import (
	"net/http"
	"testing"
	"time"

	"github.com/redial-notifier/redial/internal/e2e/faults"
	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/internal/localstack"
	"github.com/redial-notifier/redial/notifier/wire"
)

var (
	acknowledge = rig.Status(http.StatusOK, "")
	refuse      = rig.Status(http.StatusInternalServerError, "")
)

func hang(_ http.ResponseWriter, r *http.Request, _ rig.Call) { <-r.Context().Done() }

func connect(t *testing.T, redial *rig.Redial) *rig.Broker {
	return rig.Connect(t, redial.Env["REDIAL_RABBITMQ_URLS"], redial.Namespace())
}

// underAlarm has a node block its publishers until during returns.
func underAlarm(t *testing.T, node *localstack.RabbitMQ, during func()) {
	_, err := node.Control(t.Context(), "set_vm_memory_high_watermark", "0.000001")
	rig.Check(t, err)
	during()
	_, err = node.Control(t.Context(), "set_vm_memory_high_watermark", "0.4")
	rig.Check(t, err)
}

// The alarm holds up a message on its way back into a tier, until long after it should have surfaced for the last time.
func TestWhatIsCancelledUnderABrokerAlarmIsNeverSent(t *testing.T) {
	t.Parallel()
	for name, delay := range map[string]time.Duration{"parked for a paused host": 0, "on a hop of its delay": 20 * time.Second} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			redial, merchant := rig.New(t, "retention.finished = '5s'\nrecovery.grace = '2s'"), rig.NewMerchant(t, acknowledge)
			node, client := faults.GiveRabbitMQ(t, redial), faults.GiveRedis(t, redial)
			redial.Start().SetPaused(merchant.Host, true) // for the delayed too, in case the alarm is slow to raise
			ids := redial.SendMany(50, wire.Notification{NotifyURL: merchant.URL, Delay: wire.Duration(delay)})
			due, broker := time.Now().Add(delay), connect(t, redial)

			underAlarm(t, node, func() {
				rig.Eventually(t, "a publish is held up", func() bool { return !redial.Ready() })
				rig.Eventually(t, "the messages have left their tier", func() bool { return broker.Depth("delay.5s") == 0 })
				redial.Cancel(ids...)
				time.Sleep(max(time.Until(due), 0) + 10*time.Second) // past the retention, the parking and the grace
			})
			redial.SetPaused(merchant.Host, false)

			faults.AwaitNothingStored(t, redial, client)
			faults.AwaitWorkers(t, redial)
			if calls := len(merchant.Calls()); calls > 0 {
				t.Errorf("%d of %d cancelled notifications were sent", calls, len(ids))
			}
		})
	}
}

// Held notifications are delivered from their line while the alarm holds up their messages, which must not bring them back later.
var alarmUnderShortRetention = faults.Fault{
	Name: "RabbitMQ: memory alarm under a retention of 3s", Needs: faults.OwnRabbitMQ,
	Prepare: func(tr *faults.Trial) { tr.Set("REDIAL_RETENTION_FINISHED", "3s") },
	Strike: func(tr *faults.Trial) {
		tr.Instances[0].SetPaused(tr.MerchantHost(), true)
		tr.Instances[0].Status("some are held", func(status wire.Status) bool { return status.Held-status.Followers >= 50 })
		underAlarm(tr.T, tr.RabbitMQ, func() {
			tr.AwaitRefusal()
			time.Sleep(5 * time.Second) // the parked messages come round
			tr.Instances[0].SetPaused(tr.MerchantHost(), false)
			tr.AwaitServed()
			time.Sleep(8 * time.Second) // past the retention, the parking and the grace
		})
	},
}
