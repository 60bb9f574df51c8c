// Package enginetest gives the tests of the engine's parts real servers, and the small parts that every other one uses.
package enginetest

import (
	"context"
	"crypto/rand"
	"flag"
	"log"
	"log/slog"
	"net/netip"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/redis/go-redis/v9"
	"go.uber.org/goleak"

	"github.com/redial-notifier/redial/internal/budget"
	"github.com/redial-notifier/redial/internal/ledger"
	"github.com/redial-notifier/redial/internal/localstack"
	"github.com/redial-notifier/redial/internal/seal"
	"github.com/redial-notifier/redial/internal/webhook"
	"github.com/redial-notifier/redial/notifier/internal/archive"
	"github.com/redial-notifier/redial/notifier/internal/audit"
	"github.com/redial-notifier/redial/notifier/internal/copies"
	"github.com/redial-notifier/redial/notifier/internal/health"
	"github.com/redial-notifier/redial/notifier/internal/settings"
	"github.com/redial-notifier/redial/notifier/internal/slots"
	"github.com/redial-notifier/redial/notifier/internal/telemetry"
	"github.com/redial-notifier/redial/store"
	"github.com/redial-notifier/redial/tiers"
)

var servers *localstack.Stack

// Loopback lets requests reach the mocks.
var Loopback = webhook.Guard{netip.MustParsePrefix("127.0.0.0/8")}

// Main is the whole of a TestMain. It starts the servers, and fails the run if a goroutine is left behind.
func Main(m *testing.M) {
	_ = flag.Set("test.parallel", "8") // these tests mostly wait, so cores are not the limit
	dir, err := os.MkdirTemp("", "redial-engine-")
	if err == nil {
		servers, err = localstack.Start(context.Background(), dir)
	}
	if err != nil {
		log.Fatal(err)
	}
	goleak.VerifyTestMain(withServers{m, dir})
}

// withServers ends the servers before goleak looks.
type withServers struct {
	*testing.M
	dir string
}

func (s withServers) Run() int {
	defer func() { _ = os.RemoveAll(s.dir) }()
	defer servers.Stop()
	defer servers.RabbitMQ.Kill() // quicker than an orderly stop
	return s.M.Run()
}

// World is a namespace of its own on the shared servers. Nothing works in it until a test starts a part.
type World struct {
	*testing.T
	Settings *settings.Current
	Keys     *seal.Ring // is empty
	Store    *store.Store
	Ledger   ledger.Ledger
	Broker   *tiers.Broker
	Redis    *health.Redis
	Archive  *archive.Archive // has no database
	Copies   *copies.Copies
	Slots    *slots.Slots
	Metrics  *telemetry.Metrics
	Tallies  *telemetry.Tallies
	Log      *slog.Logger

	// RawRedis and Channel reach the stores as an outsider does.
	RawRedis *redis.Client
	Channel  *amqp.Channel
}

// New runs the test in parallel. Its default profile has this ladder, and its recovery grace is zero.
func New(t *testing.T, ladder ...time.Duration) *World {
	t.Parallel()
	namespace := rand.Text()
	w := &World{T: t, Settings: &settings.Current{}, Keys: &seal.Ring{}, Slots: slots.New(16, 16<<20), Metrics: telemetry.NewMetrics(),
		Tallies: &telemetry.Tallies{}, Log: slog.New(slog.NewTextHandler(t.Output(), nil))}
	w.Settings.Store(&settings.Settings{Namespace: namespace, Profiles: map[string]*settings.Profile{"default": w.Profile(time.Minute, ladder...)},
		EachHost: settings.HostLimits{Concurrency: 4}, Retention: time.Hour, MaxBodyBytes: 1 << 20, Tiers: tiers.Ladder(ladder).Tiers()})

	w.Store = Must(store.Open(store.Options{Namespace: namespace, URL: servers.Redis.URL()}))
	t.Cleanup(w.Store.Close)
	w.Ledger = ledger.New(w.Store)
	w.Broker = Must(tiers.New(tiers.Options{Namespace: namespace, URLs: []string{servers.RabbitMQ.URL()}, Logger: w.Log,
		Tiers: func() []time.Duration { return w.Settings.Load().Tiers }}))
	w.Start(w.Broker.Run)
	w.Check(w.Broker.Await(t.Context()))
	w.Redis = &health.Redis{Log: w.Log, RetryPause: 10 * time.Millisecond}
	w.Archive = archive.New(nil, w.Store, w.Ledger.Archive, w.Ledger.Heads, w.Log)
	w.Copies = &copies.Copies{Store: w.Store, Repairs: w.Ledger.Repairs, Broker: w.Broker, Archive: w.Archive, Keys: w.Keys, Redis: w.Redis,
		Memory: budget.NewPool(1 << 20), Metrics: w.Metrics, Log: w.Log, MayShare: &atomic.Bool{}}

	w.RawRedis = redis.NewClient(&redis.Options{Addr: localstack.Loopback(servers.Redis.Port)})
	connection := Must(amqp.Dial(servers.RabbitMQ.URL()))
	t.Cleanup(func() { _, _ = w.RawRedis.Close(), connection.Close() })
	w.Channel = Must(connection.Channel())
	return w
}

// Profile returns one that may call loopback, and takes any 2xx as an acknowledgement.
func (w *World) Profile(timeout time.Duration, ladder ...time.Duration) *settings.Profile {
	network := webhook.Network{Guard: Loopback, IdleKept: 4}
	sender := webhook.NewSender(network, timeout, webhook.AckRule{Status: []string{"2xx"}})
	w.Cleanup(sender.CloseIdle)
	return &settings.Profile{Ladder: ladder, Timeout: timeout, ContentType: "application/json", Sender: sender}
}

// Reconfigure puts changed settings in force.
func (w *World) Reconfigure(change func(*settings.Settings)) {
	next := *w.Settings.Load()
	change(&next)
	w.Settings.Store(&next)
}

// Start runs a part until the test ends or stop is called, which waits for it.
func (w *World) Start(run func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { run(ctx) })
	stop = func() { cancel(); running.Wait() }
	w.Cleanup(stop)
	return stop
}

// Instance returns one whose consumers are not running. They acknowledge whatever they are given once they are.
func (w *World) Instance(name string) *health.Instance {
	discard := func(context.Context, tiers.Message) error { return nil }
	return &health.Instance{Name: name, StartedAt: time.Now(), Settings: w.Settings, Keys: w.Keys, Broker: w.Broker, Redis: w.Redis, Archive: w.Archive, Slots: w.Slots,
		IntakeConsumer: w.Broker.Consumer(tiers.Intake, 1, discard), ReadyConsumer: w.Broker.Consumer(tiers.Ready, 1, discard)}
}

// Trail returns an audit trail on the world's Archive as it is now.
func (w *World) Trail() *audit.Trail {
	return audit.New(w.Settings, w.Archive, w.Ledger.AuditBuffer, w.Log)
}
