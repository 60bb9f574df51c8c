package desk

import (
	"slices"
	"time"

	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
)

// forMerchant returns what a merchant may know of its own record. It lists what is kept, so a new field stays hidden until it is added.
// Left out is all that tells of the provider's people, profiles and network, or of other merchants: a predecessor may be one of theirs,
// and a host that is busy or paused may be shared with them.
func forMerchant(r wire.Record) wire.Record {
	shown := wire.Record{
		Notification: wire.Notification{ID: r.ID, Reference: r.Reference, NotifyURL: r.NotifyURL, Method: r.Method, Headers: r.Headers,
			ContentType: r.ContentType, Body: r.Body, BodyBase64: r.BodyBase64},
		BodyText: r.BodyText, State: r.State, Attempts: r.Attempts, Outcome: r.Outcome,
		CreatedAt: r.CreatedAt, NextAttemptAt: r.NextAttemptAt, FinishedAt: r.FinishedAt, ErasedAt: r.ErasedAt,
	}
	if r.Held == store.HoldKey {
		shown.Held = r.Held
	}
	if mayResend(r) {
		shown.Revision = r.Revision
	}
	return shown
}

// mayResend keeps a merchant from getting what the provider has withdrawn, or has not sent yet.
func mayResend(r wire.Record) bool {
	isUntried := r.State == wire.Pending && !r.Outcome.IsFailure()
	return r.State != wire.Cancelled && !isUntried && r.ErasedAt.IsZero() && r.NotifyURL != ""
}

// attemptsForMerchant returns the attempts, newest first, without the operators' actions.
// secrets is nil if they cannot be known, and no reply is then shown. Nor is one from before a retarget,
// which may have dropped the secrets that the reply repeats.
func attemptsForMerchant(history []wire.Event, secrets *secrets) (attempts []wire.Event) {
	var retargetedAt time.Time
	for _, event := range history {
		if event.Action == actionRetarget {
			retargetedAt = event.At
		}
	}
	for _, event := range slices.Backward(history) {
		switch {
		case event.Action == actionRetarget:
			secrets = nil
		case event.Action != "":
		case event.At.Before(retargetedAt): // it was in flight during the retarget, and so was recorded after it
			attempts = append(attempts, attemptForMerchant(event, nil))
		default:
			attempts = append(attempts, attemptForMerchant(event, secrets))
		}
	}
	return attempts
}

// aboutTheMerchant are the outcomes whose errors speak of the merchant's server. The others' may name the provider's own addresses.
var aboutTheMerchant = []wire.Outcome{wire.OutcomeStatus, wire.OutcomeNotAcknowledged, wire.OutcomeTimeout, wire.OutcomeConnect, wire.OutcomeTLS}

// attemptForMerchant gives a reply that is withheld as one that was cut before its first byte.
func attemptForMerchant(e wire.Event, secrets *secrets) wire.Event {
	shown := wire.Event{Number: e.Number, At: e.At, DurationMS: e.DurationMS, Status: e.Status, Outcome: e.Outcome, Trigger: e.Trigger}
	if secrets == nil {
		shown.ReplyCut = e.Reply != "" || len(e.ReplyBase64) > 0
		return shown
	}
	shown.URL, shown.Reply, shown.ReplyBase64, shown.ReplyCut = e.URL, secrets.mask(e.Reply), []byte(secrets.mask(string(e.ReplyBase64))), e.ReplyCut
	if slices.Contains(aboutTheMerchant, e.Outcome) {
		shown.Error = secrets.mask(e.Error)
	}
	return shown
}
