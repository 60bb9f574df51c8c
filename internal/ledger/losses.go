package ledger

import (
	"context"
	"time"

	"github.com/redial-notifier/redial/internal/scripts"
	"github.com/redial-notifier/redial/store"
)

var (
	noteLossScript     = scripts.New(files, "note_loss")
	dateRecoveryScript = scripts.New(files, "date_recovery")
	censusScript       = scripts.New(files, "census")
	surveyScript       = scripts.New(files, "survey", scripts.ChangingRecords...)
)

// Losses notices that Redis or RabbitMQ has lost data, and follows the recovery.
type Losses struct{ runner *scripts.Runner }

// NoteRedis has the exhausted records rebuilt from their queue, and shows the loss in store.Losses.
// Evidence from before the last loss that was noted is taken to be about that same one.
func (l Losses) NoteRedis(ctx context.Context, evidenceAt int64) error {
	return l.noteLoss(ctx, "redis", evidenceAt)
}

// NoteRabbitMQ is the same for the other store. It has Survey mark every pending record as unqueued.
func (l Losses) NoteRabbitMQ(ctx context.Context, evidenceAt int64) error {
	return l.noteLoss(ctx, "rabbitmq", evidenceAt)
}

func (l Losses) noteLoss(ctx context.Context, of string, evidenceAt int64) error {
	_, err := scripts.Run[struct{}](ctx, l.runner, noteLossScript, struct {
		Store      string `msgpack:"store"`
		EvidenceAt int64  `msgpack:"evidence_at"`
	}{of, evidenceAt})
	return err
}

// Census is what RabbitMQ should hold, by the heartbeats' counts.
type Census struct {
	Now     int64        `msgpack:"now"`
	AtLeast []TierCount  `msgpack:"at_least"` // for each listed tier, the messages that will be in it for some seconds more
	Losses  store.Losses `msgpack:"losses"`
}

// TierCount is a number of messages in one tier.
type TierCount struct {
	TierMS   int64 `msgpack:"tier"`
	Messages int   `msgpack:"messages"`
}

// Census also closes the losses that have been made good. drainedUpTo is a time before which every message is settled.
func (l Losses) Census(ctx context.Context, drainedUpTo int64) (Census, error) {
	return scripts.Run[Census](ctx, l.runner, censusScript, drainedUpTo)
}

// DateRedisRecovery keeps losses.RedisWholeAt, unless Redis has had another loss since losses.RedisLostAt.
func (l Losses) DateRedisRecovery(ctx context.Context, losses store.Losses) error {
	_, err := scripts.Run[struct{}](ctx, l.runner, dateRecoveryScript, losses)
	return err
}

// SurveyProgress says how far a survey has got.
type SurveyProgress struct {
	More   bool `msgpack:"more"`   // the walk has not reached its end, and may go on at once
	Urgent bool `msgpack:"urgent"` // it is the walk after a loss of RabbitMQ's data
}

// Survey looks at the next few pending records, and marks as unqueued those whose message is lost.
// drainedAt is when the caller last knew the ready queue to be drained, or zero if it does not know.
func (l Losses) Survey(ctx context.Context, drainedAt time.Time) (SurveyProgress, error) {
	return scripts.Run[SurveyProgress](ctx, l.runner, surveyScript, struct {
		Drained bool  `msgpack:"drained"`
		Lag     int64 `msgpack:"lag"`
	}{!drainedAt.IsZero(), time.Since(drainedAt).Milliseconds()})
}
