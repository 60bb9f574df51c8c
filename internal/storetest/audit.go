package storetest

import (
	"fmt"
	"math"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/redial-notifier/redial/internal/scripts"
	"github.com/redial-notifier/redial/store"
)

// Inspected is a record with the fields that only the scripts use.
type Inspected struct {
	store.Record `msgpack:"-"`

	Exported      msgpack.RawMessage // as store.DecodeRecord takes it
	Mark          string             // its name while it is unqueued
	Wait          int64
	Lease         string
	LeaseEnd      int64
	Interruptions int
}

// Snapshot is a namespace's records and sorted sets at one moment.
type Snapshot struct {
	Now     int64 `msgpack:"now"`
	Records []Inspected
	Sorted  map[string]map[string]float64
	Paused  int
}

var snapshotScript = NewScript(`
local all = {Records = {}, Paused = redis.call('SCARD', P .. 'paused')}
for _, key in ipairs(redis.call('KEYS', P .. '*')) do
  local name = key:sub(#P + 1)
  if name:sub(1, 2) == 'r:' then
    local r = load(name:sub(3))
    all.Records[#all.Records + 1] = {Exported = export(r), Mark = mark(r), Wait = r.wait, Lease = r.lease, LeaseEnd = r.lease_end,
      Interruptions = r.interruptions}
  elseif redis.call('TYPE', key).ok == 'zset' then
    local entries, scores = redis.call('ZRANGE', key, 0, -1, 'WITHSCORES'), {}
    for i = 1, #entries, 2 do scores[entries[i]] = tonumber(entries[i + 1]) end
    all.Sorted = all.Sorted or {}
    all.Sorted[name] = scores
  end
end
return reply(all)`)

// Snapshot reads the namespace in one script.
func (b Bench) Snapshot() Snapshot {
	all := Must(scripts.Run[Snapshot](b.Ctx, b.Runner(), snapshotScript, struct{}{}))
	for i, r := range all.Records {
		all.Records[i].Record = Must(store.DecodeRecord(r.Exported, nil))
	}
	return all
}

// Audit works out every counter and index from the records alone, compares them with Redis's, and returns the records.
func (b Bench) Audit() map[string]Inspected {
	b.T.Helper()
	all, records, want := b.Snapshot(), map[string]Inspected{}, map[string]map[string]float64{}
	add := func(key, member string, score int64) {
		if want[key] == nil {
			want[key] = map[string]float64{}
		}
		want[key][member] += float64(score)
	}
	for _, r := range all.Records {
		records[r.ID] = r
	}
	for _, r := range all.Records {
		id, now := r.ID, all.Now
		for _, index := range []string{"state:" + r.State, "by-host:" + r.State + ":" + r.Host,
			"by-merchant:" + r.State + ":" + r.Merchant, "by-reference:" + r.Reference} {
			add(index, id, r.Created)
		}
		if !r.Queued {
			add("unqueued", r.Mark, int64(all.Sorted["unqueued"][r.Mark]))
		}
		if r.Held != "" {
			add("held", r.Host, 1)
			add("totals", "held", 1)
		}
		if r.Held == store.HoldAfter {
			add("totals", "followers", 1)
		}
		if r.Owner == store.ResultsOwner && r.State == store.Pending {
			add("totals", "results", 1)
		}
		if r.Wait != 0 {
			Equal(b.T, "the state of a record with a wait", r.State, store.Pending)
			add("waits", fmt.Sprint(r.Rung, " ", r.Wait, " ", r.Profile), 1)
		}
		switch r.State {
		case store.Exhausted:
			add("causes", r.Outcome+" "+r.Host, 1)
		case store.Pending:
			add("rungs", fmt.Sprint(r.Rung, " ", r.Profile), 1)
			kind, name, start := b.place(r)
			if score := int64(all.Sorted[kind+":"+name][id]); start < score && score <= now+5000 { // claimed
				start = score
			}
			add(kind+":"+name, id, start)
			listed := all.Sorted[kind+"s"][name]
			if kind == "follower" {
				b.auditFollowers(r, records[r.After], listed)
			} else if listed > float64(max(start, now)) && (!math.IsInf(listed, 1) || all.Paused == 0) {
				b.T.Fatalf("the line of %s is listed for %.0f, after its record %s at %d", name, listed, id, start)
			}
			add(kind+"s", name, 0)
			want[kind+"s"][name] = listed
		}
	}
	for _, other := range []string{"active", "alerts", "alert-counts", "tiers", "outbox-due", "failing", "catching-up", "watched"} { // not derived from records
		delete(all.Sorted, other)
	}
	Equal(b.T, "counters and indexes", all.Sorted, want)
	return records
}

// auditFollowers requires that a follower will be looked at again, unless its predecessor is still to end.
func (b Bench) auditFollowers(follower, predecessor Inspected, listed float64) {
	b.T.Helper()
	if math.IsInf(listed, 1) && predecessor.State != store.Pending {
		b.T.Fatalf("%s would wait for ever, as %s is not pending", follower.ID, follower.After)
	}
}

// place is where a pending record waits, and until when.
func (b Bench) place(r Inspected) (kind, name string, start int64) {
	switch {
	case r.Held == store.HoldProfile:
		return "aside", r.Profile, r.Due
	case r.Held == store.HoldKey:
		return "aside", r.Profile + "/" + r.Merchant, r.Due
	case r.Held == store.HoldAfter:
		return "follower", r.After + " " + r.Owner, (r.Created + 999) / 1000
	case r.Lease != "":
		return "line", r.Host, r.LeaseEnd
	case r.Held != "":
		return "line", r.Host, r.Due
	}
	return "line", r.Host, r.Due + b.grace.Milliseconds()
}
