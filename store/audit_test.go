package store

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/redis/go-redis/v9"
)

func (b bench) keys() []string { return must(b.client.Keys(b.ctx, b.prefix+"*").Result()) }

// empty is FLUSHALL for one namespace.
func (b bench) empty() { must(b.client.Del(b.ctx, append(b.keys(), b.prefix)...).Result()) }

func (b bench) now() int64 { return must(b.client.Time(b.ctx).Result()).UnixMilli() }

// snapshot is a namespace's records and sorted sets at one moment.
type snapshot struct {
	Now     int64 `msgpack:"now"`
	Records []storedRecord
	Sorted  map[string]map[string]float64
	Paused  int
	Waits   map[string]int64 // by id
}

var snapshotScript = redis.NewScript(assemble(`
local all = {Records = {}, Paused = redis.call('SCARD', P .. 'paused')}
for _, key in ipairs(redis.call('KEYS', P .. '*')) do
  local name = key:sub(#P + 1)
  if name:sub(1, 2) == 'r:' then
    local r = load(name:sub(3))
    all.Records[#all.Records + 1] = export(r)
    all.Waits = all.Waits or {}
    all.Waits[r.id] = r.wait
  elseif redis.call('TYPE', key).ok == 'zset' then
    local entries, scores = redis.call('ZRANGE', key, 0, -1, 'WITHSCORES'), {}
    for i = 1, #entries, 2 do scores[entries[i]] = tonumber(entries[i + 1]) end
    all.Sorted = all.Sorted or {}
    all.Sorted[name] = scores
  end
end
return reply(all)`, "record"))

func (b bench) snapshot() snapshot {
	return must(run[snapshot](b.ctx, b.Store, snapshotScript, struct{}{}))
}

// audit works out every counter and index from the records alone, compares them with Redis's, and returns the records.
func (b bench) audit() map[string]storedRecord {
	b.t.Helper()
	all, records, want := b.snapshot(), map[string]storedRecord{}, map[string]map[string]float64{}
	add := func(key, member string, score int64) {
		if want[key] == nil {
			want[key] = map[string]float64{}
		}
		want[key][member] += float64(score)
	}
	for _, r := range all.Records {
		id, now := r.ID, all.Now
		records[id] = r
		for _, index := range []string{"state:" + r.State, "by-host:" + r.State + ":" + r.Host,
			"by-merchant:" + r.State + ":" + r.Merchant, "by-reference:" + r.Reference} {
			add(index, id, r.Created)
		}
		if !r.Queued {
			add("unqueued", r.mark(), int64(all.Sorted["unqueued"][r.mark()]))
		}
		if r.Held != "" {
			add("held", r.Host, 1)
			add("totals", "held", 1)
		}
		if r.Held == HoldAfter {
			add("totals", "followers", 1)
		}
		if r.Owner == ResultsOwner && r.State == Pending {
			add("totals", "results", 1)
		}
		if wait := all.Waits[id]; wait != 0 {
			equal(b.t, "the state of a record with a wait", r.State, Pending)
			add("waits", fmt.Sprint(r.Rung, " ", wait, " ", r.Profile), 1)
		}
		switch r.State {
		case Exhausted:
			add("causes", r.Outcome+" "+r.Host, 1)
		case Pending:
			add("rungs", fmt.Sprint(r.Rung, " ", r.Profile), 1)
			kind, name, start := b.place(r)
			if score := int64(all.Sorted[kind+":"+name][id]); start < score && score <= now+5000 { // claimed
				start = score
			}
			add(kind+":"+name, id, start)
			listed := all.Sorted[kind+"s"][name]
			if kind == "follower" {
				b.auditFollowers(all, r, listed)
			} else if listed > float64(max(start, now)) && (!math.IsInf(listed, 1) || all.Paused == 0) {
				b.t.Fatalf("the line of %s is listed for %.0f, after its record %s at %d", name, listed, id, start)
			}
			add(kind+"s", name, 0)
			want[kind+"s"][name] = listed
		}
	}
	for _, other := range []string{"active", "alerts", "alert-counts", "tiers", "outbox-due", "failing", "catching-up", "watched"} { // not derived from records
		delete(all.Sorted, other)
	}
	equal(b.t, "counters and indexes", all.Sorted, want)
	return records
}

// auditFollowers requires that a follower will be looked at again, unless its predecessor is still to end.
func (b bench) auditFollowers(all snapshot, follower storedRecord, listed float64) {
	b.t.Helper()
	isAwaited := func(r storedRecord) bool { return r.ID == follower.After && r.State == Pending }
	if math.IsInf(listed, 1) && !slices.ContainsFunc(all.Records, isAwaited) {
		b.t.Fatalf("%s would wait for ever, as %s is not pending", follower.ID, follower.After)
	}
}

// place is where a pending record waits, and until when.
func (b bench) place(r storedRecord) (kind, name string, start int64) {
	switch {
	case r.Held == HoldProfile:
		return "aside", r.Profile, r.Due
	case r.Held == HoldKey:
		return "aside", r.Profile + "/" + r.Merchant, r.Due
	case r.Held == HoldAfter:
		return "follower", r.After + " " + r.Owner, (r.Created + 999) / 1000
	case r.Lease != "":
		return "line", r.Host, r.LeaseEnd
	case r.Held != "":
		return "line", r.Host, r.Due
	}
	return "line", r.Host, r.Due + must(strconv.ParseInt(b.grace, 10, 64))
}
