package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/redial-notifier/redial/internal/e2e/faults"
	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

const sealingOn = "encryption.key_file = 'store.key'\n"

// plantEverywhere takes marked notifications through every way that their content can reach a store.
// Rejected messages have a test of their own, as the broker's files keep what a producer has published to intake.
func plantEverywhere(t *testing.T, r *rig.Redial, m marks, prefix string) {
	refusing, accepting := rig.NewMerchant(t, m.refusal()), rig.NewMerchant(t, acknowledge)
	with := func(id string, merchant *rig.Merchant, profile string) wire.Notification {
		notification := m.notification(prefix+id, merchant)
		notification.Profile = profile
		return notification
	}
	r.SendAll(with("delivered", accepting, ""), with("waiting", refusing, ""), with("exhausted", refusing, "once"), with("moved", refusing, "once"))
	awaitRung(r, prefix+"waiting", 1)
	r.Reaches(prefix+"exhausted", wire.Exhausted)
	r.Reaches(prefix+"moved", wire.Exhausted)
	run(t, r, "retry", "--state", "exhausted", "--host", refusing.Host, "--notify-url", m.urlAt(accepting), "--dry-run")
	run(t, r, "retry", prefix+"moved", "--notify-url", m.urlAt(accepting))
	r.Reaches(prefix+"moved", wire.Delivered)
	r.SetPaused(refusing.Host, true)
	awaitHeld(r, r.Send(with("parked", refusing, "")), "paused")
	for _, id := range []string{"delivered", "exhausted", "moved"} {
		rig.Eventually(t, "the result of "+id+" has been tried", func() bool {
			return len(r.ListAll(wire.Query{Filter: wire.Filter{Reference: prefix + id, Attempted: true}}, nil)) > 0
		})
	}
	r.AwaitArchived()

	if got := r.Reaches(prefix+"exhausted", wire.Exhausted); !strings.Contains(got.Body, m.body) || got.History[0].Reply != m.reply || !strings.Contains(got.LastError, m.reply) {
		t.Errorf("the API does not give it back: %+v", got)
	}
	if sent := accepting.Await(1, prefix+"delivered")[0]; !strings.Contains(sent.Body, m.body) || sent.URI != "/"+m.path+"?sign="+m.query || sent.Header.Get("X-Api-Key") != m.credential {
		t.Errorf("the merchant got %+v", sent)
	}
	rig.Eventually(t, "the host's last error can be read", func() bool { return strings.Contains(run(t, r, "hosts", "--json"), m.reply) })
}

func TestOnceSealingIsTurnedOnNoStoresFilesHoldAnyContent(t *testing.T) {
	t.Parallel()
	producer := rig.NewMerchant(t, refuse)
	config := fmt.Sprintf("results.url = %q\nalerts.url = %[1]q\n", producer.URL) + ladder("0s", "1h") + strict + "[profiles.once]\nladder = ['0s']"
	redis, sqlite := faults.StartRedis(t), rig.NewSQLite(t)
	postgres := rig.NewPostgres(t, faults.StartPostgres(t))
	onSQLite := rig.New(t, config)
	onSQLite.Env["REDIAL_REDIS_URL"] = redis.URL()
	node := faults.GiveRabbitMQ(t, onSQLite)
	onPostgres := onSQLite.Sibling(config)
	onPostgres.Env["REDIAL_NAMESPACE"] += "p"

	inTheClear, sealed := newMarks(), newMarks()
	for _, r := range []*rig.Redial{onSQLite.Use(sqlite), onPostgres.Use(postgres)} {
		plantEverywhere(t, r.Start(), inTheClear, "before-")
		run(t, r, "keygen", "encryption", "store.key")
		r.Reload("config.toml", sealingOn+config)
		plantEverywhere(t, r, sealed, "after-")
		contains(t, run(t, r, "show", "before-exhausted"), inTheClear.body, inTheClear.reply)
		rig.Eventually(t, "an alert quotes the reply", func() bool {
			return slices.ContainsFunc(producer.Calls(), func(c rig.Call) bool {
				return strings.Contains(c.Body, "redial.exhausted") && strings.Contains(c.Body, sealed.reply) &&
					strings.Contains(c.Body, r.Namespace()+`"`)
			})
		})
		r.Stop()
	}

	var postgresFiles string
	pool := postgres.Connect()
	rig.Check(t, pool.QueryRow("SHOW data_directory").Scan(&postgresFiles))
	_, err := pool.Exec("CHECKPOINT")
	rig.Check(t, err)
	redis.Stop()
	for name, folder := range map[string]string{"Redis": redis.Dir, "RabbitMQ": node.DataDir(), "SQLite": filepath.Dir(sqlite.File), "PostgreSQL": postgresFiles} {
		// The marks from before prove that the search would find them.
		rig.Equal(t, "the marks in the files of "+name, marksInFiles(t, folder, slices.Concat(inTheClear.content(), sealed.content())...), inTheClear.content())
	}
}

func TestARejectedSubmissionIsSealedAndCanStillBeReadAndResent(t *testing.T) {
	t.Parallel()
	key, m, merchant := rig.NewKey(), newMarks(), rig.NewMerchant(t, acknowledge)
	r := rig.New(t, ladder("0s")).GiveKeys(key).Start()
	broker, notification := connect(t, r), m.notification("late", merchant)
	notification.Profile = m.header // which the reason quotes
	document, err := json.Marshal(notification)
	rig.Check(t, err)
	broker.Publish("", amqp.Publishing{Body: document})
	kept := broker.Peek("rejected")
	rig.Equal(t, "the marks in the queue", marksIn(fmt.Sprint(kept.Headers, string(kept.Body)), m.all()...), nil)
	rig.Equal(t, "its size", len(kept.Body), len(document))
	awaitDepth(t, broker, "rejected", 1)
	listed, err := r.API.Rejected(t.Context(), 1)
	rig.Check(t, err)
	contains(t, listed.Items[0].Reason+listed.Items[0].Body, m.header+`" is not in the config`, m.body)
	download := "GET /v1/rejected/messages/" + listed.Items[0].Key + "/body"
	call(t, r, download, "").expect(t, http.StatusOK, string(document))

	r.Reload("store.key", rig.NewKey().Line)
	resend := `{"keys":["` + listed.Items[0].Key + `"]}`
	call(t, r, download, "").expect(t, http.StatusConflict, key.ID)
	call(t, r, "POST /v1/rejected/resend", resend).expect(t, http.StatusOK, `"refused"`, key.ID)

	r.Reload("store.key", key.Line)
	r.Reload("config.toml", ladder("0s")+"[profiles."+m.header+"]")
	call(t, r, "POST /v1/rejected/resend", resend).expect(t, http.StatusOK, `"accepted"`)
	contains(t, merchant.Await(1)[0].Body, m.body)
}

func TestASealedMessageThatIsRejectedForItsIDCanBeRead(t *testing.T) {
	t.Parallel()
	r, m := rig.New(t, ladder("1h")).GiveKeys(rig.NewKey()), newMarks()
	client, merchant := ownRedis(t, r), rig.NewMerchant(t, acknowledge)
	broker := connect(t, r.Start())
	r.Send(m.notification("reused", merchant))
	only := broker.Peek("delay.1h").Body
	rig.Check(t, client.FlushAll(t.Context()).Err())
	r.Send(wire.Notification{ID: "reused", NotifyURL: merchant.URL})
	broker.Publish("ready", amqp.Publishing{Body: only})
	rig.Equal(t, "the marks in the queue", marksIn(string(broker.Peek("rejected").Body), m.all()...), nil)
	awaitDepth(t, broker, "rejected", 1)
	contains(t, run(t, r, "dlq", "rejected", "--json"), "other content", m.body)
}

func TestAKeyIsRotatedWithoutAStopAndCanThenBeRemoved(t *testing.T) {
	config := "recovery.grace = '1s'\n" + leaveAtOnce + ladder("0s", "4s") + strict + "[profiles.once]\nladder = ['0s']"
	rig.OnBothDatabases(t, config, func(t *testing.T, r *rig.Redial, db rig.Database) {
		client, m, old, next := ownRedis(t, r), newMarks(), rig.NewKey(), rig.NewKey()
		merchant, accepting := rig.NewMerchant(t, m.refusal()), rig.NewMerchant(t, acknowledge)
		broker := connect(t, r.Start())
		var ids []string
		storeSome := func(prefix string) {
			ending := m.notification(prefix+"exhausted", merchant)
			ending.Profile = "once"
			ids = append(ids, r.SendAll(ending, m.notification(prefix+"archived", accepting))...)
			r.Reaches(ending.ID, wire.Exhausted)
			r.Retry(ending.ID) // so that its history is longer than what the record itself holds
			r.Record(ending.ID, "has failed again", func(record wire.Record) bool { return len(record.History) == 3 })
			r.Reaches(prefix+"archived", wire.Delivered)
			broker.Publish("", amqp.Publishing{Body: []byte(m.body)})
			awaitDepth(t, broker, "rejected", len(ids)/2)
			r.AwaitMovedOut()
		}
		contains(t, fail(t, r, "reseal"), "encryption.key_file")
		storeSome("clear-")
		r.Stop()
		r.GiveKeys(old).Start()
		storeSome("old-")
		other := r.Sibling(config).GiveKeys(old).Start()

		r.GiveKeys(next, old).AwaitWarning("lacks the key " + next.ID)
		r.AwaitKeyUse(old, wire.EncryptionKeySeals)
		call(t, r, "POST /v1/reseal", "").expect(t, http.StatusOK, `"waiting_for":"every instance`)
		r.SetPaused(accepting.Host, true)
		awaitHeld(r, r.Send(m.notification("pending", accepting)), "paused")
		other.GiveKeys(next, old)
		r.AwaitKeyUse(old, wire.EncryptionKeyNeeded)
		var before []wire.Record
		for _, id := range ids {
			before = append(before, r.Record(id, "is read", func(wire.Record) bool { return true }))
		}

		finished := decode[wire.Resealing](t, run(t, other, "reseal", "--json"))
		if finished.Key != next.ID || finished.Resealed < 3+2+2 || finished.Looked != finished.Total || finished.Unopened > 0 { // records, rejected, rows
			t.Errorf("%+v", finished)
		}
		r.AwaitKeyUse(old, wire.EncryptionKeyNotNeeded)
		contains(t, run(t, r, "status"), old.ID+" is no longer needed")
		other.Stop()
		r.Reload("store.key", next.Line)

		for _, record := range before {
			rig.Equal(t, record.ID, r.Reaches(record.ID, record.State), record)
		}
		rig.Equal(t, "the marks in Redis", marksIn(dumpRedis(t, client), m.content()...), nil)
		rig.Equal(t, "the marks in the database", marksIn(dumpDatabase(t, db), m.content()...), nil)
		rig.Equal(t, "the marks in the queues", marksIn(fmt.Sprint(broker.Bodies("exhausted"), broker.Bodies("rejected")), m.content()...), nil)
		awaitDepth(t, broker, "rejected", 2)
		rig.Equal(t, "the rejected that open", strings.Count(run(t, r, "dlq", "rejected", "--json"), m.body), 2)
		contains(t, run(t, r, "hosts", "--json"), m.reply)
		contains(t, run(t, r, "reseal"), ": 0 of")

		// With Redis gone, only the messages can give the content, so these too must be under the new key.
		r.Stop()
		rig.Check(t, client.FlushAll(t.Context()).Err())
		r.Use(rig.Database{}).Start()
		contains(t, accepting.Await(1, "pending")[0].Body, m.body)
		for _, id := range []string{"clear-exhausted", "old-exhausted"} {
			contains(t, r.Reaches(id, wire.Exhausted).Body, m.body)
		}
	})
}

func TestAKeyStaysNeededWhileMessagesAreTheOnlyCopies(t *testing.T) {
	t.Parallel()
	old, next := rig.NewKey(), rig.NewKey()
	r := rig.New(t, ladder("1h")).GiveKeys(old)
	client := ownRedis(t, r)
	r.Start().Send(wire.Notification{NotifyURL: "http://127.0.0.1:1/"})
	r.AwaitFormat(2)
	rig.Check(t, client.FlushAll(t.Context()).Err())
	r.AwaitWarning("Redis lost data")
	r.GiveKeys(next, old).AwaitKeyUse(next, wire.EncryptionKeySeals)
	run(t, r, "reseal")
	contains(t, run(t, r, "status"), old.ID+" is needed until")
}

func TestAMissingOrWrongKeyHoldsANotificationAndIsNamed(t *testing.T) {
	t.Parallel()
	key, m := rig.NewKey(), newMarks()
	producer := rig.NewResults(t)
	r := rig.New(t, fmt.Sprintf("results.url = %q\n", rig.NewMerchant(t, producer.Reply).URL)+ladder("0s")).GiveKeys(key)
	client, merchant := ownRedis(t, r), rig.NewMerchant(t, acknowledge)
	broker := connect(t, r.Start())
	for _, id := range []string{"held", "cancelled"} {
		later := m.notification(id, merchant)
		later.Delay = wire.Duration(time.Hour)
		r.Send(later)
	}
	expectHeld := func() {
		t.Helper()
		held := awaitHeld(r, "held", "sealed")
		contains(t, held.LastError, key.ID, "encryption.key_file")
		rig.Equal(t, "attempts", held.Attempts+len(merchant.Calls()), 0)
		r.AwaitWarning("1 held", key.ID)
	}

	wrong := rig.NewKey()
	r.Reload("store.key", wrong.Line)
	r.Retry("held")
	r.Cancel("cancelled")
	expectHeld()
	call(t, r, submit+"/held/retry", `{"notify_url":"`+merchant.URL+`"}`).expect(t, http.StatusConflict, key.ID)
	contains(t, fail(t, r, "export", "--state", "pending"), key.ID)
	r.Status("the cancel's result waits", func(status wire.Status) bool { return status.Results.Outbox == 1 })
	contains(t, fail(t, r, "reseal"), "could not be opened", key.ID)
	r.Reload("store.key", wrong.Line+key.Line)
	rig.Equal(t, "the key that was missing", r.AwaitKeyUse(key, wire.EncryptionKeyNeeded).Encryption.Keys[1], wire.EncryptionKey{ID: key.ID, Use: wire.EncryptionKeyNeeded})
	r.Reload("store.key", key.Line+wrong.Line)
	producer.Await("cancelled", wire.Cancelled)
	contains(t, merchant.Await(1, "held")[0].Body, m.body)

	// With no key at all, and with Redis lost too, the message is the only copy.
	r.SetPaused(merchant.Host, true)
	awaitHeld(r, r.Send(m.notification("last", merchant)), "paused")
	r.Stop()
	rig.Check(t, client.FlushAll(t.Context()).Err())
	delete(r.Env, "REDIAL_ENCRYPTION_KEY_FILE")
	contains(t, awaitHeld(r.Start(), "last", "sealed").LastError, key.ID)
	r.Stop()
	r.GiveKeys(key).Start()
	contains(t, merchant.Await(1, "last")[0].Body, m.body)
	rig.Equal(t, "rejected", broker.Depth("rejected"), 0)
}

func TestTamperedContentIsNeverSentAndTheOtherCopyIs(t *testing.T) {
	t.Parallel()
	r, m := rig.New(t, "recovery.grace = '1s'\n"+ladder("0s")).GiveKeys(rig.NewKey()), newMarks()
	client, merchant := ownRedis(t, r), rig.NewMerchant(t, acknowledge)
	broker := connect(t, r.Start())
	r.SetPaused(merchant.Host, true)
	awaitHeld(r, r.Send(m.notification("in-redis", merchant)), "paused")
	document, err := client.Get(t.Context(), r.Key("d:in-redis")).Bytes()
	rig.Check(t, err)
	document[len(document)-20] ^= 1
	rig.Check(t, client.Set(t.Context(), r.Key("d:in-redis"), document, 0).Err())
	r.SetPaused(merchant.Host, false)

	later := m.notification("in-rabbitmq", merchant)
	later.Delay = wire.Duration(90 * time.Minute) // of which the first hop is an hour
	r.Send(later)
	message := broker.Peek("delay.1h").Body
	at := bytes.Index(message, []byte(`"body":"`)) + 70
	message[at] = map[bool]byte{true: 'B', false: 'A'}[message[at] == 'A']
	broker.Publish("ready", amqp.Publishing{Body: message})
	awaitDepth(t, broker, "rejected", 1)
	contains(t, run(t, r, "dlq", "rejected", "--json"), "sealed content has been changed")
	r.Retry("in-rabbitmq")

	r.Reaches("in-redis", wire.Delivered)
	r.Reaches("in-rabbitmq", wire.Delivered)
	for _, sent := range merchant.Await(2) {
		rig.Equal(t, "the body of "+sent.ID, sent.Body, later.Body)
	}
}

func TestSealingWaitsForAnInstanceWithNoKeyOnlyUntilItHasBegun(t *testing.T) {
	t.Parallel()
	key := rig.NewKey()
	without := rig.New(t, "")
	client := ownRedis(t, without)
	with := without.Start().Sibling("").GiveKeys(key).Start()
	with.AwaitKeyUse(key, wire.EncryptionKeyIsNext)
	with.AwaitWarning("nothing is sealed until")
	without.Stop()
	with.AwaitKeyUse(key, wire.EncryptionKeySeals)
	rig.Eventually(t, "Redis knows that it seals", func() bool { return client.HExists(t.Context(), with.Key("namespace"), "sealed_since").Val() })
	without.Start()
	with.AwaitWarning("stores in the clear")
	faults.Throughout(t, with, 2*time.Second, "it goes on sealing", func(status wire.Status) bool { return status.Encryption.Keys[0].Use == wire.EncryptionKeySeals })
}

func TestKeygenPutsANewEncryptionKeyFirstAndPrintsNoSecret(t *testing.T) {
	t.Parallel()
	r := rig.New(t, sealingOn)
	contains(t, fail(t, r, "config", "check"), "encryption.key_file")
	first := run(t, r, "keygen", "encryption", "store.key")
	fail(t, r, "keygen", "encryption", "store.key")
	second := run(t, r, "keygen", "encryption", "store.key", "--add")
	info, err := os.Stat(filepath.Join(r.Dir, "store.key"))
	rig.Check(t, err)
	rig.Equal(t, "its mode", info.Mode().Perm(), 0o600)
	status := r.Start().Status("it answers", func(wire.Status) bool { return true })
	rig.Equal(t, "the keys", status.Instances[0].EncryptionKeys, strings.TrimSpace(second)+" "+strings.TrimSpace(first))
	lacks(t, first+second+r.Log(), "redial_key_")
	run(t, r, "keygen", "standard", "signing.key")
	contains(t, fail(t, r, "keygen", "encryption", "signing.key", "--add"), "line 1")
}
