//go:build chaos

package chaos

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redial-notifier/redial/internal/e2e/faults"
	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

var twoLosses = []faults.Fault{
	{Name: "Two losses: Redis, then RabbitMQ", Needs: faults.OwnRabbitMQ, Repeats: faults.Forgotten, Strike: func(tr *faults.Trial) {
		tr.Instances[0].AwaitFormat(2)
		loseUntilWhole(tr, wire.StoreRedis, tr.EmptyRedis)
		loseUntilWhole(tr, wire.StoreRabbitMQ, tr.WipeRabbitMQ)
	}},
	{Name: "Two losses: RabbitMQ, then Redis", Needs: faults.OwnRabbitMQ, Repeats: faults.Forgotten, Strike: func(tr *faults.Trial) {
		tr.Instances[0].AwaitFormat(2)
		loseUntilWhole(tr, wire.StoreRabbitMQ, tr.WipeRabbitMQ)
		loseUntilWhole(tr, wire.StoreRedis, tr.EmptyRedis)
	}},
}

// loseUntilWhole returns once the status has shown the loss of a store, and then that both copies are whole again.
func loseUntilWhole(tr *faults.Trial, store string, lose func()) {
	lose()
	tr.Instances[0].Status("the loss of "+store+" shows", func(status wire.Status) bool {
		return slices.ContainsFunc(status.OneCopy, func(found wire.OneCopy) bool { return found.Lost == store })
	})
	tr.Instances[0].Status("both copies are whole", func(status wire.Status) bool { return len(status.OneCopy) == 0 })
}

// brokerLosses are the ways for RabbitMQ to lose messages. Each prepares an instance that has yet to start, and returns
// the harm, which destroys the count messages that wait in the given queues.
var brokerLosses = map[string]func(*testing.T, *rig.Redial) (harm func(count int, queues ...string)){
	"purged": func(t *testing.T, redial *rig.Redial) func(int, ...string) {
		return func(count int, queues ...string) { purge(t, redial, count, queues...) }
	},
	"purged while Redial is stopped": func(t *testing.T, redial *rig.Redial) func(int, ...string) {
		return func(count int, queues ...string) {
			redial.AwaitFormat(2)
			redial.Stop()
			purge(t, redial, count, queues...)
			redial.Start()
		}
	},
	"wiped": func(t *testing.T, redial *rig.Redial) func(int, ...string) {
		node := faults.GiveRabbitMQ(t, redial)
		return func(int, ...string) { faults.Wipe(t, node) }
	},
}

// purge goes on until it has caught the messages that were between two queues as well.
func purge(t *testing.T, redial *rig.Redial, count int, queues ...string) {
	broker, destroyed := connect(t, redial), 0
	rig.Eventually(t, fmt.Sprint(count, " messages are destroyed"), func() bool {
		destroyed += broker.Purge(slices.DeleteFunc(slices.Clone(queues), func(queue string) bool { return broker.Depth(queue) < 0 })...)
		return destroyed >= count
	})
}

func TestHeldNotificationsRegainTheirMessagesAndThenSurviveTheLossOfRedis(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"purged", "wiped"} { // a stop would wait for the request that keeps the busy host busy
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const each = 10
			merchants := map[string]*rig.Merchant{}
			for _, reason := range []string{"paused", "busy", "rate", "profile", "key"} {
				merchants[reason] = rig.NewMerchant(t, acknowledge)
			}
			const common = "profiles.default.timeout = '10m'\nprofiles.signed = { signing = 'stripe', secrets_dir = 'keys' }\n"
			const shop = "profiles.shop.timeout = '5s'\n"
			limits := fmt.Sprintf("hosts.%q.concurrency = 1\nhosts.%q.rate = 0.001\n", merchants["busy"].Host, merchants["rate"].Host)
			redial := rig.New(t, common+shop+limits)
			redial.Write("keys/another", "secret")
			harm, client := brokerLosses[name](t, redial), faults.GiveRedis(t, redial)

			// One notification takes the rate limit's only start, and one the busy host's only slot.
			redial.Start().Reaches(redial.Send(wire.Notification{NotifyURL: merchants["rate"].URL}), wire.Delivered)
			unblock := make(chan struct{})
			merchants["busy"].Answer(func(_ http.ResponseWriter, r *http.Request, _ rig.Call) {
				select {
				case <-unblock:
				case <-r.Context().Done():
				}
			})
			redial.SetPaused(merchants["paused"].Host, true)
			redial.SetPaused(merchants["profile"].Host, true)
			redial.Send(wire.Notification{NotifyURL: merchants["busy"].URL})
			merchants["busy"].Await(1)
			held := map[string][]string{}
			for reason, merchant := range merchants {
				profile := map[string]string{"profile": "shop", "key": "signed"}[reason]
				held[reason] = redial.SendMany(each, wire.Notification{NotifyURL: merchant.URL, Profile: profile, Merchant: "keyless"})
			}
			redial.Write("config.toml", common+limits)
			redial.Status("the profile is gone", func(status wire.Status) bool { return status.Ladders["shop"] == nil })
			redial.SetPaused(merchants["profile"].Host, false)
			for reason, ids := range held {
				for _, id := range ids {
					redial.Record(id, "is held: "+reason, func(record wire.Record) bool { return record.Held == reason })
				}
			}

			count := each * len(held)
			redial.AwaitMessages(count)
			harm(count, "delay.5s", "delay.30s", "ready")
			redial.Status("each has a message again", func(status wire.Status) bool {
				return rig.Messages(status) >= count && len(status.OneCopy) == 0
			})

			rig.Check(t, client.FlushAll(t.Context()).Err()) // which forgets the pause as well
			close(unblock)
			redial.Write("keys/keyless", "secret")
			redial.Write("config.toml", common+shop)
			for reason, ids := range held {
				for _, id := range ids {
					merchants[reason].Await(1, id)
				}
			}
		})
	}
}

// sendWaiting leaves notifications in the 1h tier: half on their second rung, and half on a hop of a delay.
func sendWaiting(redial *rig.Redial, merchant *rig.Merchant) (due map[string]time.Time) {
	due = map[string]time.Time{}
	for rung, delay := range []time.Duration{90 * time.Minute, 0} {
		for _, id := range redial.SendMany(25, wire.Notification{NotifyURL: merchant.URL, Delay: wire.Duration(delay)}) {
			due[id] = redial.Record(id, "waits", func(record wire.Record) bool { return record.Rung == rung }).NextAttemptAt
		}
	}
	redial.AwaitMessages(len(due))
	return due
}

const hourLadder = `profiles.default.ladder = ["0s", "1h"]`

func TestWaitingNotificationsAreQueuedAgainLongBeforeTheyAreDueAndNotSentEarly(t *testing.T) {
	t.Parallel()
	for name, prepare := range brokerLosses {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			redial, merchant := rig.New(t, hourLadder), rig.NewMerchant(t, refuse)
			harm := prepare(t, redial)
			due := sendWaiting(redial.Start(), merchant)
			firstAttempts := len(merchant.Calls())

			harm(len(due), "delay.1h")
			status := redial.Status("each waits in a tier again", func(status wire.Status) bool {
				inTiers := status
				inTiers.Queues = slices.DeleteFunc(slices.Clone(status.Queues), func(queue wire.Queue) bool { return queue.Delay == 0 })
				return rig.Messages(inTiers) >= len(due) && len(status.OneCopy) == 0
			})

			broker, queued := connect(t, redial), map[string]int{}
			for _, queue := range status.Queues {
				for _, body := range broker.Bodies(strings.TrimPrefix(queue.Name, redial.Namespace()+".")) {
					var message wire.Record
					rig.Check(t, json.Unmarshal([]byte(body), &message))
					queued[message.ID]++
					if !message.NextAttemptAt.Equal(due[message.ID]) || time.Duration(queue.Delay) > time.Until(message.NextAttemptAt)+2*time.Minute {
						t.Errorf("%s, due at %v, waits in %s as %s", message.ID, due[message.ID], queue.Name, body)
					}
				}
			}
			for id := range due {
				if queued[id] != 1 {
					t.Errorf("%s has %d messages", id, queued[id])
				}
			}
			faults.AwaitWorkers(t, redial)
			if len(merchant.Calls()) != firstAttempts {
				t.Errorf("%d were sent early", len(merchant.Calls())-firstAttempts)
			}
		})
	}
}

func TestWithNoLossNothingIsQueuedTwiceAndNothingWarns(t *testing.T) {
	t.Parallel()
	config := hourLadder + "\nprofiles.quick.ladder = ['0s', '1s', '5s']"
	redial, merchant, busy := rig.New(t, config), rig.NewMerchant(t, refuse), rig.NewMerchant(t, refuse)
	node := faults.GiveRabbitMQ(t, redial)
	due := sendWaiting(redial.Start(), merchant)
	const quick = 100
	sibling := redial.Sibling(config)
	for _, event := range []struct {
		name   string
		happen func()
	}{
		{"others climb the short tiers", func() { redial.SendMany(quick, wire.Notification{NotifyURL: busy.URL, Profile: "quick"}) }},
		{"a second instance joins", func() { sibling.Start() }},
		{"both are killed", func() {
			sibling.Kill()
			redial.Kill()
			redial.Start()
		}},
		{"RabbitMQ is killed, and keeps its data", func() {
			node.Kill()
			rig.Check(t, node.Restart(t.Context()))
			rig.Eventually(t, "it is ready again", redial.Ready)
		}},
	} {
		event.happen()
		faults.Throughout(t, redial, 15*time.Second, "both copies stay whole and single after "+event.name, func(status wire.Status) bool {
			return len(status.OneCopy) == 0 && !rig.Warns(status, "one copy") && rig.Messages(status) <= len(due)+quick
		})
	}
	redial.AwaitMessages(len(due) + quick)
}

// An old instance is listed after each loss, so that the format cannot simply be raised again.
func TestFormat2SurvivesTheLossOfRabbitMQAndThenOfRedis(t *testing.T) {
	t.Parallel()
	redial := rig.New(t, "")
	node, client := faults.GiveRabbitMQ(t, redial), faults.GiveRedis(t, redial)
	redial.Start().AwaitFormat(2)

	redial.Stop()
	faults.Wipe(t, node)
	removeOldInstance := faults.PlantOldInstance(t, redial, client)
	redial.Start().AwaitFormat(2)
	faults.Throughout(t, redial, 10*time.Second, "the format stays", func(status wire.Status) bool { return status.Format == 2 })
	redial.Status("both copies are whole", func(status wire.Status) bool { return len(status.OneCopy) == 0 })

	redial.Stop()
	removeOldInstance()
	rig.Check(t, client.FlushAll(t.Context()).Err())
	faults.PlantOldInstance(t, redial, client)
	redial.Start().AwaitFormat(2)
}
