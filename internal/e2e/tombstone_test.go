package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/redial-notifier/redial/internal/e2e/faults"
	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

// startWithOwnRedis is start for a test that reads all of Redis, or harms it. Its dumps are not compressed, so that they can be searched.
func startWithOwnRedis(t *testing.T, config string) (*rig.Redial, *redis.Client) {
	t.Helper()
	t.Parallel()
	r := rig.New(t, config)
	client := faults.GiveRedis(t, r, "--rdbcompression", "no")
	return r.Start(), client
}

// dumpRedis returns the name and the content of every key.
func dumpRedis(t *testing.T, client *redis.Client) string {
	t.Helper()
	keys, err := client.Keys(t.Context(), "*").Result()
	rig.Check(t, err)
	var all strings.Builder
	for _, key := range keys {
		content, err := client.Dump(t.Context(), key).Result()
		if !errors.Is(err, redis.Nil) {
			rig.Check(t, err)
		}
		all.WriteString(key + content)
	}
	return all.String()
}

func TestContentGoesOnTimeWhileAMessageWaitsAndItsIDStaysTaken(t *testing.T) {
	r, client := startWithOwnRedis(t, ladder("0s", "1h")+"[retention]\nfinished = '3s'")
	merchant := rig.NewMerchant(t, rig.Status(http.StatusInternalServerError, "private-reply"))
	document := func(id, delay, body string) string {
		return fmt.Sprintf(`{"id":%q,"notify_url":"%s/private-path","headers":{"X-Key":"private-header"},"reference":"private-reference","delay":%q,"body":%q}`,
			id, merchant.URL, delay, body)
	}
	content := []string{"private-body", "private-path", "private-header", "private-reference", "private-reply"}
	delays := map[string]string{"cancelled": "30d", "by-hand": "1ms"}
	for id, delay := range delays {
		call(t, r, submit, document(id, delay, "private-body")).expect(t, http.StatusAccepted)
	}
	awaitRung(r, "by-hand", 1)
	r.AwaitMessages(2)
	shortenGrace(r)
	contains(t, dumpRedis(t, client), content...)

	merchant.Answer(acknowledge)
	r.Cancel("cancelled")
	r.Retry("by-hand")
	for id := range delays {
		rig.Eventually(t, id+" is past its retention", func() bool { return call(t, r, "GET /v1/notifications/"+id, "").status == http.StatusNotFound })
	}
	lacks(t, dumpRedis(t, client), content...)
	lacks(t, call(t, r, "GET /v1/notifications", "").expect(t, http.StatusOK).body, `"id"`)

	for id, delay := range delays {
		call(t, r, submit, document(id, delay, "private-body")).expect(t, http.StatusOK, id)
		call(t, r, submit, document(id, delay, "another body")).expect(t, http.StatusConflict)
	}
	lacks(t, dumpRedis(t, client), content...)
	faults.AwaitWorkers(t, r)
	if status := r.AwaitMessages(2); status.Counts[wire.Pending] != 0 || len(merchant.Calls()) != 2 {
		t.Errorf("%v, after %d requests", status.Counts, len(merchant.Calls()))
	}
}

func TestAnInstanceThatCannotConsumeIsNamedAndHoldsUpNoRetention(t *testing.T) {
	config := ladder("0s") + "[retention]\nfinished = '1s'\n[recovery]\ngrace = '500ms'"
	r, client := startWithOwnRedis(t, config)
	lockedOut := r.Sibling(config)
	lockedOut.Env["REDIAL_RABBITMQ_URLS"] = strings.Replace(rig.Shared.RabbitMQ.URL(), "guest:guest", "guest:mistyped", 1)
	lockedOut.Launch()
	instances := r.Status("both are listed", func(s wire.Status) bool { return len(s.Instances) == 2 }).Instances

	merchant := rig.NewMerchant(t, acknowledge)
	r.SendMany(5, wire.Notification{NotifyURL: merchant.URL})
	merchant.Await(5)
	faults.AwaitNothingStored(t, r, client)

	r.Status("the warning names the second instance alone", func(s wire.Status) bool {
		return rig.Warns(s, instances[1].Name, "not consuming") && !rig.Warns(s, instances[0].Name, "not consuming")
	})
	lacks(t, call(t, r, "GET /v1/status", "").body, "mistyped")
	lockedOut.Stop()
	r.Status("the warning ends with the instance", func(s wire.Status) bool { return !rig.Warns(s, "not consuming") })
}
