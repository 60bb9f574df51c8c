package e2e

import (
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/internal/localstack"
	"github.com/redial-notifier/redial/notifier/wire"
)

func TestAFileIsSentButForItsBadLinesHoweverItWasSaved(t *testing.T) {
	r := start(t, ladder("0s")+"[limits]\nbody_bytes = 1000\nrequest_bytes = 2000")
	merchant := rig.NewMerchant(t, acknowledge)
	line := func(id, body string) string {
		return fmt.Sprintf(`{"id":%q,"notify_url":%q,"body":%s}`, id, merchant.URL, body)
	}
	r.Write("in.jsonl", "\ufeff"+strings.Join([]string{line("a", `{"b":2.50, "a":"<"}`), "", "  ", `{"notify_url":`, line("a", "1"),
		line("big", `"`+strings.Repeat("x", 3000)+`"`), line("gbk", "\"\xb3\xc9\""), line("z", "2")}, "\r\n"))
	contains(t, fail(t, r, "send", "--file", "in.jsonl"), "line 4: notification: is not valid JSON", "line 5: conflict", "line 6: request: is over",
		"line 7: notification: is not UTF-8", "2 accepted, 0 accepted before, 4 refused")
	awaitCount(r, wire.Delivered, 2)
	if merchant.Calls("a")[0].Body != `{"b":2.50, "a":"<"}` || merchant.Calls("z")[0].Body != "2" {
		t.Errorf("%+v", merchant.Calls())
	}
	r.Write("again.jsonl", line("z", "2")+"\n")
	contains(t, run(t, r, "send", "--file", "again.jsonl", "--json"), `"repeated": 1`)
	r.Write("utf16.jsonl", "\xff\xfe{\x00}\x00")
	contains(t, fail(t, r, "send", "--file", "utf16.jsonl"), "save it as UTF-8")
}

func TestTheOfflineCommandsSayWhatIsWrong(t *testing.T) {
	t.Parallel()
	r := rig.New(t, ladder("0s", "15s", "15s", "30m", "1d")+"signing = 'standard-ed25519'\nsecret_file = 'shop.key'")
	contains(t, fail(t, r, "config", "check"), "secret_file: is missing")
	contains(t, run(t, r, "keygen", "standard-ed25519", "shop.key"), "whpk_")
	contains(t, fail(t, r, "keygen", "token", "shop.key"), "exists")
	contains(t, run(t, r, "config", "check"), "5 attempts", "30m30s", "1d30m30s")
	contains(t, fail(t, r, "serve", "--config", "absent.toml"), "absent.toml")
	contains(t, fail(t, r, "dlq", "lsit"), "unknown command")
	contains(t, fail(t, r, "ready"), "refused")
	contains(t, run(t, r, "version")+run(t, r, "completion", "bash"), "redial ", "complete")
}

func TestKeygenAddsTheSecondKeyOfARotationAndBothSign(t *testing.T) {
	t.Parallel()
	r, merchant := rig.New(t, "profiles.default = { signing = 'standard', secret_file = 'shop.key' }"), rig.NewMerchant(t, acknowledge)
	contains(t, fail(t, r, "keygen", "standard", "shop.key", "--add"), "no such file")
	r.Write("shop.key", "\ufeff# the first\r\nwhsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3") // with no end of line
	contains(t, fail(t, r, "keygen", "standard-ed25519", "shop.key", "--add"), "is not a file of standard-ed25519 keys")
	contains(t, fail(t, r, "keygen", "token", "shop.key", "--add"), "holds only one")
	contains(t, run(t, r, "keygen", "standard", "shop.key", "--add"), "whsec_")
	r.Start().Send(wire.Notification{NotifyURL: merchant.URL})
	if signatures := merchant.Await(1)[0].Header.Get("Webhook-Signature"); len(strings.Fields(signatures)) != 2 {
		t.Errorf("the signatures are %q", signatures)
	}
}

func TestDevShowsAFailureThenTheAcknowledgementAndLeavesNoProcess(t *testing.T) {
	t.Parallel()
	r := rig.New(t, ladder("0s", "200ms"))
	var err error
	api, shop, broker, redis := strconv.Itoa(localstack.FreePort()), strconv.Itoa(localstack.FreePort()), strconv.Itoa(localstack.FreePort()), strconv.Itoa(localstack.FreePort())
	portal := strconv.Itoa(localstack.FreePort())
	contains(t, fail(t, r, "dev", "--data", "data", "--redis-port", strconv.Itoa(rig.Shared.Redis.Port)), "--redis-port", "in use")
	r.URL = "http://127.0.0.1:" + api
	r.API = r.Client("")
	r.Process, err = localstack.Spawn(r.Command("dev", "--data", "data", "--port", api, "--merchant-port", shop, "--rabbitmq-port", broker, "--redis-port", redis,
		"--portal-port", portal),
		filepath.Join(r.Dir, "log"))
	rig.Check(t, err)
	rig.Eventually(t, "the sample is acknowledged", func() bool { return strings.Contains(r.Log(), "merchant: acknowledged attempt 2") })
	contains(t, r.Log(), "merchant: refused attempt 1", ":"+api+"/", ":"+shop+"/notify", "@127.0.0.1:"+broker, "redis://127.0.0.1:"+redis)
	pasted, err := exec.Command("sh", "-c", regexp.MustCompile(`curl .*`).FindString(r.Log())+" --noproxy '*'").Output()
	rig.Check(t, err)
	r.Reaches(decode[wire.Record](t, string(pasted)).ID, wire.Delivered)
	call(t, r, "GET /", "").expect(t, http.StatusOK, "<html")
	sample := guest{t: t, portal: "http://127.0.0.1:" + portal}.follow(regexp.MustCompile(`http://127.0.0.1:` + portal + `/enter\S+`).FindString(r.Log()))
	sample.get("/callbacks").expect(t, http.StatusOK, "<bdi>1001</bdi>", "<bdi>1002</bdi>")
	contains(t, r.AwaitArchived().Archive.Database, filepath.Join("data", "redial.db"))

	servers := func() bool { return exec.Command("pgrep", "-f", filepath.Join(r.Dir, "data")).Run() == nil }
	if !servers() {
		t.Fatal("the servers are not to be seen")
	}
	r.Signal(syscall.SIGINT)
	if r.Wait() != 0 || servers() {
		t.Errorf("exit status %d; servers left: %v", r.Wait(), servers())
	}
}
