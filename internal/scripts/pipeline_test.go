package scripts_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/redial-notifier/redial/internal/scripts"
	. "github.com/redial-notifier/redial/internal/storetest"
	"github.com/redial-notifier/redial/store"
)

func TestMain(m *testing.M) { Main(m) }

var (
	idleScript     = NewScript("return reply({})")
	documentScript = NewScript("return read_document(input, document_size(input))")
)

// together has the runs that queue starts share a call, by keeping the pipeline in a round trip meanwhile.
func together(b Bench, queue func()) {
	other := redis.NewClient(b.Client.(*redis.Client).Options())
	defer func() { _ = other.Close() }()
	Must(other.Do(b.Ctx, "CLIENT", "PAUSE", 60_000, "WRITE").Result())
	scripts.Start(b.Ctx, b.Runner(), idleScript, "")
	queue()
	Must(other.ClientUnpause(b.Ctx).Result())
}

func TestRunsThatShareACallSeeEachOtherAndFailAlone(t *testing.T) {
	b := OpenBench(t, store.Options{URL: PrivateRedis(t).URL()})
	Must(b.Client.Set(b.Ctx, b.Prefix+"r:newer", "\x91\x02", 0).Result())
	var waits []func() (store.Result, error)
	together(b, func() {
		for _, id := range []string{"c", "newer", "b", "c", "a", "over"} {
			waits = append(waits, b.Accept(b.Ctx, store.Acceptance{Record: Sample(id), MaxPending: 3}))
		}
	})
	var got []string
	for _, wait := range waits {
		result, err := wait()
		got = append(got, fmt.Sprint(result.Verdict, " ", result.Record.Queued, " ", errors.Is(err, store.ErrNewerFormat)))
	}
	Equal(t, "verdict, queued, refused", got, []string{"accepted false false", " false true", "accepted false false",
		"repeated false false", "accepted false false", "full false false"})
	Must(b.Client.Del(b.Ctx, b.Prefix+"r:newer").Result())
	oldestFirst := b.Page(store.Scan{Limit: 9})
	slices.Reverse(oldestFirst)
	Equal(t, "order of creation", oldestFirst, []string{"c", "b", "a"})
	b.Audit()
}

func TestLargeRepliesTakeSeveralCallsAndAllArrive(t *testing.T) {
	b := OpenBench(t, store.Options{URL: PrivateRedis(t).URL()})
	record := Sample("a")
	record.Body = make([]byte, 1<<20)
	b.Submit(record, 0)
	Must(b.Client.ConfigResetStat(b.Ctx).Result())
	const reads = 12
	var requests []*scripts.Request
	together(b, func() {
		for range reads {
			requests = append(requests, scripts.Start(b.Ctx, b.Runner(), documentScript, "a"))
		}
	})
	for _, r := range requests {
		Equal(t, "a whole reply", len(Must(r.Await())) > len(record.Body), true)
	}
	Equal(t, "at most two bodies in a call", scriptCalls(b) >= reads/2, true)
}

func TestNotesOfQueuedVersionsRideWithTheNextChangeAndCostNoScript(t *testing.T) {
	b := OpenBench(t, store.Options{URL: PrivateRedis(t).URL()})
	for _, id := range []string{"a", "b"} {
		b.Gives(store.Accepted)(b.Accept(b.Ctx, store.Acceptance{Record: Sample(id)})())
	}
	queued := func(id string) bool { return Must(b.Read(b.Ctx, store.Read{ID: id})).Record.Queued }
	b.QueuedLater(Must(b.Read(b.Ctx, store.Read{ID: "a"})).Record.Version)
	Equal(t, "queued before any change", queued("a"), false)

	Must(b.Client.ConfigResetStat(b.Ctx).Result())
	Equal(t, "queued, as its repeat finds it", b.Gives(store.Repeated)(b.Accept(b.Ctx, store.Acceptance{Record: Sample("a")})()).Queued, true)
	Equal(t, "script calls", scriptCalls(b), 1)
	Equal(t, "the other is queued", queued("b"), false)
	b.Audit()
}

func scriptCalls(b Bench) (calls int) {
	Must(fmt.Sscanf(Must(b.Client.InfoMap(b.Ctx, "commandstats").Result())["Commandstats"]["cmdstat_evalsha"], "calls=%d", &calls))
	return calls
}

func TestABurstIsCreatedInTheOrderOfItsCalls(t *testing.T) {
	b := NewBench(t)
	var waits []func() (store.Result, error)
	var want []string
	for i := range 3 * scripts.MaxPipeline {
		waits, want = append(waits, b.Accept(b.Ctx, store.Acceptance{Record: Sample(fmt.Sprint(i))})), append(want, fmt.Sprint(i))
	}
	for i, wait := range waits {
		Equal(t, "the answer's id", b.Gives(store.Accepted)(wait()).ID, want[i])
	}
	slices.Reverse(want)
	Equal(t, "ids", b.Page(store.Scan{Limit: 200}), want)
}
