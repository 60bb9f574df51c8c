package main

import (
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// hung measures healthy hosts beside far more hung ones than there are slots. Each host is a port of its own on loopback.
func (b *bench) hung() {
	const each = 5
	hosts, probes := b.sized(5000), b.sized(600)
	s, known := b.redial(""), b.newLoad(3*probes, 1)
	defer s.end()
	defer known.close()
	probeStrangers := func() string {
		strangers := b.newLoad(probes, probes)
		defer strangers.close()
		return strangers.probe(s, 0, probes)
	}
	fmt.Println("alone, never-seen hosts:", probeStrangers())
	fmt.Println("alone, one host:", known.probe(s, 0, probes))

	stuck := b.newLoad(hosts*each, hosts)
	defer stuck.close()
	var seen sync.Map // of the hosts that have timed out
	var timedOut atomic.Int64
	stuck.answer = func(r *http.Request, try int) int {
		status := hang(r, try)
		if _, again := seen.LoadOrStore(r.Host, true); !again {
			timedOut.Add(1)
		}
		return status
	}
	began := time.Now()
	stuck.flood(s, 100, 1)
	fmt.Printf("beside %d hung hosts with %d each, the host that answered before: %s\n", hosts, each, known.probe(s, probes, probes))

	b.until(100*time.Millisecond, func() bool { return int(timedOut.Load()) == hosts })
	fmt.Printf("each hung host has timed out after %.0f s\n", time.Since(began).Seconds())
	fmt.Println("from then on, never-seen hosts:", probeStrangers())
	fmt.Println("and the host that answered before:", known.probe(s, 2*probes, probes))
}

// probe submits some notifications at 20 a second, and describes their waits. It gives up on those that are starved.
func (l *load) probe(to *subject, first, count int) string {
	const patience = 15 * time.Second
	l.paceSome(to, 20, first, count)
	var waits []time.Duration
	deadline := time.Now().Add(patience)
	l.bench.until(10*time.Millisecond, func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		waits = nil
		for n := first; n < first+count; n++ {
			if len(l.received[n]) > 0 {
				waits = append(waits, l.received[n][0].Sub(l.submitted[n]))
			}
		}
		return len(waits) == count || time.Now().After(deadline)
	})
	if len(waits) < count {
		return fmt.Sprintf("STARVED, as only %d of %d had arrived %v after the last was submitted", len(waits), count, patience)
	}
	return fmt.Sprintf("p99 %s, median %s", ms(percentile(waits, 0.99)), ms(median(waits)))
}
