package store

import (
	"context"
	"time"

	"github.com/redial-notifier/redial/internal/scripts"
)

var (
	heartbeatScript = scripts.New(files, "heartbeat", "recency", "failing", "archive")
	sweepScript     = scripts.New(files, "sweep", append(scripts.ChangingRecords, "archive", "burial")...)
	mendScript      = scripts.New(files, "mend")
	alertsScript    = scripts.New(files, "alerts")
)

// Heartbeat is an instance's report.
type Heartbeat struct {
	Name string `msgpack:"name"`
	Beat int64  `msgpack:"beat"` // counts up from 1
	// Passed is a time up to which this instance has seen every message that reached the workers settled.
	Passed  int64            `msgpack:"passed"`
	About   string           `msgpack:"about"` // opaque to the store
	TiersMS []int64          `msgpack:"tiers"` // those that it may publish to
	Tallies map[string]Tally `msgpack:"tallies"`
	Leaving bool             `msgpack:"leaving"`
	// Detached says that the instance can have no message in hand or on its way, so that its Passed holds nobody back.
	Detached bool      `msgpack:"detached"`
	Reads    int       `msgpack:"reads"` // the newest format that it can read
	Entered  []Entered `msgpack:"entered"`
	// Unanswered repeats the tallies of the beats since the last that Redis answered. It adds those that it had not.
	Unanswered []EarlierTallies `msgpack:"unanswered"`
	// With CatchUp, an acknowledgement from a host that has had only failures for FailingAfterMS begins its catch-up.
	CatchUp        bool  `msgpack:"catch_up"`
	FailingAfterMS int64 `msgpack:"failing_after"`
	// Archives says that the instance has a database. While one that does is listed, Sweep removes no record.
	Archives bool `msgpack:"archives"`
	// EncryptionKeys are the ids of those that it holds.
	EncryptionKeys []string `msgpack:"encryption_keys"`
	// Sealing is the id of the key that it seals with, or "" for none. It is nil until the instance has heard of the others' keys.
	Sealing *string `msgpack:"sealing"`
}

// EarlierTallies are those of an earlier Heartbeat.
type EarlierTallies struct {
	Beat    int64            `msgpack:"beat"`
	AgeMS   int64            `msgpack:"age"`
	Tallies map[string]Tally `msgpack:"tallies"`
}

// Entered counts the messages that an instance has put in one tier since its last heartbeat.
type Entered struct {
	TierMS   int64 `msgpack:"tier"`
	Since    int64 `msgpack:"since"` // none of them entered before this time
	Messages int   `msgpack:"messages"`
}

// Tally counts a host's attempts since the last heartbeat.
type Tally struct {
	Acknowledged int    `msgpack:"acknowledged"`
	Failed       int    `msgpack:"failed"`
	Error        string `msgpack:"error"`
	FailedLast   bool   `msgpack:"failed_last"` // the latest of them was a failure
}

// Pulse answers a Heartbeat.
type Pulse struct {
	Now    int64  `msgpack:"now"`
	Known  int64  `msgpack:"known"`  // the last beat that Redis remembers; less than was sent means that it lost data
	Passed int64  `msgpack:"passed"` // the least of all live instances
	Beats  int64  `msgpack:"beats"`  // of all instances so far; it falls only when Redis loses data
	Losses Losses `msgpack:"losses"`
	// InArchive says that a listed instance has a database, and that records have moved there.
	InArchive bool `msgpack:"in_archive"`
	// OthersKeys has a line for each other live instance, with its EncryptionKeys and spaces between them.
	// It is not a slice, because importers may compare two Pulses with ==.
	OthersKeys string `msgpack:"others_keys"`
	HasSealed  bool   `msgpack:"has_sealed"` // some instance has sealed with a key
}

// Losses are the times of the losses that are not made good yet. Each is zero if there is none.
type Losses struct {
	RedisLostAt    int64 `msgpack:"redis_lost_at"`
	RedisWholeAt   int64 `msgpack:"redis_whole_at"` // when the last message of that time is due to surface, once that is known
	RabbitMQLostAt int64 `msgpack:"rabbitmq_lost_at"`
}

// Beat lists the instance as live.
func (s *Store) Beat(ctx context.Context, heartbeat Heartbeat) (Pulse, error) {
	return scripts.Run[Pulse](ctx, s.runner, heartbeatScript, heartbeat)
}

// Sweep deletes some finished records that are past their retention, and reports whether to call again.
// From format 2 on, each leaves a tombstone until passed shows that none of its messages is left.
// Under format 1 the whole record stays until then.
func (s *Store) Sweep(ctx context.Context, retention time.Duration, passed int64) (more bool, err error) {
	return s.sweep(ctx, sweepInput{Retention: retention.Milliseconds(), Passed: passed, Records: true})
}

// SweepTombstones is Sweep for an instance that leaves the records to the archive.
func (s *Store) SweepTombstones(ctx context.Context, retention time.Duration, passed int64) (more bool, err error) {
	return s.sweep(ctx, sweepInput{Retention: retention.Milliseconds(), Passed: passed})
}

type sweepInput struct {
	Retention int64 `msgpack:"retention"`
	Passed    int64 `msgpack:"passed"`
	Records   bool  `msgpack:"records"`
}

func (s *Store) sweep(ctx context.Context, input sweepInput) (more bool, _ error) {
	result, err := scripts.Run[scripts.Progress](ctx, s.runner, sweepScript, input)
	return result.More, err
}

// MendStep is a step in mending the exhausted queue.
type MendStep string

// The steps. MendBegin succeeds only if a pass is due and nobody else is making one.
// MendWant makes one due at once. Stale messages alone do so only when they are a large enough part of the queue, or old.
const (
	MendWant  MendStep = "want"
	MendBegin MendStep = "begin"
	MendRenew MendStep = "renew"
	MendEnd   MendStep = "end"
)

// Mending says whether the pass is the caller's, and what the exhausted queue should hold.
type Mending struct {
	Now       int64 `msgpack:"now"`
	Mine      bool  `msgpack:"mine"`
	Running   bool  `msgpack:"running"`
	Urgent    bool  `msgpack:"urgent"` // a pass that MendWant asked for has yet to begin
	Exhausted int   `msgpack:"exhausted"`
	Unqueued  int   `msgpack:"unqueued"` // records of any state that may lack a message
	Stale     int   `msgpack:"stale"`    // messages known to be in the queue besides those of the exhausted
}

// Mend takes a step of the pass that token names. A pass that is not renewed for ten seconds is taken over.
func (s *Store) Mend(ctx context.Context, step MendStep, token string) (Mending, error) {
	return scripts.Run[Mending](ctx, s.runner, mendScript, struct {
		Step  MendStep `msgpack:"step"`
		Token string   `msgpack:"token"`
	}{step, token})
}

// Alert is a host's exhausted notifications that are still to be reported.
type Alert struct {
	Host  string `msgpack:"host"`
	Due   int64  `msgpack:"due"`
	Count int    `msgpack:"count"`
	Error string `msgpack:"error"`
}

// Alerts returns some alerts that are due. If sent is given, that host is first struck off and left quiet for a while.
func (s *Store) Alerts(ctx context.Context, sent *Alert, quiet time.Duration) ([]Alert, error) {
	result, err := scripts.Run[struct {
		Alerts []Alert `msgpack:"alerts"`
	}](ctx, s.runner, alertsScript, struct {
		Sent  *Alert `msgpack:"sent"`
		Quiet int64  `msgpack:"quiet"`
	}{sent, quiet.Milliseconds()})
	return result.Alerts, err
}

// ForgetTier takes a pruned tier off the list.
func (s *Store) ForgetTier(ctx context.Context, tier time.Duration) error {
	return scripts.AwayUnlessNil(s.runner.Client.ZRem(ctx, s.runner.Prefix+"tiers", tier.Milliseconds()).Err())
}
