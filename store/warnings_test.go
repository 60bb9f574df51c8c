package store_test

import (
	"strings"
	"testing"

	. "github.com/redial-notifier/redial/internal/storetest"
	"github.com/redial-notifier/redial/store"
)

func TestWarningsNameEvictionAndMissingPersistence(t *testing.T) {
	b := OpenBench(t, store.Options{URL: PrivateRedis(t).URL()})
	Equal(t, "warnings", Must(b.Warnings(b.Ctx)), nil)
	for i, setting := range [][2]string{{"maxmemory-policy", "allkeys-lru"}, {"appendonly", "no"}} {
		Must(b.Client.ConfigSet(b.Ctx, setting[0], setting[1]).Result())
		if warnings := Must(b.Warnings(b.Ctx)); len(warnings) != i+1 || !strings.Contains(warnings[i], setting[0]) {
			t.Errorf("with %v: %q", setting, warnings)
		}
	}
}

func TestAVolatilePolicyGetsNoWarningAsItCanEvictOnlyStatistics(t *testing.T) {
	for _, policy := range []string{"volatile-lru", "volatile-ttl"} {
		t.Run(policy, func(t *testing.T) {
			b := OpenBench(t, store.Options{URL: PrivateRedis(t, "--maxmemory-policy", policy).URL()})
			Equal(t, "warnings", Must(b.Warnings(b.Ctx)), nil)
			loadFixture(b, "format1.txt")
			Must(b.Format.Raise(b.Ctx, 2))
			b.Attempt(b.Attempt(b.Submit(Sample("buried"), 0), "status", false), "acknowledged", false)
			b.SweepUpTo(0)
			Equal(t, "there are tombstones", b.Tombstones() > 0, true)
			b.Attempt(b.Submit(Sample("waiting"), 0), "status", false)
			Must(b.Beat(b.Ctx, store.Heartbeat{Name: "one", Beat: 1, Tallies: map[string]store.Tally{OtherHost: {Failed: 1}}}))

			before := b.Keys()
			Must(b.Client.ConfigSet(b.Ctx, "maxmemory", "1").Result())
			Eventually(t, "Redis has evicted all that it may", func() bool { return strings.Contains(Must(b.Client.Info(b.Ctx).Result()), ",expires=0,") })
			evicted := 0
			for _, key := range before {
				if name := strings.TrimPrefix(key, b.Prefix); Must(b.Client.Exists(b.Ctx, key).Result()) == 0 {
					evicted++
					if !strings.HasPrefix(name, "minute:") && !strings.HasPrefix(name, "host:") {
						t.Errorf("%s was evicted", name)
					}
				}
			}
			Equal(t, "some statistics were evicted", evicted > 0, true)
		})
	}
}

func TestSettingsThatCannotBeReadGetAWarning(t *testing.T) {
	for name, arguments := range map[string][]string{
		"by an ACL": {"--user", "default", "on", "nopass", "~*", "+@all", "-@dangerous"},
		"renamed":   {"--rename-command", "INFO", "HIDDEN"},
	} {
		t.Run(name, func(t *testing.T) {
			b := OpenBench(t, store.Options{URL: PrivateRedis(t, append(arguments, "--maxmemory-policy", "allkeys-lru")...).URL()})
			Equal(t, "warnings", Must(b.Warnings(b.Ctx)), []string{store.UnreadSettings})
		})
	}
	Equal(t, "with lines left out", store.WarningsIn("# Server\r\nredis_version:7.2.0\r\naof_enabled:1\r\n"), []string{store.UnreadSettings})
}
