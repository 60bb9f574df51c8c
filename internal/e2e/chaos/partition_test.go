//go:build chaos

package chaos

import (
	"strings"
	"testing"
	"time"

	"github.com/redial-notifier/redial/internal/e2e/faults"
	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

// The other instances forget a silent one, and then remove tombstones without waiting for the messages that it has in hand.
func TestAnInstanceThatIsCutOffFromRedisGivesItsMessagesBack(t *testing.T) {
	t.Parallel()
	tr, merchant := faults.Begin(t, faults.Fault{Needs: faults.Proxies}, 1), rig.NewMerchant(t, acknowledge)
	redial := tr.Instances[0]
	id := redial.Send(wire.Notification{NotifyURL: merchant.URL, Delay: wire.Duration(5 * time.Second)})
	broker := rig.Connect(t, tr.RabbitMQ.URL(), redial.Namespace())
	tr.RedisProxy.Cut(func() {
		rig.Eventually(t, "the message is back in the ready queue", func() bool {
			return broker.Depth("ready") == 1 && strings.Contains(redial.Log(), "gives its messages back")
		})
	})
	redial.Reaches(id, wire.Delivered)
	rig.Eventually(t, "it consumes again", func() bool { return redial.Ready() && broker.Depth("ready") == 0 })
}
