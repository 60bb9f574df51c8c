package faults

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/internal/localstack"
)

// AwaitInfo waits until a server's INFO or CLUSTER INFO has a text.
func AwaitInfo(t testing.TB, server *localstack.Redis, want string) {
	client := Client(t, server)
	rig.Eventually(t, "Redis says "+want, func() bool {
		return strings.Contains(client.Info(t.Context()).Val()+client.ClusterInfo(t.Context()).Val(), want)
	})
}

// StartSentinels gives a master a replica and three Sentinels, and returns the value for redis.url.
func StartSentinels(t testing.TB, master *localstack.Redis) string {
	AwaitInfo(t, StartRedis(t, "--replicaof", "127.0.0.1", strconv.Itoa(master.Port)), "master_link_status:up")
	var addresses []string
	for range 3 {
		file := filepath.Join(t.TempDir(), "sentinel.conf")
		rig.Check(t, os.WriteFile(file, fmt.Appendf(nil, "sentinel monitor main 127.0.0.1 %d 2\n"+
			"sentinel down-after-milliseconds main 2000\nsentinel failover-timeout main 5000\n", master.Port), 0o600))
		server := StartRedis(t, file, "--sentinel")
		addresses = append(addresses, localstack.Loopback(server.Port))
		defer AwaitInfo(t, server, "slaves=1,sentinels=3")
	}
	return fmt.Sprintf("redis://%s?master_name=main&addr=%s&addr=%s", addresses[0], addresses[1], addresses[2])
}
