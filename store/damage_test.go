package store

import (
	"bytes"
	"fmt"
	"testing"
	"time"
)

func (b bench) overwrite(key string) { must(b.client.Set(b.ctx, b.prefix+key, "x", 0).Result()) }

func TestADamagedRecordIsRebuiltWithItsIndexesWhereverItWaited(t *testing.T) {
	for name, prepare := range map[string]func(bench, Record){
		"waiting":       func(bench, Record) {},
		"on a rung":     func(b bench, r Record) { b.attempt(r, "status", false) },
		"held":          func(b bench, r Record) { b.hold(r, HoldBusy) },
		"lacking a key": func(b bench, r Record) { b.hold(r, HoldKey) },
		"exhausted":     func(b bench, r Record) { b.attempt(r, "status", true) },
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			prepare(b, b.accept(sample("a"), 0))
			equal(t, "queued", b.Queued(b.ctx, b.get("a").Version), nil)
			message := b.get("a")
			message.Held = ""
			b.overwrite("r:a")
			b.gives(Missing)(b.Judge(b.ctx, message.Version))
			b.gives(Restored)(b.Restore(b.ctx, message))
			equal(t, "the record", b.get("a"), message)
			b.audit()
		})
	}
}

func TestADamagedRecordThatWasCancelledStaysSoAndIsSwept(t *testing.T) {
	b := newBench(t)
	message := b.accept(sample("a"), 0)
	b.gives(Done)(b.Operate(b.ctx, cancel("a")))
	b.overwrite("r:a")
	b.gives(Stale)(b.Lease(b.ctx, leaseOf(message)))
	b.gives(Done)(b.Restore(b.ctx, message))
	b.sweep(0)
	for _, scan := range []Scan{{Host: host}, {Merchant: "m1"}, {Reference: "order a"}} {
		scan.Limit = 9
		equal(t, "the state of what its index still lists", must(b.Scan(b.ctx, scan))[0].State, "")
	}
	equal(t, "keys", b.keys(), nil)
}

func TestADamagedHistoryLosesOnlyItself(t *testing.T) {
	b := newBench(t)
	record := b.attempt(b.attempt(b.accept(sample("a"), 0), "status", false), "status", false)
	b.overwrite("h:a")
	equal(t, "events", len(b.history("a")), 1)
	b.attempt(record, "acknowledged", false)
	must(b.client.RPush(b.ctx, b.prefix+"h:a", "\xc1").Result())
	equal(t, "events afterwards", len(b.history("a")), 2)
}

func TestFieldsOfALaterReleaseSurviveEveryRewrite(t *testing.T) {
	b := newBench(t)
	// These are a nil, bytes, an empty map and a 64-bit integer, none of which a trip through Lua's values would keep.
	later := []byte("\xc0\xc4\x02\x00\xff\x80\xcf\xff\xff\xff\xff\xff\xff\xff\xfe")
	read := func() []byte { return must(b.client.Get(b.ctx, b.prefix+"r:a").Bytes()) }
	record := b.accept(sample("a"), 0)
	const unused = "\x00\xa0\x00\x00" // today's last four fields, which are left out while nothing follows them
	extended := append(append(read(), unused...), later...)
	extended[2] += 4 + 4 // the array's length
	must(b.client.Set(b.ctx, b.prefix+"r:a", extended, 0).Result())

	b.hold(record, HoldKey)
	must(b.Release(b.ctx, "default/m1"))
	b.attempt(b.get("a"), "status", false)
	b.gives(Done)(b.Operate(b.ctx, retarget(b.get("a"))))
	ahead := b.get("a")
	ahead.Step += 5
	b.gives(Restored)(b.Restore(b.ctx, ahead))
	b.gives(Done)(b.Operate(b.ctx, cancel("a")))
	if stored := read(); !bytes.HasSuffix(stored, later) || stored[2] != extended[2] {
		t.Errorf("the record is now %q", stored)
	}
	equal(t, "listed", b.page(Scan{Limit: 9}), []string{"a"})
}

func TestARateLimitedHostGoesOnAfterRedisClockStepsBack(t *testing.T) {
	b := newBench(t)
	const step = 10 * time.Minute
	// All that was written before the step now lies in the future.
	must(b.client.Set(b.ctx, b.prefix+"rate:"+host, (b.now()+step.Milliseconds())*1000, step).Result())
	must(b.client.HSet(b.ctx, b.prefix+"mend", "wanted", b.now(), "token", "gone", "expiry", b.now()+step.Milliseconds()).Result())
	b.hold(b.accept(sample("a"), 0), HoldRate)
	must(run[struct{}](b.ctx, b.Store, newTestScript(fmt.Sprintf(`local r = load('a') local was = snapshot(r) r.due = r.due + %d save(r, was)`, step.Milliseconds())), struct{}{}))

	must(b.Survey(b.ctx, time.Time{}))
	equal(t, "claimed", must(b.Claim(b.ctx, host, 9, 10)).IDs, []string{"a"})
	equal(t, "the exhausted queue can be mended", must(b.Mend(b.ctx, MendBegin, "new")).Mine, true)
}
