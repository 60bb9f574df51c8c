package store

import (
	"context"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/redial-notifier/redial/internal/localstack"
	"github.com/redial-notifier/redial/internal/testproxy"
)

func TestOpenRefusesBadOptionsWithoutQuotingThePassword(t *testing.T) {
	for _, c := range []struct{ mode, url, want string }{
		{"", "http://user:secret@127.0.0.1", "is not a URL"},
		{"cluster", "redis://user:secret@127.0.0.1:port", "is not a URL"},
		{"sentinel", "redis://user:secret@127.0.0.1:1", "master_name"},
		{"sentinel", "redis://user:secret@127.0.0.1:1?master_name=a&replica_only=true", "only on the master"},
		{"sentinel", "redis://user:secret@127.0.0.1:1?master_name=a&route_randomly=true", "only on the master"},
		{"sentinel", "redis://user:secret@127.0.0.1:1?master_name=a&route_by_latency=true", "only on the master"},
		{"ring", "redis://user:secret@127.0.0.1:1", `"ring"`},
	} {
		_, err := Open(Options{Mode: c.mode, URL: c.url})
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s %s: %v, want %s", c.mode, c.url, err, c.want)
		}
	}
}

func TestScriptsAreSentAgainAfterAScriptFlush(t *testing.T) {
	b := open(t, Options{URL: privateRedis(t).URL()})
	for _, id := range []string{"a", "b"} {
		must(b.client.ScriptFlush(b.ctx).Result())
		waits := make([]func() (Result, error), 20)
		for i := range waits {
			waits[i] = b.Accept(b.ctx, Acceptance{Record: sample(id + strings.Repeat("+", i))})
		}
		for _, wait := range waits {
			equal(t, "state", b.attempt(b.gives(Accepted)(wait()), "acknowledged", false).State, Delivered)
		}
	}
}

func TestOutOfMemoryRefusesOnlyAcceptance(t *testing.T) {
	b := open(t, Options{URL: privateRedis(t).URL()})
	record := b.accept(sample("a"), 0)
	must(b.client.ConfigSet(b.ctx, "maxmemory", "1").Result())
	must(b.client.ScriptFlush(b.ctx).Result())
	if _, err := b.Accept(b.ctx, Acceptance{Record: sample("b")})(); err == nil || !strings.Contains(err.Error(), "OOM") {
		t.Fatalf("accept: %v", err)
	}
	equal(t, "records", b.page(Scan{Limit: 9}), []string{"a"})
	b.gives(Done)(b.Operate(b.ctx, retry(b.attempt(record, "status", false).ID)))
	b.attempt(b.get("a"), "acknowledged", false)
	b.sweep(0)
	equal(t, "keys", b.keys(), nil)
	b.overdue("restored", 0)
	must(b.Beat(b.ctx, Heartbeat{Name: "one", Beat: 1}))
	equal(t, "pending", must(b.Summary(b.ctx)).Counts[Pending], 1)
}

func TestCallsFailWhileRedisIsAwayAndItsRecordsOutliveAKill(t *testing.T) {
	// Under everysec, Redis answers before it writes while the disk is busy, and a kill then loses what it has answered.
	server := privateRedis(t, "--appendfsync", "always")
	b := open(t, Options{URL: server.URL()})
	record := b.accept(sample("a"), 0)
	fails := func(when string, patience time.Duration) {
		ctx, cancel := context.WithTimeout(b.ctx, patience)
		defer cancel()
		if _, err := b.Summary(ctx); err == nil || !strings.HasPrefix(err.Error(), "Redis: ") {
			t.Fatalf("%s: %v", when, err)
		}
	}
	server.Signal(syscall.SIGSTOP)
	fails("frozen", 50*time.Millisecond)
	server.Kill()
	fails("killed", time.Hour)
	equal(t, "restart", server.Restart(b.ctx), nil)
	eventually(t, "Redis answers", func() bool { _, err := b.Summary(b.ctx); return err == nil })
	equal(t, "record", b.get("a"), record)
	b.Close()
	fails("closed", time.Hour)
}

func TestAnAcceptanceWhoseReplyIsLostIsRepeatedAndStillAccepted(t *testing.T) {
	direct := newBench(t)
	proxy := testproxy.Start(t, localstack.Loopback(shared.Port))
	b := open(t, Options{URL: "redis://" + proxy.Address, Namespace: strings.Trim(direct.prefix, "{}:")})
	b.accept(sample("first"), 0) // connects, and loads the script

	heal := proxy.DropReplies()
	wait := b.Accept(b.ctx, Acceptance{Record: sample("a")})
	eventually(t, "the script has run", func() bool { return len(direct.page(Scan{Limit: 9})) == 2 })
	heal() // closes the connection whose reply it dropped
	equal(t, "version", b.gives(Accepted)(wait()).Version, direct.get("a").Version)
}

// clusterNode returns the arguments that make a server the node of a cluster.
func clusterNode() []string {
	return []string{"--cluster-enabled", "yes", "--cluster-port", strconv.Itoa(localstack.FreePort()), "--cluster-announce-ip", "127.0.0.1"}
}

func (b bench) takeEverySlot() {
	must(b.client.ClusterAddSlotsRange(b.ctx, 0, 16383).Result())
	eventually(b.t, "the cluster is up", func() bool {
		return strings.Contains(must(b.client.ClusterInfo(b.ctx).Result()), "cluster_state:ok")
	})
}

func TestAClusterLetsTheScriptsReachEveryKeyOfTheNamespace(t *testing.T) {
	server := privateRedis(t, clusterNode()...)
	open(t, Options{URL: server.URL()}).takeEverySlot()
	b := open(t, Options{URL: "redis://" + localstack.Loopback(server.Port), Mode: "cluster"})
	equal(t, "state", b.attempt(b.attempt(b.accept(sample("a"), 0), "status", false), "status", true).State, Exhausted)
	equal(t, "warnings", must(b.Warnings(b.ctx)), nil)
	b.audit()
}
