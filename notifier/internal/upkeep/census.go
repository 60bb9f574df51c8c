package upkeep

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/redial-notifier/redial/internal/ledger"
	"github.com/redial-notifier/redial/notifier/internal/stored"
	"github.com/redial-notifier/redial/tiers"
)

// countTimeout is shorter than the time for which ledger.Census holds, so a count that comes in time can be compared with it.
const countTimeout = 2 * time.Second

// Census notices when a tier was purged, deleted or lost, by counting its messages against those that went in.
// After a loss of Redis, it works out until when the waiting notifications have only their message.
type Census struct {
	Losses      ledger.Losses
	Broker      *tiers.Broker
	DrainedUpTo func() int64 // as Heartbeat gives it
	Log         *slog.Logger

	wasShort bool // at the last pass
}

// Pass takes one count.
func (c *Census) Pass(ctx context.Context) error {
	if err := c.Broker.Err(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, countTimeout)
	defer cancel()
	census, err := c.Losses.Census(ctx, c.DrainedUpTo())
	if err != nil {
		return err
	}
	if census.Losses.RedisLostAt > 0 && census.Losses.RedisWholeAt == 0 {
		if err := c.dateRedisRecovery(ctx, census); err != nil {
			return err
		}
	}
	short, err := c.findShortTier(ctx, census.AtLeast)
	if err != nil {
		return err
	}
	// Publishing everything again is costly, so one count is not trusted alone.
	confirmed := short > 0 && c.wasShort
	c.wasShort = short > 0 && !confirmed
	if !confirmed {
		return nil
	}
	c.Log.Warn("RabbitMQ has lost messages; every pending notification is published again", "tier", short)
	return c.Losses.NoteRabbitMQ(ctx, census.Now)
}

// findShortTier returns a tier that holds fewer messages than it must, or zero.
func (c *Census) findShortTier(ctx context.Context, counts []ledger.TierCount) (time.Duration, error) {
	for _, atLeast := range counts {
		if atLeast.Messages == 0 {
			continue
		}
		tier := stored.Duration(atLeast.TierMS)
		waiting, err := c.Broker.ExactDepth(ctx, tiers.Tier(tier))
		if err != nil {
			return 0, err
		}
		if waiting < atLeast.Messages {
			return tier, nil
		}
	}
	return 0, nil
}

// dateRedisRecovery finds the longest tier that holds a message. When that has run out, every record is back.
func (c *Census) dateRedisRecovery(ctx context.Context, census ledger.Census) error {
	candidates := tiers.Ladder(tiers.Hops())
	for _, listed := range census.AtLeast {
		candidates = append(candidates, stored.Duration(listed.TierMS))
	}
	losses := census.Losses
	losses.RedisWholeAt = losses.RedisLostAt
	for _, tier := range slices.Backward(candidates.Tiers()) {
		waiting, err := c.Broker.ExactDepth(ctx, tiers.Tier(tier))
		if err != nil {
			return err
		}
		if waiting > 0 {
			losses.RedisWholeAt += tier.Milliseconds()
			break
		}
	}
	return c.Losses.DateRedisRecovery(ctx, losses)
}
