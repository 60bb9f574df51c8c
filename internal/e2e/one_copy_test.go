package e2e

import (
	"net/http"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/redial-notifier/redial/internal/e2e/faults"
	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

func TestAfterRedisIsEmptiedOperatorsSeeWhatHasOneCopyAndUntilWhen(t *testing.T) {
	t.Parallel()
	for name, whileStopped := range map[string]bool{"while Redial runs": false, "while Redial is stopped": true} {
		t.Run(name, func(t *testing.T) {
			r, client := startWithOwnRedis(t, ladder("0s", "1h"))
			ids := r.SendMany(5, wire.Notification{NotifyURL: rig.NewMerchant(t, refuse).URL})
			awaitDepth(t, connect(t, r), "delay.1h", len(ids))
			due := awaitRung(r, ids[0], 1).NextAttemptAt
			lacks(t, call(t, r, "GET /v1/status", "").body+call(t, r, "GET /", "").body, "one_copy", "one copy")
			call(t, r, "GET /metrics", "").expect(t, http.StatusOK, `redial_one_copy{lost="redis"} 0`, `redial_one_copy{lost="rabbitmq"} 0`)

			if whileStopped {
				r.AwaitFormat(2)
				r.Stop()
			}
			emptied := time.Now()
			rig.Check(t, client.FlushAll(t.Context()).Err())
			if whileStopped {
				r.Start()
			}

			status := r.Status("the status says until when", func(s wire.Status) bool { return len(s.OneCopy) > 0 && !s.OneCopy[0].Until.IsZero() })
			// Redial cannot see when the messages entered their tier, so it may allow the whole tier from when it looked, and the grace.
			found, latest := status.OneCopy[0], time.Now().Add(time.Hour+5*time.Minute)
			if len(status.OneCopy) != 1 || found.Lost != wire.StoreRedis || found.Since.Before(emptied.Add(-time.Second)) ||
				found.Until.Before(due) || found.Until.After(latest) || !rig.Warns(status, "one copy") {
				t.Errorf("emptied at %v, with messages due at %v: %+v, %q", emptied, due, status.OneCopy, status.Warnings)
			}
			call(t, r, "GET /", "").expect(t, http.StatusOK, "one copy")
			contains(t, run(t, r, "status"), "one copy")

			untilGauge := regexp.MustCompile(`(?m)^redial_one_copy_until_timestamp_seconds (\S+)$`)
			rig.Eventually(t, "the metrics say until when", func() bool {
				match := untilGauge.FindStringSubmatch(call(t, r, "GET /metrics", "").body)
				if match == nil {
					return false
				}
				seconds, err := strconv.ParseFloat(match[1], 64)
				return err == nil && int64(seconds) >= due.Unix() && int64(seconds) <= latest.Unix()
			})
			call(t, r, "GET /metrics", "").expect(t, http.StatusOK, `redial_one_copy{lost="redis"} 1`, `redial_one_copy{lost="rabbitmq"} 0`)
		})
	}
}

// An old instance is listed after the loss, so that the format cannot simply be raised again.
func TestFormat2WaitsForOldInstancesOnlyOnceAndSurvivesTheLossOfRedis(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "")
	client := faults.GiveRedis(t, r)
	removeOldInstance := faults.PlantOldInstance(t, r, client)
	faults.Throughout(t, r.Start(), 8*time.Second, "the format stays beside an old instance", func(s wire.Status) bool { return s.Format < 2 })
	removeOldInstance()
	r.AwaitFormat(2)

	r.Stop()
	rig.Check(t, client.FlushAll(t.Context()).Err())
	faults.PlantOldInstance(t, r, client)
	r.Start().AwaitFormat(2)
}
