package ledger_test

import (
	"testing"

	"github.com/redis/go-redis/v9"

	. "github.com/redial-notifier/redial/internal/storetest"
)

func TestATurnIsFreeAgainAMinuteAfterItWasTaken(t *testing.T) {
	b := NewBench(t)
	take := func(what string) bool { return Must(b.Throttle.AllowPerMinute(b.Ctx, what, 2)) }
	Equal(t, "turns", []bool{take("shop"), take("shop"), take("shop"), take("shop-2")}, []bool{true, true, false, true})

	turns := b.Prefix + "turns:shop"
	first := Must(b.Client.ZRangeWithScores(b.Ctx, turns, 0, 0).Result())[0]
	Must(b.Client.ZAdd(b.Ctx, turns, redis.Z{Member: first.Member, Score: first.Score - 60_000}).Result())
	Equal(t, "turns a minute after the first", []bool{take("shop"), take("shop")}, []bool{true, false})
}
