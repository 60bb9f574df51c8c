package settings

import (
	"strings"
	"testing"
	"time"

	"github.com/redial-notifier/redial/internal/webhook"
	"github.com/redial-notifier/redial/store"
)

func TestABrokenKeyHoldsOnlyItsOwnMerchant(t *testing.T) {
	good, _, err := webhook.GenerateKey(webhook.SchemeStandard)
	if err != nil {
		t.Fatal(err)
	}
	keys, warnings, err := ParseKeys(KeyFiles{Scheme: webhook.SchemeStandard, ByMerchant: map[string]string{"good": good, "broken": "whsec_!secret!"}})
	if err != nil || len(warnings) != 1 || !strings.Contains(warnings[0], `"broken"`) || strings.Contains(warnings[0], "secret!") {
		t.Fatalf("%q, %v", warnings, err)
	}
	s := &Settings{Profiles: map[string]*Profile{"shop": {Keys: keys}, "plain": {}}}
	for group, want := range map[store.Group]string{
		"shop/good": "", "shop/broken": store.HoldKey, "shop/absent": store.HoldKey, "plain/any": "",
		"gone": store.HoldProfile, "gone/good": store.HoldProfile, "shop": "",
	} {
		if got := s.Lacking(group, nil); got != want {
			t.Errorf("%s lacks %q, want %q", group, got, want)
		}
	}
}

func TestAWaitIsOnlyEverLengthenedAndOnlyWithinItsBounds(t *testing.T) {
	profile := &Profile{Jitter: 0.5, RetryAfterMax: time.Hour}
	for range 100 {
		if wait := profile.Lengthen(time.Minute, time.Second); wait < time.Minute || wait > 90*time.Second || wait%time.Millisecond != 0 {
			t.Fatalf("with jitter: %v", wait)
		}
	}
	if wait := profile.Lengthen(time.Minute, 48*time.Hour); wait != time.Hour {
		t.Errorf("with a long Retry-After: %v", wait)
	}
}

func TestOnlyAResultOutlastsItsLadderAndAStopStatus(t *testing.T) {
	profile := &Profile{Ladder: []time.Duration{0, time.Minute, 0}}
	for name, c := range map[string]struct{ got, want NextRung }{
		"a rung is left":          {profile.NextRung("shop", 0, true), NextRung{Wait: time.Minute, Stops: true}},
		"the last rung":           {profile.NextRung("shop", 2, false), NextRung{IsLast: true}},
		"beyond a shorter ladder": {profile.NextRung("shop", 7, false), NextRung{IsLast: true}},
		"a result":                {profile.NextRung(store.ResultsOwner, 0, true), NextRung{Wait: time.Minute}},
		"a result's last rung":    {profile.NextRung(store.ResultsOwner, 2, true), NextRung{Wait: shortestRepeat, IsSame: true}},
	} {
		if c.got != c.want {
			t.Errorf("%s: %+v, want %+v", name, c.got, c.want)
		}
	}
}
