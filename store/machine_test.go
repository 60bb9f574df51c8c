package store

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// model calls the scripts in any order, with any version that has ever existed, and repeats old calls at any later time.
// It follows no protocol: the engine's own is tested with its real parts, in the deliverer's property test.
type model struct {
	bench
	copies []Record // of every version so far, as a message would carry it
	leases []Lease  // all that were granted
	calls  []func() // all that were made

	records   map[string]storedRecord // as of the last step
	cause     cause                   // of the step under way
	holders   map[string]string       // the token of each id's unexpired lease
	applied   map[string]bool         // the tokens of the operations that Redis has taken
	lastEpoch int64
}

const rungs = 3

// cause is what entitles a step to move a record. A repeated script has none.
type cause struct {
	failed       *Finish // under a lease that stands
	acknowledged bool
	givenBack    bool // an attempt whose request never left
	operation    *Operation
	restored     *Record
}

func TestTheScriptsKeepTheIndexesAndTheLadderExactInAnyOrder(t *testing.T) {
	url := privateRedis(t).URL()
	rapid.Check(t, func(t *rapid.T) {
		m := &model{bench: open(t, Options{URL: url}), holders: map[string]string{}, applied: map[string]bool{}}
		defer m.empty()
		m.settleIn()
		m.submit(t)
		m.check(t)
		t.Repeat(map[string]func(*rapid.T){"": m.check, "submit": m.submit, "lease": m.askLease, "lease again": m.askLease, "finish": m.finish,
			"finish again": m.finish, "use a copy": m.useCopy, "operate": m.operate, "upkeep": m.upkeep, "fault": m.fault})
	})
}

// recent mostly picks one of the last few, as those are the ones that still have an effect.
func recent[Item any](t *rapid.T, what string, items []Item) Item {
	if len(items) == 0 {
		t.Skip("there is no " + what + " yet")
	}
	return items[len(items)-1-rapid.IntRange(0, len(items)-1).Draw(t, what)]
}

func oneOf(t *rapid.T, what string, choices ...string) string {
	return rapid.SampledFrom(choices).Draw(t, what)
}

func (m *model) call(script func()) {
	m.calls = append(m.calls, script)
	script()
}

func (m *model) submit(t *rapid.T) {
	id := oneOf(t, "id", "a", "b")
	record, token := sample(id), NewToken()
	if rapid.Bool().Draw(t, "follows the other") {
		record = follower(id, map[string]string{"a": "b", "b": "a"}[id])
	}
	m.call(func() { must(m.create(m.ctx, Acceptance{Record: record}, token)()) })
}

func (m *model) askLease(t *rapid.T) {
	lease := leaseOf(recent(t, "copy", m.copies))
	lease.Claimed, lease.Hold = rapid.Bool().Draw(t, "claimed"), oneOf(t, "hold", "", "", "", "", HoldBusy, HoldProfile, HoldKey)
	m.call(func() {
		if must(m.Lease(m.ctx, lease)).Verdict != Leased {
			return
		}
		if holder := m.holders[lease.ID]; holder != "" && holder != lease.Token {
			t.Fatalf("two leases at once on %s", lease.ID)
		}
		equal(t, "the leased version", lease.Version, m.records[lease.ID].Version)
		equal(t, "the leased state", lease.State, Pending)
		if r := m.records[lease.ID]; r.Lease != lease.Token && m.records[r.After].State == Pending {
			t.Fatalf("%s was leased while %s is pending", r.ID, r.After)
		}
		m.holders[lease.ID], m.leases = lease.Token, append(m.leases, lease)
	})
}

func (m *model) finish(t *rapid.T) {
	lease, outcome := recent(t, "lease", m.leases), oneOf(t, "outcome", "status", "status", "timeout", "interrupted", "unsent", "acknowledged")
	finish := ending(lease, outcome, m.records[lease.ID].Rung+1 >= rungs)
	finish.Unsent = outcome == "unsent"
	m.call(func() {
		r := m.records[lease.ID]
		if m.holders[lease.ID] == lease.Token {
			delete(m.holders, lease.ID)
		}
		m.cause.acknowledged, m.cause.givenBack = outcome == "acknowledged", finish.Unsent && r.Lease == lease.Token
		if (outcome == "status" || outcome == "timeout") && r.Lease == lease.Token && r.Version == finish.Version {
			m.cause.failed = &finish
		}
		must(m.Finish(m.ctx, finish))
	})
}

func (m *model) useCopy(t *rapid.T) {
	record, how := recent(t, "copy", m.copies), oneOf(t, "how", "restore", "queued", "judge")
	m.call(func() {
		switch how {
		case "restore":
			m.cause.restored = &record
			must(m.Restore(m.ctx, record))
		case "queued":
			equal(t, "queued", m.Queued(m.ctx, record.Version), nil)
		default:
			must(m.Judge(m.ctx, record.Version))
		}
	})
}

func (m *model) operate(t *rapid.T) {
	record := recent(t, "copy", m.copies)
	operation := map[string]Operation{"cancel": cancel(record.ID), "retry": retry(record.ID), "retarget": retarget(record)}[oneOf(t, "action", "cancel", "retry", "retarget")]
	m.call(func() {
		if token := operation.Event.Token; must(m.Operate(m.ctx, operation)).Verdict == Done && !m.applied[token] {
			m.cause.operation, m.applied[token] = &operation, true
		}
	})
}

func (m *model) upkeep(*rapid.T) {
	must(m.Survey(m.ctx, time.Now()))
	must(m.ReleaseFollowers(m.ctx))
	m.breakCycles()
	overdue := must(m.Overdue(m.ctx, 9))
	for _, group := range overdue.Aside {
		must(m.Release(m.ctx, group))
	}
	for _, host := range overdue.Hosts {
		must(m.Claim(m.ctx, host, 9, 0))
	}
}

func (m *model) fault(t *rapid.T) {
	switch oneOf(t, "fault", "repeat", "repeat", "repeat", "time", "pause", "resume", "loss") {
	case "repeat":
		recent(t, "call", m.calls)()
	case "time":
		must(run[struct{}](m.ctx, m.Store, expireScript, slices.AppendSeq([]string{}, maps.Keys(m.records))))
		clear(m.holders)
	case "pause":
		equal(t, "pause", m.SetPaused(m.ctx, host, true, "ann"), nil)
	case "resume":
		equal(t, "resume", m.SetPaused(m.ctx, host, false, "ann"), nil)
	default:
		m.empty()
		clear(m.holders)
		clear(m.applied)
		// Operations within one millisecond take epochs a little ahead of the clock.
		eventually(t, "the clock passes every epoch", func() bool { return m.now() > m.lastEpoch })
		m.records = nil
		m.settleIn()
	}
}

// expireScript ends every lease and every claim's reservation, as time would.
var expireScript = newTestScript(`
for _, id in ipairs(input) do
  local r = load(id)
  local was = snapshot(r)
  r.lease_end = math.min(r.lease_end, now)
  save(r, was)
  flush()
  local kind, name, start = place(r)
  if kind and tonumber(redis.call('ZSCORE', P .. kind .. ':' .. name, id) or 0) > start then
    redis.call('ZADD', P .. kind .. ':' .. name, start, id)
    redis.call('ZADD', P .. kind .. 's', 'LT', start, name)
  end
end`)

// check holds the invariants after every step.
func (m *model) check(*rapid.T) {
	records := m.audit()
	for _, id := range slices.Sorted(maps.Keys(records)) {
		r := records[id]
		was, existed := m.records[id]
		if existed {
			m.checkMove(was, r)
		}
		if r.Version != was.Version && !final(r.State) {
			message := m.get(id)
			message.Queued, message.Held = true, ""
			m.copies = append(m.copies, message)
		}
		m.lastEpoch = max(m.lastEpoch, r.Epoch)
	}
	m.records, m.cause = records, cause{}
}

func final(state string) bool { return state == Delivered || state == Cancelled }

// checkMove works out the state and rung that the step's cause entitles a record to.
func (m *model) checkMove(was, r storedRecord) {
	state, rung := was.State, was.Rung
	switch c := m.cause; {
	case c.failed != nil && c.failed.ID == r.ID && was.Resume == 0:
		if c.failed.Last {
			state = Exhausted
		} else {
			rung++
		}
	case c.operation != nil && c.operation.ID == r.ID && c.operation.Cancel:
		state = Cancelled
	case c.operation != nil && c.operation.ID == r.ID && was.State != Pending:
		state, rung = Pending, 0
	case c.acknowledged && r.State == Delivered:
		state = Delivered
	case c.restored != nil && c.restored.Version == r.Version &&
		(r.Epoch > was.Epoch || r.Epoch == was.Epoch && r.Step > was.Step && !final(was.State)):
		state, rung = c.restored.State, c.restored.Rung
	case was.Interruptions == 9 && r.Interruptions == 10:
		state = Exhausted
	}
	equal(m.t, "state and rung of "+r.ID, fmt.Sprint(r.State, " ", r.Rung), fmt.Sprint(state, " ", rung))
	if r.Epoch < was.Epoch || r.Epoch == was.Epoch && r.Step < was.Step || r.Attempts < was.Attempts && !m.cause.givenBack {
		m.t.Fatalf("%+v went back to %+v", was, r)
	}
}
