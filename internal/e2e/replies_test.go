package e2e

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

func TestRepliesStayOutOfLogsTracesAndAlertsIfTheConfigSaysSo(t *testing.T) {
	alerts, collector, m := rig.NewMerchant(t, acknowledge), collectorAt(t, "/v1/traces"), newMarks()
	r := start(t, fmt.Sprintf("log.replies = false\nalerts.url = %q\ntracing.endpoint = 'http://%s'\n", alerts.URL, collector.Host)+ladder("0s")+strict)
	for name, reply := range map[string]rig.Reply{
		"unacknowledged": m.refusal(),
		"redirected": func(w http.ResponseWriter, r *http.Request, _ rig.Call) {
			http.Redirect(w, r, "/"+m.reply, http.StatusFound)
		},
		"malformed": func(w http.ResponseWriter, _ *http.Request, _ rig.Call) {
			if connection, _, err := http.NewResponseController(w).Hijack(); err == nil {
				fmt.Fprint(connection, m.reply+"\r\n\r\n")
				_ = connection.Close()
			}
		},
	} {
		contains(t, r.Reaches(r.Send(wire.Notification{ID: name, NotifyURL: rig.NewMerchant(t, reply).URL}), wire.Exhausted).LastError, m.reply)
	}
	sent := fmt.Sprint(alerts.Await(3))
	r.Stop() // which sends the last spans
	for _, told := range []string{sent, fmt.Sprint(collector.Calls()), r.Log()} {
		contains(t, told, "does not acknowledge", "HTTP 302", "malformed reply")
		lacks(t, told, m.reply)
	}
}
