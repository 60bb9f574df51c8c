package store

import (
	"context"
	"time"
)

var (
	acceptScript   = newGrowingScript("accept", changingRecords...)
	restoreScript  = newScript("restore", changingRecords...)
	queuedScript   = newScript("queued")
	judgeScript    = newScript("judge", readingRecords...)
	leaseScript    = newScript("lease", append(changingRecords, "rate")...)
	setAsideScript = newScript("set_aside", "record")
	finishScript   = newScript("finish", changingRecords...)
	operateScript  = newScript("operate", append(changingRecords, "pins")...)
)

// Acceptance is a new notification. Its first attempt is due after Wait, and no earlier than NotBefore.
type Acceptance struct {
	Record     Record
	Wait       time.Duration
	NotBefore  int64
	MaxPending int // zero for no cap
	// Rung is the first rung's own wait. A record that waits for longer counts as scheduled.
	Rung time.Duration
}

// Accept queues the creation of a record and returns the wait for its verdict: Accepted, Repeated, Conflict or Full.
// Records are created in the order of the calls.
func (s *Store) Accept(ctx context.Context, a Acceptance) func() (Result, error) {
	return s.create(ctx, a, NewToken())
}

// create takes the token by which a repeated script knows the record as its own.
func (s *Store) create(ctx context.Context, a Acceptance, token string) func() (Result, error) {
	wait := start[answer](ctx, s, acceptScript, struct {
		Record     *storedRecord `msgpack:"record"`
		Token      string        `msgpack:"token"`
		Wait       int64         `msgpack:"wait"`
		NotBefore  int64         `msgpack:"not_before"`
		MaxPending int           `msgpack:"max_pending"`
		Rung       int64         `msgpack:"rung"`
	}{stored(a.Record), token, a.Wait.Milliseconds(), a.NotBefore, a.MaxPending, a.Rung.Milliseconds()}, a.Record.Head, a.Record.Body)
	return func() (Result, error) { return result(wait()) }
}

// Restore rebuilds a Missing record from a pending or exhausted copy. Its verdict is Restored, or Done if there was no need.
func (s *Store) Restore(ctx context.Context, record Record) (Result, error) {
	return result(run[answer](ctx, s, restoreScript, struct {
		Record *storedRecord `msgpack:"record"`
	}{stored(record)}, record.Head, record.Body))
}

// Queued notes that a message of this version is in RabbitMQ.
func (s *Store) Queued(ctx context.Context, version Version) error {
	_, err := run[struct{}](ctx, s, queuedScript, version.mark())
	return err
}

// QueuedSoon is Queued without the wait for Redis's answer. The note is still sent if ctx ends after this returns.
func (s *Store) QueuedSoon(ctx context.Context, version Version) {
	if r, err := newRequest(context.WithoutCancel(ctx), queuedScript, version.mark()); err == nil {
		s.submit(ctx, r)
	}
}

// Judge says how a message in hand stands to its record: Current, Stale, Missing or Conflict.
// It notes a current one as Queued does.
func (s *Store) Judge(ctx context.Context, version Version) (Result, error) {
	return result(run[answer](ctx, s, judgeScript, version))
}

// Lease asks to start an attempt. Asking again with the same Token renews it.
type Lease struct {
	Version    `msgpack:",inline"`
	Token      string  `msgpack:"token"`
	DurationMS int64   `msgpack:"duration"`
	Claimed    bool    `msgpack:"claimed"` // from the host's line, with no message in hand
	Hold       string  `msgpack:"hold"`    // why the caller cannot send now
	Rate       float64 `msgpack:"rate"`    // the host's limit per second, or zero
	Alert      bool    `msgpack:"alert"`   // as in Finish, for a record that is set aside
	// BodySize is that of the message in hand, or zero. If the record's differs, the verdict is Missing, so that it is restored.
	BodySize int `msgpack:"body_size"`
}

// Lease gives the verdict Leased, Early, Held, Stale, Missing or Conflict.
func (s *Store) Lease(ctx context.Context, lease Lease) (Result, error) {
	return result(run[answer](ctx, s, leaseScript, lease))
}

// Finish is the result of a leased attempt, and what follows if it failed.
type Finish struct {
	Version `msgpack:",inline"`
	Event   Event  `msgpack:"event"`
	URL     string `msgpack:"url"`
	Last    bool   `msgpack:"last"`
	Stop    bool   `msgpack:"stop"` // exhausts the record, whatever rungs it has left
	WaitMS  int64  `msgpack:"wait"`
	RungMS  int64  `msgpack:"rung"` // WaitMS as the ladder has it, without jitter or Retry-After
	Alert   bool   `msgpack:"alert"`
	// Unsent gives the attempt back, because its request never left: it is not counted, and leaves no event.
	Unsent bool `msgpack:"unsent"`
}

// Finish gives the verdict Climbed, Done, Missing or Conflict.
func (s *Store) Finish(ctx context.Context, finish Finish) (Result, error) {
	return result(run[answer](ctx, s, finishScript, struct {
		Finish  `msgpack:",inline"`
		Outcome string `msgpack:"outcome"`
		Error   string `msgpack:"error"`
	}{finish, finish.Event.Outcome, finish.Event.Error}))
}

// Operation is an operator's retry or cancel.
type Operation struct {
	ID        string `msgpack:"id"`
	Event     Event  `msgpack:"event"`
	AtNow     bool   `msgpack:"at_now"` // gives the event Redis's time
	Cancel    bool   `msgpack:"cancel"`
	OnlyState string `msgpack:"only_state"` // or several, with commas
	OnlyEpoch *int64 `msgpack:"only_epoch"`
	// Pin, if set, is the one that lists the record as PinEntry. It counts the operation, once, and the Result may have no Record.
	Pin      string   `msgpack:"pin"`
	PinEntry PinEntry `msgpack:"pin_entry"`
	// LacksMeans has the pin count a retry as held, as it does anyway if the host is paused.
	LacksMeans bool `msgpack:"lacks_means"`
	// Retarget, if set, is the record as it was read, with its new Host and Document.
	Retarget *Record `msgpack:"-"`
}

// Operate gives the verdict Done, Missing, Skipped, Conflict or Stale.
func (s *Store) Operate(ctx context.Context, operation Operation) (Result, error) {
	input := struct {
		Operation `msgpack:",inline"`
		Moved     bool   `msgpack:"retarget"`
		Host      string `msgpack:"host"`
		HeadSize  int    `msgpack:"head_size"`
		Epoch     int64  `msgpack:"epoch"`
	}{Operation: operation}
	moved := operation.Retarget
	if moved == nil {
		return result(run[answer](ctx, s, operateScript, input))
	}
	input.Moved, input.Host, input.HeadSize, input.Epoch = true, moved.Host, len(moved.Head), moved.Epoch
	return result(run[answer](ctx, s, operateScript, input, moved.Head, moved.Body))
}

// Aside names a record that could not be used.
type Aside struct {
	ID      string `msgpack:"id"`
	Damaged bool   `msgpack:"damaged"` // it, or its document, cannot be read
	Line    string `msgpack:"line"`    // the host from whose line it was claimed, if it was
}

// SetAside has a damaged record rebuilt by the next of its messages, and takes an id out of a line that cannot start it.
func (s *Store) SetAside(ctx context.Context, aside Aside) error {
	_, err := run[struct{}](ctx, s, setAsideScript, aside)
	return err
}
