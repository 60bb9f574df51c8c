package store

import (
	"context"
	"crypto/rand"
	"flag"
	"log"
	"os"
	"reflect"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/redis/go-redis/v9"
	"go.uber.org/goleak"

	"github.com/redial-notifier/redial/internal/localstack"
)

var shared *localstack.Redis

func TestMain(m *testing.M) {
	// The property test is the same on every run, unless these flags are given.
	for name, value := range map[string]string{"seed": "1", "checks": "80", "steps": "120", "nofailfile": "true"} {
		if err := flag.Set("rapid."+name, value); err != nil {
			log.Fatal(err)
		}
	}
	dir, err := os.MkdirTemp("", "redial-store")
	if err == nil {
		shared, err = localstack.StartRedis(context.Background(), dir)
	}
	if err != nil {
		log.Fatal(err)
	}
	goleak.VerifyTestMain(stopping{m})
}

// stopping ends the server before goleak looks.
type stopping struct{ *testing.M }

func (s stopping) Run() int {
	defer func() { _ = os.RemoveAll(shared.Dir) }()
	defer shared.Kill()
	return s.M.Run()
}

const (
	host      = "shop.example"
	otherHost = "new.example"
	hourMS    = int64(time.Hour / time.Millisecond)
	farFuture = int64(1) << 50
)

// tester is what testing.T and rapid.T have in common.
type tester interface {
	Helper()
	Fatalf(format string, arguments ...any)
	Context() context.Context
	Cleanup(func())
}

// bench is a store in a namespace of its own, whose helpers fail the test on an error.
type bench struct {
	*Store
	t   tester
	ctx context.Context
}

func newBench(t *testing.T) bench {
	t.Parallel()
	return open(t, Options{URL: shared.URL(), Grace: time.Minute})
}

func open(t tester, options Options) bench {
	if options.Namespace == "" {
		options.Namespace = rand.Text()
	}
	s := must(Open(options))
	t.Cleanup(s.Close)
	return bench{s, t, t.Context()}
}

// privateRedis is for a test that changes the whole server.
func privateRedis(t *testing.T, arguments ...string) *localstack.Redis {
	t.Parallel()
	server := must(localstack.StartRedis(t.Context(), t.TempDir(), arguments...))
	t.Cleanup(func() { server.Kill() })
	return server
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func equal[T any](t tester, what string, got, want T) {
	t.Helper()
	if reflect.DeepEqual(got, want) { // much the quicker
		return
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.IgnoreUnexported(Event{})); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func eventually(t tester, what string, holds func() bool) {
	t.Helper()
	for tick, deadline := time.Tick(2*time.Millisecond), time.Now().Add(20*time.Second); !holds(); <-tick {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting until %s", what)
		}
	}
}

func sample(id string) Record {
	return Record{Version: Version{ID: id, Digest: "digest of " + id}, Host: host, Profile: "default", Merchant: "m1",
		Reference: "order " + id, Owner: "billing", Document: Document{Head: []byte(`{"head":1}`), Body: []byte("\x00\xff" + id)}}
}

// gives checks a script's verdict, and returns the record that came with it.
func (b bench) gives(want Verdict) func(Result, error) Record {
	return func(result Result, err error) Record {
		b.t.Helper()
		equal(b.t, "verdict", must(result, err).Verdict, want)
		return result.Record
	}
}

// accept leaves a record that is due after wait, and queued.
func (b bench) accept(record Record, wait time.Duration) Record {
	b.t.Helper()
	accepted := b.gives(Accepted)(b.Accept(b.ctx, Acceptance{Record: record, Wait: wait})())
	equal(b.t, "queued", b.Queued(b.ctx, accepted.Version), nil)
	return b.get(record.ID)
}

func (b bench) get(id string) Record {
	b.t.Helper()
	result, _, err := b.Get(b.ctx, id, false)
	return b.gives(Done)(result, err)
}

func (b bench) history(id string) []Event {
	result, events, err := b.Get(b.ctx, id, true)
	b.gives(Done)(result, err)
	return events
}

func leaseOf(record Record) Lease {
	return Lease{Version: record.Version, Token: NewToken(), DurationMS: hourMS}
}

func (b bench) lease(record Record) Lease {
	b.t.Helper()
	lease := leaseOf(record)
	b.gives(Leased)(b.Lease(b.ctx, lease))
	return lease
}

func ending(lease Lease, outcome string, last bool) Finish {
	return Finish{Version: lease.Version, Event: Event{Token: lease.Token, Outcome: outcome}, Last: last}
}

// attempt leases a record and finishes it.
func (b bench) attempt(record Record, outcome string, last bool) Record {
	b.t.Helper()
	return must(b.Finish(b.ctx, ending(b.lease(record), outcome, last))).Record
}

func retry(id string) Operation {
	return Operation{ID: id, Event: Event{Token: NewToken(), Action: "retry", Operator: true, By: "ann"}}
}

func cancel(id string) Operation {
	return Operation{ID: id, Cancel: true, Event: Event{Token: NewToken(), Action: "cancel", Operator: true, By: "ann"}}
}

func retarget(record Record) Operation {
	operation := retry(record.ID)
	record.Host, record.Head = otherHost, []byte("at "+otherHost)
	operation.Retarget, operation.Event.Action = &record, "retarget"
	return operation
}

// newTestScript may use all that the real scripts do.
func newTestScript(body string) *redis.Script {
	return redis.NewScript(assemble(body+"\nreturn reply({})", changingRecords...))
}
