package store

import (
	"context"
	"time"
)

var (
	noteLossScript     = newScript("note_loss")
	dateRecoveryScript = newScript("date_recovery")
	censusScript       = newScript("census")
	surveyScript       = newScript("survey", changingRecords...)
)

// Losses are the times of the losses that are not made good yet. Each is zero if there is none.
type Losses struct {
	RedisLostAt    int64 `msgpack:"redis_lost_at"`
	RedisWholeAt   int64 `msgpack:"redis_whole_at"` // when the last message of that time is due to surface, once that is known
	RabbitMQLostAt int64 `msgpack:"rabbitmq_lost_at"`
}

// NoteRedisLoss has the exhausted records rebuilt from their queue, and shows the loss in Losses.
// Evidence from before the last loss that was noted is taken to be about that same one.
func (s *Store) NoteRedisLoss(ctx context.Context, evidenceAt int64) error {
	return s.noteLoss(ctx, "redis", evidenceAt)
}

// NoteRabbitMQLoss is the same for the other store. It has Survey mark every pending record as unqueued.
func (s *Store) NoteRabbitMQLoss(ctx context.Context, evidenceAt int64) error {
	return s.noteLoss(ctx, "rabbitmq", evidenceAt)
}

func (s *Store) noteLoss(ctx context.Context, store string, evidenceAt int64) error {
	_, err := run[struct{}](ctx, s, noteLossScript, struct {
		Store      string `msgpack:"store"`
		EvidenceAt int64  `msgpack:"evidence_at"`
	}{store, evidenceAt})
	return err
}

// Census is what RabbitMQ should hold, by the heartbeats' counts.
type Census struct {
	Now     int64       `msgpack:"now"`
	AtLeast []TierCount `msgpack:"at_least"` // for each listed tier, the messages that will be in it for some seconds more
	Losses  Losses      `msgpack:"losses"`
}

// TierCount is a number of messages in one tier.
type TierCount struct {
	TierMS   int64 `msgpack:"tier"`
	Messages int   `msgpack:"messages"`
}

// Census also closes the losses that have been made good. drainedUpTo is a time before which every message is settled.
func (s *Store) Census(ctx context.Context, drainedUpTo int64) (Census, error) {
	return run[Census](ctx, s, censusScript, drainedUpTo)
}

// DateRedisRecovery keeps losses.RedisWholeAt, unless Redis has had another loss since losses.RedisLostAt.
func (s *Store) DateRedisRecovery(ctx context.Context, losses Losses) error {
	_, err := run[struct{}](ctx, s, dateRecoveryScript, losses)
	return err
}

// Surveyed says how far a survey has got.
type Surveyed struct {
	More   bool `msgpack:"more"`   // the walk has not reached its end, and may go on at once
	Urgent bool `msgpack:"urgent"` // it is the walk after a loss of RabbitMQ's data
}

// Survey looks at the next few pending records, and marks as unqueued those whose message is lost.
// drainedAt is when the caller last knew the ready queue to be drained, or zero if it does not know.
func (s *Store) Survey(ctx context.Context, drainedAt time.Time) (Surveyed, error) {
	return run[Surveyed](ctx, s, surveyScript, struct {
		Drained bool  `msgpack:"drained"`
		Lag     int64 `msgpack:"lag"`
	}{!drainedAt.IsZero(), time.Since(drainedAt).Milliseconds()})
}
