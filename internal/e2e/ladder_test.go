package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/internal/localstack"
	"github.com/redial-notifier/redial/notifier/wire"
)

// expectRungs checks that calls are one for each wait, numbered in order, and none early.
func expectRungs(t *testing.T, calls []rig.Call, submitted time.Time, waits ...time.Duration) {
	t.Helper()
	if len(calls) != len(waits) {
		t.Fatalf("%d requests, want %d", len(calls), len(waits))
	}
	for i, call := range calls {
		if waited := call.At.Sub(submitted); call.Attempt != i+1 || waited < waits[i] {
			t.Errorf("request %d is attempt %d, after %v; want %v or more", i+1, call.Attempt, waited, waits[i])
		}
		submitted = call.At
	}
}

const ms = time.Millisecond

func TestAFailingMerchantGetsOneRequestPerRungAndLeavesOneExhaustedMessage(t *testing.T) {
	r := start(t, ladder("0s", "150ms", "150ms", "700ms", "700ms", "700ms"))
	merchant, broker, submitted := rig.NewMerchant(t, refuse), connect(t, r), time.Now()
	ids := sendMany(t, r, 20, wire.Notification{NotifyURL: merchant.URL, Body: `{"paid":true}`, Reference: "1001"})
	status := awaitCount(r, wire.Exhausted, len(ids))
	awaitDepth(t, broker, "exhausted", len(ids))
	for _, id := range ids {
		expectRungs(t, merchant.Calls(id), submitted, 0, 150*ms, 150*ms, 700*ms, 700*ms, 700*ms)
	}
	var queues []string
	for _, queue := range status.Queues {
		queues = append(queues, strings.TrimPrefix(queue.Name, r.Namespace()+"."))
	}
	if got := strings.Join(queues, " "); got != "intake ready delay.150ms delay.700ms exhausted rejected" {
		t.Errorf("queues: %s", got)
	}
	message := decode[wire.Record](t, string(broker.Peek("exhausted").Body))
	if message.NotifyURL != merchant.URL || message.Body != `{"paid":true}` || message.Attempts != 6 || !strings.Contains(message.LastError, "HTTP 500") {
		t.Errorf("the exhausted message is %+v", message)
	}
	record := r.Reaches(ids[0], wire.Exhausted)
	if last := record.History[len(record.History)-1]; len(record.History) != 6 || last.Number != 6 || last.Status != 500 || last.Reply != "out of order" ||
		last.RemoteIP != "127.0.0.1" || last.URL != merchant.URL || last.Outcome != wire.OutcomeStatus || last.Trigger != "ladder" {
		t.Errorf("the history is %+v", record.History)
	}
}

func TestTheDefaultLadderHasItsSevenTiersAndWaitsInThem(t *testing.T) {
	r := start(t, "")
	merchant, broker, submitted := rig.NewMerchant(t, refuse), connect(t, r), time.Now()
	awaitRung(r, r.Send(wire.Notification{NotifyURL: merchant.URL}), 2)
	expectRungs(t, merchant.Calls(), submitted, 0, 5*time.Second)
	for tier, depth := range map[string]int{"5s": 0, "30s": 1, "5m": 0, "30m": 0, "1h": 0, "6h": 0, "12h": 0} {
		awaitDepth(t, broker, "delay."+tier, depth)
	}
}

func TestEachProfileHasItsOwnLadderTimeoutAndAcknowledgement(t *testing.T) {
	r := start(t, ladder("0s")+"[profiles.word]\nladder = ['0s', '100ms']\nack_body = ['success']\n[profiles.hasty]\ntimeout = '100ms'")
	polite, hung := rig.NewMerchant(t, rig.Status(http.StatusOK, "thanks")), rig.NewMerchant(t, hang)
	r.Reaches(r.Send(wire.Notification{NotifyURL: polite.URL}), wire.Delivered)
	if record := r.Reaches(r.Send(wire.Notification{NotifyURL: polite.URL, Profile: "word"}), wire.Exhausted); record.Attempts != 2 || record.Outcome != wire.OutcomeNotAcknowledged {
		t.Errorf("%+v", record)
	}
	contains(t, r.Reaches(r.Send(wire.Notification{NotifyURL: hung.URL, Profile: "hasty"}), wire.Exhausted).LastError, "timed out after 100ms")
	closed := "http://" + localstack.Loopback(localstack.FreePort())
	contains(t, r.Reaches(r.Send(wire.Notification{NotifyURL: closed}), wire.Exhausted).LastError, "could not connect")
}

func TestTheGuardIsOnByDefaultAndNamesItsKey(t *testing.T) {
	t.Parallel()
	r, merchant := rig.New(t, ladder("0s")), rig.NewMerchant(t, acknowledge)
	delete(r.Env, "REDIAL_DELIVERY_ALLOW_NETWORKS")
	record := r.Start().Reaches(r.Send(wire.Notification{NotifyURL: merchant.URL}), wire.Exhausted)
	contains(t, record.LastError, "delivery.allow_networks")
	if record.Outcome != wire.OutcomeBlocked || len(merchant.Calls()) > 0 {
		t.Errorf("outcome %s, %d requests", record.Outcome, len(merchant.Calls()))
	}
}

func TestAStopFinishesTheRequestsInFlight(t *testing.T) {
	r, release := start(t, ladder("0s")+"timeout = '2m'"), make(chan struct{})
	merchant := rig.NewMerchant(t, func(_ http.ResponseWriter, request *http.Request, _ rig.Call) {
		select {
		case <-release:
		case <-request.Context().Done():
		}
	})
	id := r.Send(wire.Notification{NotifyURL: merchant.URL})
	merchant.Await(1)
	r.Signal(syscall.SIGTERM)
	rig.Eventually(t, "the API has closed", func() bool { return !r.Ready() })
	close(release)
	if status := r.Wait(); status != 0 {
		t.Errorf("exit status %d", status)
	}
	if record := r.Start().Reaches(id, wire.Delivered); record.Attempts != 1 || len(merchant.Calls()) != 1 {
		t.Errorf("%d attempts, %d requests", record.Attempts, len(merchant.Calls()))
	}
}

func TestRetryAfterLengthensAWaitUpToItsCapAndNeverShortensIt(t *testing.T) {
	r := start(t, ladder("0s", "10m")+"retry_after_max = '1h'")
	for header, want := range map[string]time.Duration{"1": 10 * time.Minute, "1200": 20 * time.Minute, "999999": time.Hour,
		time.Now().Add(40 * time.Minute).UTC().Format(http.TimeFormat): 40 * time.Minute} {
		merchant := rig.NewMerchant(t, func(w http.ResponseWriter, _ *http.Request, _ rig.Call) {
			w.Header().Set("Retry-After", header)
			w.WriteHeader(http.StatusTooManyRequests)
		})
		record := awaitRung(r, r.Send(wire.Notification{NotifyURL: merchant.URL}), 1)
		if wait := record.NextAttemptAt.Sub(record.CreatedAt); wait.Round(5*time.Minute) != want {
			t.Errorf("Retry-After: %s made a wait of %v, want %v", header, wait, want)
		}
	}
}

func TestJitterOnlyLengthensAWait(t *testing.T) {
	r := start(t, ladder("0s", "10h")+"jitter = 0.5")
	minutes := map[string]bool{}
	for _, id := range sendMany(t, r, 10, wire.Notification{NotifyURL: rig.NewMerchant(t, refuse).URL}) {
		record := awaitRung(r, id, 1)
		wait := record.NextAttemptAt.Sub(record.History[0].At)
		minutes[fmt.Sprint(wait.Round(time.Minute))] = true
		if wait < 10*time.Hour || wait > 15*time.Hour+rig.Patience {
			t.Errorf("a wait of %v", wait)
		}
	}
	if len(minutes) < 2 {
		t.Errorf("the waits are all %v", minutes)
	}
}
