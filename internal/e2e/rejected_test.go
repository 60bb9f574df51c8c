package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/redial-notifier/redial/internal/e2e/faults"
	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

// reject publishes messages that are not JSON, in a burst, and returns their ids once all are in the rejected queue.
func reject(t *testing.T, broker *rig.Broker, r *rig.Redial, prefix string, count int) (ids []string) {
	t.Helper()
	before := broker.Depth("rejected")
	rig.Check(t, broker.Use(func(channel *amqp.Channel) (err error) {
		var last *amqp.DeferredConfirmation
		err = channel.Confirm(false)
		for i := 0; i < count && err == nil; i++ {
			ids = append(ids, fmt.Sprint(prefix, "-", i))
			last, err = channel.PublishWithDeferredConfirm(r.Namespace()+".intake", "", false, false, amqp.Publishing{MessageId: ids[i], Body: []byte("{")})
		}
		if err == nil && !last.Wait() { // a channel that closes sooner drops what its queue has not taken yet
			err = errors.New("the broker refused a message")
		}
		return err
	}))
	awaitDepth(t, broker, "rejected", before+count)
	return ids
}

func listRejected(t *testing.T, r *rig.Redial, arguments ...string) (ids []string, all []wire.Rejected) {
	t.Helper()
	all = decode[wire.List[wire.Rejected]](t, run(t, r, append([]string{"dlq", "rejected", "--json"}, arguments...)...)).Items
	for _, message := range all {
		ids = append(ids, message.MessageID)
	}
	return ids, all
}

func TestClearingRejectedMessagesLeavesNoneByTheBrokersOwnCount(t *testing.T) {
	r := start(t, "")
	broker := connect(t, r)
	for _, clear := range []func(){
		func() { contains(t, run(t, r, "dlq", "rejected", "--clear", "--yes"), "50 removed") },
		func() { call(t, r, "POST /v1/rejected/clear", `{"limit":50}`).expect(t, http.StatusOK, `"total":50`) },
	} {
		reject(t, broker, r, "bad", 50)
		clear()
		if left := broker.Bodies("rejected"); len(left) > 0 {
			t.Fatalf("%d are left", len(left))
		}
	}
}

func TestOnlyTheRejectedMessagesThatWereShownAreRemoved(t *testing.T) {
	r := start(t, "")
	broker := connect(t, r)
	reject(t, broker, r, "shown", 3)
	question, agree := ask(t, r, "dlq", "rejected", "--clear")
	awaitDepth(t, broker, "rejected", 3)
	run(t, r, "dlq", "rejected", "--clear", "--yes") // by a colleague
	unread := reject(t, broker, r, "unread", 3)
	contains(t, agree(), "3 already gone")
	contains(t, question, "shown-0", "shown-2")
	if left, _ := listRejected(t, r); !slices.Equal(left, unread) {
		t.Errorf("%q are left", left)
	}
}

func TestPeopleWhoLookAtOnceAllSeeEveryRejectedMessageOldestFirst(t *testing.T) {
	one := start(t, "")
	want := reject(t, connect(t, one), one, "bad", 120)
	two := one.Sibling("").Start()
	var people sync.WaitGroup
	for _, r := range []*rig.Redial{one, two, one, two} {
		people.Go(func() {
			for _, limit := range []int{50, 120, 7} {
				if got, _ := listRejected(t, r, "--limit", fmt.Sprint(limit)); !slices.Equal(got, want[:limit]) {
					t.Errorf("the oldest %d are %q", limit, got)
				}
			}
		})
	}
	people.Wait()
}

func TestARejectedMessageIsReadWholeAndSentToIntakeAgainOnceItsCauseIsMended(t *testing.T) {
	t.Parallel()
	const tokens = `tokens = [{name = "guest", role = "producer", token_file = "p"}, {name = "desk", role = "operator", token_file = "o"},
	{name = "support", role = "viewer", token_file = "v"}]` + "\n"
	r, merchant := rig.New(t, tokens), rig.NewMerchant(t, acknowledge)
	for _, name := range []string{"p", "o", "v"} {
		r.Write(name, "a-long-secret-of-"+name)
	}
	redis := faults.GiveRedis(t, r)
	r.API, r.Env["REDIAL_TOKEN"] = r.Client("a-long-secret-of-o"), "a-long-secret-of-o"
	broker := connect(t, r.Start())
	reject(t, broker, r, "earlier", 50)
	body := strings.Repeat("x", 100<<10) + "the end"
	document := fmt.Sprintf(`{"notify_url":%q,"profile":"shop","headers":{"Authorization":"hunter2"},"body":%q}`, merchant.URL, body)
	broker.Publish("", amqp.Publishing{MessageId: "paid-1", UserId: "guest", Body: []byte(document)})
	broker.Publish("", amqp.Publishing{MessageId: "later-1", Headers: amqp.Table{"x-delay": 3_600_000}, Body: []byte(document)})
	awaitDepth(t, broker, "rejected", 52)
	rig.Check(t, redis.FlushAll(t.Context()).Err()) // which they must survive

	_, first := listRejected(t, r, "--limit", "50")
	_, last := listRejected(t, r, "--cursor", first[49].Key)
	key := last[0].Key
	shown := run(t, r, "dlq", "rejected", "show", key, "--token", "a-long-secret-of-v")
	contains(t, shown, `"shop"`, "the end")
	lacks(t, shown, "hunter2")
	contains(t, fail(t, r, "dlq", "rejected", "download", key, "--token", "a-long-secret-of-v"), "may not")
	if run(t, r, "dlq", "rejected", "download", key) != document {
		t.Error("the download differs from the message")
	}

	contains(t, fail(t, r, "dlq", "rejected", "resend", key), "1 refused again, and kept", "profile")
	r.Reload("config.toml", tokens+"[profiles.shop]")
	contains(t, run(t, r, "dlq", "rejected", "resend", key, last[1].Key), "2 accepted", "paid-1")
	contains(t, fail(t, r, "dlq", "rejected", "resend", key), "1 already gone")
	contains(t, fail(t, r, "dlq", "rejected", "show", key), "no such rejected message")
	if record, calls := r.Reaches("paid-1", wire.Delivered), merchant.Calls(); record.SubmittedBy != "guest" || len(calls) != 1 || calls[0].Body != body {
		t.Errorf("it is by %q, and the merchant had %d requests", record.SubmittedBy, len(calls))
	}
	if delay := r.Reaches("later-1", wire.Pending).Delay; delay.String() != "1h" {
		t.Errorf("its x-delay became %v", delay)
	}
	contains(t, run(t, r, "dlq", "rejected", "remove", first[7].Key, "--yes"), "1 removed")
	if left, _ := listRejected(t, r); len(left) != 49 || slices.Contains(left, "earlier-7") {
		t.Errorf("%q are left", left)
	}
}
