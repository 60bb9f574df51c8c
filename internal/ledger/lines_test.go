package ledger_test

import (
	"slices"
	"testing"

	"github.com/redis/go-redis/v9"

	. "github.com/redial-notifier/redial/internal/storetest"
)

func TestThePagesOfDueHostsGoRoundAllOfThem(t *testing.T) {
	b := NewBench(t)
	const hosts = 1200
	for i := range hosts {
		Must(b.Client.ZAdd(b.Ctx, b.Prefix+"lines", redis.Z{Score: 1, Member: i}).Result())
	}
	first := Must(b.Lines.DueHosts(b.Ctx, 0))
	second := Must(b.Lines.DueHosts(b.Ctx, first.Next))
	Equal(t, "hosts", len(slices.Compact(slices.Sorted(slices.Values(append(first.Hosts, second.Hosts...))))), hosts)
	Equal(t, "after the last page", second.Next, 0)
}
