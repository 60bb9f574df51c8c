package e2e

import (
	"encoding/hex"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

func TestMetricsCountWhatHappenedAndNameNoMerchant(t *testing.T) {
	r := start(t, ladder("0s", "100ms")+"[log]\nformat = 'json'")
	good, bad := rig.NewMerchant(t, acknowledge), rig.NewMerchant(t, refuse)
	r.Send(wire.Notification{NotifyURL: good.URL, Delay: wire.Duration(wire.MaxDelay)})
	r.Reaches(r.Send(wire.Notification{NotifyURL: good.URL}), wire.Delivered)
	r.Reaches(r.Send(wire.Notification{NotifyURL: bad.URL}), wire.Exhausted)
	awaitDepth(t, connect(t, r), "exhausted", 1)
	metrics := call(t, r, "GET /metrics", "").expect(t, http.StatusOK, "redial_accepted_total 3\n", "redial_exhausted_total 1\n", "redial_ready 1\n",
		`redial_attempts_total{outcome="acknowledged"} 1`, `redial_attempts_total{outcome="status"} 2`, "redial_attempt_lateness_seconds_count 3\n",
		`redial_notifications{state="pending"} 1`, `.delay.12h"} 1`, `redial_recoveries_total{kind="attempt"} 0`).body
	lacks(t, metrics, "127.0.0.1", "redial_oldest_pending_age_seconds 0\n")
	if problems, err := promlint.New(strings.NewReader(metrics)).Lint(); err != nil || len(problems) > 0 {
		t.Error(problems, err)
	}
	for line := range strings.Lines(r.Log()) {
		if decode[struct{ Msg string }](t, line).Msg == "" {
			t.Errorf("a log line has no message: %s", line)
		}
	}
}

func TestAProducersTraceGoesOnAcrossTheTiersOnlyIfTracingIsOn(t *testing.T) {
	const overHTTP, overAMQP = "0af7651916cd43dd8448eb211c80319c", "4bf92f3577b34da6a3ce929d0e0e4736"
	collector, merchant := rig.NewMerchant(t, rig.Status(http.StatusOK, "")), rig.NewMerchant(t, refuse)
	r := start(t, ladder("0s", "100ms")+"[tracing]\nendpoint = 'http://"+collector.Host+"'")
	document := `{"notify_url":"` + merchant.URL + `"}`
	call(t, r, submit, document, "Idempotency-Key: "+overHTTP, "traceparent: 00-"+overHTTP+"-b7ad6b7169203331-01").expect(t, http.StatusAccepted)
	connect(t, r).Publish("", amqp.Publishing{MessageId: overAMQP, Body: []byte(document), Headers: amqp.Table{"traceparent": "00-" + overAMQP + "-b7ad6b7169203331-01"}})
	for _, call := range merchant.Await(4) {
		contains(t, call.Header.Get("Traceparent"), call.ID)
	}
	awaitCount(r, wire.Exhausted, 2)
	r.Stop()
	var exported strings.Builder
	for _, call := range collector.Calls() {
		exported.WriteString(call.URI + call.Body)
	}
	trace, _ := hex.DecodeString(overHTTP)
	contains(t, exported.String(), "/v1/traces", "redial.accept", "redial.attempt")
	if strings.Count(exported.String(), string(trace)) != 3 {
		t.Errorf("the trace has %d spans, want 3", strings.Count(exported.String(), string(trace)))
	}

	r.Write("config.toml", ladder("0s", "100ms"))
	call(t, r.Start(), submit, document, "Idempotency-Key: off", "traceparent: 00-"+overHTTP+"-b7ad6b7169203331-01").expect(t, http.StatusAccepted)
	if header := merchant.Await(1, "off")[0].Header.Get("Traceparent"); header != "" {
		t.Errorf("with tracing off the merchant got %s", header)
	}
}

func TestAnOutageIsOneAlertAndAFailingAlertIsNone(t *testing.T) {
	pager, down, later := rig.NewMerchant(t, refuse), rig.NewMerchant(t, refuse), rig.NewMerchant(t, refuse)
	r := start(t, ladder("0s")+fmt.Sprintf("[alerts]\nurl = %q", pager.URL))
	sendMany(t, r, 30, wire.Notification{NotifyURL: down.URL})
	r.Reaches(pager.Await(1)[0].ID, wire.Exhausted)
	r.Send(wire.Notification{NotifyURL: down.URL})
	r.Send(wire.Notification{NotifyURL: later.URL}) // its alert falls due after any that the two above could cause
	calls := pager.Await(2)
	first, second := decode[wire.Alert](t, calls[0].Body), decode[wire.Alert](t, calls[1].Body)
	if first.Host != down.Host || first.Exhausted < 1 || first.Exhausted > 30 || !strings.Contains(first.LastError, "HTTP 500") || second.Host != later.Host || len(calls) != 2 {
		t.Errorf("%d alerts: %+v, %+v", len(calls), first, second)
	}
}
