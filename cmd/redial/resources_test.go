package main

import (
	"runtime/debug"
	"testing"

	"github.com/redial-notifier/redial/internal/budget"
)

func TestDescriptorPlanFitsTheLimitOrWarns(t *testing.T) {
	for _, concurrency := range []int{1, 32, 512, 16384} {
		for _, limit := range []int{64, 256, 1024, 2175, 2176, 4096, 65536, 1 << 20} {
			plan := planDescriptors(limit, concurrency)
			if plan.clients < 1 || plan.clients > maxClients || plan.merchants < 1 {
				t.Errorf("limit %d, concurrency %d: %+v", limit, concurrency, plan)
			}
			total := ownDescriptors + descriptorsPerAttempt*concurrency + plan.merchants + plan.clients
			if enough := total <= limit && plan.merchants >= concurrency && plan.clients >= fewestConnections; enough != (plan.warning == "") {
				t.Errorf("limit %d, concurrency %d: %+v takes %d", limit, concurrency, plan, total)
			}
		}
	}
}

func TestMemoryLimitFollowsTheBudgetAndWhatIsRaised(t *testing.T) {
	const mib = 1 << 20
	for _, c := range []struct{ bytesInHand, requestBytes, concurrency, wantMiB int }{
		{budget.Default, 16 * mib, 512, 384}, {budget.Default, mib, 8, 384}, {200 * mib, 16 * mib, 512, 800},
		{12 * mib, 16 * mib, 512, 192}, {budget.Default, 32 * mib, 512, 512}, {budget.Default, 16 * mib, 1024, 512},
	} {
		if got := memoryLimit(c.bytesInHand, c.requestBytes, c.concurrency); got != int64(c.wantMiB)*mib {
			t.Errorf("%+v: got %d MiB", c, got/mib)
		}
	}
}

func TestOperatorsMemoryLimitIsLeftAlone(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(1 << 40))
	for _, c := range []struct {
		variable string
		want     int64
	}{{"1TiB", 1 << 40}, {"", 1 << 30}} {
		t.Setenv("GOMEMLIMIT", c.variable)
		limitMemory(1 << 30)
		if got := debug.SetMemoryLimit(-1); got != c.want {
			t.Errorf("with GOMEMLIMIT=%q the limit is %d, want %d", c.variable, got, c.want)
		}
	}
}
