package store

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/redis/go-redis/v9"
	"pgregory.net/rapid"
)

// model is the queue, the actors and what has been promised. The records are real.
type model struct {
	bench
	draw       *rapid.T
	faulty     bool
	losesRedis bool // else it loses the queue: never both
	actors     []*actor
	queue      []*message

	records   map[string]storedRecord // as of the last step
	cause     cause                   // of the step under way
	leases    map[string]string       // the token of each id's unexpired lease
	applied   map[string]bool         // the tokens of the results and operations that Redis has taken
	owed      map[string]bool         // accepted, and not yet seen delivered or cancelled
	ends      map[string]int          // how often each has been seen so
	published map[Version]bool
	lastEpoch int64
}

type message struct {
	Record
	taken bool
}

// cause is what entitles a step to move a record. A repeated script has none.
type cause struct {
	failed       *Finish // under a lease that stands
	acknowledged bool
	operation    *Operation
	restored     *Record
}

func TestThePromisesHoldUnderAnyOrderOfStepsAndFaults(t *testing.T) {
	url := privateRedis(t).URL()
	rapid.Check(t, func(t *rapid.T) {
		m := &model{bench: open(t, Options{URL: url}), draw: t, faulty: true, losesRedis: rapid.Bool().Draw(t, "loses Redis"),
			leases: map[string]string{}, applied: map[string]bool{}, owed: map[string]bool{}, ends: map[string]int{},
			published: map[Version]bool{}}
		defer m.empty()
		defer m.crashAll()
		t.Repeat(map[string]func(*rapid.T){"step": m.step, "another step": m.step, "a third step": m.step, "begin": m.begin, "fault": m.fault})
		m.calmDown()
	})
}

func (m *model) oneIn(n int, what string) bool { return rapid.IntRange(1, n).Draw(m.draw, what) == n }

func (m *model) step(t *rapid.T) {
	if len(m.actors) == 0 {
		m.begin(t)
		return
	}
	m.advance(m.actors[rapid.IntRange(0, len(m.actors)-1).Draw(t, "actor")])
}

func (m *model) begin(t *rapid.T) {
	id := rapid.SampledFrom([]string{"a", "b"}).Draw(t, "id")
	waiting := slices.DeleteFunc(slices.Clone(m.queue), func(m *message) bool { return m.taken })
	switch what := rapid.SampledFrom([]string{"deliver", "deliver", "deliver", "submit", "mend", "retry", "cancel", "retarget"}).Draw(t, "what"); {
	case len(m.actors) >= 4:
		m.step(t)
	case what == "deliver" && len(waiting) > 0:
		next := waiting[rapid.IntRange(0, len(waiting)-1).Draw(t, "message")]
		m.spawn(func(a *actor) { a.settle(next) })
	case what == "submit" || m.records[id].ID == "":
		m.spawn(func(a *actor) { a.submit(id) })
	case what == "mend" || what == "deliver":
		m.spawn((*actor).mend)
	default:
		m.spawn(func(a *actor) { a.operate(id, what) })
	}
}

func (m *model) fault(t *rapid.T) {
	switch what := rapid.SampledFrom([]string{"duplicate", "time", "crash", "pause", "loss"}).Draw(t, "fault"); {
	case what == "duplicate" && len(m.queue) > 0 && len(m.queue) < 6:
		m.queue = append(m.queue, &message{Record: m.queue[rapid.IntRange(0, len(m.queue)-1).Draw(t, "message")].Record})
	case what == "time":
		m.passTime()
	case what == "crash" && len(m.actors) > 0:
		i := rapid.IntRange(0, len(m.actors)-1).Draw(t, "actor")
		m.actors[i].crash()
		m.actors = slices.Delete(m.actors, i, i+1)
	case what == "pause":
		equal(t, "pause", m.SetPaused(m.ctx, host, m.oneIn(3, "paused"), "ann"), nil)
	case what == "loss" && m.losesRedis:
		m.empty()
		clear(m.leases)
		clear(m.applied)
		// Operations within one millisecond take epochs a little ahead of the clock.
		eventually(t, "the clock passes every epoch", func() bool { return m.now() > m.lastEpoch })
		m.records = nil
	case what == "loss":
		m.queue = nil
	}
	m.check()
}

// expireScript ends every lease and every claim's reservation, as time would.
var expireScript = redis.NewScript(assemble(`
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
return reply({})`, changingRecords...))

func (m *model) passTime() {
	must(run[struct{}](m.ctx, m.Store, expireScript, slices.AppendSeq([]string{}, maps.Keys(m.records))))
	clear(m.leases)
}

func (m *model) advance(a *actor) {
	if _, alive := a.resume(); !alive {
		m.actors = slices.DeleteFunc(m.actors, func(other *actor) bool { return other == a })
	}
	m.check()
}

func (m *model) crashAll() {
	for _, a := range m.actors {
		a.crash()
	}
	m.actors = nil
}

func (m *model) granted(lease Lease) {
	if holder := m.leases[lease.ID]; holder != "" && holder != lease.Token {
		m.t.Fatalf("two leases at once on %s", lease.ID)
	}
	equal(m.t, "the leased version", lease.Version, m.records[lease.ID].Version)
	equal(m.t, "the leased state", lease.State, Pending)
	m.leases[lease.ID] = lease.Token
}

func (m *model) finishing(finish Finish) {
	r, token := m.records[finish.ID], finish.Event.Token
	if m.leases[finish.ID] == token {
		delete(m.leases, finish.ID)
	}
	switch outcome := finish.Event.Outcome; {
	case outcome == "acknowledged":
		m.cause.acknowledged = true
	case outcome != "interrupted" && r.Lease == token && r.Version == finish.Version:
		m.cause.failed = &finish
	}
}

// promise notes that a caller was told yes, if enqueue succeeds and the notification has not ended meanwhile.
func (m *model) promise(record Record, enqueue func() bool) {
	if ends := m.ends[record.ID]; enqueue() && !final(record.State) && ends == m.ends[record.ID] {
		m.owed[record.ID] = true
	}
}

func final(state string) bool { return state == Delivered || state == Cancelled }

func (m *model) hasMessage(matches func(Record) bool) bool {
	return slices.ContainsFunc(m.queue, func(m *message) bool { return matches(m.Record) })
}

// check holds the invariants after every step.
func (m *model) check() {
	records := m.audit()
	for id, r := range records {
		if was, existed := m.records[id]; existed {
			m.checkMove(was, r)
		}
		if r.Queued && !final(r.State) && !m.published[r.Version] {
			m.t.Fatalf("%+v is marked queued, but was never published", r.Version)
		}
		if m.lastEpoch = max(m.lastEpoch, r.Epoch); final(r.State) {
			m.ends[id]++
			delete(m.owed, id)
		}
	}
	for id := range m.owed {
		if m.losesRedis && !m.hasMessage(func(r Record) bool { return r.ID == id }) || !m.losesRedis && records[id].ID == "" {
			m.t.Fatalf("%s would not survive the loss of a store", id)
		}
	}
	if m.hasMessage(func(r Record) bool { return string(r.Head) != "at "+r.Host }) {
		m.t.Fatalf("a message has the document of another version")
	}
	m.records, m.cause = records, cause{}
}

// checkMove works out the state and rung that the step's cause entitles a record to.
func (m *model) checkMove(was, r storedRecord) {
	state, rung := was.State, was.Rung
	switch c := m.cause; {
	case c.failed != nil && c.failed.ID == r.ID && was.Resume == 0:
		if rung++; rung == rungs {
			state, rung = Exhausted, was.Rung
		}
	case c.operation != nil && c.operation.ID == r.ID && c.operation.Cancel:
		state = Cancelled
	case c.operation != nil && c.operation.ID == r.ID && was.State != Pending:
		state, rung = Pending, 0
	case c.acknowledged && r.State == Delivered:
		state = Delivered
	case c.restored != nil && c.restored.Version == r.Version && was.State != Cancelled &&
		(r.Epoch > was.Epoch || r.Epoch == was.Epoch && r.Step > was.Step && !final(was.State)):
		state, rung = c.restored.State, c.restored.Rung
	case was.Interruptions == 9 && r.Interruptions == 10:
		state = Exhausted
	}
	equal(m.t, "state and rung of "+r.ID, fmt.Sprint(r.State, " ", r.Rung), fmt.Sprint(state, " ", rung))
	if r.Epoch < was.Epoch || r.Epoch == was.Epoch && r.Step < was.Step || r.Attempts < was.Attempts {
		m.t.Fatalf("%+v went back to %+v", was, r)
	}
}

// calmDown ends the faults. Everything must then end too, with no help.
func (m *model) calmDown() {
	m.crashAll()
	m.faulty = false
	equal(m.t, "resume", m.SetPaused(m.ctx, host, false, "ann"), nil)
	m.passTime()
	m.check()
	complete := func(life func(*actor)) {
		for m.spawn(life); len(m.actors) > 0; {
			m.advance(m.actors[0])
		}
	}
	for range 2 {
		complete((*actor).mend)
		for _, next := range slices.Clone(m.queue) {
			complete(func(a *actor) { a.settle(next) })
		}
	}
	for id := range m.owed {
		equal(m.t, "the state of "+id, m.records[id].State, Exhausted)
	}
	equal(m.t, "pending", must(m.Summary(m.ctx)).Counts[Pending], 0)
	equal(m.t, "a pending message is left", m.hasMessage(func(r Record) bool { return r.State == Pending }), false)
}
