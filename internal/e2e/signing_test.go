package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

func verifies(t *testing.T, secret string, call rig.Call) bool {
	verifier, err := standardwebhooks.NewWebhook(strings.TrimSpace(secret))
	rig.Check(t, err)
	return verifier.Verify([]byte(call.Body), call.Header) == nil
}

func TestAMissingKeyHoldsAndKeysRotateWithNoRestartAndStaySecret(t *testing.T) {
	t.Parallel()
	r := rig.New(t, ladder("0s", "1100ms")+"signing = 'standard'\nsecrets_dir = 'keys'")
	r.Write("keys/.keep", "")
	old, next := run(t, r, "keygen", "standard", "keys/42.key"), run(t, r, "keygen", "standard", "next.key")
	merchant, broker := rig.NewMerchant(t, refuse), connect(t, r.Start())
	keyless := r.Send(wire.Notification{NotifyURL: merchant.URL, Merchant: "43", Body: "{}"})
	call(t, r, submit, `{"notify_url":"`+merchant.URL+`","merchant":"../next"}`).expect(t, http.StatusBadRequest, "merchant: ") // never taken for a path
	signed := r.Reaches(r.Send(wire.Notification{NotifyURL: merchant.URL, Merchant: "42", Body: "{}"}), wire.Exhausted).ID
	calls := merchant.Calls()
	if len(calls) != 2 || !verifies(t, old, calls[0]) || !verifies(t, old, calls[1]) || verifies(t, next, calls[0]) ||
		calls[0].Header.Get("Webhook-Timestamp") == calls[1].Header.Get("Webhook-Timestamp") {
		t.Errorf("%+v", calls)
	}
	awaitHeld(r, keyless, "key")
	contains(t, run(t, r, "status"), `no key for the merchant "43"`)

	merchant.Answer(acknowledge)
	r.Reload("keys/43", next+old)
	if record, call := r.Reaches(keyless, wire.Delivered), merchant.Calls(keyless)[0]; record.Attempts != 1 || !verifies(t, old, call) || !verifies(t, next, call) {
		t.Errorf("%d attempts; %+v", record.Attempts, call)
	}

	seen := r.Log() + string(broker.Peek("exhausted").Body) + run(t, r, "show", signed, "--json") + run(t, r, "status", "--json")
	logs, _ := filepath.Glob(filepath.Join(rig.Shared.Redis.Dir, "appendonlydir", "*.aof"))
	for _, path := range logs {
		written, _ := os.ReadFile(path)
		seen += string(written)
	}
	if !strings.Contains(seen, "{"+r.Namespace()+"}") || strings.Contains(seen, old[6:30]) || strings.Contains(seen, next[6:30]) {
		t.Error("a key got out, or Redis's log was not read")
	}
}

func TestTheReadyMadeProfilesKeepTheirConventions(t *testing.T) {
	t.Parallel()
	profiles, err := os.ReadFile("../../deploy/profiles.toml")
	rig.Check(t, err)
	r := rig.New(t, ladder("0s")+string(profiles))
	r.Write("merchant-keys/.keep", "")
	run(t, r, "keygen", "standard", "merchant-keys/42")
	run(t, r, "keygen", "wechatpay-v3", "wechatpay-v3.key")
	timetables := strings.Join(strings.Fields(run(t, r.Start(), "status")), " ")
	const weChat, form = " 0s 15s 15s 30s 3m 10m 20m 30m 30m 30m 1h 3h 3h 3h 6h 6h ", "application/x-www-form-urlencoded"
	contains(t, timetables, "alipay 0s 4m 10m 10m 1h 2h 6h 15h ", "wechatpay-v2"+weChat, "wechatpay-v3"+weChat, "standard-webhooks 0s 5s 5m 30m 2h 5h 10h 14h 20h 1d ")
	xml := func(code string) rig.Reply {
		return rig.Status(http.StatusOK, "<xml><return_code><![CDATA["+code+"]]></return_code></xml>")
	}
	for profile, c := range map[string]struct {
		good, bad    rig.Reply
		header, part string
	}{
		"alipay":            {rig.Status(200, "success"), rig.Status(200, "fail"), "Content-Type", form},
		"wechatpay-v2":      {xml("SUCCESS"), xml("FAIL"), "Content-Type", "xml"},
		"wechatpay-v3":      {rig.Status(204, ""), rig.Status(202, ""), "Wechatpay-Serial", "PUB_KEY_ID"},
		"ecpay":             {rig.Status(200, "1|OK"), rig.Status(200, "1|OK\n"), "Content-Type", form},
		"unionpay":          {rig.Status(302, ""), rig.Status(301, ""), "Content-Type", form},
		"standard-webhooks": {rig.Status(202, ""), rig.Status(302, ""), "Webhook-Signature", "v1,"},
	} {
		good, bad := rig.NewMerchant(t, c.good), rig.NewMerchant(t, c.bad)
		r.Reaches(r.Send(wire.Notification{NotifyURL: good.URL, Profile: profile, Merchant: "42", Body: "a=1"}), wire.Delivered)
		contains(t, good.Calls()[0].Header.Get(c.header), c.part)
		r.Record(r.Send(wire.Notification{NotifyURL: bad.URL, Profile: profile, Merchant: "42"}), "has climbed", func(record wire.Record) bool { return record.Rung > 0 })
	}
	gone := rig.NewMerchant(t, rig.Status(http.StatusGone, ""))
	r.Reaches(r.Send(wire.Notification{NotifyURL: gone.URL, Profile: "standard-webhooks", Merchant: "42"}), wire.Exhausted)
}
