package main

import (
	"fmt"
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
