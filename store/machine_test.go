package store_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/redial-notifier/redial/internal/scripts"
	. "github.com/redial-notifier/redial/internal/storetest"
	"github.com/redial-notifier/redial/store"
)

// model calls the scripts in any order, with any version that has ever existed, and repeats old calls at any later time.
// It follows no protocol: the engine's own is tested with its real parts, in the deliverer's property test.
type model struct {
	Bench
	copies []store.Record // of every version so far, as a message would carry it
	leases []store.Lease  // all that were granted
	calls  []func()       // all that were made

	records   map[string]Inspected // as of the last step
	cause     cause                // of the step under way
	holders   map[string]string    // the token of each id's unexpired lease
	applied   map[string]bool      // the tokens of the operations that Redis has taken
	lastEpoch int64
}

const rungs = 3

// cause is what entitles a step to move a record. A repeated script has none.
type cause struct {
	failed       *store.Finish // under a lease that stands
	acknowledged bool
	givenBack    bool // an attempt whose request never left
	operation    *store.Operation
	restored     *store.Record
}

func TestTheScriptsKeepTheIndexesAndTheLadderExactInAnyOrder(t *testing.T) {
	url := PrivateRedis(t).URL()
	rapid.Check(t, func(t *rapid.T) {
		m := &model{Bench: OpenBench(t, store.Options{URL: url}), holders: map[string]string{}, applied: map[string]bool{}}
		defer m.Empty()
		m.SettleIn()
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
	record, token := Sample(id), store.NewToken()
	if rapid.Bool().Draw(t, "follows the other") {
		record = Follower(id, map[string]string{"a": "b", "b": "a"}[id])
	}
	m.call(func() { Must(m.AcceptWithToken(m.Ctx, store.Acceptance{Record: record}, token)()) })
}

func (m *model) askLease(t *rapid.T) {
	lease := LeaseOf(recent(t, "copy", m.copies))
	lease.Claimed, lease.Hold = rapid.Bool().Draw(t, "claimed"), oneOf(t, "hold", "", "", "", "", store.HoldBusy, store.HoldProfile, store.HoldKey)
	m.call(func() {
		if Must(m.Lease(m.Ctx, lease)).Verdict != store.Leased {
			return
		}
		if holder := m.holders[lease.ID]; holder != "" && holder != lease.Token {
			t.Fatalf("two leases at once on %s", lease.ID)
		}
		Equal(t, "the leased version", lease.Version, m.records[lease.ID].Version)
		Equal(t, "the leased state", lease.State, store.Pending)
		if r := m.records[lease.ID]; r.Lease != lease.Token && m.records[r.After].State == store.Pending {
			t.Fatalf("%s was leased while %s is pending", r.ID, r.After)
		}
		m.holders[lease.ID], m.leases = lease.Token, append(m.leases, lease)
	})
}

func (m *model) finish(t *rapid.T) {
	lease, outcome := recent(t, "lease", m.leases), oneOf(t, "outcome", "status", "status", "timeout", "interrupted", "unsent", "acknowledged")
	finish := Ending(lease, outcome, m.records[lease.ID].Rung+1 >= rungs)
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
		Must(m.Finish(m.Ctx, finish))
	})
}

func (m *model) useCopy(t *rapid.T) {
	record, how := recent(t, "copy", m.copies), oneOf(t, "how", "restore", "queued", "judge")
	m.call(func() {
		switch how {
		case "restore":
			m.cause.restored = &record
			Must(m.Restore(m.Ctx, record))
		case "queued":
			Equal(t, "queued", m.Queued(m.Ctx, record.Version), nil)
		default:
			Must(m.Judge(m.Ctx, record.Version))
		}
	})
}

func (m *model) operate(t *rapid.T) {
	record := recent(t, "copy", m.copies)
	operation := map[string]store.Operation{"cancel": Cancel(record.ID), "retry": Retry(record.ID), "retarget": Retarget(record)}[oneOf(t, "action", "cancel", "retry", "retarget")]
	m.call(func() {
		if token := operation.Event.Token; Must(m.Operate(m.Ctx, operation)).Verdict == store.Done && !m.applied[token] {
			m.cause.operation, m.applied[token] = &operation, true
		}
	})
}

func (m *model) upkeep(*rapid.T) {
	Must(m.Losses.Survey(m.Ctx, time.Now()))
	Must(m.Followers.Release(m.Ctx))
	m.BreakCycles()
	overdue := Must(m.Overdue(m.Ctx, 9))
	for _, group := range overdue.Aside {
		Must(m.Release(m.Ctx, group))
	}
	for _, host := range overdue.Hosts {
		Must(m.Claim(m.Ctx, host, 9, 0))
	}
}

func (m *model) fault(t *rapid.T) {
	switch oneOf(t, "fault", "repeat", "repeat", "repeat", "time", "pause", "resume", "loss") {
	case "repeat":
		recent(t, "call", m.calls)()
	case "time":
		Must(scripts.Run[struct{}](m.Ctx, m.Runner(), expireScript, slices.AppendSeq([]string{}, maps.Keys(m.records))))
		clear(m.holders)
	case "pause":
		Equal(t, "pause", m.SetPaused(m.Ctx, ShopHost, true, "ann"), nil)
	case "resume":
		Equal(t, "resume", m.SetPaused(m.Ctx, ShopHost, false, "ann"), nil)
	default:
		m.Empty()
		clear(m.holders)
		clear(m.applied)
		// Operations within one millisecond take epochs a little ahead of the clock.
		Eventually(t, "the clock passes every epoch", func() bool { return m.Now() > m.lastEpoch })
		m.records = nil
		m.SettleIn()
	}
}

// expireScript ends every lease and every claim's reservation, as time would.
var expireScript = NewScript(`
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
end
return reply({})`)

// check holds the invariants after every step.
func (m *model) check(*rapid.T) {
	records := m.Audit()
	for _, id := range slices.Sorted(maps.Keys(records)) {
		r := records[id]
		was, existed := m.records[id]
		if existed {
			m.checkMove(was, r)
		}
		if r.Version != was.Version && !final(r.State) {
			message := m.Record(id)
			message.Queued, message.Held = true, ""
			m.copies = append(m.copies, message)
		}
		m.lastEpoch = max(m.lastEpoch, r.Epoch)
	}
	m.records, m.cause = records, cause{}
}

func final(state string) bool { return state == store.Delivered || state == store.Cancelled }

// checkMove works out the state and rung that the step's cause entitles a record to.
func (m *model) checkMove(was, r Inspected) {
	state, rung := was.State, was.Rung
	switch c := m.cause; {
	case c.failed != nil && c.failed.ID == r.ID && was.Resume == 0:
		if c.failed.Last {
			state = store.Exhausted
		} else {
			rung++
		}
	case c.operation != nil && c.operation.ID == r.ID && c.operation.Cancel:
		state = store.Cancelled
	case c.operation != nil && c.operation.ID == r.ID && was.State != store.Pending:
		state, rung = store.Pending, 0
	case c.acknowledged && r.State == store.Delivered:
		state = store.Delivered
	case c.restored != nil && c.restored.Version == r.Version &&
		(r.Epoch > was.Epoch || r.Epoch == was.Epoch && r.Step > was.Step && !final(was.State)):
		state, rung = c.restored.State, c.restored.Rung
	case was.Interruptions == 9 && r.Interruptions == 10:
		state = store.Exhausted
	}
	Equal(m.T, "state and rung of "+r.ID, fmt.Sprint(r.State, " ", r.Rung), fmt.Sprint(state, " ", rung))
	if r.Epoch < was.Epoch || r.Epoch == was.Epoch && r.Step < was.Step || r.Attempts < was.Attempts && !m.cause.givenBack {
		m.T.Fatalf("%+v went back to %+v", was, r)
	}
}
