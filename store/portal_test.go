package store

import (
	"testing"

	"github.com/redis/go-redis/v9"
)

func TestATurnIsFreeAgainAMinuteAfterItWasTaken(t *testing.T) {
	b := newBench(t)
	take := func(what string) bool { return must(b.TakeTurn(b.ctx, what, 2)) }
	equal(t, "turns", []bool{take("shop"), take("shop"), take("shop"), take("shop-2")}, []bool{true, true, false, true})

	turns := b.prefix + "turns:shop"
	first := must(b.client.ZRangeWithScores(b.ctx, turns, 0, 0).Result())[0]
	must(b.client.ZAdd(b.ctx, turns, redis.Z{Member: first.Member, Score: first.Score - 60_000}).Result())
	equal(t, "turns a minute after the first", []bool{take("shop"), take("shop")}, []bool{true, false})
}
