package faults

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/redis/go-redis/v9"

	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

func TestTheCapOnPendingPushesBackAndDropsNothing(t *testing.T) {
	t.Parallel()
	const limit, published = 5, 20
	redial, producer := rig.New(t, fmt.Sprint("limits.pending = ", limit)).Start(), newLoad(t, 1)
	merchant, broker := rig.NewMerchant(t, rig.Status(http.StatusOK, "")), rig.Connect(t, rig.Shared.RabbitMQ.URL(), redial.Namespace())
	document := func(id int) []byte { return fmt.Appendf(nil, `{"id": %d, "notify_url": %q}`, id, merchant.URL) }
	_, err := redial.API.SetPaused(t.Context(), merchant.Host, true)
	rig.Check(t, err)

	for id := range limit + 1 {
		if accepted, err := producer.post(redial.URL+onePath, document(id)); err != nil || accepted != (id < limit) {
			t.Fatalf("submission %d: accepted %t, %v", id, accepted, err)
		}
	}
	for id := range published {
		broker.Publish("", amqp.Publishing{Body: document(limit + id)})
	}
	rig.Eventually(t, "Redial has taken the messages", func() bool { return broker.Depth("intake") == 0 })
	if accepted, err := producer.post(redial.URL+onePath, document(0)); !accepted || producer.refusals.Load() != 1 {
		t.Errorf("a repeat at the cap: accepted %t, %v, after %d refusals", accepted, err, producer.refusals.Load())
	}
	if status, err := redial.API.Status(t.Context()); status.Counts[wire.Pending] != limit {
		t.Errorf("at the cap: %v, %v", status.Counts, err)
	}

	_, err = redial.API.SetPaused(t.Context(), merchant.Host, false)
	rig.Check(t, err)
	redial.Status("all are delivered", func(status wire.Status) bool { return status.Counts[wire.Delivered] == limit+published })
	if calls, rejected := len(merchant.Calls()), broker.Depth("rejected"); calls != limit+published || rejected != 0 {
		t.Errorf("%d requests and %d rejected messages", calls, rejected)
	}
}

// beyondBaseline describes whatever an idle namespace should not keep, after one instance has called one host on a ladder of one tier.
func beyondBaseline(t *testing.T, client *redis.Client, host string) (excess []string) {
	type bound struct {
		kind    string
		members int64
		ttl     time.Duration // zero for a permanent key
	}
	baseline := map[string]bound{
		"instances":    {"hash", 1, 0},
		"tiers":        {"zset", 3, 0}, // the ladder's 250ms, and the 5s and 1s hops of the delay
		"active":       {"zset", 1, 0}, // the host
		"failing":      {"zset", 1, 0}, // the same, if its last attempt failed, until its own hash expires
		"watched":      {"zset", 1, 0}, // likewise
		"namespace":    {"hash", 7, 0}, // the format, a count of heartbeats, and five times about losses
		"survey":       {"hash", 3, 0}, // a cursor and two times
		"host:" + host: {"hash", 5, 24 * time.Hour},
		"minute:*":     {"hash", 2, 61 * time.Minute},
		"entered:*":    {"hash", 34, 5 * time.Second}, // a count for each 32nd of a tier, for as long as the tier
	}
	keys, err := client.Keys(t.Context(), "*").Result()
	rig.Check(t, err)
	for _, key := range keys {
		_, name, _ := strings.Cut(key, ":")
		if family, _, _ := strings.Cut(name, ":"); family == "minute" || family == "entered" {
			name = family + ":*"
		}
		// A key that is not named has the zero bound, which no key meets.
		most, found := baseline[name], bound{kind: client.Type(t.Context(), key).Val(), ttl: max(client.PTTL(t.Context(), key).Val(), 0)}
		if found.kind == "zset" {
			found.members = client.ZCard(t.Context(), key).Val()
		} else {
			found.members = client.HLen(t.Context(), key).Val()
		}
		if found.kind != most.kind || found.members > most.members || found.ttl > most.ttl || found.ttl == 0 && most.ttl > 0 {
			excess = append(excess, fmt.Sprintf("%s is %+v, and may be %+v", key, found, most))
		}
	}
	return excess
}

func TestRetentionReturnsRedisToItsBaselineAndNothingCancelledComesBack(t *testing.T) {
	t.Parallel()
	server := StartRedis(t)
	redial, client := rig.New(t, `retention.finished = "1s"
recovery.grace = "500ms"
profiles.default.ladder = ["0s", "250ms"]`), Client(t, server)
	redial.Env["REDIAL_REDIS_URL"] = server.URL()
	redial.Start()
	merchant := rig.NewMerchant(t, func(w http.ResponseWriter, _ *http.Request, call rig.Call) {
		if call.Attempt == 1 || call.ID == "discarded" {
			w.WriteHeader(http.StatusInternalServerError)
		}
	})

	const delivered = 50
	for i := range delivered {
		redial.Send(wire.Notification{NotifyURL: merchant.URL, Body: "{}", Merchant: fmt.Sprint("m", i%7), Reference: fmt.Sprint("r", i)})
	}
	redial.Reaches(redial.Send(wire.Notification{ID: "discarded", NotifyURL: merchant.URL}), wire.Exhausted)
	redial.Send(wire.Notification{ID: "waiting", NotifyURL: merchant.URL, Delay: wire.Duration(6 * time.Second)}) // far past its retention
	for _, id := range []string{"waiting", "discarded"} {
		_, err := redial.API.Cancel(t.Context(), id)
		rig.Check(t, err)
	}

	redial.Status("no message is left", func(status wire.Status) bool {
		return status.Counts[wire.Cancelled] == 0 && !slices.ContainsFunc(status.Queues, func(queue wire.Queue) bool { return queue.Depth > 0 })
	})
	var excess []string
	defer func() {
		if t.Failed() {
			t.Logf("beyond the baseline: %q", excess)
		}
	}()
	rig.Eventually(t, "Redis has only its baseline", func() bool {
		excess = beyondBaseline(t, client, merchant.Host)
		return len(excess) == 0
	})
	if all, cancelled := len(merchant.Calls()), len(merchant.Calls("waiting")); all != 2*(delivered+1) || cancelled != 0 {
		t.Errorf("%d requests, %d of them for the cancelled notification", all, cancelled)
	}
}

func TestARedisThatCanLoseDataIsWarnedAbout(t *testing.T) {
	t.Parallel()
	server, redial := StartRedis(t), rig.New(t, "")
	redial.Env["REDIAL_REDIS_URL"] = server.URL()
	if status, err := redial.Start().API.Status(t.Context()); err != nil || len(status.Warnings) > 0 {
		t.Fatalf("with a sound Redis: %q, %v", status.Warnings, err)
	}
	redial.Kill()
	rig.Check(t, Client(t, server).Do(t.Context(), "CONFIG", "SET", "maxmemory-policy", "allkeys-lru", "appendonly", "no").Err())
	redial.Start()
	for _, advice := range []string{"set maxmemory-policy to noeviction", "set appendonly to yes"} {
		redial.Status("the status and the log say "+advice, func(status wire.Status) bool {
			return strings.Contains(strings.Join(status.Warnings, "\n"), advice) && strings.Contains(redial.Log(), advice)
		})
	}
	rig.Check(t, Client(t, server).Do(t.Context(), "CONFIG", "SET", "maxmemory-policy", "noeviction", "appendonly", "yes").Err())
	redial.Status("the warnings end once Redis is mended", func(status wire.Status) bool { return len(status.Warnings) == 0 })
}
