package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/redial-notifier/redial/internal/e2e/faults"
	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

// damages are scripts that harm one notification's record, document or history, by the id of the notification that each is tried on.
var damages = map[string]string{
	"record-overwritten":     `redis.call('SET', record, 'x')`,
	"record-of-other-type":   `redis.call('DEL', record) redis.call('HSET', record, 'x', 'x')`,
	"record-truncated":       `redis.call('SET', record, redis.call('GETRANGE', record, 0, 39))`,
	"record-deleted":         `redis.call('DEL', record)`,
	"document-overwritten":   `redis.call('SET', document, 'x')`,
	"document-of-other-type": `redis.call('DEL', document) redis.call('HSET', document, 'x', 'x')`,
	"document-truncated":     `redis.call('SET', document, redis.call('GETRANGE', document, 0, -4))`,
	"document-lengthened":    `redis.call('APPEND', document, 'x')`,
	"document-deleted":       `redis.call('DEL', document)`,
	"history-overwritten":    `redis.call('SET', history, 'x')`,
	"history-with-junk":      `redis.call('RPUSH', history, 'x', '\193')`,
}

// casualties are one notification for each damage, and an unharmed one beside them.
type casualties struct {
	*rig.Redial
	t        *testing.T
	redis    *redis.Client
	merchant *rig.Merchant // refuses until it is told otherwise
	ids      []string
}

func newCasualties(t *testing.T, config string) casualties {
	r, client := startWithOwnRedis(t, config)
	return casualties{Redial: r, t: t, redis: client, merchant: rig.NewMerchant(t, refuse), ids: append(slices.Sorted(maps.Keys(damages)), "unharmed")}
}

func bodyOfCasualty(id string) string { return `{"order":  "` + id + `", "total":1.10}` }

func (c casualties) submit() {
	for _, id := range c.ids {
		c.Send(wire.Notification{ID: id, NotifyURL: c.merchant.URL, Body: bodyOfCasualty(id), Merchant: "m-7", Reference: id})
	}
}

func (c casualties) harm() {
	for _, id := range c.ids {
		script := "local record, document, history = unpack(KEYS) " + damages[id] + " return 1"
		rig.Check(c.t, c.redis.Eval(c.t.Context(), script, []string{c.Key("r:" + id), c.Key("d:" + id), c.Key("h:" + id)}).Err())
	}
}

// await waits for a status, and meanwhile requires all that is not about the damaged notifications to go on working.
func (c casualties) await(what string, wanted func(wire.Status) bool) {
	c.t.Helper()
	c.Status(what, func(status wire.Status) bool {
		for _, route := range []string{"/readyz", "/v1/notifications", "/v1/notifications?host=" + c.merchant.Host, "/v1/hosts", "/v1/exhausted"} {
			call(c.t, c.Redial, "GET "+route, "").expect(c.t, http.StatusOK)
		}
		return wanted(status)
	})
}

// expectDelivered requires each to be delivered with its own bytes, and every count and index to end as if nothing had happened.
func (c casualties) expectDelivered() {
	c.t.Helper()
	c.await("all are delivered", func(s wire.Status) bool { return s.Counts[wire.Delivered] == len(c.ids) })
	for _, id := range c.ids {
		if record := c.Reaches(id, wire.Delivered); record.Body != bodyOfCasualty(id) || len(c.merchant.Calls(id)) == 0 {
			c.t.Errorf("after %d requests: %+v", len(c.merchant.Calls(id)), record)
		}
	}
	for _, request := range c.merchant.Calls() {
		if request.Body != bodyOfCasualty(request.ID) {
			c.t.Errorf("%s was sent with the body %q", request.ID, request.Body)
		}
	}
	c.expectNothingOpen()
	page, err := c.API.List(c.t.Context(), wire.Query{Filter: wire.Filter{State: wire.Delivered, Merchant: "m-7"}})
	if err != nil || len(page.Items) != len(c.ids) {
		c.t.Errorf("%d of %d are listed as delivered: %v", len(page.Items), len(c.ids), err)
	}
}

func (c casualties) expectNothingOpen() {
	c.t.Helper()
	c.await("nothing is counted as pending, held, exhausted or damaged, and no message is left", func(s wire.Status) bool {
		return s.Counts[wire.Pending]+s.Counts[wire.Exhausted]+s.Held+len(s.Rungs)+rig.Messages(s) == 0 && !rig.Warns(s, "damaged")
	})
	causes, err := c.API.Causes(c.t.Context())
	rig.Check(c.t, err)
	hosts, err := c.API.Hosts(c.t.Context())
	rig.Check(c.t, err)
	if len(causes.Items) > 0 || slices.ContainsFunc(hosts.Items, func(host wire.Host) bool { return host.Pending+host.Held+host.Exhausted > 0 }) {
		c.t.Errorf("still counted: %+v, %+v", causes.Items, hosts.Items)
	}
}

func TestADamagedPendingRecordIsRebuiltFromItsMessage(t *testing.T) {
	c := newCasualties(t, ladder(append([]string{"0s", "1ms"}, slices.Repeat([]string{"3s"}, 20)...)...))
	c.submit()
	for _, id := range c.ids {
		c.merchant.Await(2, id)
	}
	c.AwaitMessages(len(c.ids))
	c.harm()
	c.merchant.Answer(acknowledge)
	c.expectDelivered()
}

func TestADamagedHeldRecordIsRebuiltFromItsParkedMessage(t *testing.T) {
	c := newCasualties(t, ladder("0s"))
	c.merchant.Answer(acknowledge)
	c.SetPaused(c.merchant.Host, true)
	c.submit()
	c.await("all are held", func(s wire.Status) bool { return s.Held == len(c.ids) })
	c.harm()
	c.SetPaused(c.merchant.Host, false)
	c.expectDelivered()
}

func TestADamagedExhaustedRecordIsRebuiltOnceSomebodyReadsIt(t *testing.T) {
	c := newCasualties(t, ladder("0s", "1ms"))
	c.submit()
	awaitDepth(t, connect(t, c.Redial), "exhausted", len(c.ids))
	c.harm()
	c.await("each is read whole again", func(s wire.Status) bool {
		whole := 0
		for _, id := range c.ids {
			got := call(t, c.Redial, "GET /v1/notifications/"+id, "")
			if got.status == http.StatusOK && decode[wire.Record](t, got.body).Body == bodyOfCasualty(id) {
				whole++
			}
		}
		return whole == len(c.ids) && s.Counts[wire.Exhausted] == len(c.ids)
	})
	c.merchant.Answer(acknowledge)
	c.Retry(c.ids...)
	c.expectDelivered()
}

func TestADamagedCancelledRecordIsNotSent(t *testing.T) {
	c := newCasualties(t, ladder("0s"))
	c.SetPaused(c.merchant.Host, true)
	c.submit()
	c.await("all are held", func(s wire.Status) bool { return s.Held == len(c.ids) })
	c.Cancel(c.ids...)
	c.harm()
	c.SetPaused(c.merchant.Host, false)
	c.await("the parked messages have surfaced", func(s wire.Status) bool { return rig.Messages(s) == 0 })
	faults.AwaitWorkers(t, c.Redial)
	if calls := c.merchant.Calls(); len(calls) > 0 {
		t.Fatalf("%d cancelled notifications were sent, such as %s", len(calls), calls[0].ID)
	}
	c.expectNothingOpen()
}

func TestADamagedRecordWithNoMessageIsNamedUntilItIsCancelled(t *testing.T) {
	t.Parallel()
	for _, damage := range []string{"record-overwritten", "document-deleted"} {
		t.Run(damage, func(t *testing.T) {
			c := newCasualties(t, ladder("0s"))
			c.ids = []string{damage, "unharmed"}
			c.merchant.Answer(acknowledge)
			c.SetPaused(c.merchant.Host, true)
			c.submit()
			c.AwaitMessages(len(c.ids))
			c.await("all are held", func(s wire.Status) bool { return s.Held == len(c.ids) })
			c.Stop()
			broker, destroyed := connect(t, c.Redial), 0
			rig.Eventually(t, fmt.Sprint(len(c.ids), " messages are destroyed"), func() bool {
				destroyed += broker.Purge("delay.5s", "ready")
				return destroyed >= len(c.ids)
			})
			c.harm()

			c.Start().SetPaused(c.merchant.Host, false)
			c.await("the one is named, and the other delivered", func(s wire.Status) bool {
				return rig.Warns(s, "damaged", damage) && s.Counts[wire.Delivered] == 1
			})
			c.Cancel(damage)
			c.expectNothingOpen()
			if calls := c.merchant.Calls(damage); len(calls) > 0 {
				t.Errorf("it was sent as %+v", calls)
			}
		})
	}
}
