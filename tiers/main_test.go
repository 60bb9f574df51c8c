package tiers

import (
	"context"
	"crypto/rand"
	"flag"
	"log"
	"log/slog"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	amqp "github.com/rabbitmq/amqp091-go"
	"go.uber.org/goleak"

	"github.com/redial-notifier/redial/internal/localstack"
)

var shared *localstack.RabbitMQ

func TestMain(m *testing.M) {
	if err := flag.Set("test.parallel", "8"); err != nil { // these tests mostly wait, so cores are not the limit
		log.Fatal(err)
	}
	dir, err := os.MkdirTemp("", "redial-tiers")
	if err == nil {
		shared, err = localstack.StartRabbitMQ(context.Background(), localstack.RabbitMQOptions{Dir: dir})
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
	defer shared.Stop()
	defer shared.Kill() // quicker than an orderly stop
	return s.M.Run()
}

// bench is a running broker in a namespace of its own, and a channel for what other clients do.
type bench struct {
	*Broker
	t       *testing.T
	ctx     context.Context
	outside *amqp.Channel
}

func newBench(t *testing.T) bench {
	t.Parallel()
	return connect(t, shared.URL())
}

func connect(t *testing.T, urls ...string) bench {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	connection := must(amqp.Dial(shared.URL()))
	t.Cleanup(func() { _ = connection.Close() })
	b := bench{t: t, ctx: ctx, outside: must(connection.Channel()), Broker: must(New(Options{Namespace: rand.Text(), URLs: urls,
		Tiers: func() []time.Duration { return []time.Duration{time.Hour} }, Logger: slog.New(slog.NewTextHandler(t.Output(), nil))}))}
	b.ok(b.outside.Confirm(false))
	b.start(b.Run)
	b.ok(b.Await(ctx))
	return b
}

// start runs a loop until the test ends or stop is called.
func (b bench) start(run func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(b.ctx))
	var running sync.WaitGroup
	running.Go(func() { run(ctx) })
	stop = func() { cancel(); running.Wait() }
	b.t.Cleanup(stop)
	return stop
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (b bench) ok(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b bench) eventually(what string, holds func() bool) {
	b.t.Helper()
	for tick := time.Tick(10 * time.Millisecond); !holds(); <-tick {
		if b.ctx.Err() != nil {
			b.t.Fatalf("still waiting until %s", what)
		}
	}
}

func (b bench) name(queue Queue) string { return queue.Name(b.options.Namespace) }

// submit publishes as a producer does.
func (b bench) submit(message amqp.Publishing) {
	b.t.Helper()
	confirmation := must(b.outside.PublishWithDeferredConfirm(b.name(Intake), "any.key", false, false, message))
	equal(b.t, "confirmed", confirmation.Wait(), true)
}

// consume acknowledges each of a queue's messages once the returned function has given it out.
func (b bench) consume(queue Queue) (next func() Message) {
	messages := make(chan Message)
	b.start(b.Consumer(queue, 1, func(ctx context.Context, message Message) error {
		select {
		case messages <- message:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}).Run)
	return func() (message Message) {
		b.t.Helper()
		select {
		case message = <-messages:
		case <-b.ctx.Done():
			b.t.Fatalf("no message came from %s", b.name(queue))
		}
		return message
	}
}

func (b bench) awaitDepth(queue Queue, want int) {
	b.t.Helper()
	b.eventually(b.name(queue)+" has its depth", func() bool {
		depth, err := b.Depth(b.ctx, queue)
		return err == nil && depth == want
	})
}
