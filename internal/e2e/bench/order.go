package main

import (
	"fmt"
	"slices"
	"time"
)

const followers = 10_000

// order measures how soon followers go once the first notification, which a pause has kept back, is delivered.
func (b *bench) order() {
	arrivals, slowest := b.releaseFollowers(func(n int) int { return n - 1 })
	var gaps []time.Duration
	for n := 1; n < len(arrivals); n++ {
		gaps = append(gaps, arrivals[n].Sub(arrivals[n-1]))
	}
	fmt.Printf("in a chain of %d, each follows the one before after %s to %s, median %s; the slowest script took %s\n",
		followers, ms(slices.Min(gaps)), ms(slices.Max(gaps)), ms(median(gaps)), ms(slowest))

	arrivals, slowest = b.releaseFollowers(func(int) int { return 0 })
	fmt.Printf("of %d followers of one, the first follows after %s and the last after %s; the slowest script took %s\n", followers,
		ms(slices.MinFunc(arrivals[1:], time.Time.Compare).Sub(arrivals[0])), ms(slices.MaxFunc(arrivals, time.Time.Compare).Sub(arrivals[0])), ms(slowest))
}

// releaseFollowers returns when each notification arrived, and the longest that Redis spent on one command, from the first submission on.
func (b *bench) releaseFollowers(predecessorOf func(n int) int) (arrivals []time.Time, slowest time.Duration) {
	s, l := b.redial(""), b.newLoad(1+followers, 1)
	defer l.close()
	defer s.end()
	l.fields = func(n int) string {
		if n == 0 {
			return `"id":0,`
		}
		return fmt.Sprintf(`"id":%d,"after":%d,`, n, predecessorOf(n))
	}
	slowest = b.slowestCommandDuring(func() {
		must(s.api.SetPaused(b.ctx, l.host(), true))
		l.flood(s, 100, 1)
		b.until(100*time.Millisecond, func() bool { return s.status().Followers == followers })
		must(s.api.SetPaused(b.ctx, l.host(), false))
		for n, wait := range l.waits(0) {
			arrivals = append(arrivals, l.submitted[n].Add(wait))
		}
	})
	return arrivals, slowest
}

// slowestCommandDuring widens Redis's slow log for the time of the work. It then puts the settings back, because the log
// keeps each command's arguments, and would grow by hundreds of megabytes during the later scenarios.
func (b *bench) slowestCommandDuring(work func()) (slowest time.Duration) {
	const logged = 100_000
	store := b.redis()
	usual := must(store.ConfigGet(b.ctx, "slowlog-*").Result())
	check(store.ConfigSet(b.ctx, "slowlog-log-slower-than", "2000").Err(), store.ConfigSet(b.ctx, "slowlog-max-len", fmt.Sprint(logged)).Err(),
		store.SlowLogReset(b.ctx).Err())
	work()
	for _, command := range must(store.SlowLogGet(b.ctx, logged).Result()) {
		slowest = max(slowest, command.Duration)
	}
	for name, value := range usual {
		check(store.ConfigSet(b.ctx, name, value).Err())
	}
	check(store.SlowLogReset(b.ctx).Err(), store.Close())
	return slowest
}
