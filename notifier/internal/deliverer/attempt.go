package deliverer

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/redial-notifier/redial/internal/ledger"
	"github.com/redial-notifier/redial/internal/webhook"
	"github.com/redial-notifier/redial/notifier/internal/settings"
	"github.com/redial-notifier/redial/notifier/internal/slots"
	"github.com/redial-notifier/redial/notifier/internal/stored"
	"github.com/redial-notifier/redial/notifier/internal/wait"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
)

const (
	// leaseMargin is how much longer than its timeout an attempt is leased, to leave time for recording its result.
	leaseMargin = 3 * time.Second
	// unsentPause follows a request that could not leave this machine.
	unsentPause = time.Second
)

// request is one request to a merchant, and what came of it.
type request struct {
	entry   stored.Entry // as it was leased
	route   settings.Route
	profile *settings.Profile
	token   string // of the lease
	at      int64  // when it was leased, on Redis's clock
	took    time.Duration
	result  webhook.Result
	// shown is the result as logs, traces and alerts may have it.
	shown webhook.Result
}

// attempt is the only way to a merchant, for first attempts, retries and replays alike.
// If slot is nil, the host has no room: the record is marked as held and nothing is sent.
func (d *Deliverer) attempt(ctx context.Context, j *job, slot *slots.Slot) outcome {
	current := d.Settings.Load()
	means := current.MeansFor(j.entry.Profile, j.entry.Merchant)
	route := current.Route(j.entry.Target)
	j.entry.Host = route.Host
	lease := newLease(current, j, means, slot)
	lease.Host, lease.MovedURL, lease.Retired = route.Host, j.entry.SealText(route.MovedURL), route.Retired

	// The lease keeps any other copy of the message from sending at the same time.
	d.requesting.RLock()
	leased, err := d.lease(ctx, lease)
	if err != nil || leased.Verdict != store.Leased {
		d.requesting.RUnlock()
		slot.Release()
		d.reportIfExhausted(leased)
		return outcomeOf(j.entry.Version, leased, err)
	}

	r := &request{entry: j.entry, route: route, profile: means.Profile, token: lease.Token, at: leased.Now}
	r.entry.Record = leased.Record
	started := time.Now()
	d.letGoIfSlow(ctx, j, means.Profile.Timeout)
	result, endSpan := d.send(r.entry, route.Target, means)
	r.took = time.Since(started)
	d.requesting.RUnlock()
	if gotNoAnswer(result) && d.suspensions.Since(started) { // the merchant did not get its full time, or gave up on us
		result.Outcome, result.Error = wire.OutcomeInterrupted, "Redial was suspended during the request"
	}
	r.result, r.shown = result, d.forOutsiders(result, route.Target)
	endSpan(r.shown)
	if r.result.Unsent { // keeping the slot for a while stops the retries from spinning until our trouble ends
		_ = wait.For(ctx, unsentPause)
	}
	slot.End(endingOf(r.result))

	recorded := d.record(r)
	d.report(r, recorded.result)
	return recorded
}

func gotNoAnswer(result webhook.Result) bool {
	return slices.Contains([]wire.Outcome{wire.OutcomeTimeout, wire.OutcomeConnect, wire.OutcomeTLS, wire.OutcomeDNS}, result.Outcome)
}

func endingOf(result webhook.Result) slots.Ending {
	switch result.Outcome {
	case wire.OutcomeInterrupted:
		return slots.NotSent
	case wire.OutcomeTimeout:
		return slots.TimedOut
	}
	return slots.Answered
}

func newLease(current *settings.Settings, j *job, means settings.Means, slot *slots.Slot) store.Lease {
	lease := store.Lease{Version: j.entry.Version, Token: store.NewToken(), Claimed: j.message == nil, BodySize: j.entry.BodySize(),
		Rate: current.Limits(j.entry.Host).Rate, Alert: current.AlertsAbout(j.entry.Owner), OutboxLimit: current.Results.OutboxLimit()}
	switch {
	case j.entry.MissingKey != "":
		lease.Hold = ledger.HoldSealedWith(j.entry.MissingKey)
	case means.Lacking != "":
		lease.Hold = means.Lacking
	case slot == nil, j.slotHost != j.entry.Host:
		lease.Hold = store.HoldBusy
	default:
		lease.DurationMS = (means.Profile.Timeout + leaseMargin).Milliseconds()
	}
	return lease
}

// lease asks Redis whether the attempt may start. It renews a lease that was slow to arrive,
// as too little of that one may be left for the request.
func (d *Deliverer) lease(ctx context.Context, lease store.Lease) (store.Result, error) {
	for ctx.Err() == nil {
		var asked time.Time
		result, err := d.Redis.RetryUntilAnswered(ctx, func(ctx context.Context) (store.Result, error) {
			asked = time.Now()
			return d.Store.Lease(ctx, lease)
		})
		if err != nil || result.Verdict != store.Leased || time.Since(asked) < leaseMargin*2/3 {
			return result, err
		}
	}
	return store.Result{}, ctx.Err()
}

// send leaves the request's span open.
func (d *Deliverer) send(e stored.Entry, target wire.Target, means settings.Means) (_ webhook.Result, endSpan func(webhook.Result)) {
	e.Target = target
	if err := means.Profile.Allows(e.Target); err != nil { // the config has changed since the notification was accepted
		return webhook.Result{Outcome: wire.OutcomeBlocked, Error: err.Error()}, func(webhook.Result) {}
	}
	headers, endSpan := d.Tracer.StartAttempt(e)
	result := means.Profile.Sender.Send(d.finishing, webhook.Request{ID: e.ID, Attempt: e.Attempts, Method: e.Notification.Method,
		Target: e.Target, Headers: headers, ContentType: cmp.Or(e.Notification.ContentType, means.Profile.ContentType),
		UserAgent: means.Profile.UserAgent, Body: e.Body(), Sign: means.Sign})
	return result, endSpan
}

// record writes a request's result, which moves the record on. If Redis fails, it repeats the script and never the request.
func (d *Deliverer) record(r *request) outcome {
	for {
		var rung time.Duration
		result, err := d.Redis.RetryUntilAnswered(d.finishing, func(ctx context.Context) (store.Result, error) {
			var finish store.Finish
			finish, rung = newFinish(d.Settings.Load(), r)
			return d.Store.Finish(ctx, finish)
		})
		o := outcomeOf(r.entry.Version, result, err)
		if result.Verdict == store.Climbed {
			o.rung = rung
		}
		if o.kind != forgotten {
			return o
		}
		// Redis lost the record during the request. Rebuild it, so that the result is not lost too.
		if err := d.Copies.Restore(d.finishing, r.entry); err != nil {
			return outcomeOf(r.entry.Version, result, err)
		}
	}
}

// newFinish describes a result, and what follows a failure under the ladder that is in force now.
func newFinish(current *settings.Settings, r *request) (_ store.Finish, nextRung time.Duration) {
	e := r.entry
	profile := cmp.Or(current.Profiles[e.Profile], r.profile)
	next := profile.NextRung(e.Owner, e.Rung, r.result.Stop)
	finish := store.Finish{Version: e.Version, URL: e.SealText(cmp.Or(r.route.MovedURL, wire.MaskURL(e.Notification.NotifyURL))),
		Last: next.IsLast, SameRung: next.IsSame, Stop: next.Stops, Alert: current.AlertsAbout(e.Owner), Unsent: r.result.Unsent,
		OutboxLimit: current.Results.OutboxLimit(),
		Event: store.Event{Token: r.token, Number: e.Attempts, At: r.at, DurationMS: r.took.Milliseconds(),
			Outcome: string(r.result.Outcome), Status: r.result.Status, RemoteIP: r.result.RemoteIP,
			Reply: string(r.result.Reply), ReplyCharset: r.result.ReplyCharset, ReplyCut: r.result.ReplyCut,
			Error: r.result.Error, Operator: e.Operator, CatchUp: e.IsCatchingUp(), URL: r.route.MovedURL}}
	for _, text := range ledger.TextsOf(&finish.Event) {
		*text = e.SealText(*text)
	}
	if current.CatchUp.IsOn() {
		finish.RetryAfterMS = profile.Lengthen(0, r.result.RetryAfter).Milliseconds()
	}
	if next.IsLast {
		return finish, 0
	}
	finish.RungMS = next.Wait.Milliseconds()
	finish.WaitMS = profile.Lengthen(next.Wait, r.result.RetryAfter).Milliseconds()
	return finish, next.Wait
}
