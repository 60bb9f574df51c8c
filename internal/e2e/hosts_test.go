package e2e

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/redial-notifier/redial/internal/e2e/faults"
	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

func TestTheHostThatFailsNowComesFirstAndOldRatesFade(t *testing.T) {
	r := start(t, ladder("0s")+"[profiles.slow]\nladder = ['0s', '1h']")
	redis := faults.Client(t, rig.Shared.Redis)
	for range 5 {
		old := rig.NewMerchant(t, refuse)
		exhaust(r, 1, wire.Notification{NotifyURL: old.URL})
		key := r.Key("host:" + old.Host)
		rig.Eventually(t, "its failure is counted", func() bool { return redis.HExists(t.Context(), key, "at").Val() })
		anHourAgo := time.Now().Add(-time.Hour).UnixMilli()
		rig.Check(t, redis.HSet(t.Context(), key, "at", anHourAgo, "error_at", anHourAgo).Err())
	}
	failing := rig.NewMerchant(t, refuse)
	r.SendMany(60, wire.Notification{NotifyURL: failing.URL, Profile: "slow"})
	awaitAttempts(r, 65)

	hosts := decode[wire.List[wire.Host]](t, run(t, r, "hosts", "--json")).Items
	if hosts[0].Host != failing.Host || hosts[0].FailureRate != 1 || hosts[1].FailureRate != 0 {
		t.Errorf("%+v", hosts)
	}
	call(t, r, "GET /", "").expect(t, http.StatusOK, failing.Host)
}

func TestEveryPausedHostCanBePagedAndSearched(t *testing.T) {
	r := start(t, "")
	const count = 800
	for i := range count {
		r.SetPaused(fmt.Sprintf("shop-%03d.test", i), true)
	}
	listed := map[string]bool{}
	for cursor, more := "", true; more; more = cursor != "" {
		page := decode[wire.List[wire.Host]](t, call(t, r, "GET /v1/hosts?limit=300&cursor="+cursor, "").expect(t, http.StatusOK, `"total":800`).body)
		for _, host := range page.Items {
			listed[host.Host] = true
		}
		cursor = page.NextCursor
	}
	if len(listed) != count {
		t.Errorf("%d were listed", len(listed))
	}
	if found := decode[wire.List[wire.Host]](t, run(t, r, "hosts", "--search", " SHOP-79", "--json")); found.Total != 10 {
		t.Errorf("%+v", found)
	}
	call(t, r, "GET /hosts?cursor=700", "").expect(t, http.StatusOK, "701 to 800 of 800 hosts", "shop-799.test", `href="/hosts?cursor=600"`)
	call(t, r, "GET /hosts?search=https://shop-123.test/notify", "").expect(t, http.StatusOK, "1 host<", "Resume shop-123.test")
}

func TestPausingAHostThatWasNeverSeenSaysSo(t *testing.T) {
	r := start(t, ladder("1h"))
	r.Send(wire.Notification{NotifyURL: "http://127.0.0.1:1/"})
	said := func(host string) string {
		output, err := r.Command("hosts", "pause", host).CombinedOutput()
		rig.Check(t, err)
		return string(output)
	}
	contains(t, said("shop.exmaple"), "no such host has been seen")
	contains(t, said("127.0.0.1"), "no such host has been seen", "There is a host 127.0.0.1:1")
	lacks(t, said("127.0.0.1:1"), "no such host")
	call(t, r, "POST /v1/hosts/shop.exmaple/resume", "").expect(t, http.StatusOK, `"unseen":true`)
	call(t, r, "POST /hosts/pause", "host=127.0.0.1", asForm).expect(t, http.StatusOK, "no such host has been seen", "127.0.0.1:1")
	call(t, r, "POST /hosts/pause", "host=not+a+host", asForm).expect(t, http.StatusBadRequest, "host: must be", `value="not a host"`, "Resume 127.0.0.1:1")
}

func TestARetryOnAPausedHostSaysThatItIsHeldAndWhy(t *testing.T) {
	r := start(t, ladder("0s"))
	merchant := rig.NewMerchant(t, refuse)
	ids := exhaust(r, 5, wire.Notification{NotifyURL: merchant.URL})
	r.SetPaused(merchant.Host, true)
	page := call(t, r, "POST /notifications/"+ids[0]+"/retry", "", asForm).expect(t, http.StatusOK, "the attempt is held, because its host is paused")
	lacks(t, page.body, "on its way")
	call(t, r, "POST /v1/notifications/"+ids[1]+"/retry", "").expect(t, http.StatusOK, `"held":"paused"`)
	output, err := r.Command("retry", ids[2]).CombinedOutput()
	rig.Check(t, err)
	contains(t, string(output), "held, because its host is paused")
	contains(t, run(t, r, "dlq", "replay", "--yes"), "2 changed", "Held, because the host is paused", ": 2.")
}
