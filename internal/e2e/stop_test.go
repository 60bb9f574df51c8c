package e2e

import (
	"net/http"
	"syscall"
	"testing"
	"time"

	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

func TestAStopWaitsForARequestThatBeganUnderALongerTimeout(t *testing.T) {
	r := start(t, ladder("0s")+"timeout = '2m'")
	stopping := make(chan struct{})
	merchant := rig.NewMerchant(t, func(_ http.ResponseWriter, request *http.Request, _ rig.Call) {
		select {
		case <-stopping:
			time.Sleep(6 * time.Second) // well past the new timeout and the margin of a lease
		case <-request.Context().Done():
		}
	})
	id := r.Send(wire.Notification{NotifyURL: merchant.URL})
	merchant.Await(1)
	r.Reload("config.toml", ladder("0s")+"timeout = '1s'")
	r.Signal(syscall.SIGTERM)
	close(stopping)
	if status := r.Wait(); status != 0 {
		t.Errorf("SIGTERM ended it with status %d", status)
	}

	record, err := r.Start().API.Get(t.Context(), id)
	if err != nil || record.State != wire.Delivered || record.Attempts != 1 || len(merchant.Calls()) != 1 {
		t.Errorf("after %d requests: %+v, %v", len(merchant.Calls()), record, err)
	}
}
