package deliverer

import (
	"fmt"
	"math"

	"github.com/redial-notifier/redial/notifier/internal/enginetest"
	"github.com/redial-notifier/redial/notifier/internal/stored"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
)

// witness keeps what the property test has seen, against which it checks the promises after every step.
type witness struct {
	losesRedis bool // else it loses the queues: never both
	lostQueues bool
	records    map[string]store.Record // as of the last step
	leases     map[string]string       // the token of each id's unexpired lease
	failed     map[store.Version]bool  // the versions for which a merchant's refusal has been recorded
	urls       map[store.Version]string
	owed       map[string]bool // promised to a caller, and not seen delivered or cancelled since
	ends       map[string]int  // how often each has been seen so
	lastEpoch  int64
	broken     []string // what an actor has noticed, as only the test's own goroutine may fail it
}

func newWitness(losesRedis bool) witness {
	return witness{losesRedis: losesRedis, records: map[string]store.Record{}, leases: map[string]string{}, failed: map[store.Version]bool{},
		urls: map[store.Version]string{}, owed: map[string]bool{}, ends: map[string]int{}}
}

func bodyOf(id string) string { return `{"order": "` + id + `",  "total":1.10}` }

func hasEnded(record store.Record) bool {
	return record.State == store.Delivered || record.State == store.Cancelled
}

// promiseFor returns what takes a caller's answer. A yes is a promise, unless the notification has ended meanwhile.
func (w *witness) promiseFor(id string) func(error) {
	ends := w.ends[id]
	return func(err error) {
		if err == nil && ends == w.ends[id] {
			w.owed[id] = true
		}
	}
}

func (w *witness) noteLease(lease store.Lease) {
	if holder := w.leases[lease.ID]; holder != "" && holder != lease.Token {
		w.broken = append(w.broken, "two leases at once on "+lease.ID)
	}
	if record := w.records[lease.ID]; record.Version != lease.Version || record.State != store.Pending {
		w.broken = append(w.broken, fmt.Sprintf("%+v was leased, where the record is %+v", lease.Version, record.Version))
	}
	w.leases[lease.ID] = lease.Token
}

func (w *witness) noteFinish(finish store.Finish) {
	if w.leases[finish.ID] == finish.Event.Token {
		delete(w.leases, finish.ID)
	}
	w.failed[finish.Version] = w.failed[finish.Version] || finish.Event.Outcome == string(wire.OutcomeStatus)
}

func (s *system) checkPromises() {
	if len(s.broken) > 0 {
		s.draw.Fatalf("%s", s.broken[0])
	}
	for _, id := range ids {
		record := enginetest.Must(s.Store.Read(s.Context(), store.Read{ID: id, MaxBytes: math.MaxInt32})).Record
		if record.ID != "" {
			s.checkRecord(s.records[id], record)
		}
		s.records[id] = record
		if !s.owed[id] {
			continue
		}
		if !s.lostQueues && !s.queues.has(func(e stored.Entry) bool { return e.ID == id }) {
			s.draw.Fatalf("%s has no message, so it would not survive the loss of Redis", id)
		}
		if !s.losesRedis && record.ID == "" {
			s.draw.Fatalf("%s has no record, so it would not survive the loss of RabbitMQ", id)
		}
	}
	for _, message := range s.queues.messages {
		s.checkContent(message.entry)
	}
}

func (s *system) checkRecord(was, record store.Record) {
	s.checkContent(enginetest.Must(stored.FromRecord(s.Keys, record)))
	s.lastEpoch = max(s.lastEpoch, record.Epoch)
	if hasEnded(record) {
		s.ends[record.ID]++
		delete(s.owed, record.ID)
		return
	}
	if record.Queued && !s.queues.published[record.Version] {
		s.draw.Fatalf("%+v is marked as queued, but was never published", record.Version)
	}
	// A record that has no message of its new version yet was moved by a script, and not rebuilt from a message.
	if was.Epoch == record.Epoch && was.Step != record.Step && !record.Queued && !s.failed[was.Version] && record.Outcome != string(wire.OutcomeInterrupted) {
		s.draw.Fatalf("%+v used up a rung that no merchant refused", was.Version)
	}
}

// checkContent holds both copies of a version to the same URL, and every copy to the submitted bytes.
func (s *system) checkContent(e stored.Entry) {
	epoch := store.Version{ID: e.ID, Epoch: e.Epoch}
	if url, seen := s.urls[epoch]; seen && url != e.Notification.NotifyURL || e.Target.Host != e.Host {
		s.draw.Fatalf("a copy of %+v has the URL of another version: %s at %s, where its epoch has %s", e.Version, e.Notification.NotifyURL, e.Host, url)
	}
	s.urls[epoch] = e.Notification.NotifyURL
	if e.Notification.Body != bodyOf(e.ID) {
		s.draw.Fatalf("a copy of %+v has the body %q", e.Version, e.Notification.Body)
	}
}

func (s *system) checkAllEnded() {
	for id, record := range s.records {
		if record.State == store.Pending {
			s.draw.Fatalf("%s is still pending: %+v", id, record)
		}
		inQueue := s.queues.has(func(e stored.Entry) bool { return e.ID == id && e.State == store.Exhausted })
		if s.owed[id] && record.State != store.Exhausted && !inQueue {
			s.draw.Fatalf("%s was promised, and is neither delivered, cancelled nor exhausted", id)
		}
	}
	if left := s.queues.ready(); len(left) > 0 {
		s.draw.Fatalf("a message of %+v is left", left[0].entry.Version)
	}
}

func (s *system) loseRedis() {
	s.EmptyRedis()
	clear(s.leases)
	// Actions within one millisecond take epochs a little ahead of the clock. Nothing real comes back that quickly.
	s.Eventually("the clock passes every epoch", func() bool { return s.RawRedis.Time(s.Context()).Val().UnixMilli() > s.lastEpoch })
}

// expireScript ends every lease and every claim's reservation. A lease's end is the 22nd field of a record.
const expireScript = `
local prefix = ARGV[1]
for _, key in ipairs(redis.call('KEYS', prefix .. 'r:*')) do
  local fields = cmsgpack.unpack(redis.call('GET', key))
  fields[22] = 0
  redis.call('SET', key, cmsgpack.pack(fields))
end
for _, host in ipairs(redis.call('ZRANGE', prefix .. 'lines', 0, -1)) do
  local line = prefix .. 'line:' .. host
  for _, id in ipairs(redis.call('ZRANGE', line, 0, -1)) do redis.call('ZADD', line, 0, id) end
end
return 1`

func (s *system) passTime() {
	s.Check(s.RawRedis.Eval(s.Context(), expireScript, nil, s.Key("")).Err())
	clear(s.leases)
}
