//go:build chaos

package chaos

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

func TestANotificationThatKeepsFreezingItsWorkerIsSetAside(t *testing.T) {
	t.Parallel()
	redial, merchant := rig.New(t, `profiles.default.timeout = "3s"`).Start(), rig.NewMerchant(t, hang)
	id := redial.Send(wire.Notification{NotifyURL: merchant.URL})
	for attempt := 1; attempt <= 10; attempt++ {
		merchant.Await(attempt)
		redial.Signal(syscall.SIGSTOP)
		time.Sleep(4 * time.Second) // past the timeout, and within the lease
		redial.Signal(syscall.SIGCONT)
	}
	record := redial.Record(id, "is exhausted, or tried again", func(record wire.Record) bool { return record.State == wire.Exhausted || record.Attempts > 10 })
	if record.State != wire.Exhausted || record.Rung != 0 || !strings.Contains(record.LastError, "interrupted during 10 attempts") || len(merchant.Calls()) != 10 {
		t.Errorf("after %d requests it is %s on rung %d: %s", len(merchant.Calls()), record.State, record.Rung, record.LastError)
	}
}
