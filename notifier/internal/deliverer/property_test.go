package deliverer

import (
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/redial-notifier/redial/internal/seal"
	"github.com/redial-notifier/redial/notifier/internal/acceptor"
	"github.com/redial-notifier/redial/notifier/internal/audit"
	"github.com/redial-notifier/redial/notifier/internal/desk"
	"github.com/redial-notifier/redial/notifier/internal/enginetest"
	"github.com/redial-notifier/redial/notifier/internal/settings"
	"github.com/redial-notifier/redial/notifier/internal/upkeep"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
	"github.com/redial-notifier/redial/tiers"
)

// system is the real parts on the real stores, stepped one call at a time, with what has been promised so far.
type system struct {
	*enginetest.World
	witness
	draw      *rapid.T
	faulty    bool
	merchants [2]*enginetest.Merchant // where notifications are submitted to, and where an operator moves them
	status    *atomic.Int64           // that the merchants answer with
	queues    *heldQueues
	actors    []*actor
	keyFile   string
}

var ids = []string{"a", "b"}

func TestThePromisesHoldUnderAnyOrderOfStepsAndFaults(t *testing.T) {
	w, status := enginetest.New(t, 0, 0, 0), &atomic.Int64{}
	w.Reconfigure(func(s *settings.Settings) { s.EachHost.Concurrency = 1 })
	reply := func(*http.Request) int { return int(status.Load()) }
	merchants := [2]*enginetest.Merchant{w.Merchant(reply), w.Merchant(reply)}
	rapid.Check(t, func(t *rapid.T) {
		s := &system{World: w, witness: newWitness(rapid.Bool().Draw(t, "loses Redis")), draw: t, faulty: true, merchants: merchants,
			status: status, queues: &heldQueues{world: w, published: map[store.Version]bool{}}}
		w.Copies.MayShare.Store(rapid.IntRange(0, 3).Draw(t, "shares messages") > 0)
		w.Keys.SetKeys(nil)
		defer s.EmptyRedis()
		defer s.queues.loseAll()
		defer s.crashAll()
		t.Repeat(map[string]func(*rapid.T){"step": s.step, "another step": s.step, "a third step": s.step, "begin": s.begin, "fault": s.fault})
		s.calmDown()
	})
}

func (s *system) oneIn(n int, what string) bool {
	return s.faulty && rapid.IntRange(1, n).Draw(s.draw, what) == n
}

func pick[Item any](t *rapid.T, what string, items []Item) Item {
	return items[rapid.IntRange(0, len(items)-1).Draw(t, what)]
}

func (s *system) step(t *rapid.T) {
	if len(s.actors) == 0 {
		s.begin(t)
	} else {
		s.advance(pick(t, "actor", s.actors))
	}
}

func (s *system) begin(t *rapid.T) {
	id, waiting := pick(t, "id", ids), s.queues.ready()
	switch what := pick(t, "work", []string{"deliver", "deliver", "deliver", "let go", "let go", "submit", "line", "recover", "retry", "cancel", "retarget"}); {
	case len(s.actors) >= 4:
		s.step(t)
	case what == "let go" && len(s.queues.partsInHand()) > 0:
		s.letGo(pick(t, "part", s.queues.partsInHand()))
	case what == "let go":
		s.step(t)
	case what == "deliver" && len(waiting) > 0:
		s.deliver(pick(t, "message", waiting))
	case what == "submit" || s.records[id].ID == "":
		s.submit(id)
	case what == "line" || what == "deliver":
		s.drainLine(s.records[id].Host)
	case what == "recover":
		s.recover()
	default:
		s.operate(id, what)
	}
}

func (s *system) fault(t *rapid.T) {
	switch what := pick(t, "fault", []string{"duplicate", "time", "crash", "pause", "loss", "new key"}); {
	case what == "duplicate" && len(s.queues.ready()) > 0 && len(s.queues.messages) < 6:
		s.Check(s.queues.Publish(s.Context(), tiers.Ready, pick(t, "message", s.queues.ready()).Body))
	case what == "time":
		s.passTime()
	case what == "crash" && len(s.actors) > 0:
		s.crash(pick(t, "actor", s.actors))
	case what == "new key": // the first turns sealing on
		line, _ := seal.NewLine()
		s.keyFile = line + s.keyFile
		s.Keys.SetKeys(enginetest.Must(seal.ParseKeys(s.keyFile)))
	case what == "pause":
		s.Check(s.Store.SetPaused(s.Context(), s.merchants[0].Host, s.oneIn(3, "paused"), "ann"))
	case what == "loss" && s.losesRedis:
		s.loseRedis()
	case what == "loss":
		s.lostQueues = true
		s.queues.loseAll()
	}
	s.checkPromises()
}

// spawn runs some work up to its first call. An instance may lack the profile, as during a change of config.
func (s *system) spawn(current settings.Settings, work func(*actor)) {
	if s.oneIn(12, "lacks the profile") {
		current.Profiles = nil
	}
	a := newActor(s, &current)
	s.actors = append(s.actors, a)
	go func() {
		defer close(a.waiting)
		work(a)
	}()
	s.awaitNextCall(a)
}

// advance lets an actor make one call, and run up to its next.
func (s *system) advance(a *actor) {
	next := answered
	if s.faulty {
		next = pick(s.draw, "fate", []fate{answered, answered, neverMade, answered, replyLost, answered, repeated})
	}
	s.status.Store(http.StatusOK)
	if s.faulty && !s.oneIn(5, "the merchant acknowledges") {
		s.status.Store(http.StatusInternalServerError)
	}
	a.fates <- next
	s.awaitNextCall(a)
}

func (s *system) awaitNextCall(a *actor) {
	if _, working := <-a.waiting; !working {
		a.crash()
		s.actors = slices.DeleteFunc(s.actors, func(other *actor) bool { return other == a })
	}
	s.checkPromises()
}

func (s *system) crash(a *actor) {
	a.crash()
	for range a.waiting {
	}
	s.actors = slices.DeleteFunc(s.actors, func(other *actor) bool { return other == a })
}

func (s *system) crashAll() {
	for len(s.actors) > 0 {
		s.crash(s.actors[0])
	}
}

func (s *system) deliver(message *heldMessage) {
	current := *s.Settings.Load()
	if s.oneIn(3, "the host has no room") {
		current.EachHost.Concurrency = 0
	}
	message.inHand = true
	comesAgain := message.shared && s.oneIn(3, "a neighbour is never settled")
	s.spawn(current, func(a *actor) {
		if a.deliverer.handleMessage(a.ctx, tiers.Message{Body: message.Body}) == nil && !comesAgain {
			a.acknowledge(message)
		}
		message.inHand = false
	})
}

// letGo runs beside the actor that has the part in hand, as it does beside a slow request.
func (s *system) letGo(part *heldMessage) {
	s.spawn(*s.Settings.Load(), func(a *actor) {
		message := tiers.Message{Body: part.Body, LetGo: func() { a.acknowledge(part) }}
		a.deliverer.letGo(a.ctx, &job{entry: part.entry, message: &message}, time.Minute)
	})
}

func (s *system) drainLine(host string) {
	s.spawn(*s.Settings.Load(), func(a *actor) { a.deliverer.drain(a.ctx, host, func(attempt func()) { attempt() }) })
}

func (s *system) submit(id string) {
	promise := s.promiseFor(id)
	s.spawn(*s.Settings.Load(), func(a *actor) {
		accepting := acceptor.New(acceptor.Needs{Settings: a.settings, Store: a, Broker: s.Broker, Copies: a.copies, Metrics: s.Metrics})
		promise(accepting.Accept(a.ctx, acceptor.Submitter{}, wire.Notification{ID: id, NotifyURL: s.merchants[0].URL, Body: bodyOf(id)})[0].Err)
	})
}

func (s *system) operate(id, action string) {
	promise := s.promiseFor(id)
	s.spawn(*s.Settings.Load(), func(a *actor) {
		actions := desk.Actions{Settings: a.settings, Store: a, Broker: s.Broker, Copies: a.copies, Trail: audit.New(a.settings, s.Archive, s.Ledger.AuditBuffer, a.copies.Log), Log: a.copies.Log,
			Records: desk.Records{Settings: a.settings, Copies: a.copies}}
		var err error
		switch action {
		case "cancel":
			_, _ = actions.Cancel(a.ctx, desk.Caller{}, desk.Shown{ID: id})
			return
		case "retry":
			_, err = actions.Retry(a.ctx, desk.Caller{}, desk.Shown{ID: id}, wire.Retarget{})
		default:
			_, err = actions.Retry(a.ctx, desk.Caller{}, desk.Shown{ID: id}, wire.Retarget{NotifyURL: s.merchants[1].URL})
		}
		promise(err)
	})
}

// recover makes a whole pass in one step, as the pass works on several records at once.
func (s *system) recover() {
	direct := *s.Copies
	direct.Broker = s.queues
	s.Check(upkeep.Recovery{Settings: s.Settings, Store: s.Store, Broker: s.Broker, Copies: &direct, Metrics: s.Metrics}.Pass(s.Context()))
	s.checkPromises()
}

// calmDown ends the faults. Everything must then end too, with no help.
func (s *system) calmDown() {
	s.crashAll()
	s.faulty = false
	s.Check(s.Store.SetPaused(s.Context(), s.merchants[0].Host, false, "ann"))
	s.passTime()
	finish := func() {
		for steps := 0; len(s.actors) > 0; steps++ {
			if steps > 100 {
				s.draw.Fatalf("with no more faults, the work still does not end")
			}
			s.advance(s.actors[0])
		}
	}
	for range 2 {
		s.recover()
		for _, merchant := range s.merchants {
			s.drainLine(merchant.Host)
			finish()
		}
		for _, message := range s.queues.ready() {
			s.deliver(message)
			finish()
		}
	}
	s.checkAllEnded()
}
