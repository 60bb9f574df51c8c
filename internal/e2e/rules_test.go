package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redial-notifier/redial/internal/e2e/faults"
	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

func hostKey(host, keyAndValue string) string { return fmt.Sprintf("hosts.%q.%s\n", host, keyAndValue) }

func move(from, to string) string { return hostKey(from, "move_to = 'http://"+to+"'") }

func TestAMoveAppliesToNewWaitingAndReplayedNotificationsAndCanBeTakenBack(t *testing.T) {
	const ladders = "profiles.default.ladder = ['0s']\nprofiles.patient.ladder = ['0s', '1h']\n"
	r := start(t, ladders)
	old, moved := rig.NewMerchant(t, refuse), rig.NewMerchant(t, acknowledge)
	url := "http://shop:hunter2@" + old.Host + "/notify?b=2&a=%20"
	exhaust(r, 1, wire.Notification{ID: "replayed", NotifyURL: url})
	for _, id := range []string{"waiting", "left"} {
		awaitRung(r, r.Send(wire.Notification{ID: id, NotifyURL: url, Profile: "patient"}), 1)
	}
	r.SetPaused(old.Host, true)
	awaitHeld(r, r.Send(wire.Notification{ID: "held", NotifyURL: url}), "paused")

	r.Reload("config.toml", ladders+move(old.Host, moved.Host))
	r.Record("left", "is listed under the new host", func(record wire.Record) bool { return record.Host == moved.Host })
	r.Send(wire.Notification{ID: "new", NotifyURL: url})
	r.Retry("replayed", "waiting")
	for _, id := range []string{"new", "held", "waiting", "replayed"} {
		record, arrived := r.Reaches(id, wire.Delivered), moved.Await(1, id)[0]
		if arrived.URI != "/notify?b=2&a=%20" || arrived.Header.Get("Authorization") != old.Calls()[0].Header.Get("Authorization") {
			t.Errorf("%s arrived as %+v", id, arrived)
		}
		if went := record.History[len(record.History)-1].URL; went != "http://***@"+moved.Host+arrived.URI {
			t.Errorf("the history says that %s went to %s", id, went)
		}
	}
	shown := run(t, r, "show", "replayed")
	contains(t, shown, old.Host+"/notify", moved.Host+"/notify")
	lacks(t, shown, "hunter2")
	contains(t, r.Reaches("replayed", wire.Delivered).History[0].URL, old.Host)
	contains(t, run(t, r, "hosts"), "moved to http://"+moved.Host)
	call(t, r, "GET /hosts", "").expect(t, http.StatusOK, "moved to http://"+moved.Host)

	r.Reload("config.toml", ladders)
	r.Record("left", "is listed under its own host", func(record wire.Record) bool { return record.Host == old.Host })
	if calls := old.Calls(); len(calls) != 3 {
		t.Errorf("the old host had %+v", calls)
	}
}

func TestARuleThatChangesAcrossARestartReachesWhatTheFormerRuleMoved(t *testing.T) {
	r := start(t, move("old.test", "127.0.0.1:1")+ladder("1h"))
	id := r.Send(wire.Notification{NotifyURL: "http://old.test/"})
	redis := faults.Client(t, rig.Shared.Redis)
	rig.Eventually(t, "upkeep has had its turn", func() bool { return redis.Exists(t.Context(), r.Key("moves")).Val() == 1 })
	r.Stop()
	r.Write("config.toml", hostKey("old.test", "retired = true")+ladder("1h"))
	r.Start().Reaches(id, wire.Exhausted)
}

func TestAHostCanMoveFromHTTPToHTTPS(t *testing.T) {
	plain := rig.NewMerchant(t, acknowledge)
	r := start(t, hostKey("http://"+plain.Host, "move_to = 'https://"+plain.Host+"'")+ladder("0s")+"https_only = true")
	// The mock speaks no TLS, so the failure of the handshake shows how it was called.
	if record := r.Reaches(r.Send(wire.Notification{NotifyURL: plain.URL}), wire.Exhausted); record.Outcome != wire.OutcomeTLS {
		t.Errorf("%+v", record)
	}
}

func TestThePauseAndTheLimitsAreThoseOfTheHostReallyCalled(t *testing.T) {
	var inFlight atomic.Int64
	moved := rig.NewMerchant(t, func(http.ResponseWriter, *http.Request, rig.Call) {
		defer inFlight.Add(-1)
		if now := inFlight.Add(1); now > 1 {
			t.Errorf("%d requests are in flight", now)
		}
		time.Sleep(10 * time.Millisecond) // so that others have the time to overlap
	})
	r := start(t, move("first.test", "second.test")+move("second.test", moved.Host)+
		hostKey("first.test", "rate = 0.001")+hostKey(moved.Host, "concurrency = 1"))
	r.SetPaused("first.test", true)
	r.SetPaused(moved.Host, true)
	ids := r.SendMany(20, wire.Notification{NotifyURL: "https://first.test/notify"})
	for _, id := range ids {
		awaitHeld(r, id, "paused")
	}
	r.SetPaused(moved.Host, false)
	awaitCount(r, wire.Delivered, len(ids))
}

func TestTheGuardAndTheProfileJudgeTheHostReallyCalled(t *testing.T) {
	t.Parallel()
	old := rig.NewMerchant(t, acknowledge)
	forbidden := strings.Replace(old.Host, "127.0.0.1", "127.0.0.2", 1)
	r := rig.New(t, move(old.Host, forbidden)+move("secure.test", "127.0.0.1:1")+ladder("0s")+"[profiles.strict]\nhttps_only = true")
	r.Env["REDIAL_DELIVERY_ALLOW_NETWORKS"] = "127.0.0.1"
	r.Start()
	for _, notification := range []wire.Notification{{NotifyURL: old.URL}, {NotifyURL: "https://secure.test/", Profile: "strict"}} {
		if record := r.Reaches(r.Send(notification), wire.Exhausted); record.Outcome != wire.OutcomeBlocked {
			t.Errorf("%+v", record)
		}
	}
}

func TestARetiredHostsNotificationsAreExhaustedWithNoRequestAndCanBeReplayedLater(t *testing.T) {
	config := resultsOnQueue + "profiles.default.ladder = ['0s', '1h']\n"
	r := start(t, config)
	merchant, results := rig.NewMerchant(t, refuse), consumeResults(t, r)
	awaitRung(r, r.Send(wire.Notification{ID: "waiting", NotifyURL: merchant.URL, Body: "kept"}), 1)
	r.Send(wire.Notification{ID: "scheduled", NotifyURL: merchant.URL, Body: "kept", Delay: wire.Duration(time.Hour)})

	r.Reload("config.toml", config+hostKey(merchant.Host, "retired = true"))
	r.Send(wire.Notification{ID: "new", NotifyURL: merchant.URL, Body: "kept"})
	ids := []string{"waiting", "scheduled", "new"}
	for _, id := range ids {
		if result := results.Await(id, wire.Exhausted); result.Outcome != wire.OutcomeRetired || !strings.Contains(result.LastError, "retired") {
			t.Errorf("%+v", result)
		}
	}
	r.Retry("new")
	rig.Eventually(t, "the replay has ended too", func() bool { return len(results.Of("new")) == 2 })
	awaitDepth(t, connect(t, r), "exhausted", len(ids))
	call(t, r, "GET /notifications/new", "").expect(t, http.StatusOK, "Its host is retired")
	faults.AwaitWorkers(t, r)
	if calls := merchant.Calls(); len(calls) != 1 {
		t.Errorf("%+v", calls)
	}

	merchant.Answer(acknowledge)
	r.Reload("config.toml", config)
	run(t, r, "dlq", "replay", "--outcome", "retired", "--yes")
	for _, replayed := range merchant.Await(1 + len(ids))[1:] {
		contains(t, replayed.Body, "kept")
	}
}

func TestConfigCheckRefusesALoopOfMoves(t *testing.T) {
	t.Parallel()
	r := rig.New(t, move("a.test", "b.test")+move("b.test", "c.test")+move("c.test", "A.test"))
	contains(t, fail(t, r, "config", "check"), `hosts."a.test".move_to`, "a.test to b.test to c.test to a.test")
}
