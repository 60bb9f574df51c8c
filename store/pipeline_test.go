package store

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/redis/go-redis/v9"
)

// together has the runs that queue starts share a call, by keeping the pipeline in a round trip meanwhile.
func (b bench) together(queue func()) {
	other := redis.NewClient(b.client.(*redis.Client).Options())
	defer func() { _ = other.Close() }()
	must(other.Do(b.ctx, "CLIENT", "PAUSE", 60_000, "WRITE").Result())
	b.submit(newMapRequest(b.ctx, queuedScript, ""))
	queue()
	must(other.ClientUnpause(b.ctx).Result())
}

func TestRunsThatShareACallSeeEachOtherAndFailAlone(t *testing.T) {
	b := open(t, Options{URL: privateRedis(t).URL()})
	must(b.client.Set(b.ctx, b.prefix+"r:newer", "\x91\x02", 0).Result())
	var waits []func() (Result, error)
	b.together(func() {
		for _, id := range []string{"c", "newer", "b", "c", "a", "over"} {
			waits = append(waits, b.Accept(b.ctx, Acceptance{Record: sample(id), MaxPending: 3}))
		}
	})
	var got []string
	for _, wait := range waits {
		result, err := wait()
		got = append(got, fmt.Sprint(result.Verdict, " ", result.Record.Queued, " ", errors.Is(err, ErrNewerFormat)))
	}
	equal(t, "verdict, queued, refused", got, []string{"accepted false false", " false true", "accepted false false",
		"repeated false false", "accepted false false", "full false false"})
	must(b.client.Del(b.ctx, b.prefix+"r:newer").Result())
	oldestFirst := b.page(Scan{Limit: 9})
	slices.Reverse(oldestFirst)
	equal(t, "order of creation", oldestFirst, []string{"c", "b", "a"})
	b.audit()
}

func TestLargeRepliesTakeSeveralCallsAndAllArrive(t *testing.T) {
	b := open(t, Options{URL: privateRedis(t).URL()})
	record := sample("a")
	record.Body = make([]byte, 1<<20)
	b.accept(record, 0)
	must(b.client.ConfigResetStat(b.ctx).Result())
	const reads = 12
	var requests []*request
	b.together(func() {
		for range reads {
			requests = append(requests, b.submit(newMapRequest(b.ctx, getScript, Read{ID: "a", MaxBytes: 2 << 20})))
		}
	})
	for _, r := range requests {
		equal(t, "a whole reply", len(must(b.await(r))) > len(record.Body), true)
	}
	equal(t, "at most two bodies in a call", b.scriptCalls() >= reads/2, true)
}

func TestNotesOfQueuedVersionsRideWithTheNextChangeAndCostNoScript(t *testing.T) {
	b := open(t, Options{URL: privateRedis(t).URL()})
	for _, id := range []string{"a", "b"} {
		b.gives(Accepted)(b.Accept(b.ctx, Acceptance{Record: sample(id)})())
	}
	queued := func(id string) bool { return must(b.Read(b.ctx, Read{ID: id})).Record.Queued }
	b.QueuedLater(must(b.Read(b.ctx, Read{ID: "a"})).Record.Version)
	equal(t, "queued before any change", queued("a"), false)

	must(b.client.ConfigResetStat(b.ctx).Result())
	equal(t, "queued, as its repeat finds it", b.gives(Repeated)(b.Accept(b.ctx, Acceptance{Record: sample("a")})()).Queued, true)
	equal(t, "script calls", b.scriptCalls(), 1)
	equal(t, "the other is queued", queued("b"), false)
	b.audit()
}

func (b bench) scriptCalls() (calls int) {
	must(fmt.Sscanf(must(b.client.InfoMap(b.ctx, "commandstats").Result())["Commandstats"]["cmdstat_evalsha"], "calls=%d", &calls))
	return calls
}
