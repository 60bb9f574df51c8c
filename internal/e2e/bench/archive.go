package main

import (
	"fmt"
	"strconv"
	"time"

	"github.com/redial-notifier/redial/internal/localstack"
	"github.com/redial-notifier/redial/notifier/wire"
)

// engine is one of the two databases.
type engine struct {
	name     string
	postgres *localstack.Postgres // nil for SQLite
}

// withEngines gives a scenario both databases. PostgreSQL has its default settings.
func (b *bench) withEngines(scenario func(sqlite, postgres engine)) {
	server := must(localstack.StartPostgres(b.ctx))
	defer server.Remove()
	scenario(engine{name: "SQLite"}, engine{name: "PostgreSQL", postgres: server})
}

// newDatabase returns the URL of an empty one.
func (b *bench) newDatabase(e engine, name string) string {
	if e.postgres == nil {
		return "sqlite:" + b.dir + "/" + name + ".db"
	}
	return must(e.postgres.CreateDatabase(b.ctx, name))
}

// archiving runs Redial on a new database.
func (b *bench) archiving(e engine, config string) *subject {
	s := b.newSubject()
	return s.startRedial(b.binary, fmt.Sprintf("database.url = %q\n%s", b.newDatabase(e, s.namespace), config))
}

// archive compares the rate with each database to that without one, and then measures what stays in Redis.
// A round is shorter than any default retention. So it is made twice: as it comes, and with each record leaving Redis at once.
func (b *bench) archive() {
	b.withEngines(func(sqlite, postgres engine) {
		b.compareRates("by default", "", "", sqlite, postgres)
		b.compareRates("leaving Redis at once", "retention.finished = '0s'", "retention.hot = '0s'", sqlite, postgres)
		for _, count := range []int{perRound, b.sized(600_000)} {
			b.tombstones(sqlite, count)
		}
	})
}

func (b *bench) compareRates(title, configWithout, configWith string, engines ...engine) {
	all := []*series{{name: "no database, " + title, perRequest: 1, fields: searchable, start: func() *subject { return b.redial(configWithout) }}}
	for _, e := range engines {
		all = append(all, &series{name: e.name + ", " + title, perRequest: 1, fields: searchable, start: func() *subject { return b.archiving(e, configWith) }})
	}
	b.inTurns(all...)
	all[0].print(b.baseline())
	for _, s := range all[1:] {
		s.print(b.baseline())
		fmt.Printf("  %.2f of the rate with no database; archived %s after the last request\n", s.rate()/all[0].rate(),
			ms(median(pick(s.rounds, func(r round) time.Duration { return r.archivedAfter }))))
	}
}

func (s *subject) awaitArchived() time.Duration {
	return s.bench.until(50*time.Millisecond, func() bool {
		status := s.status()
		return status.Archive == nil || status.Counts[wire.Pending]+status.Archive.Waiting == 0
	})
}

func (b *bench) tombstones(e engine, count int) {
	s, l := b.archiving(e, "retention.hot = '0s'"), b.newLoad(count, 1)
	defer l.close()
	defer s.end()
	l.fields = searchable
	before := b.keptInRedis()
	l.flood(s, 100, 8)
	l.await(0)
	b.until(100*time.Millisecond, func() bool { return s.status().Counts[wire.Delivered]+s.status().Counts[wire.Pending] == 0 })
	fmt.Printf("Redis per archived notification, with a merchant and a reference, at %d: %d bytes\n", count, (b.keptInRedis()-before)/count)
}

// keptInRedis is all of Redis's memory but for the buffers of its clients and of its file, which come and go with the load.
func (b *bench) keptInRedis() int {
	b.until(100*time.Millisecond, func() bool { return b.redisInfo("Persistence", "aof_rewrite_in_progress") == "0" })
	field := func(name string) int { return must(strconv.Atoi(b.redisInfo("Memory", name))) }
	return field("used_memory") - field("mem_clients_normal") - field("mem_aof_buffer")
}
