package browser

import (
	"crypto/tls"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"github.com/redial-notifier/redial/internal/e2e/faults"
	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/internal/localstack"
	"github.com/redial-notifier/redial/internal/testcert"
	"github.com/redial-notifier/redial/notifier/wire"
)

// nginxFrame keeps a private nginx's files in DIR, around the config that Redial ships.
const nginxFrame = `daemon off; master_process off; pid DIR/nginx.pid; error_log stderr; events {}
http {
    log_format upstreams '$request_method $uri $upstream_addr';
    access_log DIR/access.log upstreams;
    access_log DIR/usual.log combined;
    client_body_temp_path DIR/temp; fastcgi_temp_path DIR/temp; proxy_temp_path DIR/temp; scgi_temp_path DIR/temp; uwsgi_temp_path DIR/temp;
    include DIR/redial.conf;
}`

// startNginx runs a shipped config at an address. edits are pairs of a text in it and what replaces that.
func (d *desk) startNginx(file, address string, edits ...string) (*localstack.Process, testcert.Certificate) {
	root := testcert.NewRoot(d, "Test Root")
	for _, name := range []string{"console", "portal"} {
		root.Server().Write(d.redial.Dir, name)
	}
	shipped, err := os.ReadFile(filepath.Join(rig.Root(), "deploy", "nginx", file))
	rig.Check(d, err)
	d.redial.Write("redial.conf", strings.NewReplacer(append(edits, "listen 443", "listen "+address, "/etc/redial/tls", d.redial.Dir)...).Replace(string(shipped)))
	d.redial.Write("nginx.conf", strings.ReplaceAll(nginxFrame, "DIR", d.redial.Dir))
	program, err := exec.LookPath("nginx")
	if err != nil {
		program = "/usr/sbin/nginx" // which is on root's PATH alone
	}
	nginx, err := localstack.Spawn(exec.Command(program, "-e", "stderr", "-c", filepath.Join(d.redial.Dir, "nginx.conf")), filepath.Join(d.redial.Dir, "nginx.log"))
	rig.Check(d, err)
	d.Cleanup(nginx.Stop)
	return nginx, root
}

// deployment is two instances with a token, behind nginx with TLS.
type deployment struct {
	*desk
	second *rig.Redial
	client *http.Client // trusts the certificate, and follows no redirect
}

func (d *desk) deploy() deployment {
	d.lock()
	second := d.redial.Sibling(profiles)
	giveToken(second, "on-call")
	second.Start()

	address := localstack.Loopback(localstack.FreePort())
	nginx, root := d.startNginx("redial.conf", address, "127.0.0.1:8080", d.redial.Env["REDIAL_HTTP_LISTEN"], "127.0.0.1:8082", second.Env["REDIAL_HTTP_LISTEN"])
	d.url = "https://" + address
	deployed := deployment{desk: d, second: second, client: &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: root.Pool()}},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}}
	rig.Check(d, nginx.Await(d.Context(), func() error {
		response, err := deployed.client.Get(d.url + "/readyz")
		if err != nil {
			return err
		}
		return response.Body.Close()
	}))
	return deployed
}

// status makes a request through nginx, as a browser too old to send Sec-Fetch-Site does.
func (d deployment) status(method, path, origin, session string) int {
	request, err := http.NewRequestWithContext(d.Context(), method, d.url+path, strings.NewReader("host=shop.test"))
	rig.Check(d, err)
	request.Header = http.Header{"Origin": {origin}, "Cookie": {"redial_session=" + session}, "Content-Type": {"application/x-www-form-urlencoded"}}
	response, err := d.client.Do(request)
	rig.Check(d, err)
	rig.Check(d, response.Body.Close())
	return response.StatusCode
}

func (b *tab) sessionCookie() *network.Cookie {
	found, err := chromedp.Call(b.ctx, network.GetCookies, network.GetCookiesParams{})
	rig.Check(b, err)
	if len(found.Cookies) != 1 {
		b.Fatalf("the cookies are %+v", found.Cookies)
	}
	return found.Cookies[0]
}

func TestBehindNginxTheCookieIsSecureTheOriginIsCheckedAndSigningOutHolds(t *testing.T) {
	d := newDesk(t).deploy()
	b := d.browse("/hosts")
	b.signIn()
	b.follow(enter("#pause input", "paused.test"))
	b.see("table", "paused by on-call")
	cookie := b.sessionCookie()
	if !cookie.Secure || !cookie.HTTPOnly {
		t.Errorf("the cookie is %+v", cookie)
	}
	for origin, want := range map[string]int{d.url: http.StatusSeeOther, "https://shop.test": http.StatusForbidden, "https://127.0.0.1": http.StatusForbidden} {
		if got := d.status(http.MethodPost, "/hosts/pause", origin, cookie.Value); got != want {
			t.Errorf("a form from %s got %d, want %d", origin, got, want)
		}
	}
	if got := d.status(http.MethodGet, "/metrics", "", ""); got != http.StatusNotFound {
		t.Errorf("the metrics got %d", got)
	}

	b.follow(click("#sign-out"))
	for range 4 { // nginx takes the instances in turn
		if got := d.status(http.MethodGet, "/hosts", "", cookie.Value); got != http.StatusSeeOther {
			t.Errorf("the old cookie got %d", got)
		}
	}
}

func TestBehindNginxARunAndTheLiveFiguresPassFromOneInstanceToTheOther(t *testing.T) {
	d := newDesk(t).deploy()
	m := d.failingMerchant("")
	d.submitMany("n", 30, wire.Notification{NotifyURL: m.URL})
	d.awaitCount(wire.Exhausted, 30)
	m.Answer(rig.Status(http.StatusOK, ""))
	b := d.browse("/")
	b.signIn()
	rig.Eventually(t, "each instance has drawn the overview", func() bool {
		log, err := os.ReadFile(filepath.Join(d.redial.Dir, "access.log"))
		rig.Check(t, err)
		return strings.Contains(string(log), "GET / "+d.redial.Env["REDIAL_HTTP_LISTEN"]) && strings.Contains(string(log), "GET / "+d.second.Env["REDIAL_HTTP_LISTEN"])
	})

	d.second.Stop() // so that the first one counts
	b.open("/bulk/retry?state=exhausted")
	b.see("h1", "Replay 30 notifications?")
	d.second.Start()
	d.redial.Stop()
	b.do(click("#go"))
	// nginx passes no POST on to another instance once it has sent it, so this one may get a 502, and need a second press.
	b.await(`document.getElementById("tally") || document.getElementById("lost").checkVisibility()`)
	rig.Eventually(t, "the run is done", func() bool {
		return strings.Contains(b.value(`document.getElementById("go")?.click(), document.querySelector("h1").innerText`), "done")
	})
	b.see("#tally", "30 of 30")
	b.open("/")
	b.see("#counts .delivered b", "30")
	if requests := len(m.Calls()); requests != 60 {
		t.Errorf("the replay made %d requests", requests-30)
	}

	d.second.Stop()
	b.see("#stale", "Redial is not answering")
	d.redial.Start()
	b.await(isLive)
}

func TestASessionItsLivePageAndACountOutlastASentinelFailover(t *testing.T) {
	master := faults.StartRedis(t)
	d := newDesk(t, func(r *rig.Redial) {
		r.Env["REDIAL_REDIS_MODE"], r.Env["REDIAL_REDIS_URL"] = "sentinel", faults.StartSentinels(t, master)
	}).deploy()
	later := wire.Notification{NotifyURL: "http://127.0.0.1:1/", Delay: wire.Duration(wire.MaxDelay)}
	d.submitMany("counted", 3, later)
	b := d.browse("/bulk/cancel?state=pending")
	b.signIn()
	run := strings.TrimPrefix(b.value(`document.getElementById("run").action`), d.url)
	b.open("/")
	link := faults.Client(t, master).Conn()
	rig.Check(t, link.Set(t.Context(), "replicated", "", 0).Err())
	if replicas, err := link.Wait(t.Context(), 1, rig.Patience).Result(); replicas != 1 {
		t.Fatalf("the replica did not catch up: %v", err)
	}

	master.Kill()
	rig.Eventually(t, "the new master takes a submission", func() bool {
		later.ID = "after"
		_, err := d.redial.API.Send(t.Context(), later)
		return err == nil
	})
	b.see("#counts .pending b", "4")
	b.await(isLive + ` && !document.querySelector("#health .bad")`)
	rig.Eventually(t, "both are ready", func() bool { return d.redial.Ready() && d.second.Ready() })
	b.open(run)
	b.do(click("#go"))
	b.see("#tally", "3 of 3 cancelled")
	d.redial.Reaches("after", wire.Pending)
}
