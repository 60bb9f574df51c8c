package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/redial-notifier/redial/internal/e2e/faults"
	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

// trailOf returns the entries of an action, or all, newest first. Each is its name, action, target and count.
func trailOf(t *testing.T, r *rig.Redial, action string) (lines []string) {
	t.Helper()
	for query, more := (wire.AuditQuery{Action: action, Limit: 7}), true; more; more = query.Cursor != "" {
		page, err := r.API.Audit(t.Context(), query)
		rig.Check(t, err)
		for _, entry := range page.Items {
			line := entry.By + " " + entry.Action + " " + entry.Target
			if entry.Count != nil {
				line += fmt.Sprint(" ", *entry.Count)
			}
			lines = append(lines, line)
		}
		query.Cursor = page.NextCursor
	}
	return lines
}

// expectTrail first waits for the trail, as an entry goes by way of Redis if the database is slow to take it.
func expectTrail(t *testing.T, r *rig.Redial, action string, wanted ...string) {
	t.Helper()
	r.Status("no entry waits", func(status wire.Status) bool {
		return len(status.Outages) == 0 && !rig.Warns(status, "audit trail") && len(trailOf(t, r, action)) >= len(wanted)
	})
	rig.Equal(t, "the trail", trailOf(t, r, action), wanted)
}

// signInWith posts a token to the console, and returns the cookie that it gets, if any.
func signInWith(t *testing.T, r *rig.Redial, token string) string {
	cookie, _, _ := strings.Cut(exchangeOnce(t, newRequest(t, r, "POST /sign-in", "token="+url.QueryEscape(token), asForm)).header.Get("Set-Cookie"), ";")
	return cookie
}

func TestTheAuditTrailSaysWhoDidWhatAndHoldsNoContent(t *testing.T) {
	rig.OnBothDatabases(t, "", func(t *testing.T, r *rig.Redial, _ rig.Database) {
		giveTokens(r, ladder("0s"))
		r.Env["REDIAL_TOKEN"] = secretOf("operator")
		m, merchant, broker := newMarks(), rig.NewMerchant(t, refuse), connect(t, r.Start())
		ids := exhaust(r, 25, m.notification("", merchant))
		own, err := r.Client(secretOf("producer")).Send(t.Context(), wire.Notification{NotifyURL: merchant.URL, Delay: wire.Duration(wire.MaxDelay)})
		rig.Check(t, err)
		broker.Publish("", amqp.Publishing{Body: []byte(m.body)})
		awaitDepth(t, broker, "rejected", 1)
		rejected, err := r.API.Rejected(t.Context(), 1)
		rig.Check(t, err)
		key := rejected.Items[0].Key

		var wanted []string
		did := func(entry string) { wanted = append([]string{entry}, wanted...) }
		run(t, r, "cancel", own.ID, "--token", secretOf("producer"))
		run(t, r, "show", ids[0])
		run(t, r, "cancel", "--state", "exhausted", "--dry-run")
		run(t, r, "hosts", "pause", merchant.Host)
		did("operator pause " + merchant.Host)
		run(t, r, "retry", ids[0], "--token", secretOf("support"))
		did("support retry " + ids[0])
		run(t, r, "retry", ids[1], "--notify-url", m.urlAt(merchant)+"2")
		did("operator retarget " + ids[1])
		run(t, r, "cancel", ids[1])
		run(t, r, "cancel", ids[1]) // which changes nothing
		did("operator cancel " + ids[1])
		run(t, r, "retry", "--state", "exhausted", "--merchant", "shop", "--rate", "100", "--yes") // in three requests
		did("operator retry merchant=shop state=exhausted 23")
		for query, more := (wire.Query{Filter: wire.Filter{Host: m.urlAt(merchant), Merchant: "shop"}, Limit: 10}), true; more; more = query.Cursor != "" {
			page, err := r.API.Export(t.Context(), query, true)
			rig.Check(t, err)
			query.Cursor = page.NextCursor
		}
		did("operator export_credentials host=" + merchant.Host + " merchant=shop 25")
		for range 2 {
			run(t, r, "export", "--state", "cancelled", "--token", secretOf("viewer"))
			did("viewer export state=cancelled 2")
		}
		call(t, r, "GET /v1/rejected/messages/"+key+"/body", "", "Authorization: Bearer "+secretOf("operator")).expect(t, http.StatusOK)
		did("operator download_rejected " + key)
		_, err = r.API.RemoveRejected(t.Context(), []string{key})
		rig.Check(t, err)
		did("operator remove_rejected " + key + " 1")
		run(t, r, "erase", ids[2], "--yes")
		did("operator erase " + ids[2])
		for token, entry := range map[string]string{m.password: " sign_in_failed", secretOf("producer"): "producer sign_in_failed", secretOf("viewer"): "viewer sign_in"} {
			signInWith(t, r, token)
			did(entry + " console")
		}
		expectTrail(t, r, "", wanted...)

		r.Reload("viewer", "a-new-secret-for-the-viewer")
		r.Write("viewer", "two "+m.password)
		rig.Eventually(t, "both reloads are in the trail", func() bool { return len(trailOf(t, r, "reload")) == 2 })
		contains(t, run(t, r, "audit", "--action", "reload", "--limit", "1"), "redial:config", "not applied")
		contains(t, run(t, r, "audit", "--target", ids[1], "--format", "csv"), "operator,retarget,"+ids[1]+",,to "+merchant.Host)
		contains(t, run(t, r, "audit", "--by", "support", "--until", "1h"), "No entry")
		lacks(t, run(t, r, "audit", "--json"), append(m.all(), "secret-")...)
		for _, query := range []string{"cursor=%00", "state=pending", "limit=0", "since=yesterday", "who=x"} {
			call(t, r, "GET /v1/audit?"+query, "", "Authorization: Bearer "+secretOf("operator")).expect(t, http.StatusBadRequest)
		}
		call(t, r, "GET /v1/audit?by=%00%ff&action=%00%ff&target=%00", "", "Authorization: Bearer "+secretOf("operator")).expect(t, http.StatusOK, "[]")

		r.Stop()
		r.Write("viewer", secretOf("viewer"))
		r.Env["REDIAL_RETENTION_AUDIT"] = "1s"
		r.Start()
		rig.Eventually(t, "the trail has expired", func() bool { return len(trailOf(t, r, "")) == 0 })
	})
}

func TestEntriesThatAreMadeWhileTheStoresAreAwayAreWrittenLater(t *testing.T) {
	t.Parallel()
	r, redis, postgres := rig.New(t, ""), faults.StartRedis(t), faults.StartPostgres(t)
	r.Env["REDIAL_REDIS_URL"] = redis.URL()
	giveTokens(r, "")
	r.Use(rig.NewPostgres(t, postgres)).Start().AwaitArchived()

	postgres.Crash()
	r.SetPaused("shop.example", true)
	r.AwaitWarning("entries of the audit trail wait", ": 1")
	call(t, r, "GET /v1/audit", "", "Authorization: Bearer "+secretOf("operator")).expect(t, http.StatusServiceUnavailable, "no entry is lost")
	redis.Stop()
	r.Kill() // so that only Redis has the first entry
	signInWith(t, r.Launch(), secretOf("viewer"))

	rig.Check(t, redis.Restart(t.Context()))
	rig.Check(t, postgres.Restart(t.Context()))
	expectTrail(t, r, "", "viewer sign_in console", "operator pause shop.example")
}

func TestWithNoDatabaseTheTrailIsInTheLogWhateverItsLevel(t *testing.T) {
	r := withTokens(t, "log.level = 'error'\n"+ladder("1h"))
	r.Env["REDIAL_TOKEN"] = secretOf("operator")
	r.SendMany(1200, wire.Notification{NotifyURL: "http://127.0.0.1:1/", Merchant: "line\nbreak"})
	run(t, r, "cancel", "--state", "pending", "--merchant", "line\nbreak", "--yes")
	contains(t, r.Log(), `msg=audit by=operator action=cancel target="merchant=\"line\\nbreak\" state=pending" count=1200`)
	rig.Equal(t, "lines", strings.Count(r.Log(), "msg=audit "), 1)
	contains(t, r.Log(), "msg=audit_begun by=operator action=cancel")
	call(t, r, "GET /v1/audit", "", "Authorization: Bearer "+secretOf("operator")).expect(t, http.StatusNotImplemented, "database.url")
}
