//go:build adoption

package adoption

import (
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/internal/localstack"
	"github.com/redial-notifier/redial/notifier/wire"
)

const alertsFile = "deploy/prometheus/alerts.yaml"

func TestEveryAlertPassesAUnitTest(t *testing.T) {
	run(t, "promtool", "check", "rules", alertsFile)
	run(t, "promtool", "test", "rules", "deploy/prometheus/alerts_test.yaml")
	for _, alert := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(read(t, alertsFile), -1) {
		find(t, read(t, "deploy/prometheus/alerts_test.yaml"), `- alertname: (`+alert[1]+`)$`)
	}
}

// startPrometheus scrapes an instance, with the alerts loaded, and returns the API's URL.
func startPrometheus(t *testing.T, r *rig.Redial) string {
	rules, err := filepath.Abs(alertsFile)
	rig.Check(t, err)
	r.Write("prometheus.yaml", fmt.Sprintf("rule_files: [%q]\nscrape_configs: [{job_name: redial, scrape_interval: 1s, static_configs: [{targets: [%q]}]}]",
		rules, r.Env["REDIAL_HTTP_LISTEN"]))
	address := localstack.Loopback(localstack.FreePort())
	process, err := localstack.Spawn(command(r.Dir, nil, "prometheus", "--config.file=prometheus.yaml", "--storage.tsdb.path=series",
		"--web.listen-address="+address), filepath.Join(r.Dir, "prometheus.log"))
	rig.Check(t, err)
	t.Cleanup(process.Kill)
	rig.Eventually(t, "Prometheus is ready", func() bool { return strings.Contains(process.Log(), "Server is ready") })
	return "http://" + address + "/api/v1"
}

// troubleTwoHosts leaves one host failing and another catching up, as only such hosts have series of their own.
func troubleTwoHosts(t *testing.T, r *rig.Redial) {
	refuse := rig.Status(http.StatusInternalServerError, "")
	down, back := rig.NewMerchant(t, refuse), rig.NewMerchant(t, refuse)
	awaitSeries := func(series string) {
		rig.Eventually(t, series, func() bool { return strings.Contains(get(t, r.URL+"/metrics"), series) })
	}
	r.Send(wire.Notification{NotifyURL: down.URL, Profile: "slow"})
	back.Await(1, r.SendMany(300, wire.Notification{NotifyURL: back.URL, Profile: "slow"})...)
	awaitSeries(`redial_hosts{state="failing"} 2`)
	back.Answer(rig.Status(http.StatusOK, ""))
	r.Send(wire.Notification{NotifyURL: back.URL, Profile: "slow"})
	awaitSeries("redial_host_catch_up{")
}

// selector matches a metric with its matchers, and also a function or a modifier, which the bracket gives away.
var selector = regexp.MustCompile(`\b(up|[a-z]+_[a-z_]+)\b(\{[^}]*\}| ?\()?`)

func TestTheDashboardAndTheAlertsReadRealMetrics(t *testing.T) {
	r := rig.New(t, `results.queue = true
database.url = "sqlite:redial.db"
delivery = { failing_after = "500ms", catch_up_rate = 1 }
profiles.slow = { ladder = ["0s", "1h"], catch_up = true }`).Start()
	api := startPrometheus(t, r)
	deliversOne(t, r)
	troubleTwoHosts(t, r)
	metrics, dashboard := get(t, r.URL+"/metrics"), read(t, "deploy/grafana/redial.json")
	lint := command("", nil, "promtool", "check", "metrics")
	lint.Stdin = strings.NewReader(metrics)
	output(t, lint)
	for _, metric := range regexp.MustCompile(`(?m)^# TYPE (redial_\w+)`).FindAllStringSubmatch(metrics, -1) {
		if !regexp.MustCompile(metric[1] + `(_bucket)?\{`).MatchString(dashboard) {
			t.Errorf("no panel shows %s", metric[1])
		}
	}

	var queries []string
	variables := strings.NewReplacer("$job", "redial", "$__rate_interval", "1m")
	for _, panel := range decode[struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}](t, dashboard).Panels {
		for _, target := range panel.Targets {
			queries = append(queries, variables.Replace(target.Expr))
		}
	}
	panels := len(queries)
	for _, rule := range decode[struct {
		Data struct {
			Groups [1]struct{ Rules []struct{ Query string } }
		}
	}](t, get(t, api+"/rules")).Data.Groups[0].Rules {
		for _, match := range selector.FindAllStringSubmatch(rule.Query, -1) { // a quiet alert has no result, but its series have
			if !strings.HasSuffix(match[2], "(") {
				queries = append(queries, match[0])
			}
		}
	}
	if panels == 0 || len(queries) == panels {
		t.Fatalf("found %d queries in the dashboard and %d in the alerts", panels, len(queries)-panels)
	}
	for _, query := range queries {
		rig.Eventually(t, query+" has a result", func() bool {
			return len(decode[struct{ Data struct{ Result []struct{} } }](t, get(t, api+"/query?query="+url.QueryEscape(query))).Data.Result) > 0
		})
	}
}
