package desk

import (
	"slices"
	"strings"

	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
)

// forMerchant returns what a merchant may know of its own record. It lists what is kept, so a new field stays hidden until it is added.
// Left out is all that tells of the provider's people, profiles and network, or of other merchants: a predecessor may be one of theirs,
// and a host that is busy or paused may be shared with them. headers are the notification's, unmasked.
func forMerchant(r wire.Record, headers map[string]string) wire.Record {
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
	secrets := secretsIn(headers)
	for _, event := range r.History {
		if event.Action == "" {
			shown.History = append(shown.History, attemptForMerchant(event, secrets))
		}
	}
	return shown
}

// mayResend keeps a merchant from getting what the provider has withdrawn, or has not sent yet.
func mayResend(r wire.Record) bool {
	isUntried := r.State == wire.Pending && r.Attempts == 0
	return r.State != wire.Cancelled && !isUntried && r.ErasedAt.IsZero() && r.NotifyURL != ""
}

// aboutTheMerchant are the outcomes whose errors speak of the merchant's server. The others' may name the provider's own addresses.
var aboutTheMerchant = []wire.Outcome{wire.OutcomeStatus, wire.OutcomeNotAcknowledged, wire.OutcomeTimeout, wire.OutcomeConnect, wire.OutcomeTLS}

func attemptForMerchant(e wire.Event, secrets secrets) wire.Event {
	shown := wire.Event{Number: e.Number, At: e.At, URL: e.URL, DurationMS: e.DurationMS, Status: e.Status, Outcome: e.Outcome, Trigger: e.Trigger,
		Reply: secrets.mask(e.Reply), ReplyBase64: []byte(secrets.mask(string(e.ReplyBase64))), ReplyCut: e.ReplyCut}
	if slices.Contains(aboutTheMerchant, e.Outcome) {
		shown.Error = secrets.mask(e.Error)
	}
	return shown
}

// secrets are the values of the producer's secret headers. A server's error page may repeat the request's headers,
// cut short or escaped, so any piece of one is masked, and not only the whole.
type secrets []string

const (
	pieceBytes = 8
	// shortestSecret keeps a value such as "1" from masking half a reply.
	shortestSecret = 4
)

func secretsIn(headers map[string]string) (values secrets) {
	for name, value := range headers {
		if wire.IsCredential(name) && len(value) >= shortestSecret {
			values = append(values, value)
		}
	}
	return values
}

func (s secrets) mask(text string) string {
	isSecret := make([]bool, len(text))
	for _, secret := range s {
		size := min(len(secret), pieceBytes)
		for start := 0; start+size <= len(text); start++ {
			if strings.Contains(secret, text[start:start+size]) {
				for i := range size {
					isSecret[start+i] = true
				}
			}
		}
	}
	var masked strings.Builder
	for i := range len(text) {
		if !isSecret[i] {
			masked.WriteByte(text[i])
		} else if i == 0 || !isSecret[i-1] {
			masked.WriteString(wire.Mask)
		}
	}
	return masked.String()
}
