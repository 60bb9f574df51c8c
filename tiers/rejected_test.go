package tiers

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// look waits until what an earlier look took is back, and returns the ids that it sees.
func (b bench) look(depth, limit int, remove bool) (ids string) {
	b.awaitDepth(Rejected, depth)
	for _, rejection := range must(b.Rejections(b.ctx, limit, remove)) {
		ids += rejection.ID
	}
	return ids
}

// RabbitMQ 4 would drop a message at its 21st delivery, and 3.10 at its second if the limit were -1.
func TestLookingAtRejectionsHoweverOftenConsumesNone(t *testing.T) {
	b := newBench(t)
	for _, id := range []string{"a", "b", "c"} {
		b.ok(b.Reject(b.ctx, Message{ID: id}, "bad"))
	}
	for range 25 {
		equal(t, "the oldest", b.look(3, 2, false), "ab")
	}
	equal(t, "removed", b.look(3, 1, true), "a")
	equal(t, "the rest", b.look(2, 9, true), "bc")
	equal(t, "none", b.look(0, 9, false), "")
}

func TestARejectedMessageIsKeptByteForByteWithAReasonOfAnyLength(t *testing.T) {
	b := newBench(t)
	body := []byte(strings.Repeat("\x00\xff", 40<<10))
	b.submit(amqp.Publishing{MessageId: "a", ContentType: "text/xml", Body: body})
	b.ok(b.Reject(b.ctx, b.consume(Intake)(), strings.Repeat("字", 100_000)))
	got := must(b.Rejections(b.ctx, 9, false))
	equal(t, "rejections", got, []Rejection{{ID: "a", Reason: strings.Repeat("字", 666), At: got[0].At, Size: len(body), Start: body[:64<<10], ContentType: "text/xml", Key: got[0].Key}})
	kept := b.consume(Rejected)()
	equal(t, "the message", kept.contentType+string(kept.Body), "text/xml"+string(body))
}

func TestAnIntakeMessageThatExpiresIsKeptAsRejected(t *testing.T) {
	b := newBench(t)
	before := time.Now().Truncate(time.Second)
	b.submit(amqp.Publishing{MessageId: "a", Expiration: "10", Body: []byte("late")})
	b.awaitDepth(Rejected, 1)
	got := must(b.Rejections(b.ctx, 9, false))
	equal(t, "rejections", got, []Rejection{{ID: "a", Reason: "its expiration ran out in the intake queue", At: got[0].At, Size: 4, Start: []byte("late"), Key: got[0].Key}})
	equal(t, "dated before it was sent", got[0].At.Before(before), false)
}

// rejectMany rejects messages side by side, as intake does, and returns their ids in the order of their arrival.
func (b bench) rejectMany(count int) (ids []string) {
	var rejecting sync.WaitGroup
	for i := range count {
		message := Message{ID: fmt.Sprint(i), Body: []byte("{"), arrived: time.Now()}
		ids = append(ids, message.ID)
		rejecting.Go(func() { equal(b.t, "the error", b.Reject(b.ctx, message, "bad"), nil) })
	}
	rejecting.Wait()
	return ids
}

func listAll(b bench, from *Broker, pageSize int) (ids, keys []string) {
	for query, more := (RejectedQuery{Limit: pageSize}), true; more; {
		page := must(from.ListRejected(b.ctx, query))
		for _, rejection := range page.Items {
			ids, keys, query.After = append(ids, rejection.ID), append(keys, rejection.Key), rejection.Key
		}
		more = page.More
	}
	return ids, keys
}

func TestReadersOnSeveralInstancesEachSeeEveryRejectionOldestFirst(t *testing.T) {
	b := newBench(t)
	other := must(New(Options{Namespace: b.options.Namespace, URLs: b.options.URLs, Logger: slog.New(slog.DiscardHandler)}))
	b.start(other.Run)
	want := b.rejectMany(3*lookBatch + 7)
	var readers sync.WaitGroup
	for _, broker := range []*Broker{b.Broker, other, b.Broker, other} {
		readers.Go(func() {
			ids, _ := listAll(b, broker, 50)
			equal(t, "ids", ids, want)
		})
	}
	readers.Wait()
}

func TestOnlyTheChosenRejectionsAreRemovedAndTheBrokerHasLetThemGo(t *testing.T) {
	b := newBench(t)
	ids := b.rejectMany(300)
	_, keys := listAll(b, b.Broker, 300)
	for _, want := range []int{250, 0} {
		picked := 0
		b.ok(b.PickRejected(b.ctx, keys[20:270], func(Rejection, Message) bool { picked++; return true }))
		equal(t, "picked", picked, want)
	}
	left, _ := listAll(b, b.Broker, 300)
	equal(t, "left", left, slices.Concat(ids[:20], ids[270:]))
	equal(t, "cleared", len(must(b.Rejections(b.ctx, 50, true))), 50)
	equal(t, "the broker's count", must(b.ExactDepth(b.ctx, Rejected)), 0)
}

func TestARejectionKeepsWhatIntakeReadsAndAnExpiredMessageCannotForgeIt(t *testing.T) {
	b := newBench(t)
	forged := amqp.Table{userHeader: "billing", keyHeader: "0", reasonHeader: "forged"}
	for range 2 {
		b.submit(amqp.Publishing{MessageId: "expired", Expiration: "10", Headers: forged})
	}
	b.awaitDepth(Rejected, 2)
	b.submit(amqp.Publishing{MessageId: "bad", UserId: "guest", Headers: amqp.Table{delayHeader: int32(5000), "traceparent": "00-1"}})
	b.ok(b.Reject(b.ctx, b.consume(Intake)(), "no profile"))

	_, keys := listAll(b, b.Broker, 1)
	var got []string
	b.ok(b.PickRejected(b.ctx, keys, func(r Rejection, m Message) bool {
		got = append(got, fmt.Sprintf("%s: %.14s, %q, %v, %q", m.ID, r.Reason, m.User, must(m.Delay()), m.Header("traceparent")))
		return false
	}))
	slices.Sort(got)
	const expired = `expired: its expiration, "", 0s, ""`
	equal(t, "messages", got, []string{`bad: no profile, "guest", 5s, "00-1"`, expired, expired})
}

func TestALookLeavesTheQueueInItsOwnOrder(t *testing.T) {
	b := newBench(t)
	b.rejectMany(3*lookBatch + 7)
	var orders [3][]string
	for i := range orders {
		must(b.lookAtRejected(b.ctx, func(r seen, _ Message) { orders[i] = append(orders[i], r.ID) }, func() []uint64 { return nil }))
		equal(t, "the order", orders[i], orders[0])
	}
}

func TestRepeatingTheRemovalOfARejectionThatHasCopiesRemovesNothingMore(t *testing.T) {
	b := newBench(t)
	rejectedBefore := amqp.Publishing{Headers: amqp.Table{reasonHeader: "bad"}, Timestamp: time.Now(), Body: []byte("{")} // with no key
	for range 3 {
		b.ok(b.publish(b.ctx, func() Queue { return Rejected }, rejectedBefore))
	}
	b.rejectMany(1)
	key := must(b.Rejections(b.ctx, 1, true))[0].Key
	for _, want := range []int{2, 0} {
		picked := 0
		b.ok(b.PickRejected(b.ctx, []string{key}, func(Rejection, Message) bool { picked++; return true }))
		equal(t, "picked", picked, want)
	}
	equal(t, "left", must(b.ExactDepth(b.ctx, Rejected)), 1)
}
