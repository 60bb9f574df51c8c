//go:build chaos

package chaos

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/redial-notifier/redial/internal/e2e/faults"
	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/internal/localstack"
	"github.com/redial-notifier/redial/notifier/client"
	"github.com/redial-notifier/redial/notifier/wire"
)

func TestLargeBodiesThatStartFromRedisOverASlowLinkTurnNoProducerAway(t *testing.T) {
	t.Parallel()
	const count = 200 // ten seconds of the link, where a submission waits four for Redis
	redial := rig.New(t, "log.level = 'warn'")
	redial.Env["REDIAL_REDIS_URL"] = "redis://" + faults.SlowLink(t, localstack.Loopback(faults.StartRedis(t).Port), 20)
	large, small := rig.NewMerchant(t, acknowledge), rig.NewMerchant(t, acknowledge)
	redial.Start().SetPaused(large.Host, true)
	for range count {
		notification := wire.Notification{ID: wire.NewID(), NotifyURL: large.URL, Body: strings.Repeat("x", 1<<20)}
		rig.Eventually(t, "a large one is accepted", func() bool {
			_, err := redial.API.Send(t.Context(), notification)
			if !errors.Is(err, client.ErrUnavailable) {
				rig.Check(t, err)
			}
			return err == nil
		})
	}
	redial.Status("all are held", func(status wire.Status) bool { return status.Held == count })

	redial.SetPaused(large.Host, false)
	submitted := 0
	rig.Eventually(t, "the large ones are sent", func() bool {
		// The Go client would hide a 503 by trying again.
		response, err := http.Post(redial.URL+"/v1/notifications", "application/json", strings.NewReader(`{"notify_url":"`+small.URL+`"}`))
		rig.Check(t, err)
		rig.Check(t, response.Body.Close())
		if response.StatusCode != http.StatusAccepted {
			t.Fatalf("after %d small submissions, and %d large requests, one got %s", submitted, len(large.Calls()), response.Status)
		}
		submitted++
		return len(large.Calls()) >= count
	})
	small.Await(submitted)
}
