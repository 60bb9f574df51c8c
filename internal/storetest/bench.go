// Package storetest gives the tests of store, ledger and scripts a real Redis, and the steps that bring a record to any state.
package storetest

import (
	"context"
	"crypto/rand"
	"log"
	"os"
	"testing"
	"testing/fstest"
	"time"

	"github.com/redis/go-redis/v9"
	"go.uber.org/goleak"

	"github.com/redial-notifier/redial/internal/ledger"
	"github.com/redial-notifier/redial/internal/localstack"
	"github.com/redial-notifier/redial/internal/scripts"
	"github.com/redial-notifier/redial/store"
)

// Shared is the server of every test that does not need its own.
var Shared *localstack.Redis

// Main starts the shared server, runs the tests, and fails the run if a goroutine is left behind.
func Main(m *testing.M) {
	dir, err := os.MkdirTemp("", "redial-store")
	if err == nil {
		Shared, err = localstack.StartRedis(context.Background(), dir)
	}
	if err != nil {
		log.Fatal(err)
	}
	goleak.VerifyTestMain(stopping{m})
}

// stopping ends the server before goleak looks.
type stopping struct{ *testing.M }

func (s stopping) Run() int {
	defer func() { _ = os.RemoveAll(Shared.Dir) }()
	defer Shared.Kill()
	return s.M.Run()
}

// Bench is a store in a namespace of its own, whose helpers fail the test on an error.
type Bench struct {
	*store.Store
	ledger.Ledger
	Client redis.UniversalClient // reaches Redis as an outsider does
	Prefix string
	T      Tester
	Ctx    context.Context

	grace time.Duration
}

// NewBench runs the test in parallel, on the shared server.
func NewBench(t *testing.T) Bench {
	t.Parallel()
	return OpenBench(t, store.Options{URL: Shared.URL(), Grace: time.Minute})
}

// OpenBench makes up a namespace unless the options have one.
func OpenBench(t Tester, options store.Options) Bench {
	if options.Namespace == "" {
		options.Namespace = rand.Text()
	}
	s := Must(store.Open(options))
	t.Cleanup(s.Close)
	return Bench{Store: s, Ledger: ledger.New(s), Client: s.Runner().Client, Prefix: s.Runner().Prefix, T: t, Ctx: t.Context(), grace: options.Grace}
}

// NewBenchAtFormat2 is NewBench with no grace, for a test of what needs format 2.
func NewBenchAtFormat2(t *testing.T) Bench {
	t.Parallel()
	b := OpenBench(t, store.Options{URL: Shared.URL()})
	Must(b.Format.Raise(b.Ctx, 2))
	return b
}

// SettleIn raises the format to 2, and makes the heartbeats that show that Redis has not just lost its data.
func (b Bench) SettleIn() {
	Must(b.Format.Raise(b.Ctx, 2))
	for beat := range int64(3) {
		Must(b.Beat(b.Ctx, store.Heartbeat{Name: "settling", Beat: beat + 1, Reads: 2}))
	}
}

// PrivateRedis is for a test that changes the whole server.
func PrivateRedis(t *testing.T, arguments ...string) *localstack.Redis {
	t.Parallel()
	server := Must(localstack.StartRedis(t.Context(), t.TempDir(), arguments...))
	t.Cleanup(func() { server.Kill() })
	return server
}

// NewScript makes a script that may use the libraries that change records.
func NewScript(body string) *scripts.Script {
	return scripts.New(fstest.MapFS{"lua/test.lua": {Data: []byte(body)}}, "test", scripts.ChangingRecords...)
}

// Keys lists the keys of the namespace.
func (b Bench) Keys() []string { return Must(b.Client.Keys(b.Ctx, b.Prefix+"*").Result()) }

// Empty is FLUSHALL for one namespace.
func (b Bench) Empty() { Must(b.Client.Del(b.Ctx, append(b.Keys(), b.Prefix)...).Result()) }

// Now reads Redis's clock.
func (b Bench) Now() int64 { return Must(b.Client.Time(b.Ctx).Result()).UnixMilli() }

// Tombstones counts the namespace's tombstones.
func (b Bench) Tombstones() (count int64) {
	for _, key := range Must(b.Client.Keys(b.Ctx, b.Prefix+"t:*").Result()) {
		count += Must(b.Client.HLen(b.Ctx, key).Result())
	}
	return count
}
