package tiers

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"golang.org/x/sync/errgroup"
)

// fill publishes the numbers below count, all at once.
func (b bench) fill(queue Queue, count int) {
	b.t.Helper()
	var publishes errgroup.Group
	for i := range count {
		publishes.Go(func() error { return b.Publish(b.ctx, queue, []byte(strconv.Itoa(i))) })
	}
	b.ok(publishes.Wait())
}

func TestAnExpiredMessageReachesReadyNeverEarlyAndPassesALongerOne(t *testing.T) {
	b := newBench(t)
	next := b.consume(Ready)
	b.ok(b.Schedule(b.ctx, time.Now().Add(15*day), 0, []byte("long")))
	const rung = 120 * time.Millisecond
	for _, body := range []string{"\x00\xff first", "the same tier again"} {
		due := time.Now().Add(rung)
		b.ok(b.Schedule(b.ctx, due, rung, []byte(body)))
		message := next()
		equal(t, "early", time.Until(due) > time.Millisecond, false) // the broker's clock counts whole milliseconds
		equal(t, "body", string(message.Body), body)
		equal(t, "tier", message.Header("x-first-death-queue"), b.name(Tier(rung)))
	}
	b.awaitDepth(Tier(12*time.Hour), 1)
	equal(t, "hops", b.HopsUsed(), []time.Duration{12 * time.Hour})
}

func TestABurstToANewTierIsPublishedOnce(t *testing.T) {
	b := newBench(t)
	const burst = 2100 // more than a connection has channels
	b.fill(Tier(time.Minute), burst)
	b.awaitDepth(Tier(time.Minute), burst)
}

func TestAPublishToADeletedQueueDeclaresItAgainAndIsNotLost(t *testing.T) {
	b := newBench(t)
	for _, queue := range []Queue{Tier(time.Hour), Exhausted} {
		must(b.outside.QueueDelete(b.name(queue), false, false, false))
		b.fill(queue, 20)
		next, seen := b.consume(queue), map[string]bool{}
		for len(seen) < 20 {
			seen[string(next().Body)] = true
		}
		equal(t, "the last is among them", seen["19"], true)
	}
}

// This test is not parallel, as an alarm holds for the whole broker.
func TestAnAlarmFailsPublishesButNotConsumers(t *testing.T) {
	b := connect(t, shared.URL())
	b.fill(Ready, 3)
	watermark := func(fraction string) {
		must(shared.Control(context.Background(), "set_vm_memory_high_watermark", fraction))
	}
	watermark("0.0000001")
	defer func() {
		watermark("0.6")
		b.ok(b.Await(b.ctx))
		b.ok(b.Publish(b.ctx, Exhausted, []byte("after")))
	}()
	b.eventually("a publish is refused for the alarm", func() bool {
		ctx, cancel := context.WithTimeout(b.ctx, 50*time.Millisecond)
		defer cancel()
		return errors.Is(b.Publish(ctx, Exhausted, []byte("during")), errBlocked)
	})
	equal(t, "the obstacle", fmt.Sprint(b.Err()), "RabbitMQ: "+errBlocked.Error())
	next := b.consume(Ready)
	for range 3 { // each needs the one before it to be acknowledged
		next()
	}
}

func TestAMessageCarriesItsTiersTTLAndLeavesItThere(t *testing.T) {
	b := newBench(t)
	b.fill(Tier(time.Minute), 1)
	b.fill(Tier(50*time.Millisecond), 1)
	for queue, want := range map[Queue]string{Tier(time.Minute): "60000", Ready: ""} {
		b.awaitDepth(queue, 1)
		delivery, found, err := b.outside.Get(b.name(queue), true)
		b.ok(err)
		equal(t, "found", found, true)
		equal(t, "expiration", delivery.Expiration, want)
	}
}

// fullTier returns a tier that refuses every message, as one does that a policy has limited.
func (b bench) fullTier() Queue {
	hour := Tier(time.Hour)
	must(b.outside.QueueDelete(b.name(hour), false, false, false))
	must(b.outside.QueueDeclare(b.name(hour), true, false, false, false, amqp.Table{"x-max-length": 0, "x-overflow": "reject-publish"}))
	return hour
}

func TestAPublishThatTheBrokerRefusedIsNotStillOnItsWay(t *testing.T) {
	b := newBench(t)
	s := must(b.session(b.ctx))
	equal(t, "refused", errors.Is(s.publish(b.ctx, b.fullTier(), document(nil)), errUnconfirmed), true)
	b.ok(b.AwaitPublished(b.ctx))
}

func TestRefusalsRenewTheChannelAndDisturbNoOtherQueue(t *testing.T) {
	b := newBench(t)
	s, full := must(b.session(b.ctx)), b.fullTier()
	var renewals atomic.Int32
	var publishers errgroup.Group
	for range 4 {
		publishers.Go(func() error {
			for renewals.Load() < 3 {
				begun := time.Now() // the writer may give up on a confirm, but only after it has waited
				if err := s.publish(b.ctx, Exhausted, document(nil)); err != nil && time.Since(begun) < renewalPatience {
					return err
				}
			}
			return nil
		})
	}
	for lastTag := uint64(0); renewals.Load() < 3 && b.ctx.Err() == nil; {
		_ = s.publish(b.ctx, full, document(nil))
		tag := s.lastWritten.Load().DeliveryTag
		if tag < lastTag { // each channel counts from one
			renewals.Add(1)
		}
		lastTag = tag
	}
	b.ok(publishers.Wait())
	equal(t, "the session is the same", must(b.session(b.ctx)) == s, true)

	for _, queue := range []Queue{full, Exhausted} { // no later session could declare the full one
		must(b.outside.QueueDelete(b.name(queue), false, false, false))
	}
	b.fill(Exhausted, 1)
	b.awaitDepth(Exhausted, 1) // so the new channel's returns are watched too
}
