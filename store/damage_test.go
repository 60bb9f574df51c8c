package store_test

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"github.com/redial-notifier/redial/internal/scripts"
	. "github.com/redial-notifier/redial/internal/storetest"
	"github.com/redial-notifier/redial/store"
)

func overwrite(b Bench, key string) { Must(b.Client.Set(b.Ctx, b.Prefix+key, "x", 0).Result()) }

func TestADamagedRecordIsRebuiltWithItsIndexesWhereverItWaited(t *testing.T) {
	for name, prepare := range map[string]func(Bench, store.Record){
		"waiting":       func(Bench, store.Record) {},
		"on a rung":     func(b Bench, r store.Record) { b.Attempt(r, "status", false) },
		"held":          func(b Bench, r store.Record) { b.Hold(r, store.HoldBusy) },
		"lacking a key": func(b Bench, r store.Record) { b.Hold(r, store.HoldKey) },
		"exhausted":     func(b Bench, r store.Record) { b.Attempt(r, "status", true) },
	} {
		t.Run(name, func(t *testing.T) {
			b := NewBench(t)
			prepare(b, b.Submit(Sample("a"), 0))
			Equal(t, "queued", b.Queued(b.Ctx, b.Record("a").Version), nil)
			message := b.Record("a")
			message.Held = ""
			overwrite(b, "r:a")
			b.Gives(store.Missing)(b.Judge(b.Ctx, message.Version))
			b.Gives(store.Restored)(b.Restore(b.Ctx, message))
			Equal(t, "the record", b.Record("a"), message)
			b.Audit()
		})
	}
}

func TestADamagedRecordThatWasCancelledStaysSoAndIsSwept(t *testing.T) {
	b := NewBench(t)
	message := b.Submit(Sample("a"), 0)
	b.Gives(store.Done)(b.Operate(b.Ctx, Cancel("a")))
	overwrite(b, "r:a")
	b.Gives(store.Stale)(b.Lease(b.Ctx, LeaseOf(message)))
	b.Gives(store.Done)(b.Restore(b.Ctx, message))
	b.SweepAll(0)
	for _, scan := range []store.Scan{{Host: ShopHost}, {Merchant: "m1"}, {Reference: "order a"}} {
		scan.Limit = 9
		Equal(t, "the state of what its index still lists", Must(b.Scan(b.Ctx, scan))[0].State, "")
	}
	Equal(t, "keys", b.Keys(), nil)
}

func TestADamagedHistoryLosesOnlyItself(t *testing.T) {
	b := NewBench(t)
	record := b.Attempt(b.Attempt(b.Submit(Sample("a"), 0), "status", false), "status", false)
	overwrite(b, "h:a")
	Equal(t, "events", len(b.History("a")), 1)
	b.Attempt(record, "acknowledged", false)
	Must(b.Client.RPush(b.Ctx, b.Prefix+"h:a", "\xc1").Result())
	Equal(t, "events afterwards", len(b.History("a")), 2)
}

func TestFieldsOfALaterReleaseSurviveEveryRewrite(t *testing.T) {
	b := NewBench(t)
	// These are a nil, bytes, an empty map and a 64-bit integer, none of which a trip through Lua's values would keep.
	later := []byte("\xc0\xc4\x02\x00\xff\x80\xcf\xff\xff\xff\xff\xff\xff\xff\xfe")
	read := func() []byte { return Must(b.Client.Get(b.Ctx, b.Prefix+"r:a").Bytes()) }
	record := b.Submit(Sample("a"), 0)
	const unused = "\x00\xa0\x00\x00" // today's last four fields, which are left out while nothing follows them
	extended := append(append(read(), unused...), later...)
	extended[2] += 4 + 4 // the array's length
	Must(b.Client.Set(b.Ctx, b.Prefix+"r:a", extended, 0).Result())

	b.Hold(record, store.HoldKey)
	Must(b.Release(b.Ctx, "default/m1"))
	b.Attempt(b.Record("a"), "status", false)
	b.Gives(store.Done)(b.Operate(b.Ctx, Retarget(b.Record("a"))))
	ahead := b.Record("a")
	ahead.Step += 5
	b.Gives(store.Restored)(b.Restore(b.Ctx, ahead))
	b.Gives(store.Done)(b.Operate(b.Ctx, Cancel("a")))
	if stored := read(); !bytes.HasSuffix(stored, later) || stored[2] != extended[2] {
		t.Errorf("the record is now %q", stored)
	}
	Equal(t, "listed", b.Page(store.Scan{Limit: 9}), []string{"a"})
}

func TestARateLimitedHostGoesOnAfterRedisClockStepsBack(t *testing.T) {
	b := NewBench(t)
	const step = 10 * time.Minute
	// All that was written before the step now lies in the future.
	Must(b.Client.Set(b.Ctx, b.Prefix+"rate:"+ShopHost, (b.Now()+step.Milliseconds())*1000, step).Result())
	Must(b.Client.HSet(b.Ctx, b.Prefix+"mend", "wanted", b.Now(), "token", "gone", "expiry", b.Now()+step.Milliseconds()).Result())
	b.Hold(b.Submit(Sample("a"), 0), store.HoldRate)
	Must(scripts.Run[struct{}](b.Ctx, b.Runner(), NewScript(fmt.Sprintf(`local r = load('a') local was = snapshot(r) r.due = r.due + %d save(r, was) return reply({})`, step.Milliseconds())), struct{}{}))

	Must(b.Losses.Survey(b.Ctx, time.Time{}))
	Equal(t, "claimed", Must(b.Claim(b.Ctx, ShopHost, 9, 10)).IDs, []string{"a"})
	Equal(t, "the exhausted queue can be mended", Must(b.Mend(b.Ctx, store.MendBegin, "new")).Mine, true)
}
