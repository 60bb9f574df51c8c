package main

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/redial-notifier/redial/notifier/wire"
)

// steady returns the waits for that try, of notifications sent at 200 a second.
func (b *bench) steady(s *subject, seconds, try int) []time.Duration {
	l := b.newLoad(200*seconds, 1)
	defer l.close()
	if try > 0 {
		l.answer = refuseFirst
	}
	l.pace(s, 200)
	return l.waits(try)
}

func (b *bench) latency() {
	names, starts := []string{"relay", "Redial"}, []func() *subject{b.relay, func() *subject { return b.redial("") }}
	if b.against != "" {
		names, starts = append(names, b.against), append(starts, func() *subject { return b.redialFrom(b.against, "") })
	}
	first, retry := make([][]time.Duration, len(names)), make([][]time.Duration, len(names))
	for range 3 {
		for i, start := range starts {
			s := start()
			b.steady(s, 1, 0)
			first[i], retry[i] = append(first[i], b.steady(s, 4, 0)...), append(retry[i], b.steady(s, 4, 1)...)
			s.end()
		}
	}
	for i, name := range names {
		fmt.Printf("%s: submission to receipt, p99 %s; lateness of a 5s retry, p99 %s, least %s\n", name,
			ms(percentile(first[i], 0.99)), ms(percentile(retry[i], 0.99)-5*time.Second), ms(slices.Min(retry[i])-5*time.Second))
	}
}

// timers measures, on an idle system, what is promised to happen within a time.
func (b *bench) timers() {
	s, l := b.redial(""), b.newLoad(200, 1)
	defer l.close()
	defer s.end()
	delay := func(n int) time.Duration { return time.Duration(1+n*7919%7000) * time.Millisecond }
	l.fields = func(n int) string { return fmt.Sprintf(`"delay":"%s",`, wire.Duration(delay(n))) }
	l.pace(s, 50)
	late := l.waits(0)
	for n := range late {
		late[n] -= delay(n)
	}
	fmt.Printf("delays from 1ms to 7s are late by %s to %s\n", ms(slices.Min(late)), ms(slices.Max(late)))

	s.configure("profiles.default.ladder = ['1ms']")
	fmt.Println("an edit of the config is in force after", ms(b.until(10*time.Millisecond, func() bool { return len(s.status().Ladders["default"]) == 1 })))

	failing := b.newLoad(5000, 2)
	defer failing.close()
	failing.answer = refuseFirst
	failing.flood(s, 100, 8)
	exhausted := func(depth int) func() bool {
		return func() bool {
			return slices.Contains(s.status().Queues, wire.Queue{Name: s.namespace + ".exhausted", Depth: depth})
		}
	}
	b.until(100*time.Millisecond, exhausted(5000))
	must(s.api.CancelMany(b.ctx, wire.Bulk{Query: wire.Query{Filter: wire.Filter{State: wire.Exhausted}, Limit: 1000}}))
	fmt.Println("after 1,000 of 5,000 are discarded, the exhausted queue's depth follows in", ms(b.until(100*time.Millisecond, exhausted(4000))))
}

func hang(r *http.Request, _ int) int {
	<-r.Context().Done()
	return http.StatusOK
}

// isolation probes a healthy host for longer than a timeout, from the moment at which the others' load is in.
func (b *bench) isolation() {
	for _, hosts := range []int{0, 1, 20} {
		s, hung := b.redial(""), b.newLoad(10_000*min(hosts, 1), hosts)
		hung.answer = hang
		hung.flood(s, 100, 1)
		fmt.Printf("a healthy host's p99 beside %d hung, with %d notifications: %s\n", hosts, len(hung.submitted), ms(percentile(b.steady(s, 12, 0), 0.99)))
		hung.close()
		s.end()
	}
}
