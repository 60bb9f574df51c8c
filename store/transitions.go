package store

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/redial-notifier/redial/internal/scripts"
)

var (
	acceptScript  = scripts.NewGrowing(files, "accept", scripts.ChangingRecords...)
	restoreScript = scripts.New(files, "restore", scripts.ChangingRecords...)
	judgeScript   = scripts.New(files, "judge", scripts.ReadingRecords...)
	leaseScript   = scripts.New(files, "lease", append(scripts.ChangingRecords, "rate", "predecessor")...)
	finishScript  = scripts.New(files, "finish", scripts.ChangingRecords...)
	operateScript = scripts.New(files, "operate", append(scripts.ChangingRecords, "pins")...)
)

// Acceptance is a new notification. Its first attempt is due after Wait, and no earlier than NotBefore.
type Acceptance struct {
	Record     Record
	Wait       time.Duration
	NotBefore  int64
	MaxPending int // zero for no cap; the records of ResultsOwner and all others are counted apart
	// Rung is the first rung's own wait. A record that waits for longer counts as scheduled.
	Rung time.Duration
}

// Accept queues the creation of a record and returns the wait for its verdict: Accepted, Repeated, Conflict, Full, Premature or Stale.
// Records are created in the order of the calls.
func (s *Store) Accept(ctx context.Context, a Acceptance) func() (Result, error) {
	return s.create(ctx, a, NewToken())
}

// create takes the token by which a repeated script knows the record as its own.
func (s *Store) create(ctx context.Context, a Acceptance, token string) func() (Result, error) {
	r := s.runner.NewRequest(ctx, acceptScript)
	wait, rung := a.Wait.Milliseconds(), a.Rung.Milliseconds()
	r.Inputs.Texts(&token)
	r.Inputs.Longs(&wait, &a.NotBefore, &rung)
	r.Inputs.Ints(&a.MaxPending)
	EncodeRecord(r, a.Record)
	r.Submit()
	return sync.OnceValues(func() (Result, error) { return AwaitResult(r) })
}

// Restore rebuilds a Missing record from a pending or exhausted copy. Its verdict is Restored, or Done if there was no need.
func (s *Store) Restore(ctx context.Context, record Record) (Result, error) {
	r := s.runner.NewRequest(ctx, restoreScript)
	EncodeRecord(r, record)
	return AwaitResult(r.Submit())
}

// Judge says how a message in hand stands to its record: Current, Stale, Missing or Conflict.
// It notes a current one as Queued does.
func (s *Store) Judge(ctx context.Context, version Version) (Result, error) {
	return AwaitResult(scripts.Start(ctx, s.runner, judgeScript, version))
}

// Lease asks to start an attempt. Asking again with the same Token renews it.
type Lease struct {
	Version
	Token      string
	DurationMS int64
	Claimed    bool    // from the host's line, with no message in hand
	Hold       string  // why the caller cannot send now
	Rate       float64 // the host's limit per second, or zero
	Alert      bool    // as in Finish, for a record that is set aside
	// BodySize is that of the message in hand, or zero. If the record's differs, the verdict is Missing, so that it is restored.
	BodySize    int
	OutboxLimit int // as in Finish

	// Host, if set, is the one that is really called. The record is listed under it, whatever the verdict.
	Host     string
	MovedURL string // for the event of an interrupted attempt, if Host is not that of the record's own URL
	Retired  bool   // exhausts the record, due or not, unless it is leased; the verdict is then Stale
}

// Lease gives the verdict Leased, Early, Held, Stale, Missing or Conflict.
func (s *Store) Lease(ctx context.Context, lease Lease) (Result, error) {
	r := s.runner.NewRequest(ctx, leaseScript)
	lease.fields(&r.Inputs)
	r.Inputs.Texts(&lease.Token, &lease.Hold, &lease.Host, &lease.MovedURL)
	r.Inputs.Longs(&lease.DurationMS)
	r.Inputs.Ints(&lease.BodySize, &lease.OutboxLimit)
	r.Inputs.Floats(&lease.Rate)
	r.Inputs.Flags(&lease.Claimed, &lease.Alert, &lease.Retired)
	return AwaitResult(r.Submit())
}

// Finish is the result of a leased attempt, and what follows if it failed.
type Finish struct {
	Version
	Event  Event
	URL    string
	Last   bool
	Stop   bool // exhausts the record, whatever rungs it has left
	WaitMS int64
	RungMS int64 // WaitMS as the ladder has it, without jitter or Retry-After
	Alert  bool
	// Unsent gives the attempt back, because its request never left: it is not counted, and leaves no event.
	Unsent bool
	// RetryAfterMS, unless it is zero, is how long catch-up is to leave the record's host alone.
	RetryAfterMS int64
	// SameRung has a failure wait on the record's present rung again.
	SameRung bool
	// OutboxLimit, unless it is zero, has an end put its result in the outbox, if that holds fewer than this.
	OutboxLimit int
}

// Finish gives the verdict Climbed, Done, Missing or Conflict.
func (s *Store) Finish(ctx context.Context, finish Finish) (Result, error) {
	r := s.runner.NewRequest(ctx, finishScript)
	finish.fields(&r.Inputs)
	r.Inputs.Texts(&finish.URL)
	r.Inputs.Longs(&finish.WaitMS, &finish.RungMS, &finish.RetryAfterMS)
	r.Inputs.Ints(&finish.OutboxLimit)
	r.Inputs.Flags(&finish.Last, &finish.SameRung, &finish.Stop, &finish.Alert, &finish.Unsent)
	finish.Event.fields(&r.Inputs)
	return AwaitResult(r.Submit())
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
	Pin      string `msgpack:"pin"`
	PinEntry string `msgpack:"pin_entry"`
	// LacksMeans has the pin count a retry as held, as it does anyway if the host is paused.
	LacksMeans  bool `msgpack:"lacks_means"`
	OutboxLimit int  `msgpack:"outbox_limit"` // as in Finish
	// Host, if set, is the one that a retry will really call. The record is listed under it.
	Host string `msgpack:"host"`
	// HostAsOf, if set, is the epoch at which Host was worked out. A record that has been retargeted since keeps its own.
	HostAsOf int64 `msgpack:"host_as_of"`
	// Retarget, if set, is the record as it was read, with its new Host and Document.
	Retarget *Record `msgpack:"-"`
}

// Operate gives the verdict Done, Missing, Skipped, Conflict or Stale.
func (s *Store) Operate(ctx context.Context, operation Operation) (Result, error) {
	input := struct {
		Operation `msgpack:",inline"`
		Moved     bool  `msgpack:"retarget"`
		HeadSize  int   `msgpack:"head_size"`
		Epoch     int64 `msgpack:"epoch"`
	}{Operation: operation}
	moved := operation.Retarget
	if moved == nil {
		return AwaitResult(scripts.Start(ctx, s.runner, operateScript, input))
	}
	input.Moved, input.Host, input.HeadSize, input.Epoch = true, cmp.Or(operation.Host, moved.Host), len(moved.Head), moved.Epoch
	return AwaitResult(scripts.Start(ctx, s.runner, operateScript, input, moved.Head, moved.Body))
}
