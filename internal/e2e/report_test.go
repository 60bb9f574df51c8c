package e2e

import (
	"encoding/csv"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

func TestTheReportCountsEachEndOnceAndAReplayCorrectsIt(t *testing.T) {
	rig.OnBothDatabases(t, leaveAtOnce+ladder("0s", "100ms"), func(t *testing.T, r *rig.Redial, _ rig.Database) {
		const formula = "=cmd|' /C calc'!A0\x1b"
		quick, slow, down := rig.NewMerchant(t, acknowledge), rig.NewMerchant(t, refuseFirstTry), rig.NewMerchant(t, refuse)
		producer := rig.NewMerchant(t, acknowledge)
		r.Env["REDIAL_RESULTS_URL"] = producer.URL // results are notifications too, which no report counts
		r.Start().SendMany(4, wire.Notification{NotifyURL: quick.URL, Merchant: "a"})
		r.SendMany(2, wire.Notification{NotifyURL: slow.URL, Merchant: "a"})
		r.Cancel(r.Send(wire.Notification{NotifyURL: slow.URL, Delay: aMonth}))
		exhausted := exhaust(r, 3, wire.Notification{NotifyURL: down.URL, Merchant: formula})
		settle := func(results int) {
			producer.Await(results)
			awaitCount(r, wire.Pending, 0)
			r.AwaitMovedOut()
		}
		settle(10)
		rig.Equal(t, "by merchant", r.Report(wire.ByMerchant).Items,
			[]wire.ReportLine{{Key: "a", Delivered: 6, FirstTry: 4}, {Key: formula, Exhausted: 3}, {Key: "", Cancelled: 1}})

		r.Retry(exhausted[0]) // which is exhausted again
		settle(11)
		down.Answer(acknowledge)
		r.Retry(exhausted[1])
		r.Cancel(exhausted[2])
		settle(13)
		rig.Equal(t, "by day", r.Report(wire.ByDay).Total(), wire.ReportLine{Delivered: 7, FirstTry: 4, Exhausted: 1, Cancelled: 2})

		table := run(t, r, "report", "--by", "merchant", "--since", "1h")
		contains(t, strings.Join(strings.Fields(table), " "), "a 6 4 0 0", `A0\u001b 1 0 1 1`, "(none) 0 0 0 1", "(total) 7 4 1 2")
		rows, err := csv.NewReader(strings.NewReader(run(t, r, "report", "--by", "merchant", "--format", "csv"))).ReadAll()
		rig.Check(t, err)
		rig.Equal(t, "the formula's row", rows[2], []string{`'=cmd|' /C calc'!A0\u001b`, "1", "0", "1", "1"})
		rig.Equal(t, "as JSON", decode[wire.Report](t, run(t, r, "report", "--by", "host", "--json")).Items[0], wire.ReportLine{Key: quick.Host, Delivered: 4, FirstTry: 4})
		contains(t, run(t, r, "report", "--since", time.Now().Add(time.Minute).Format(time.RFC3339)), "No archived notification")
		contains(t, run(t, r, "report", "--until", "2020-01-01"), "No archived notification")
		call(t, r, "GET /report?by=merchant", "").expect(t, http.StatusOK, "10 notifications, by merchant", "7 delivered and 1 exhausted", "=cmd|&#39; /C")
	})
}

func TestAMistakenReportIsRefusedByName(t *testing.T) {
	r := start(t, "database.url = 'sqlite:redial.db'")
	for query, want := range map[string]string{"by=shop": "by: must be one of", "from=2026-01-01": "unknown parameter", "since=31.01.2026": "since:",
		"since=2026-02-01&until=2026-01-01": "until: is before since", "by=day&by=host": "by: is repeated"} {
		call(t, r, "GET /v1/report?"+query, "").expect(t, http.StatusBadRequest, want)
		call(t, r, "GET /report?"+query, "").expect(t, http.StatusBadRequest, want)
	}
	for _, extreme := range []string{"since=0001-01-02&until=9999-12-31T23:59:59Z", "until=1960-01-01", "since=9999-12-31T23:59:59Z"} {
		call(t, r, "GET /v1/report?"+extreme, "").expect(t, http.StatusOK, `"items":[]`)
	}
	contains(t, fail(t, r, "report", "--format", "xlsx"), "--format")
	contains(t, fail(t, r, "report", "--since", ""), "--since: is empty")
}
