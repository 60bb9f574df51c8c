package store_test

import (
	"context"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/redial-notifier/redial/internal/localstack"
	. "github.com/redial-notifier/redial/internal/storetest"
	"github.com/redial-notifier/redial/internal/testproxy"
	"github.com/redial-notifier/redial/store"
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
		_, err := store.Open(store.Options{Mode: c.mode, URL: c.url})
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s %s: %v, want %s", c.mode, c.url, err, c.want)
		}
	}
}

func TestScriptsAreSentAgainAfterAScriptFlush(t *testing.T) {
	b := OpenBench(t, store.Options{URL: PrivateRedis(t).URL()})
	for _, id := range []string{"a", "b"} {
		Must(b.Client.ScriptFlush(b.Ctx).Result())
		waits := make([]func() (store.Result, error), 20)
		for i := range waits {
			waits[i] = b.Accept(b.Ctx, store.Acceptance{Record: Sample(id + strings.Repeat("+", i))})
		}
		for _, wait := range waits {
			Equal(t, "state", b.Attempt(b.Gives(store.Accepted)(wait()), "acknowledged", false).State, store.Delivered)
		}
	}
}

func TestOutOfMemoryRefusesOnlyAcceptance(t *testing.T) {
	b := OpenBench(t, store.Options{URL: PrivateRedis(t).URL()})
	record := b.Submit(Sample("a"), 0)
	Must(b.Client.ConfigSet(b.Ctx, "maxmemory", "1").Result())
	Must(b.Client.ScriptFlush(b.Ctx).Result())
	if _, err := b.Accept(b.Ctx, store.Acceptance{Record: Sample("b")})(); err == nil || !strings.Contains(err.Error(), "OOM") {
		t.Fatalf("accept: %v", err)
	}
	Equal(t, "records", b.Page(store.Scan{Limit: 9}), []string{"a"})
	b.Gives(store.Done)(b.Operate(b.Ctx, Retry(b.Attempt(record, "status", false).ID)))
	b.Attempt(b.Record("a"), "acknowledged", false)
	b.SweepAll(0)
	Equal(t, "keys", b.Keys(), nil)
	b.MakeOverdue("restored", 0)
	Must(b.Beat(b.Ctx, store.Heartbeat{Name: "one", Beat: 1}))
	Equal(t, "pending", Must(b.Summary(b.Ctx)).Counts[store.Pending], 1)
}

func TestCallsFailWhileRedisIsAwayAndItsRecordsOutliveAKill(t *testing.T) {
	// Under everysec, Redis answers before it writes while the disk is busy, and a kill then loses what it has answered.
	server := PrivateRedis(t, "--appendfsync", "always")
	b := OpenBench(t, store.Options{URL: server.URL()})
	record := b.Submit(Sample("a"), 0)
	fails := func(when string, patience time.Duration) {
		ctx, cancel := context.WithTimeout(b.Ctx, patience)
		defer cancel()
		if _, err := b.Summary(ctx); err == nil || !strings.HasPrefix(err.Error(), "Redis: ") {
			t.Fatalf("%s: %v", when, err)
		}
	}
	server.Signal(syscall.SIGSTOP)
	fails("frozen", 50*time.Millisecond)
	server.Kill()
	fails("killed", time.Hour)
	Equal(t, "restart", server.Restart(b.Ctx), nil)
	Eventually(t, "Redis answers", func() bool { _, err := b.Summary(b.Ctx); return err == nil })
	Equal(t, "record", b.Record("a"), record)
	b.Close()
	fails("closed", time.Hour)
}

func TestAnAcceptanceWhoseReplyIsLostIsRepeatedAndStillAccepted(t *testing.T) {
	direct := NewBench(t)
	proxy := testproxy.Start(t, localstack.Loopback(Shared.Port))
	b := OpenBench(t, store.Options{URL: "redis://" + proxy.Address, Namespace: strings.Trim(direct.Prefix, "{}:")})
	b.Submit(Sample("first"), 0) // connects, and loads the script

	heal := proxy.DropReplies()
	wait := b.Accept(b.Ctx, store.Acceptance{Record: Sample("a")})
	Eventually(t, "the script has run", func() bool { return len(direct.Page(store.Scan{Limit: 9})) == 2 })
	heal() // closes the connection whose reply it dropped
	Equal(t, "version", b.Gives(store.Accepted)(wait()).Version, direct.Record("a").Version)
}

// clusterNode returns the arguments that make a server the node of a cluster.
func clusterNode() []string {
	return []string{"--cluster-enabled", "yes", "--cluster-port", strconv.Itoa(localstack.FreePort()), "--cluster-announce-ip", "127.0.0.1"}
}

func takeEverySlot(b Bench) {
	Must(b.Client.ClusterAddSlotsRange(b.Ctx, 0, 16383).Result())
	Eventually(b.T, "the cluster is up", func() bool {
		return strings.Contains(Must(b.Client.ClusterInfo(b.Ctx).Result()), "cluster_state:ok")
	})
}

func TestAClusterLetsTheScriptsReachEveryKeyOfTheNamespace(t *testing.T) {
	server := PrivateRedis(t, clusterNode()...)
	takeEverySlot(OpenBench(t, store.Options{URL: server.URL()}))
	b := OpenBench(t, store.Options{URL: "redis://" + localstack.Loopback(server.Port), Mode: "cluster"})
	Equal(t, "state", b.Attempt(b.Attempt(b.Submit(Sample("a"), 0), "status", false), "status", true).State, store.Exhausted)
	Equal(t, "warnings", Must(b.Warnings(b.Ctx)), nil)
	b.Audit()
}
