package notifier

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/redial-notifier/redial/internal/budget"
	"github.com/redial-notifier/redial/internal/database"
	"github.com/redial-notifier/redial/internal/ledger"
	"github.com/redial-notifier/redial/notifier/internal/acceptor"
	"github.com/redial-notifier/redial/notifier/internal/archive"
	"github.com/redial-notifier/redial/notifier/internal/audit"
	"github.com/redial-notifier/redial/notifier/internal/copies"
	"github.com/redial-notifier/redial/notifier/internal/deliverer"
	"github.com/redial-notifier/redial/notifier/internal/desk"
	"github.com/redial-notifier/redial/notifier/internal/health"
	"github.com/redial-notifier/redial/notifier/internal/keyring"
	"github.com/redial-notifier/redial/notifier/internal/resealing"
	"github.com/redial-notifier/redial/notifier/internal/results"
	"github.com/redial-notifier/redial/notifier/internal/slots"
	"github.com/redial-notifier/redial/notifier/internal/stored"
	"github.com/redial-notifier/redial/notifier/internal/telemetry"
	"github.com/redial-notifier/redial/notifier/internal/upkeep"
	"github.com/redial-notifier/redial/notifier/internal/wait"
	"github.com/redial-notifier/redial/store"
	"github.com/redial-notifier/redial/tiers"
)

// openStores prepares the clients of RabbitMQ, Redis and the database, which connect later.
func (n *Notifier) openStores() (err error) {
	o := n.options
	brokerRoots, brokerErr := parseRoots("rabbitmq.ca_file", o.RabbitMQCA)
	redisRoots, redisErr := parseRoots("redis.ca_file", o.RedisCA)
	if err := cmp.Or(brokerErr, redisErr); err != nil {
		return err
	}
	var brokerTLS *tls.Config // without one, the URL's own certfile, keyfile and cacertfile are read
	if brokerRoots != nil {
		brokerTLS = &tls.Config{RootCAs: brokerRoots}
	}
	current := n.settings
	n.broker, err = tiers.New(tiers.Options{Namespace: o.Namespace, URLs: o.RabbitMQURLs, Logger: o.Logger,
		Sealer: stored.RejectedSealer{Keys: n.encryptionKeys}, TLS: brokerTLS, Tiers: func() []time.Duration { return current.Load().Tiers },
		Results: func() bool { return current.Load().Results.Queue }})
	if err != nil {
		return fmt.Errorf("rabbitmq.urls: %w", err)
	}
	n.store, err = store.Open(store.Options{Namespace: o.Namespace, URL: o.RedisURL, Mode: o.RedisMode, RootCAs: redisRoots, Grace: o.Grace})
	if err != nil {
		return fmt.Errorf("redis.url: %w", err)
	}
	n.ledger = ledger.New(n.store)
	if o.DatabaseURL == "" {
		return nil
	}
	n.database, err = database.Open(o.DatabaseURL, o.Namespace)
	if err != nil {
		n.store.Close()
		return fmt.Errorf("database.url: %w", err)
	}
	return nil
}

func (n *Notifier) closeStores() {
	n.store.Close()
	if n.database != nil {
		n.database.Close()
	}
}

// buildParts gives each part what it uses, and nothing else.
func (n *Notifier) buildParts() error {
	log := n.options.Logger
	metrics, tallies, tracer := telemetry.NewMetrics(), &telemetry.Tallies{}, telemetry.NewTracer(n.options.Tracing)
	redis := &health.Redis{Log: log, RetryPause: 250 * time.Millisecond}
	memory := budget.Split(cmp.Or(n.options.BytesInHand, budget.Default))
	requestSlots := slots.New(n.options.Concurrency, memory.Requests)
	archived := archive.New(n.database, n.store, n.ledger.Archive, n.ledger.Heads, log)
	bothCopies := &copies.Copies{Store: n.store, Repairs: n.ledger.Repairs, Broker: n.broker, Archive: archived, Keys: n.encryptionKeys,
		Redis: redis, Memory: budget.NewPool(memory.Reads), Metrics: metrics, Log: log, MayShare: &atomic.Bool{}}

	n.trail = audit.New(n.settings, archived, n.ledger.AuditBuffer, log)
	n.keeper = &keyring.Keeper{Ring: n.signingKeys, Syncer: keyring.NewSyncer(n.signingKeys, n.ledger.SigningKeys, archived),
		Settings: n.settings, Archive: archived, Trail: n.trail}
	reporter := results.New(n.settings, n.encryptionKeys, n.ledger.Outbox, n.broker, log)
	n.acceptor = acceptor.New(acceptor.Needs{Settings: n.settings, Store: n.store, Broker: n.broker, Copies: bothCopies,
		Results: reporter, Metrics: metrics, Tracer: tracer, KnowsPeers: n.knowsPeers})
	reporter.Intake = n.acceptor // a result for a URL is a notification, and a rejected notification has a result
	predecessorEnded := wait.NewSignal()
	n.deliverer = deliverer.New(deliverer.Needs{Settings: n.settings, Store: n.store, Lines: n.ledger.Lines, Redis: redis, Broker: n.broker,
		Copies: bothCopies, ReportResult: reporter.Report, PredecessorEnded: predecessorEnded.Send,
		Slots: requestSlots, Metrics: metrics, Tallies: tallies, Tracer: tracer, Log: log})

	n.acceptor.Consumer.LimitBytes(memory.Intake)
	n.deliverer.Consumer.LimitBytes(memory.Ready + memory.Requests)

	machine, _ := os.Hostname()
	n.instance = &health.Instance{Name: fmt.Sprintf("%s-%s", machine, store.NewToken()[:5]), StartedAt: time.Now(),
		Settings: n.settings, Keys: n.encryptionKeys, Broker: n.broker, Redis: redis, Archive: archived, Slots: requestSlots,
		IntakeConsumer: n.acceptor.Consumer, ReadyConsumer: n.deliverer.Consumer}
	n.heartbeat = &upkeep.Heartbeat{Instance: n.instance, Store: n.store, Losses: n.ledger.Losses, Tallies: tallies, Log: log, KnowsPeers: n.knowsPeers}
	n.desk = desk.New(desk.Needs{Settings: n.settings, Store: n.store, Ledger: n.ledger, Broker: n.broker, Archive: archived, Copies: bothCopies,
		Instance: n.instance, Intake: n.acceptor, SigningKeys: n.signingKeys, Trail: n.trail, DrainedUpTo: n.heartbeat.DrainedUpTo, Log: log})
	n.resealer = resealing.Resealer{Keys: n.encryptionKeys, Store: n.store, Ledger: n.ledger.Resealing, Outbox: n.ledger.Outbox, Broker: n.broker,
		Archive: archived, Copies: bothCopies, Keeper: n.keeper, Trail: n.trail, Instances: n.desk.Overview.Instances}
	tasks := n.upkeepTasks(bothCopies, reporter, metrics, predecessorEnded)
	n.upkeep = upkeep.Schedule{Tasks: append(tasks, n.databaseTasks(archived)...), Instance: n.instance, Log: log}

	if n.options.Metrics == nil {
		return nil
	}
	return metrics.Register(n.options.Metrics, telemetry.Gauges{Instance: n.instance, Status: n.desk.Overview.Status,
		Troubles: n.desk.Hosts.Troubles})
}

func (n *Notifier) upkeepTasks(bothCopies *copies.Copies, reporter *results.Reporter, metrics *telemetry.Metrics, predecessorEnded wait.Signal) []upkeep.Task {
	recovery := upkeep.Recovery{Settings: n.settings, Store: n.store, Broker: n.broker, Copies: bothCopies, Metrics: metrics}
	mender := &upkeep.Mender{Store: n.store, Broker: n.broker, Copies: bothCopies}
	sweeper := upkeep.Sweeper{Settings: n.settings, Store: n.store, DrainedUpTo: n.heartbeat.DrainedUpTo, OnlyTombstones: n.database != nil}
	alerter := upkeep.Alerter{Settings: n.settings, Keys: n.encryptionKeys, Store: n.store, Acceptor: n.acceptor}
	declarer := upkeep.Declarer{Settings: n.settings, Broker: n.broker}
	latch := &upkeep.FormatLatch{Format: n.ledger.Format, Losses: n.ledger.Losses, Broker: n.broker, Raised: bothCopies.MayShare, Log: n.options.Logger}
	census := &upkeep.Census{Losses: n.ledger.Losses, Broker: n.broker, DrainedUpTo: n.heartbeat.DrainedUpTo, Log: n.options.Logger}
	surveyor := &upkeep.Surveyor{Losses: n.ledger.Losses, Instance: n.instance}
	catchUp := upkeep.CatchUp{Settings: n.settings, Ledger: n.ledger.CatchUp, Wake: n.deliverer.Wake}
	releaser := upkeep.FollowerReleaser{Followers: n.ledger.Followers, Wake: n.deliverer.Wake}
	cycleBreaker := upkeep.CycleBreaker{Followers: n.ledger.Followers, Log: n.options.Logger}
	rerouter := upkeep.Rerouter{Settings: n.settings, Store: n.store, Moves: n.ledger.Moves, Copies: bothCopies, Reroute: n.deliverer.Reroute}
	return []upkeep.Task{
		{Name: "heartbeat", Pause: time.Second, Pass: n.heartbeat.Pass},
		{Name: "probe RabbitMQ", Pause: time.Second, Pass: n.instance.ProbeBroker},
		{Name: "raise the format", Pause: time.Second, Pass: latch.Pass},
		{Name: "count the tiers", Pause: 2 * time.Second, Pass: census.Pass},
		{Name: "look for lost messages", Pause: time.Second, Pass: surveyor.Pass},
		{Name: "recover", Pause: time.Second, Pass: n.sealing(recovery.Pass)},
		{Name: "repair the exhausted queue", Pause: time.Second, Pass: n.sealing(mender.Pass)},
		{Name: "sweep", Pause: time.Second, Pass: sweeper.Pass},
		{Name: "alert", Pause: time.Second, Pass: alerter.Pass},
		{Name: "report results", Pause: 250 * time.Millisecond, Pass: reporter.Pass},
		{Name: "catch up", Pause: 50 * time.Millisecond, Pass: catchUp.Pass},
		{Name: "release followers", Pause: 250 * time.Millisecond, Sooner: predecessorEnded, Pass: releaser.Pass},
		{Name: "break cycles", Pause: time.Second, Pass: cycleBreaker.Pass},
		{Name: "apply the hosts' rules", Pause: time.Second, Pass: n.sealing(rerouter.Pass)},
		{Name: "save the audit trail", Pause: time.Second, Pass: n.trail.Pass},
		{Name: "declare", Pause: 10 * time.Second, Pass: declarer.Pass},
	}
}

func (n *Notifier) databaseTasks(archived *archive.Archive) []upkeep.Task {
	if !archived.IsOn() {
		return nil
	}
	archiver := &archive.Archiver{Archive: archived, Settings: n.settings, Keys: n.encryptionKeys, Instance: n.instance.Name,
		DrainedUpTo: n.heartbeat.DrainedUpTo, EraseAgain: n.desk.Eraser.Repeat}
	keyWatcher := &upkeep.KeyWatcher{Settings: n.settings, EncryptionKeys: n.encryptionKeys, Store: n.store, Lines: n.ledger.Lines,
		Latest: n.signingKeys.Latest}
	return []upkeep.Task{
		{Name: "watch the database", Pause: time.Second, Pass: archived.Watch},
		{Name: "archive", Pause: time.Second, Pass: n.sealing(archiver.Pass)},
		{Name: "follow the merchants' keys in the database", Pause: 500 * time.Millisecond, Pass: n.keeper.Syncer.PassDatabase},
		{Name: "follow the merchants' keys in Redis", Pause: 500 * time.Millisecond, Pass: n.keeper.Syncer.PassRedis},
		{Name: "release what waited for a key", Pause: 250 * time.Millisecond, Pass: keyWatcher.Pass},
	}
}

// sealing is for a pass that seals what it writes, and so must wait as the acceptor and the deliverer do.
func (n *Notifier) sealing(pass func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		n.awaitPeers(ctx)
		return pass(ctx)
	}
}
