package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/redial-notifier/redial/internal/e2e/faults"
	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/internal/localstack"
	"github.com/redial-notifier/redial/internal/testproxy"
	"github.com/redial-notifier/redial/notifier/wire"
)

var everyPage = []string{"/", "/notifications", "/notifications/a", "/exhausted", "/hosts", "/rejected", "/bulk/cancel?state=pending", "/nowhere"}

// awaitAttempts waits until the chart of the last hour has exactly so many.
func awaitAttempts(r *rig.Redial, want int) {
	r.Status(fmt.Sprint("the chart has ", want, " attempts"), func(status wire.Status) bool {
		count := 0
		for _, minute := range status.Recent {
			count += minute.Acknowledged + minute.Failed
		}
		return count == want
	})
}

func TestEveryPageNamesEachStoreThatIsAwayAndWhatThatMeans(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "")
	toRedis, toRabbitMQ := testproxy.Start(t, localstack.Loopback(rig.Shared.Redis.Port)), testproxy.Start(t, localstack.Loopback(rig.Shared.RabbitMQ.Port))
	r.Env["REDIAL_REDIS_URL"], r.Env["REDIAL_RABBITMQ_URLS"] = "redis://"+toRedis.Address, "amqp://guest:guest@"+toRabbitMQ.Address
	r.Start()
	lacks(t, call(t, r, "GET /", "").body, "is away")
	expectOnEveryPage := func(words ...string) {
		t.Helper()
		rig.Eventually(t, "the loss is noticed", func() bool { return strings.Contains(call(t, r, "GET /nowhere", "").body, words[0]) })
		for _, path := range everyPage {
			contains(t, call(t, r, "GET "+path, "").body, words...)
		}
	}
	toRabbitMQ.Stop()
	expectOnEveryPage("RabbitMQ is away", "Submissions over HTTP get 503", "deliveries go on")
	contains(t, run(t, r, "status"), "RabbitMQ is away")
	toRedis.Stop()
	expectOnEveryPage("Redis is away", "No attempt starts", "RabbitMQ is away")
	contains(t, fail(t, r, "status"), "Redis is away", "RabbitMQ is away")
}

func TestAfterRedisComesBackEmptyEveryPageSaysThatTheCountsAreIncomplete(t *testing.T) {
	t.Parallel()
	r := rig.New(t, ladder("1h"))
	redis := faults.GiveRedis(t, r)
	r.Start().SendMany(60, wire.Notification{NotifyURL: "http://127.0.0.1:1/"})
	rig.Check(t, redis.FlushAll(t.Context()).Err())
	r.AwaitWarning("Redis lost data")
	rig.Eventually(t, "the pages know too", func() bool { return strings.Contains(call(t, r, "GET /hosts", "").body, "Redis lost data") })
	for _, path := range everyPage {
		contains(t, call(t, r, "GET "+path, "").body, "counts and lists are incomplete", "pauses and cancellations are forgotten")
	}
	lacks(t, call(t, r, "GET /", "").body, "Nothing is waiting")
}

func TestTheScheduledAndThoseInRetiredTiersStandApartFromTheLadder(t *testing.T) {
	r := start(t, ladder("0s", "2h"))
	merchant := rig.NewMerchant(t, refuse)
	climb := func(count int) (ids []string) {
		ids = r.SendMany(count, wire.Notification{NotifyURL: merchant.URL})
		for _, id := range ids {
			awaitRung(r, id, 1)
		}
		return ids
	}
	old := climb(4)
	scheduled := r.SendMany(3, wire.Notification{NotifyURL: merchant.URL, Delay: fifteenDays})
	r.Reload("config.toml", ladder("0s", "3h"))
	climb(2)
	call(t, r, "GET /", "").expect(t, http.StatusOK, "3 scheduled for later", "4 in retired tiers")
	contains(t, strings.Join(strings.Fields(run(t, r, "status")), " "), "scheduled 3 in retired tiers 4")

	r.Cancel(old[0], scheduled[0])
	want := []wire.RungCount{{Profile: "default", Pending: 2, Scheduled: 2}, {Profile: "default", Rung: 1, Pending: 5, Retired: 3}}
	r.Status("the counts follow a cancel", func(status wire.Status) bool { return slices.Equal(status.Rungs, want) })
}

func TestTheStatusWarnsOfAnInstanceWithAnotherSigningKey(t *testing.T) {
	t.Parallel()
	const config, key = "profiles.default = { signing = 'standard', secret_file = 'shop.key' }", "whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3"
	one := rig.New(t, config)
	two, three := one.Sibling(config), one.Sibling(config)
	for r, file := range map[*rig.Redial]string{one: key, two: "# as saved on Windows\r\n" + key + "\r\n", three: key + "\n"} {
		r.Write("shop.key", file)
		r.Start()
	}
	if status := one.Status("all are listed", func(s wire.Status) bool { return len(s.Instances) == 3 }); rig.Warns(status, "keys") {
		t.Errorf("%q", status.Warnings)
	}
	three.Reload("shop.key", strings.Replace(key, "MDEy", "OTEy", 1))
	one.AwaitWarning("different signing keys")
}
