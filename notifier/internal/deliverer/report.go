package deliverer

import (
	"log/slog"
	"strings"

	"github.com/redial-notifier/redial/internal/webhook"
	"github.com/redial-notifier/redial/notifier/internal/stored"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
)

// report puts a request in the statistics, the metrics and the log. It names the host and never the URL, which may hold a secret.
func (d *Deliverer) report(r *request, recorded store.Result) {
	e, sent, state := r.entry, r.shown, recorded.Record.State
	if recorded.Record.Erased != 0 {
		sent.Error = sent.ErrorWithoutReply()
	}
	d.Tallies.Add(e.Host, sent.Outcome, sent.Error)
	d.Metrics.CountAttempt(sent.Outcome, r.took)
	if e.IsCatchingUp() {
		d.Metrics.CatchUpAttempts.Inc()
	} else if e.After == "" { // a follower is late for as long as its predecessor takes, which says nothing of the workers
		d.Metrics.Lateness.Observe(stored.Duration(r.at - e.Due).Seconds())
	}
	if state == store.Exhausted {
		d.Metrics.Exhausted.Inc()
	}
	if sent.Unsent { // every held notification meets the same trouble, again and again
		d.unsentLog.Do(func() {
			d.Log.Warn("requests cannot be sent, and their notifications are held", "host", e.Host, "error", sent.Error)
		})
		return
	}

	attributes := []slog.Attr{slog.String("id", e.ID), slog.String("host", e.Host), slog.Int("attempt", e.Attempts),
		slog.String("outcome", string(sent.Outcome)), slog.Int("status", sent.Status),
		slog.Int64("duration_ms", r.took.Milliseconds()), slog.String("state", state)}
	if sent.Error != "" {
		attributes = append(attributes, slog.String("error", sent.Error))
	}
	if state == store.Pending {
		nextIn := stored.Duration(max(recorded.Record.Due-recorded.Now, 0))
		attributes = append(attributes, slog.String("next_in", wire.Duration(nextIn).String()))
	}
	d.Log.LogAttrs(d.finishing, slog.LevelInfo, "attempt", attributes...)
}

// reportIfExhausted reports a record that was exhausted just now in place of being leased:
// for too many interruptions, or because its host is retired.
func (d *Deliverer) reportIfExhausted(refused store.Result) {
	r := refused.Record
	hadNoRequest := r.Outcome == string(wire.OutcomeInterrupted) || r.Outcome == string(wire.OutcomeRetired)
	if r.State == store.Exhausted && hadNoRequest && r.Finished == refused.Now {
		d.Metrics.Exhausted.Inc()
		d.Log.Warn("exhausted", "id", r.ID, "host", r.Host, "error", r.Error)
	}
}

// forOutsiders returns a result that is fit for logs, traces and alerts.
// A redirect or a reply may repeat the URL's path, with any secret in it.
func (d *Deliverer) forOutsiders(sent webhook.Result, target wire.Target) webhook.Result {
	if d.Settings.Load().HideReplies {
		sent.Error = sent.ErrorWithoutReply()
	}
	if path, _, _ := strings.Cut(target.RequestURI, "?"); len(path) > 1 {
		sent.Error = strings.ReplaceAll(sent.Error, path, "/***")
	}
	return sent
}
