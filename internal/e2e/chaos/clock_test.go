//go:build chaos

package chaos

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redial-notifier/redial/internal/e2e/faults"
	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/internal/localstack"
	"github.com/redial-notifier/redial/notifier/wire"
)

// giveRedisWithClock points an instance at a Redis under libfaketime, and returns what sets that one process's clock off the machine's.
func giveRedisWithClock(t *testing.T, redial *rig.Redial) (setOffset func(time.Duration)) {
	library, err := exec.Command("faketime", "-m", "-f", "+0", "printenv", "LD_PRELOAD").Output()
	rig.Check(t, err)
	// An ordinary server shows where the program is, and then gives up its port.
	server := faults.StartRedis(t)
	client, offsetFile := faults.Client(t, server), filepath.Join(server.Dir, "offset")
	info, err := client.InfoMap(t.Context(), "server").Result()
	rig.Check(t, err)
	server.Kill()

	writeOffset := func(offset time.Duration) {
		rig.Check(t, os.WriteFile(offsetFile+".new", fmt.Appendf(nil, "%+d\n", int(offset.Seconds())), 0o600))
		rig.Check(t, os.Rename(offsetFile+".new", offsetFile))
	}
	writeOffset(0)
	command := exec.Command(info["Server"]["executable"], "--bind", "127.0.0.1", "--port", strconv.Itoa(server.Port), "--dir", server.Dir, "--appendonly", "yes")
	// The C library's allocator is put before jemalloc, which reads the clock while libfaketime is starting, and hangs.
	command.Env = []string{"LD_PRELOAD=" + strings.TrimSpace(string(library)) + " libc.so.6",
		"FAKETIME_TIMESTAMP_FILE=" + offsetFile, "FAKETIME_NO_CACHE=1", "FAKETIME_DONT_FAKE_MONOTONIC=1"}
	server.Process, err = localstack.Spawn(command, filepath.Join(server.Dir, "log"))
	rig.Check(t, err)
	rig.Check(t, server.Await(t.Context(), func() error { return client.Ping(t.Context()).Err() }))
	redial.Env["REDIAL_REDIS_URL"] = server.URL()

	return func(offset time.Duration) {
		writeOffset(offset)
		rig.Eventually(t, "Redis's clock has moved", func() bool { return (time.Until(client.Time(t.Context()).Val()) - offset).Abs() < 2*time.Second })
	}
}

func TestARateLimitedHostGoesOnWhenTheClockOfRedisStepsBack(t *testing.T) {
	t.Parallel()
	merchant := rig.NewMerchant(t, acknowledge)
	redial := rig.New(t, fmt.Sprintf("hosts.%q.rate = 10", merchant.Host))
	setOffset := giveRedisWithClock(t, redial)
	backlog := redial.Start().SendMany(100, wire.Notification{NotifyURL: merchant.URL})
	merchant.Await(5)
	if status := redial.Status("a backlog is held", func(status wire.Status) bool { return status.Held > 20 }); rig.Warns(status, "clock") {
		t.Errorf("with a true clock: %q", status.Warnings)
	}

	setOffset(-10 * time.Minute)
	later := redial.SendMany(10, wire.Notification{NotifyURL: merchant.URL})
	merchant.Await(len(later), later...)
	merchant.Await(len(backlog), backlog...)
	redial.AwaitWarning("clock")
	redial.Status("all are recorded", func(status wire.Status) bool { return status.Counts[wire.Delivered] == len(backlog)+len(later) })
	if calls := len(merchant.Calls()); calls != len(backlog)+len(later) {
		t.Errorf("%d requests", calls)
	}

	setOffset(0)
	redial.Status("the warning ends", func(status wire.Status) bool { return !rig.Warns(status, "clock") })
}

// Messages leave their tier on the broker's clock, and so, by Redis's, before they should.
func TestAStepBackOfTheClockIsNotTakenForALossOfMessages(t *testing.T) {
	t.Parallel()
	redial, merchant := rig.New(t, ""), rig.NewMerchant(t, acknowledge)
	setOffset := giveRedisWithClock(t, redial)
	noLoss := func(status wire.Status) bool { return len(status.OneCopy) == 0 }
	redial.Start().SendMany(10, wire.Notification{NotifyURL: merchant.URL, Delay: wire.Duration(9 * time.Second)})
	faults.Throughout(t, redial, 2*time.Second, "no loss is shown while the heartbeat counts them", noLoss)
	setOffset(-10 * time.Minute)
	faults.Throughout(t, redial, 15*time.Second, "no loss is shown", noLoss)
}
