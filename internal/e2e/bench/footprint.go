package main

import (
	"fmt"
	"net/http"
	"time"
)

func (b *bench) held() {
	const count, watched = 100_000, 30 * time.Second
	s, l := b.redial(""), b.newLoad(count, 1)
	defer l.close()
	defer s.end()
	must(s.api.SetPaused(b.ctx, l.host(), true))
	l.flood(s, 100, 8)
	b.until(100*time.Millisecond, func() bool { return s.status().Held == count })
	memory, cpu := s.memoryMiB(resident), cpuTime(s.Pid())
	time.Sleep(watched)
	fmt.Printf("100,000 held, over the next %v: %.1f%% of a core; resident %d MiB, then %d\n", watched,
		100*(cpuTime(s.Pid())-cpu).Seconds()/watched.Seconds(), memory, s.memoryMiB(resident))

	began := time.Now()
	must(s.api.SetPaused(b.ctx, l.host(), false))
	first := b.until(time.Millisecond, func() bool { return l.tries[0].Load() > 0 })
	l.await(0)
	fmt.Printf("resumed: the first after %s, all at %.0f a second; peak %d MiB\n", ms(first), count/time.Since(began).Seconds(), s.memoryMiB(peak))
}

// large keeps as many 1 MiB bodies in memory as it can: its merchants are slow, and enough to take most of the slots.
func (b *bench) large() {
	for _, c := range []struct {
		hosts int
		pause time.Duration
	}{{1, 0}, {8, 9 * time.Second}} {
		s, l := b.redial(""), b.newLoad(600, c.hosts)
		l.size, l.answer = 1<<20, func(*http.Request, int) int { time.Sleep(c.pause); return http.StatusOK }
		began := time.Now()
		l.flood(s, 1, 16)
		l.await(0)
		fmt.Printf("600 bodies of 1 MiB to %d hosts that answer after %v: %.0f a second; peak %d MiB\n", c.hosts, c.pause,
			600/time.Since(began).Seconds(), s.memoryMiB(peak))
		l.close()
		s.end()
	}
}
