package main

import (
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/redial-notifier/redial/notifier/wire"
)

const perRound, warmUp = 20_000, 2_000

// round is one measurement of the rate, from the first submission to the last receipt.
type round struct {
	rate          float64
	cpu           [4]time.Duration // for a thousand: the subject's, RabbitMQ's, Redis's and the load's
	peakMiB       int
	allocated     int           // bytes, for one
	redisBytes    int           // for one, beyond its body
	archivedAfter time.Duration // from the last receipt
}

func (b *bench) round(s *subject, perRequest int, fields func(int) string) (r round) {
	for _, count := range []int{warmUp, perRound} {
		l := b.newLoad(count, 1)
		if fields != nil {
			l.fields = fields
		}
		allocatedBefore := s.allocatedBytes()
		pids := []int{s.Pid(), b.stack.RabbitMQ.Pid(), b.stack.Redis.Pid(), os.Getpid()}
		for i, pid := range pids {
			r.cpu[i] = cpuTime(pid)
		}
		before, began := b.redisBytes(), time.Now()
		l.flood(s, perRequest, connections)
		l.await(0)
		if s.awaitResults != nil {
			s.awaitResults(count)
		}
		r.rate = float64(count) / time.Since(began).Seconds()
		if s.api != nil {
			r.archivedAfter = s.awaitArchived() // so that the CPU has all of that work
		}
		for i, pid := range pids {
			r.cpu[i] = (cpuTime(pid) - r.cpu[i]) * 1000 / time.Duration(count)
		}
		time.Sleep(200 * time.Millisecond) // for the last results to be recorded
		r.peakMiB, r.redisBytes = s.memoryMiB(peak), (b.redisBytes()-before)/count-bodyBytes
		r.allocated = (s.allocatedBytes() - allocatedBefore) / count
		l.close()
	}
	return r
}

func pick[Value any](rounds []round, value func(round) Value) (values []Value) {
	for _, r := range rounds {
		values = append(values, value(r))
	}
	return values
}

func rates(rounds []round) []float64 { return pick(rounds, func(r round) float64 { return r.rate }) }

func searchable(n int) string {
	return fmt.Sprintf(`"merchant":"m%d","reference":"2026%012d",`, n%100, n)
}

func (b *bench) freshRound(start func() *subject, perRequest int, fields func(int) string) round {
	s := start()
	defer s.end()
	return b.round(s, perRequest, fields)
}

// series is one subject's rounds.
type series struct {
	name       string
	start      func() *subject
	perRequest int
	fields     func(int) string // as in load
	rounds     []round
}

func (s *series) rate() float64 { return median(rates(s.rounds)) }

func (s *series) print(relayRate float64) {
	cpu := func(process int) string {
		return ms(median(pick(s.rounds, func(r round) time.Duration { return r.cpu[process] })))
	}
	fmt.Printf("%s: %.0f a second (%.0f to %.0f), %.2f of the relay; peak %d MiB\n  CPU per thousand: itself %s, RabbitMQ %s, Redis %s, load %s\n",
		s.name, s.rate(), slices.Min(rates(s.rounds)), slices.Max(rates(s.rounds)), s.rate()/relayRate,
		slices.Max(pick(s.rounds, func(r round) int { return r.peakMiB })), cpu(0), cpu(1), cpu(2), cpu(3))
	if allocated := median(pick(s.rounds, func(r round) int { return r.allocated })); allocated > 0 {
		fmt.Printf("  allocated for a delivery: %.1f KB\n", float64(allocated)/1000)
	}
}

// inTurns gives each series its rounds, one at a time, so that a drift of the machine's speed meets them all alike.
func (b *bench) inTurns(all ...*series) {
	turns := slices.Clone(all)
	for range b.rounds {
		for _, s := range turns {
			s.rounds = append(s.rounds, b.freshRound(s.start, s.perRequest, s.fields))
		}
		slices.Reverse(turns) // so that no subject always follows the same one
	}
}

func (b *bench) rate() {
	redial, other := func() *subject { return b.redial("") }, func() *subject { return b.redialFrom(b.against, "") }
	relay := &series{name: "relay", start: b.relay, perRequest: 1}
	single, batched := &series{name: "Redial", start: redial, perRequest: 1}, &series{name: "Redial, 100 a request", start: redial, perRequest: 100}
	otherSingle, otherBatched := &series{name: b.against, start: other, perRequest: 1}, &series{name: b.against + ", 100 a request", start: other, perRequest: 100}
	all := []*series{relay, single, batched}
	if b.against != "" {
		all = []*series{relay, single, otherSingle, batched, otherBatched}
	}
	b.inTurns(all...)
	b.relayRate = relay.rate()
	for _, s := range all {
		s.print(b.relayRate)
	}
	if b.against != "" {
		fmt.Printf("Redial's rate is %.2f of that of %s, and %.2f with 100 a request\n", single.rate()/otherSingle.rate(), b.against, batched.rate()/otherBatched.rate())
	}
	fmt.Printf("Redis per delivered notification, beyond its body: %d bytes; with a merchant and a reference, %d\n",
		median(pick(single.rounds, func(r round) int { return r.redisBytes })), b.freshRound(redial, 1, searchable).redisBytes)
}

func (b *bench) baseline() float64 {
	if b.relayRate == 0 {
		b.relayRate = b.freshRound(b.relay, 1, nil).rate
	}
	return b.relayRate
}

// burst has fewer rounds than the rate, as each takes over a minute.
func (b *bench) burst() {
	for range min(b.rounds, 3) {
		b.oneBurst()
	}
}

// oneBurst freezes the broker until every retry is due, so that they all expire from their tier at once.
func (b *bench) oneBurst() {
	const count = 50_000
	wait := time.Duration(max(45, 5*count/b.baseline())) * time.Second // longer than the first attempts take
	s, l := b.redial(fmt.Sprintf("profiles.default.ladder = ['0s', '%s']\nrecovery.grace = '1h'", wire.Duration(wait))), b.newLoad(count, 1)
	defer l.close()
	defer s.end()
	l.answer = refuseFirst
	l.flood(s, 100, 8)
	l.await(0)
	s.Stop()
	early := l.tries[1].Load()
	b.stack.RabbitMQ.Signal(syscall.SIGSTOP)
	time.Sleep(wait)
	b.stack.RabbitMQ.Signal(syscall.SIGCONT)
	began := time.Now()
	s.start()
	if early > 0 { // only now, as the clean-up needs a running Redial
		check(fmt.Errorf("%d retries came before the burst", early))
	}
	l.await(1)
	rate := count / time.Since(began).Seconds()
	fmt.Printf("50,000 retries due at once: %.0f a second, %.2f of the relay; peak %d MiB\n", rate, rate/b.baseline(), s.memoryMiB(peak))
}

func (b *bench) backlog() {
	s := b.redial("")
	defer s.end()
	var medians []float64
	for _, count := range []int{50_000, 450_000} {
		waiting := b.newLoad(count, 10)
		waiting.fields = func(n int) string { return searchable(n) + `"delay":"13h",` }
		waiting.flood(s, 100, 8)
		waiting.close()
		b.until(100*time.Millisecond, func() bool { return b.redisInfo("Persistence", "aof_rewrite_in_progress") == "0" })
		medians = append(medians, median(rates([]round{b.round(s, 1, nil), b.round(s, 1, nil), b.round(s, 1, nil)})))
	}
	fmt.Printf("with 50,000 in the 12h tier: %.0f a second; with 500,000: %.0f, or %.2f of that; peak %d MiB\n",
		medians[0], medians[1], medians[1]/medians[0], s.memoryMiB(peak))

	sample := must(s.api.List(b.ctx, wire.Query{Filter: wire.Filter{State: wire.Pending}, Limit: 1})).Items[0]
	for name, filter := range map[string]wire.Filter{"state": {State: wire.Pending}, "host": {Host: sample.Host},
		"merchant": {Merchant: sample.Merchant}, "reference": {Reference: sample.Reference}} {
		var took []time.Duration
		for range 100 {
			began := time.Now()
			_ = must(s.api.List(b.ctx, wire.Query{Filter: filter})).Items[0]
			took = append(took, time.Since(began))
		}
		fmt.Printf("a page by %s: median %s, slowest %s\n", name, ms(median(took)), ms(slices.Max(took)))
	}
}
