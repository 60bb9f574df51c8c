//go:build chaos

package chaos

import (
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/redial-notifier/redial/internal/e2e/faults"
	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

var redialFaults = []faults.Fault{
	{Name: "Redial: kill -9 of one of two", Needs: faults.Sibling, Repeats: faults.InFlight, Strike: func(tr *faults.Trial) {
		tr.AwaitRequests(1)
		tr.Instances[0].Kill()
		tr.AwaitServed() // by the other alone
		tr.Instances[0].Start()
	}},
	{Name: "Redial: rolling restart", Needs: faults.Sibling, Strike: func(tr *faults.Trial) {
		for _, instance := range tr.Instances {
			tr.Publish(20)
			instance.Stop()
			if instance.Wait() != 0 {
				tr.Errorf("SIGTERM ended it with status %d", instance.Wait())
			}
			instance.Start()
		}
	}},
	{Name: "Redial: SIGSTOP past a lease", Needs: faults.Sibling, Repeats: faults.InFlight, Strike: freeze(faults.Lease + 2*time.Second)},
	{Name: "Redial: SIGSTOP for a request's timeout", Repeats: faults.InFlight, Strike: freeze(faults.Timeout)},
	{Name: "Redial: started without RabbitMQ", Needs: faults.Proxies, Strike: func(tr *faults.Trial) {
		startWithout(tr, tr.RabbitMQProxy, "RabbitMQ")
	}},
	{Name: "Redial: started without Redis", Needs: faults.Proxies, Strike: func(tr *faults.Trial) {
		startWithout(tr, tr.RedisProxy, "Redis")
	}},
}

func freeze(duration time.Duration) func(*faults.Trial) {
	return func(tr *faults.Trial) {
		tr.AwaitRequests(1)
		tr.Instances[0].Signal(syscall.SIGSTOP)
		time.Sleep(duration)
		tr.Instances[0].Signal(syscall.SIGCONT)
	}
}

func startWithout(tr *faults.Trial, proxy faults.Proxy, store string) {
	for _, instance := range tr.Instances {
		instance.Stop()
	}
	proxy.Cut(func() {
		for _, instance := range tr.Instances {
			earlier := len(instance.Log())
			instance.Launch()
			rig.Eventually(tr, "it says what it waits for", func() bool { return strings.Contains(instance.Log()[earlier:], "waiting for "+store) })
		}
		tr.AwaitRefusal()
		if tr.Instances[0].Ready() {
			tr.Errorf("it is ready without %s", store)
		}
	})
}

func TestANotificationThatKeepsKillingItsWorkerIsSetAside(t *testing.T) {
	t.Parallel()
	redial := rig.New(t, `profiles.default.timeout = "2s"`).Start()
	merchant := rig.NewMerchant(t, func(_ http.ResponseWriter, r *http.Request, _ rig.Call) { <-r.Context().Done() })
	id := redial.Send(wire.Notification{NotifyURL: merchant.URL})
	for attempt := 1; attempt <= 10; attempt++ {
		merchant.Await(attempt)
		redial.Kill()
		redial.Start()
	}
	record := redial.Reaches(id, wire.Exhausted)
	if calls := len(merchant.Calls()); calls != 10 || record.Rung != 0 || !strings.Contains(record.LastError, "interrupted during 10 attempts") {
		t.Errorf("after %d requests: %+v", calls, record)
	}
}
