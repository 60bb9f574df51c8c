package main

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/redial-notifier/redial/notifier/wire"
)

// discard times `redial dlq discard` on a large exhausted queue, with its count, and probes a healthy host meanwhile.
func (b *bench) discard() {
	const probeSeconds = 30 // longer than the discard and the rotation of the queue that follows it
	count := b.sized(100_000)
	s, failing := b.redial("profiles.default.ladder = ['0s']"), b.newLoad(count, 1)
	defer s.end()
	defer failing.close()
	failing.answer = func(*http.Request, int) int { return http.StatusInternalServerError }
	failing.flood(s, 100, 4)
	hasExhausted := func(want int) func() bool {
		return func() bool {
			status := s.status()
			return status.Counts[wire.Exhausted] == want && slices.Contains(status.Queues, wire.Queue{Name: s.namespace + ".exhausted", Depth: want})
		}
	}
	b.until(time.Second, hasExhausted(count))
	alone := percentile(b.steady(s, 10, 0), 0.99)

	probes := b.newLoad(200*probeSeconds, 1)
	defer probes.close()
	var probing sync.WaitGroup
	probing.Go(func() { probes.pace(s, 200) })
	began := time.Now()
	report := b.command("dlq", "discard", "--yes", "--server", "http://"+s.address)
	took := time.Since(began)
	fmt.Printf("%s It took %.1f s.\n", report, took.Seconds())
	b.until(250*time.Millisecond, hasExhausted(0))
	busy := time.Since(began)
	fmt.Printf("the queue is empty %.1f s after the start\n", busy.Seconds())
	probing.Wait()
	waits := probes.waits(0)
	within := func(period time.Duration) string {
		return ms(percentile(waits[:min(int(200*period.Seconds())+1, len(waits))], 0.99))
	}
	fmt.Printf("a healthy host's p99: %s before, %s during the command, %s until the queue is empty\n", ms(alone), within(took), within(busy))
}
