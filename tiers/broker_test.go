package tiers

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/redial-notifier/redial/internal/localstack"
	"github.com/redial-notifier/redial/internal/testproxy"
)

// newProxy stands between a broker and RabbitMQ. It returns the URL that leads through it.
func newProxy(t *testing.T) (*testproxy.Proxy, string) {
	proxy := testproxy.Start(t, localstack.Loopback(shared.Port))
	return proxy, "amqp://guest:guest@" + proxy.Address + "/"
}

func TestNewRefusesABadURLWithoutQuotingThePassword(t *testing.T) {
	for want, urls := range map[string][]string{"at least one": nil, "entry 2": {shared.URL(), "amqp://user:secret@127.0.0.1:port/"}} {
		if _, err := New(Options{URLs: urls}); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: %v, want %s", urls, err, want)
		}
	}
}

func TestARefusedLoginIsTheErrorOfEveryCall(t *testing.T) {
	t.Parallel()
	broker := must(New(Options{URLs: []string{strings.Replace(shared.URL(), ":guest", ":secret", 1)}}))
	b := bench{Broker: broker, t: t, ctx: t.Context()}
	b.start(b.Run)
	b.eventually("the broker has answered", func() bool { return !strings.Contains(b.Err().Error(), "not connected yet") })
	ended, cancel := context.WithCancel(b.ctx)
	cancel()
	for _, err := range []error{b.Await(ended), b.Publish(ended, Ready, nil), b.Declare(ended, nil)} {
		if err == nil || !strings.Contains(err.Error(), "username or password") || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v", err)
		}
	}
	equal(t, "uptime", b.Uptime(), 0)
}

func TestALostConnectionEndsItsHandlersAndTheNextNodeRedelivers(t *testing.T) {
	t.Parallel()
	proxy, url := newProxy(t)
	b := connect(t, url, shared.URL())
	arrived := make(chan string, 2)
	b.start(b.Consumer(Ready, 1, func(ctx context.Context, message Message) error {
		arrived <- string(message.Body)
		<-ctx.Done()
		return nil // too late: this must not acknowledge anything on the next connection
	}).Run)
	b.ok(b.Publish(b.ctx, Ready, []byte("a")))
	equal(t, "body", <-arrived, "a")
	proxy.Stop()
	b.ok(b.Publish(b.ctx, Ready, []byte("b")))
	b.eventually("it is delivered again", func() bool { return len(arrived) > 0 })
	equal(t, "body", <-arrived, "a")
}

// awaitDepthFromOutside is awaitDepth for a broker that gets no replies on its own connections.
func (b bench) awaitDepthFromOutside(queue Queue, depth int) {
	b.t.Helper()
	b.eventually("the message arrives", func() bool {
		return must(b.outside.QueueDeclarePassive(b.name(queue), true, false, false, false, nil)).Messages == depth
	})
}

func TestABrokerThatCountsAsConnectedNeedsNoFurtherReplyToPublish(t *testing.T) {
	t.Parallel()
	proxy, url := newProxy(t)
	proxy.DelayReplies(50 * time.Millisecond) // so that any part of the set-up that is left over is still under way below
	b := connect(t, url)
	heal := proxy.DropReplies()
	published := make(chan error, 1)
	go func() { published <- b.Publish(b.ctx, Ready, []byte("a")) }()
	b.awaitDepthFromOutside(Ready, 1)
	proxy.DelayReplies(0)
	heal()
	b.ok(<-published)
}

func TestAPublishWhoseConfirmIsLostIsNotSuccessAndIsRepeated(t *testing.T) {
	t.Parallel()
	proxy, url := newProxy(t)
	b := connect(t, url)
	heal := proxy.DropReplies()
	impatient, cancel := context.WithTimeout(b.ctx, 50*time.Millisecond)
	defer cancel()
	if err := b.Publish(impatient, Exhausted, []byte("a")); err == nil {
		t.Error("a publish succeeded with no confirm")
	}
	published := make(chan error, 1)
	go func() { published <- b.Publish(b.ctx, Ready, []byte("b")) }()
	b.awaitDepthFromOutside(Ready, 1)
	brief, cancel := context.WithTimeout(b.ctx, 50*time.Millisecond)
	defer cancel()
	if b.AwaitPublished(brief) == nil {
		t.Error("the publishes count as landed with no confirm")
	}
	heal() // closes the connections whose replies it dropped
	b.ok(<-published)
	b.awaitDepth(Ready, 2)
}

func TestARotationWaitsOutAStalledBroker(t *testing.T) {
	t.Parallel()
	proxy, url := newProxy(t)
	b := connect(t, url)
	b.fill(Exhausted, rotationBatch+1)
	stalled := false
	defer proxy.Stop() // or the goodbye would be as slow
	shown := b.rotate(rotationBatch+1, func(int) bool {
		if !stalled {
			stalled = true
			proxy.DelayReplies(1200 * time.Millisecond)
		}
		return false
	})
	equal(t, "shown", shown, multiples(1, rotationBatch+1))
}
