package desk

import (
	"testing"
	"time"

	"github.com/redial-notifier/redial/notifier/internal/enginetest"
	"github.com/redial-notifier/redial/notifier/internal/stored"
	"github.com/redial-notifier/redial/notifier/wire"
)

func TestAnErrorThatMayNameTheProvidersNetworkIsKeptFromTheMerchant(t *testing.T) {
	shown := attemptsForMerchant([]wire.Event{
		{Outcome: wire.OutcomeBlocked, Error: "db.internal is a private address"},
		{Outcome: wire.OutcomeDNS, Error: "could not look up proxy.internal"},
		{Action: "retry", By: "on-call"},
		{Outcome: wire.OutcomeTLS, Error: "the certificate expired", RemoteIP: "127.0.0.1"},
	}, &secrets{})
	enginetest.Equal(t, "the attempts", shown, []wire.Event{
		{Outcome: wire.OutcomeTLS, Error: "the certificate expired"}, {Outcome: wire.OutcomeDNS}, {Outcome: wire.OutcomeBlocked}})
	enginetest.Equal(t, "the record", forMerchant(wire.Record{LastError: "a private address", Held: "busy"}), wire.Record{})
}

func TestASecretHeaderIsMaskedInAReplyEvenWhenCutOrEscaped(t *testing.T) {
	secrets := secretsIn(stored.Entry{Notification: wire.Notification{Headers: map[string]string{
		"Authorization": "Bearer abcdefghij/klmnopqrstuv", "X-Token": "pin42", "X-Session": "1", "X-Event": "payment.succeeded"}}})
	for reply, want := range map[string]string{
		"got Bearer abcdefghij/klmnopqrstuv.": "got ***.",
		`{"a":"abcdefghij\/klmnopqrstuv"}`:    `{"a":"***\***"}`,
		"token=abcdefghi":                     "token=***",
		"pin42 1 payment.succeeded 失败":        "*** 1 payment.succeeded 失败",
	} {
		enginetest.Equal(t, reply, secrets.mask(reply), want)
	}
}

// Such an attempt is recorded after the retarget, but was sent with the secrets that the retarget dropped.
func TestTheReplyToAnAttemptThatWasInFlightDuringARetargetIsWithheld(t *testing.T) {
	retargeted := time.Now()
	shown := attemptsForMerchant([]wire.Event{
		{At: retargeted, Action: actionRetarget},
		{At: retargeted.Add(-time.Second), Reply: "you sent Bearer old"},
		{At: retargeted.Add(time.Second), Reply: "from the new host"},
	}, &secrets{})
	enginetest.Equal(t, "the replies", []string{shown[0].Reply, shown[1].Reply}, []string{"from the new host", ""})
}
