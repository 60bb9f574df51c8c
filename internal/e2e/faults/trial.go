// Package faults harms real processes under load, and judges what the merchant received.
// Its own tests are the quick faults; package chaos runs those and the slow ones.
package faults

import (
	"context"
	"fmt"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/internal/localstack"
)

// Fault is one row of the table.
type Fault struct {
	Name    string
	Needs   Needs
	Prepare func(*Trial) // runs before the instances start, and may change where they connect
	Strike  func(*Trial) // does the harm, and returns once it has ended
	Repeats Repeats
}

// Needs is what a fault wants besides one instance, a Redis of its own and a namespace of the shared RabbitMQ.
type Needs int

// The needs, which may be combined.
const (
	Sibling Needs = 1 << iota
	OwnRabbitMQ
	Proxies
	// FirstRelease leaves out results, after and catch-up, whose keys an instance of that release would refuse.
	FirstRelease
	// SQLite and Postgres give the namespace an archive. PostgreSQL is a server of its own, behind a proxy.
	SQLite
	Postgres
	// OwnKeys turns sealing on, and has each request signed with its merchant's own key. It needs a database.
	OwnKeys

	// Everything turns on all that is optional. Results, after and catch-up are on in every trial but under FirstRelease.
	Everything = Postgres | OwnKeys
)

const (
	// Timeout is that of a request.
	Timeout = 4 * time.Second
	// Lease is how long an attempt keeps others off its notification.
	Lease       = Timeout + 3*time.Second
	concurrency = 128
	grace       = 2 * time.Second
)

var (
	ladder = []time.Duration{0, time.Second, 2 * time.Second}
	config = fmt.Sprintf(`log.level = "warn"
recovery.grace = "%v"
delivery.concurrency = %d
profiles.default = { ladder = ["%v", "%v", "%v"], timeout = "%v" }`, grace, concurrency, ladder[0], ladder[1], ladder[2], Timeout)
)

// Trial is a running system, its producers and its merchant.
type Trial struct {
	*testing.T
	Instances                 []*rig.Redial
	RabbitMQ                  *localstack.RabbitMQ
	Redis                     *localstack.Redis
	RabbitMQProxy, RedisProxy Proxy
	// OtherNodes are the URLs of the rest of RabbitMQ's cluster, for the results' consumer.
	OtherNodes []string
	Archive    *Archive // nil unless the fault needs one
	// AlsoExhausted counts the notifications outside the load that the fault has left exhausted.
	AlsoExhausted int

	config  string
	load    *load
	refunds *refunds  // with no shop under FirstRelease
	loss    *loss     // nil unless the current fault has made Redis forget
	wipedAt time.Time // when RabbitMQ last lost its data
}

// Begin starts what a fault needs. The producers will submit rate notifications a second.
func Begin(t *testing.T, fault Fault, rate int) *Trial {
	tr := &Trial{T: t, RabbitMQ: rig.Shared.RabbitMQ, Redis: StartRedis(t), config: config, load: newLoad(t, rate), refunds: &refunds{}}
	if fault.Needs&FirstRelease == 0 {
		tr.config, tr.refunds.shop = config+unattendedConfig, rig.NewShop(t)
	}
	first := rig.New(t, tr.config)
	tr.Instances = []*rig.Redial{first}
	if fault.Needs&OwnRabbitMQ != 0 {
		tr.RabbitMQ = StartRabbitMQ(t, localstack.RabbitMQOptions{})
	}
	rabbitMQ, redis := localstack.Loopback(tr.RabbitMQ.Port), localstack.Loopback(tr.Redis.Port)
	if fault.Needs&Proxies != 0 {
		tr.RabbitMQProxy, tr.RedisProxy = newProxy(t, rabbitMQ), newProxy(t, redis)
		rabbitMQ, redis = tr.RabbitMQProxy.Listen, tr.RedisProxy.Listen
	}
	first.Env["REDIAL_RABBITMQ_URLS"], first.Env["REDIAL_REDIS_URL"] = "amqp://guest:guest@"+rabbitMQ, "redis://"+redis
	if fault.Needs&(SQLite|Postgres) != 0 {
		tr.GiveArchive(fault.Needs)
	}
	if fault.Needs&Sibling != 0 {
		tr.AddInstance()
	}
	if fault.Needs&OwnKeys != 0 {
		tr.GiveEncryptionKeys(rig.NewKey())
		tr.Set("REDIAL_PROFILES_DEFAULT_SIGNING", "standard")
		tr.Set("REDIAL_PROFILES_DEFAULT_MERCHANT_KEYS", "true")
	}
	if fault.Prepare != nil {
		fault.Prepare(tr)
	}
	for _, instance := range tr.Instances {
		instance.Start()
	}
	if fault.Needs&FirstRelease == 0 {
		tr.refunds.results = rig.ConsumeResults(t, first.Namespace(), append([]string{tr.RabbitMQ.URL()}, tr.OtherNodes...)...)
		first.AwaitFormat(2) // so that notifications share messages
	}
	if fault.Needs&OwnKeys != 0 {
		tr.ImportMerchantsKeys()
		tr.RequireSignatures()
	}
	return tr
}

// Endure strikes under load, waits until all is at rest again, and judges. It may be called again.
func (tr *Trial) Endure(fault Fault) Verdict {
	began, before, refundsBefore := time.Now(), tr.load.tally(), tr.refunds.submitted()
	tr.loss = nil
	ctx, cancel := context.WithCancel(tr.Context())
	var running sync.WaitGroup
	stop := func() { cancel(); running.Wait() }
	defer stop()
	tr.startLoads(ctx, &running)
	fault.Strike(tr)
	healed, atHealing := time.Now(), tr.load.tally()
	tr.load.await(atHealing.submitted + 1)
	verdict := Verdict{Fault: fault.Name, Recovery: time.Since(healed)}
	stop()
	if !tr.Failed() {
		tr.load.await(tr.load.submitted())
	}
	if !tr.Failed() {
		tr.awaitRest()
		tr.judgeRecords(before.submitted)
	}
	if !tr.Failed() && tr.Archive != nil {
		verdict.RowsLost = tr.judgeArchive(before.submitted, began)
	}
	if !tr.Failed() && tr.refunds.shop != nil {
		verdict.ResultsLost = tr.judgeResults(fault, tr.endsFrom(before.submitted, refundsBefore))
	}
	after := tr.load.tally()
	verdict.Accepted, verdict.Lost, verdict.Repeated = after.accepted-before.accepted, after.owed, after.repeated-before.repeated
	tr.judgeRepeats(fault, before.submitted, verdict.Repeated)
	tr.Logf("%+v", verdict)
	tr.closeTheBooks()
	return verdict
}

// closeTheBooks puts away what has been judged, so that the judge of a long soak grows neither slow nor large.
func (tr *Trial) closeTheBooks() {
	tr.load.settle()
	tr.load.merchant.Forget()
	if tr.refunds.results != nil {
		tr.refunds.results.Forget()
	}
}

// startLoads returns once notifications stand on every rung, and the shop is in the middle of a catch-up.
func (tr *Trial) startLoads(ctx context.Context, running *sync.WaitGroup) {
	exhausted, refunds := tr.load.tally().exhausted, tr.refunds.submitted()
	tr.load.start(ctx, running, tr.Instances)
	running.Go(func() { every(ctx, time.Second, func() { tr.judgeMessages(ctx) }) })
	if tr.refunds.shop != nil {
		tr.refunds.start(ctx, running, func(document []byte) { tr.load.insist(tr.Instances, tr.refunds.submitted(), onePath, document) })
	}
	rig.Eventually(tr, "notifications stand on every rung", func() bool { return tr.load.tally().exhausted > exhausted })
	if tr.refunds.shop != nil {
		tr.refunds.flap(ctx, running)
		rig.Eventually(tr, "the shop is catching up", func() bool { return tr.refunds.isCatchingUp(refunds) })
	}
}

// AddInstance prepares one more instance, with the first one's variables.
func (tr *Trial) AddInstance() {
	tr.Instances = append(tr.Instances, tr.Instances[0].Sibling(tr.config))
}

// Set gives every instance a variable.
func (tr *Trial) Set(name, value string) {
	for _, instance := range tr.Instances {
		instance.Env[name] = value
	}
}

// UseToken has the producers and the judge send a token. Call it before the load begins.
func (tr *Trial) UseToken(token string) {
	tr.load.token = token
	for _, instance := range tr.Instances {
		instance.API = instance.Client(token)
	}
}

// AwaitRefusal makes a fault last until a producer has been told to come back later.
func (tr *Trial) AwaitRefusal() {
	before := tr.load.refusals.Load()
	rig.Eventually(tr, "a submission gets 503", func() bool { return tr.load.refusals.Load() > before })
}

// AwaitRequests returns when the merchant has had count more, and has yet to answer the last.
func (tr *Trial) AwaitRequests(count int) {
	for range count {
		select {
		case <-tr.load.arrivals:
		case <-time.After(rig.Patience):
			tr.Fatal("the merchant gets no requests")
		}
	}
}

// AwaitServed makes a fault last until all that has been accepted so far has had its requests.
func (tr *Trial) AwaitServed() {
	sum := tr.load.tally()
	rig.Eventually(tr, "what was accepted is served", func() bool {
		for index := sum.served; index < sum.submitted; index++ {
			if o := tr.load.order(index); !o.accepted.IsZero() && !o.served() {
				return false
			}
		}
		return true
	})
}

// AwaitSubmissions lets the load run until the producers have submitted count more.
func (tr *Trial) AwaitSubmissions(count int) {
	const step = 1000 // so that patience runs out only if the load has stopped
	for goal := tr.load.submitted() + count; tr.load.submitted() < goal; {
		next := min(tr.load.submitted()+step, goal)
		rig.Eventually(tr, "the producers go on submitting", func() bool { return tr.load.submitted() >= next })
	}
}

// RefuseOneIn has the merchant refuse fewer notifications for good than one in eight. The number is a multiple of eight.
func (tr *Trial) RefuseOneIn(number int) { tr.load.refuseOneIn = number }

// KillWithItsTraffic kills the first instance, and drops whatever the proxies still hold of it.
func (tr *Trial) KillWithItsTraffic() {
	tr.Instances[0].Kill()
	tr.RabbitMQProxy.Cut(func() {})
	tr.RedisProxy.Cut(func() {})
}

// Results are what the consumer of the results queue has had.
func (tr *Trial) Results() *rig.Results { return tr.refunds.results }

// MerchantHost is the host of every notification of the load.
func (tr *Trial) MerchantHost() string { return tr.load.merchant.Host }

// Broker connects to RabbitMQ as an operator would.
func (tr *Trial) Broker() *rig.Broker {
	return rig.Connect(tr, tr.RabbitMQ.URL(), tr.Instances[0].Namespace())
}

// StartRabbitMQ starts a node that lasts as long as the test.
func StartRabbitMQ(t testing.TB, options localstack.RabbitMQOptions) *localstack.RabbitMQ {
	options.Dir = t.TempDir()
	node, err := localstack.StartRabbitMQ(t.Context(), options)
	rig.Check(t, err)
	t.Cleanup(func() {
		node.Kill() // quicker than an orderly stop
		node.Stop()
	})
	return node
}

// StartRedis starts a server that lasts as long as the test.
func StartRedis(t testing.TB, arguments ...string) *localstack.Redis {
	server, err := localstack.StartRedis(t.Context(), filepath.Join(t.TempDir(), "redis"), arguments...)
	rig.Check(t, err)
	t.Cleanup(func() { server.Kill() })
	return server
}

// StartPostgres starts a server that lasts as long as the test.
func StartPostgres(t testing.TB) *localstack.Postgres {
	server, err := localstack.StartPostgres(t.Context())
	rig.Check(t, err)
	t.Cleanup(server.Remove)
	return server
}

// Client connects to a Redis as an operator would.
func Client(t testing.TB, server *localstack.Redis) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: localstack.Loopback(server.Port)})
	t.Cleanup(func() { _ = client.Close() })
	return client
}
