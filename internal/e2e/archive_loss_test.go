package e2e

import (
	"net/http"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/redial-notifier/redial/internal/e2e/faults"
	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

// surface moves the messages of a tier to the ready queue, as their TTL would.
func surface(t *testing.T, broker *rig.Broker, tier string) {
	bodies := broker.Bodies(tier)
	awaitDepth(t, broker, tier, len(bodies))
	broker.Purge(tier)
	for _, body := range bodies {
		broker.Publish("ready", amqp.Publishing{Body: []byte(body)})
	}
}

func TestLosingRedisForgetsNoArchivedHistoryAndBringsBackNothingThatEnded(t *testing.T) {
	config := stayInRedis + ladder("0s", "1h") + "[profiles.once]\nladder = ['0s']"
	rig.OnBothDatabases(t, config, func(t *testing.T, r *rig.Redial, _ rig.Database) {
		client, merchant := faults.GiveRedis(t, r), rig.NewMerchant(t, refuseFirstTry)
		broker := connect(t, r.Start())
		for _, id := range []string{"cancelled", "by-hand", "waiting"} {
			awaitRung(r, r.Send(wire.Notification{ID: id, NotifyURL: merchant.URL}), 1)
		}
		exhaust(r, 1, wire.Notification{ID: "exhausted", NotifyURL: merchant.URL, Profile: "once"})
		awaitDepth(t, broker, "delay.1h", 3)
		awaitDepth(t, broker, "exhausted", 1)
		r.Cancel("cancelled")
		r.Retry("by-hand")
		before := []wire.Record{r.Reaches("cancelled", wire.Cancelled), r.Reaches("by-hand", wire.Delivered), r.Reaches("exhausted", wire.Exhausted)}
		r.AwaitArchived()

		// The messages are waiting as the instance starts, before it has reached the database.
		r.Stop()
		rig.Check(t, client.FlushAll(t.Context()).Err())
		surface(t, broker, "delay.1h")
		r.Start().Status("all four are rebuilt", func(s wire.Status) bool {
			return s.Counts[wire.Pending]+s.Counts[wire.Delivered]+s.Counts[wire.Cancelled]+s.Counts[wire.Exhausted] == 4
		})
		rig.Equal(t, "pending", recordIDs(r.ListAll(wire.Query{Filter: wire.Filter{State: wire.Pending}}, nil)), []string{"waiting"})
		for _, record := range before {
			rig.Equal(t, record.ID, r.Reaches(record.ID, record.State), record)
		}
		r.AwaitMessages(2)
		r.AwaitArchived()
		rig.Equal(t, "the report", r.Report(wire.ByDay).Total(), wire.ReportLine{Delivered: 1, Exhausted: 1, Cancelled: 1})
		rig.Equal(t, "requests", len(merchant.Calls()), 5)
	})
}

func TestWhileTheDatabaseIsDownCallbacksGoOnAndReadsThatNeedItSaySo(t *testing.T) {
	t.Parallel()
	server := faults.StartPostgres(t)
	db, merchant := rig.NewPostgres(t, server), rig.NewMerchant(t, refuseFirstTry)
	db.URL = strings.Replace(db.URL, "redial@", "redial:the-password@", 1)
	r := rig.New(t, leaveAtOnce+ladder("0s")).Use(db)
	client := faults.GiveRedis(t, r)
	r.Start().Cancel(r.Send(wire.Notification{ID: "moved", NotifyURL: merchant.URL, Delay: aMonth}))
	exhaust(r, 1, wire.Notification{ID: "exhausted", NotifyURL: merchant.URL})
	r.AwaitMovedOut()

	server.Crash()
	r.Stop()
	r.Start().AwaitWarning("cannot use PostgreSQL")
	call(t, r, submit, `{"id":"moved","notify_url":"`+merchant.URL+`"}`).expect(t, http.StatusOK)
	for _, route := range []string{"GET /v1/notifications/moved", "GET /v1/notifications/unknown", "GET /v1/notifications", "GET /v1/export?state=cancelled",
		"GET /v1/report", submit + "/moved/retry", "GET /notifications"} {
		call(t, r, route, "").expect(t, http.StatusServiceUnavailable, "database cannot be read")
	}
	call(t, r, "GET /", "").expect(t, http.StatusOK, "The database cannot be used")
	call(t, r, "GET /find?q=exhausted", "").expect(t, http.StatusOK, "Timeline")

	// With both away, the record is rebuilt from its message, which has no history.
	rig.Check(t, client.FlushAll(t.Context()).Err())
	rig.Equal(t, "the rebuilt history", r.Reaches("exhausted", wire.Exhausted).History, nil)
	contains(t, run(t, r, "dlq", "replay", "--yes"), "1")
	r.Reaches("exhausted", wire.Delivered)
	status := r.Status("the lag grows", func(s wire.Status) bool { return time.Duration(s.Archive.Lag) > 3*time.Second })
	rig.Equal(t, "delivered in Redis", status.Counts[wire.Delivered], 1)
	r.AwaitMetrics("redial_database_ok 0", "redial_ready 1", "redial_archive_lag_seconds …")
	lacks(t, r.Metrics(), "redial_archive_lag_seconds 0\n", "redial_archive_waiting 0\n")
	lacks(t, r.Log()+call(t, r, "GET /v1/status", "").body, "the-password")

	r.Reload("config.toml", stayInRedis+ladder("0s"))
	rig.Check(t, server.Restart(t.Context()))
	r.AwaitArchived()
	r.AwaitMetrics("redial_database_ok 1", "redial_archive_lag_seconds 0")
	whole := r.Reaches("exhausted", wire.Delivered)
	rig.Equal(t, "events: the first attempt, the replay and its attempt", len(whole.History), 3)
	r.Reload("config.toml", leaveAtOnce+ladder("0s"))
	r.AwaitMovedOut()
	rig.Equal(t, "the record once it has moved", r.Reaches("exhausted", wire.Delivered), whole)
}
