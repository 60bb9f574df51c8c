package settings

import (
	"math/rand/v2"
	"time"

	"github.com/redial-notifier/redial/internal/webhook"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
	"github.com/redial-notifier/redial/tiers"
)

// Profile is how a class of notifications is sent and retried.
type Profile struct {
	Ladder        tiers.Ladder
	Timeout       time.Duration
	ContentType   string
	UserAgent     string
	Jitter        float64
	RetryAfterMax time.Duration
	HTTPSOnly     bool
	Keys          Keys
	Sender        *webhook.Sender
}

// shortestRepeat keeps a result that repeats its last rung from spinning, if that rung has no wait.
const shortestRepeat = time.Second

// NextRung is what follows an attempt, if that has failed.
type NextRung struct {
	Wait   time.Duration
	IsLast bool // the ladder has no further rung
	IsSame bool // the last rung is repeated
	Stops  bool // the merchant has asked for no more attempts, and is obeyed
}

// NextRung takes the notification's owner and rung, and whether the reply had one of the profile's stop statuses.
// A result is never given up: it repeats its last rung.
func (p *Profile) NextRung(owner string, rung int, isAskedToStop bool) NextRung {
	isResult, last := owner == store.ResultsOwner, len(p.Ladder)-1
	switch {
	case rung < last:
		return NextRung{Wait: p.Ladder[rung+1], Stops: isAskedToStop && !isResult}
	case isResult:
		return NextRung{Wait: max(p.Ladder[last], shortestRepeat), IsSame: true}
	}
	return NextRung{IsLast: true, Stops: isAskedToStop}
}

// Lengthen applies jitter and the merchant's Retry-After to a rung's wait. Neither can shorten it.
func (p *Profile) Lengthen(rung, retryAfter time.Duration) time.Duration {
	jittered := rung + time.Duration(rand.Float64()*p.Jitter*float64(rung))
	return RoundUp(max(jittered, min(retryAfter, p.RetryAfterMax)))
}

// RoundUp makes a wait a whole number of milliseconds, which is what both stores count in.
func RoundUp(wait time.Duration) time.Duration {
	return (wait + time.Millisecond - 1).Truncate(time.Millisecond)
}

// Allows refuses a target that the profile may not call.
func (p *Profile) Allows(target wire.Target) error {
	if p.HTTPSOnly && target.Scheme != "https" {
		return &wire.InvalidError{Field: "notify_url", Reason: "must be https, as its profile sets https_only"}
	}
	return nil
}
