package tiers

import (
	"context"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/redial-notifier/redial/internal/localstack"
	"github.com/redial-notifier/redial/internal/testproxy"
)

func TestTheDelayHeaderIsReadInEveryTypeThatAClientSends(t *testing.T) {
	b := newBench(t)
	next := b.consume(Intake)
	for want, values := range map[time.Duration][]any{
		100 * time.Millisecond: {int8(100), uint8(100), int16(100), uint16(100), int32(100), uint32(100), int64(100),
			float32(100), 99.5, "100", " 100 ", []byte("100")},
		365 * day: {int64(31_536_000_000), "31536000000", 3.1536e10},
		0:         {nil, "", int32(0), int32(-5000)},
	} {
		for _, value := range values {
			b.submit(amqp.Publishing{Headers: amqp.Table{"x-delay": value}})
			equal(t, fmt.Sprintf("%T %[1]v", value), must(next().Delay()), want)
		}
	}
}

func TestADelayHeaderThatIsNoNumberOrOverAYearIsRefused(t *testing.T) {
	for _, value := range []any{"5s", "NaN", "Inf", true, int64(31_536_000_001), int64(math.MaxInt64), amqp.Table{}} {
		if delay, err := (Message{headers: amqp.Table{"x-delay": value}}).Delay(); err == nil {
			t.Errorf("%v was read as %v", value, delay)
		}
	}
}

func TestAConsumerCarriesOnAfterItsQueueIsDeleted(t *testing.T) {
	b := newBench(t)
	next := b.consume(Ready)
	b.ok(b.Publish(b.ctx, Ready, []byte("before")))
	equal(t, "body", string(next().Body), "before")
	must(b.outside.QueueDelete(b.name(Ready), false, false, false))
	b.awaitDepth(Ready, 0) // with no publish to prompt it
	b.ok(b.Publish(b.ctx, Ready, []byte("after")))
	equal(t, "body", string(next().Body), "after")
}

func TestAStopWaitsForTheHandlersAndKeepsOnlyWhatTheyLeftUnsettled(t *testing.T) {
	b := newBench(t)
	b.fill(Ready, 2)
	own := must(New(b.options))
	arrived := make(chan struct{})
	consumer := own.Consumer(Ready, 2, func(ctx context.Context, message Message) error {
		arrived <- struct{}{}
		<-ctx.Done()
		if string(message.Body) == "0" {
			return nil
		}
		return ctx.Err()
	})
	disconnect, stop := b.start(own.Run), b.start(consumer.Run)
	<-arrived
	<-arrived
	now := time.Now()
	oldest, consuming := consumer.Oldest()
	equal(t, "in hand and consuming", []bool{oldest.Before(now), consuming}, []bool{true, true})
	stop()
	_, consuming = consumer.Oldest()
	equal(t, "consuming", consuming, false)
	disconnect()
	b.awaitDepth(Ready, 1)
	equal(t, "what is left", string(b.consume(Ready)().Body), "1")
}

func TestAConsumerThatItsNodeRefusesMovesTheBrokerToTheNext(t *testing.T) {
	t.Parallel()
	address := localstack.Loopback(shared.Port)
	first := testproxy.Start(t, address)
	b := connect(t, strings.Replace(shared.URL(), address, first.Address, 1), shared.URL())
	first.RefuseNew()
	b.ok(b.Publish(b.ctx, Ready, []byte("paid")))
	equal(t, "body", string(b.consume(Ready)().Body), "paid")
}

func TestASuspendedConsumerGivesItsMessagesBackAndTakesThemAgainLater(t *testing.T) {
	b := newBench(t)
	b.fill(Ready, 1)
	arrived := make(chan struct{}, 2)
	consumer := b.Consumer(Ready, 1, func(ctx context.Context, _ Message) error {
		arrived <- struct{}{}
		<-ctx.Done()
		return ctx.Err()
	})
	b.start(consumer.Run)
	<-arrived
	equal(t, "a change, and then none", []bool{consumer.Suspend(), consumer.Suspend()}, []bool{true, false})
	b.awaitDepth(Ready, 1)
	resumed := time.Now()
	consumer.Resume()
	b.eventually("it has the message again", func() bool { return len(arrived) == 1 })
	since, consuming := consumer.Since()
	equal(t, "on a new subscription", consuming && since.After(resumed), true)
}
