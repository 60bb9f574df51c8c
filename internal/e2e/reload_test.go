package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

// waiting leaves a notification on a rung, and its host paused, so that the test decides when it goes on.
func waiting(t *testing.T, r *rig.Redial, profile string, rung int) (id string, merchant *rig.Merchant, resume func()) {
	merchant = rig.NewMerchant(t, nil)
	merchant.Answer(func(w http.ResponseWriter, request *http.Request, call rig.Call) {
		if call.Attempt == rung {
			_, _ = r.API.SetPaused(request.Context(), merchant.Host, true)
		}
		refuse(w, request, call)
	})
	id = r.Send(wire.Notification{NotifyURL: merchant.URL, Profile: profile, Merchant: "42"})
	awaitRung(r, id, rung)
	return id, merchant, func() { run(t, r, "hosts", "resume", merchant.Host) }
}

func TestAWaitingNotificationFinishesItsWaitAndThenFollowsTheNewLadder(t *testing.T) {
	t.Parallel()
	old := ladder("0s", "100ms", "2s", "100ms")
	for name, c := range map[string]struct {
		edits []string
		waits []time.Duration
	}{
		"lengthened":     {[]string{ladder("0s", "50ms", "50ms", "300ms", "300ms", "400ms")}, []time.Duration{0, 100 * ms, 2000 * ms, 300 * ms, 300 * ms, 400 * ms}},
		"cut before it":  {[]string{ladder("0s")}, []time.Duration{0, 100 * ms, 2000 * ms}},
		"its own raised": {[]string{ladder("0s", "1h", "1h", "200ms")}, []time.Duration{0, 100 * ms, 2000 * ms, 200 * ms}},
		"rolled back":    {[]string{ladder("0s"), old}, []time.Duration{0, 100 * ms, 2000 * ms, 100 * ms}},
	} {
		t.Run(name, func(t *testing.T) {
			r, submitted := start(t, old), time.Now()
			id, merchant, resume := waiting(t, r, "", 2)
			for _, edit := range c.edits {
				r.Reload("config.toml", edit)
			}
			resume()
			r.Reaches(id, wire.Exhausted)
			expectRungs(t, merchant.Calls(), submitted, c.waits...)
		})
	}
}

func TestABrokenFileChangesNothingAndShowsUntilItIsMended(t *testing.T) {
	r := start(t, ladder("0s", "1h"))
	r.Write("config.toml", "[profiles.default]\nladder = [5]")
	r.Signal(syscall.SIGHUP)
	status := r.Status("the problem shows", func(s wire.Status) bool { return s.Instances[0].ConfigProblem != "" })
	contains(t, fmt.Sprint(status.Ladders, status.Warnings), "[0s 1h]", "has no unit")
	call(t, r, "GET /metrics", "").expect(t, http.StatusOK, "redial_config_ok 0")
	rig.Eventually(t, "the problem is logged", func() bool { return strings.Contains(r.Log(), "has no unit") })

	r.Reload("config.toml", ladder("600ms", "90s"))
	call(t, r, "GET /metrics", "").expect(t, http.StatusOK, "redial_config_ok 1")
	awaitDepth(t, connect(t, r), "delay.90s", 0)
	merchant, submitted := rig.NewMerchant(t, acknowledge), time.Now()
	r.Send(wire.Notification{NotifyURL: merchant.URL})
	expectRungs(t, merchant.Await(1), submitted, 600*ms)

	r.Write("config.toml", ladder("600ms", "90s")+"[delivery]\nconcurrency = 8")
	r.Status("a restart is asked for", func(s wire.Status) bool {
		return strings.Contains(s.Instances[0].ConfigProblem, "delivery.concurrency needs a restart")
	})
}

func TestTheNotificationsOfARemovedProfileAreHeldUntilItIsBack(t *testing.T) {
	t.Parallel()
	config := ladder("0s", "100ms") + "[profiles.shop]\nsigning = 'stripe'\nsecrets_dir = 'keys'"
	r := rig.New(t, config)
	r.Write("keys/42", "secret")
	id, merchant, resume := waiting(t, r.Start(), "shop", 1)
	r.Reload("config.toml", ladder("0s", "100ms"))
	resume()
	awaitHeld(r, id, "profile")
	contains(t, run(t, r, "status")+run(t, r, "list"), `1 held: the profile "shop" is not in the config`, "held: profile")
	if len(merchant.Calls()) != 1 {
		t.Errorf("%d requests", len(merchant.Calls()))
	}
	r.Reload("config.toml", config)
	if record := r.Reaches(id, wire.Exhausted); record.Attempts != 2 || record.Profile != "shop" {
		t.Errorf("%+v", record)
	}
}

func TestStatusPointsOutInstancesOnDifferentConfigsWhichStillWorkTogether(t *testing.T) {
	r := start(t, ladder("0s", "100ms", "100ms"))
	other, merchant := r.Sibling(ladder("0s", "200ms", "200ms")).Start(), rig.NewMerchant(t, refuse)
	r.Status("both are listed", func(s wire.Status) bool { return len(s.Instances) == 2 })
	contains(t, run(t, r, "status"), "different configs")
	sendMany(t, r, 20, wire.Notification{NotifyURL: merchant.URL})
	awaitCount(r, wire.Exhausted, 20)
	if len(merchant.Calls()) != 60 {
		t.Errorf("%d requests", len(merchant.Calls()))
	}
	other.Reload("config.toml", ladder("0s", "100ms", "100ms"))
	r.Status("the warning is gone", func(s wire.Status) bool { return len(s.Instances) == 2 && len(s.Warnings) == 0 })
}

func TestPlanChangesNothingAndPruneRemovesOnlyWhatIsProvablyEmpty(t *testing.T) {
	r := start(t, ladder("0s", "100ms", "2h", "3h"))
	broker, next := connect(t, r), ladder("0s", "200ms", "4h")
	awaitRung(r, r.Send(wire.Notification{NotifyURL: rig.NewMerchant(t, refuse).URL}), 2)
	awaitDepth(t, broker, "delay.2h", 1)
	shortenGrace(r)
	r.Write("next.toml", next)
	queue := r.Namespace() + ".delay."
	call(t, r, "POST /v1/ladders/plan", "{}").expect(t, http.StatusBadRequest, "ladders: is required")
	contains(t, strings.Join(strings.Fields(run(t, r, "ladder", "plan", "--config", "next.toml")), " "), "from 4 attempts to 3", "3 2h 2h100ms 4h 4h200ms",
		"Of 1 pending, 0 gain attempts and 1 lose", "make: "+queue+"200ms, "+queue+"4h", "retire: "+queue+"100ms, "+queue+"2h, "+queue+"3h")
	awaitDepth(t, broker, "delay.4h", -1)

	r.Reload("config.toml", next)
	rig.Eventually(t, "the short tier is pruned", func() bool {
		_, err := r.API.Prune(t.Context(), false)
		return err == nil && broker.Depth("delay.100ms") == -1
	})
	contains(t, run(t, r, "ladder", "prune"), "1 still waiting", "not provably empty")
	for tier, depth := range map[string]int{"2h": 1, "3h": 0, "200ms": 0} {
		awaitDepth(t, broker, "delay."+tier, depth)
	}
}
