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
		if got := s.Lacking(group); got != want {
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
