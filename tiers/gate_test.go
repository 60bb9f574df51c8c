package tiers

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

const mebibyte = 1 << 20

// holder is a handler that keeps each message until it is told to let one go, or all.
type holder struct {
	release chan struct{}

	mu                    sync.Mutex
	held, bytes, mostHeld int
	mostBytes, cutShort   int
	settled               map[string]int
}

func newHolder() *holder { return &holder{release: make(chan struct{}), settled: map[string]int{}} }

func (h *holder) handle(ctx context.Context, message Message) error {
	h.read(func() int {
		h.held, h.bytes = h.held+1, h.bytes+len(message.Body)
		h.mostHeld, h.mostBytes = max(h.mostHeld, h.held), max(h.mostBytes, h.bytes)
		return 0
	})
	select {
	case <-h.release:
	case <-ctx.Done():
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.held, h.bytes = h.held-1, h.bytes-len(message.Body)
	if ctx.Err() != nil {
		h.cutShort++
	} else if len(message.Body) > 0 {
		h.settled[message.ID]++
	}
	return ctx.Err()
}

func (h *holder) read(figure func() int) int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return figure()
}

func (b bench) awaitHeld(h *holder, count int) {
	b.t.Helper()
	b.eventually(fmt.Sprint(count, " are held"), func() bool { return h.read(func() int { return h.held }) == count })
}

// releaseAll also checks that each message was settled once, and whole.
func (b bench) releaseAll(h *holder, count int) {
	b.t.Helper()
	close(h.release)
	b.eventually("all are settled", func() bool { return h.read(func() int { return len(h.settled) }) == count })
	for id, times := range h.settled {
		equal(b.t, "times that "+id+" was settled", times, 1)
	}
}

func (b bench) submitSized(count, size int) {
	for i := range count {
		b.submit(amqp.Publishing{MessageId: fmt.Sprint(size, "-", i), Body: make([]byte, size)})
	}
}

// limited has room for three messages of 1 MiB with their properties.
func (b bench) limited(handle Handler) *Consumer {
	consumer := b.Consumer(Intake, 100, handle)
	consumer.LimitBytes(3*mebibyte + 1000)
	return consumer
}

func (b bench) awaitDelay(consumer *Consumer) {
	b.t.Helper()
	b.eventually("a message waits in the socket", func() (behind bool) {
		consumer.locked(func() { behind = consumer.current != nil && consumer.current.gate.isBehind() })
		return behind
	})
}

func (b bench) awaitNothingUnsettled(consumer *Consumer) {
	b.t.Helper()
	b.eventually("nothing is unsettled", func() bool {
		asked := time.Now()
		drained := must(b.Drained(b.ctx, Intake))
		oldest, consuming := consumer.Oldest()
		return drained && consuming && oldest.After(asked)
	})
}

func TestAConsumerHoldsNoMoreThanItsLimitAndALargerMessageGoesAlone(t *testing.T) {
	b, h := newBench(t), newHolder()
	b.submitSized(5, mebibyte)
	b.submitSized(1, 4*mebibyte)
	b.submitSized(2, 10)
	consumer := b.limited(h.handle)
	b.start(consumer.Run)
	b.awaitHeld(h, 3)
	b.awaitDelay(consumer)
	for range 5 {
		h.release <- struct{}{}
	}
	b.eventually("the large one is held", func() bool { return h.read(func() int { return h.bytes }) >= 4*mebibyte })
	b.releaseAll(h, 8)
	equal(t, "the most messages and bytes", []int{h.mostHeld, h.mostBytes}, []int{3, 4 * mebibyte})
	b.awaitNothingUnsettled(consumer)
}

func TestAMessageThatWaitsInTheSocketCountsAsUnsettledSinceTheWaitBegan(t *testing.T) {
	b, h := newBench(t), newHolder()
	b.submitSized(7, mebibyte)
	consumer := b.limited(h.handle)
	b.start(consumer.Run)
	b.awaitHeld(h, 3)
	b.awaitDelay(consumer)
	b.awaitDepth(Intake, 0)
	allSent := time.Now()
	equal(t, "drained", must(b.Drained(b.ctx, Intake)), false)
	for left := 7; left > 0; left-- {
		b.awaitHeld(h, min(left, 3))
		if oldest, _ := consumer.Oldest(); oldest.After(allSent) {
			t.Errorf("with %d unsettled, the oldest arrived %v after all were sent", left, oldest.Sub(allSent))
		}
		h.release <- struct{}{}
		b.eventually("it is settled", func() bool { return h.read(func() int { return len(h.settled) }) == 8-left })
	}
	b.awaitNothingUnsettled(consumer)
}

// Only time can show this. The library gives up after 7.5 s of silence, and RabbitMQ after 30 s at a full socket.
func TestAConsumerWithNoRoomKeepsItsConnectionPastBothSidesTimeouts(t *testing.T) {
	b, h := newBench(t), newHolder()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	b.ctx = ctx
	b.submitSized(30, mebibyte)
	consumer := b.limited(h.handle)
	b.start(consumer.Run)
	b.awaitDelay(consumer)
	b.ok(sleep(b.ctx, 33*time.Second))
	b.releaseAll(h, 30)
	equal(t, "the most held, and those cut short", []int{h.mostHeld, h.cutShort}, []int{3, 0})
	b.awaitNothingUnsettled(consumer)
	consumer.locked(func() { equal(t, "the last failure", fmt.Sprint(consumer.tries.lastFailure), "<nil>") })
}

func TestAStopAndALostConnectionLeaveTheWholeLimitFree(t *testing.T) {
	b, h := newBench(t), newHolder()
	b.submitSized(12, mebibyte)
	consumer := b.limited(h.handle)
	stop := b.start(consumer.Run)
	for losses := range 3 {
		b.eventually("the handlers have ended", func() bool { return h.read(func() int { return h.cutShort }) == 3*losses })
		b.awaitHeld(h, 3)
		b.awaitDelay(consumer)
		if losses < 2 {
			consumer.locked(func() { consumer.current.fail(errClosed) })
		}
	}
	h.release <- struct{}{}
	b.eventually("one is settled", func() bool { return h.read(func() int { return len(h.settled) }) == 1 })
	stop()
	b.awaitDepth(Intake, 11)
	equal(t, "all is free", consumer.terms.allowance.bytes.TryAcquire(consumer.terms.allowance.limit), true)
}

func TestEveryAcknowledgementOfABurstAtAStopTakesEffect(t *testing.T) {
	b := newBench(t)
	const count = 500
	b.fill(Ready, count)
	var arrived sync.WaitGroup
	arrived.Add(count)
	var consumer *Consumer
	consumer = b.Consumer(Ready, count, func(context.Context, Message) error {
		var cancelled <-chan struct{}
		consumer.locked(func() { cancelled = consumer.current.cancelled })
		arrived.Done()
		<-cancelled // Then only the close follows these acknowledgements.
		return nil
	})
	stop := b.start(consumer.Run)
	arrived.Wait()
	stop()
	b.ok(b.Publish(b.ctx, Ready, []byte("last")))
	equal(t, "the next message", string(b.consume(Ready)().Body), "last")
}

func TestARotationTakesLargeMessagesInSmallBatches(t *testing.T) {
	b := newBench(t)
	sizes := []int{1, 1, 1, 1, 1, 1, 9, 2, 2, 2, 1}
	for _, size := range sizes {
		b.ok(b.Publish(b.ctx, Exhausted, make([]byte, size*mebibyte)))
	}
	b.awaitDepth(Exhausted, len(sizes))
	var batches [][]int
	b.ok(b.Rotate(b.ctx, Exhausted, func(batch []Message) ([]Message, error) {
		var shown []int
		for _, message := range batch {
			shown = append(shown, len(message.Body)/mebibyte)
		}
		batches = append(batches, shown)
		return batch[:1], nil
	}))
	var shown []int
	for _, batch := range batches {
		total := 0
		for _, size := range batch {
			total += size
		}
		if len(batch) > 1 && total*mebibyte > rotationBytes {
			t.Errorf("a batch of %v MiB", batch)
		}
		shown = append(shown, batch...)
	}
	equal(t, "shown", shown, sizes)
	b.awaitDepth(Exhausted, len(batches))
}

func TestAPageOfLargeRejectionsEndsEarlyAndRemovesOnlyWhatItShows(t *testing.T) {
	b := newBench(t)
	const count, perPage = 70, maxPageBytes / (64 << 10)
	var ids []string
	for i := range count {
		ids = append(ids, fmt.Sprint(i, ","))
		b.ok(b.Reject(b.ctx, Message{ID: ids[i], Body: bytes.Repeat([]byte("x"), 64<<10)}, "bad"))
	}
	equal(t, "the first page", b.look(count, 1000, true), strings.Join(ids[:perPage], ""))
	equal(t, "the second", b.look(count-perPage, 1000, true), strings.Join(ids[perPage:], ""))
}
