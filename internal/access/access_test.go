package access

import (
	"strings"
	"testing"
	"time"
)

var billing = Token{Identity: Identity{Name: "billing", Role: Producer}, Secret: "first secret"}

func TestOnlyAWholeSecretIdentifies(t *testing.T) {
	gate := NewGate(Methods{Tokens: []Token{billing, {Identity: Identity{Name: "desk", Role: Operator}, Secret: "second secret"}}})
	for secret, want := range map[string]string{"first secret": "billing", "second secret": "desk", "": "", "first": "", "first secret ": ""} {
		if identity, found := gate.Identify(secret); identity.Name != want || found != (want != "") {
			t.Errorf("%q is %+v, %v", secret, identity, found)
		}
	}
}

func TestASessionEndsWithItsTimeOrItsToken(t *testing.T) {
	gate, another := NewGate(Methods{Tokens: []Token{billing}}), NewGate(Methods{Tokens: []Token{billing}})
	live, _, _ := gate.BeginSession(billing.Secret, time.Now())
	expired, _, _ := gate.BeginSession(billing.Secret, time.Now().Add(-SessionLength))
	if identity, _ := another.ResumeSession(live); identity != billing.Identity || strings.Contains(live, billing.Secret) {
		t.Errorf("on another instance, %q is %+v", live, identity)
	}
	for _, session := range []string{expired, "9" + live, "", billing.Secret} {
		if _, found := gate.ResumeSession(session); found {
			t.Errorf("%q was taken", session)
		}
	}
	gate.Set(Methods{Tokens: []Token{{Identity: billing.Identity, Secret: "replaced"}}})
	if _, found := gate.ResumeSession(live); found {
		t.Error("the session outlived its token")
	}
	gate.Set(Methods{Tokens: []Token{billing}})
	if _, found := gate.ResumeSession(live); found {
		t.Error("the session came back with its token")
	}
	later, _, _ := gate.BeginSession(billing.Secret, time.Now().Add(time.Millisecond))
	if _, found := gate.ResumeSession(later); !found {
		t.Error("the token that came back can begin no session")
	}
}

func TestEndingASessionLeavesTheTokensOthers(t *testing.T) {
	gate := NewGate(Methods{Tokens: []Token{billing}})
	now := time.Now()
	ended, _, _ := gate.BeginSession(billing.Secret, now)
	other, _, _ := gate.BeginSession(billing.Secret, now)
	gate.EndSession(ended)
	gate.EndSession(other[:len(other)-1]) // anyone could send this much
	for session, want := range map[string]bool{ended: false, other: true} {
		if _, found := gate.ResumeSession(session); found != want {
			t.Errorf("%q was taken: %v", session, found)
		}
	}
}

func TestAFloodOfGuessesShutsOutOnlyShortSecrets(t *testing.T) {
	throttle, long := NewThrottle(), strings.Repeat("x", SafeLength)
	for range freeMistakes {
		if throttle.Active() {
			t.Fatal("a few mistakes are throttled")
		}
		throttle.NoteMistake()
	}
	if !throttle.Active() || !throttle.Admit(t.Context(), "short") {
		t.Errorf("active: %v; a lone try must only wait", throttle.Active())
	}
	for range throttlePlaces {
		throttle.places <- struct{}{}
	}
	if throttle.Admit(t.Context(), "short") || !throttle.Admit(t.Context(), long) {
		t.Error("with every place taken, only a long secret must be checked")
	}
}

func TestLoopbackIsKnownOnlyByNamesThatNobodyElseControls(t *testing.T) {
	for host, want := range map[string]bool{"127.0.0.1:80": true, "127.8.0.1": true, "[::1]:80": true, "[::1]": true, "LocalHost:1": true,
		":80": false, "0.0.0.0:80": false, "localhost.shop.test": false, "127.0.0.1.shop.test:80": false, "": false} {
		if IsLoopback(host) != want {
			t.Errorf("%q: want %v", host, want)
		}
	}
}

func TestAProvidersSessionsNeedTheirSignatureTheirTimeAndARole(t *testing.T) {
	provider := &Provider{Issuer: "https://login.example", ClientSecret: "secret", Roles: map[string]Role{"desk": Support, "staff": Viewer, "ops": Operator}}
	gate := NewGate(Methods{Provider: provider})
	for _, secret := range []string{"", provider.ClientSecret, provider.signer().Secret} {
		if who, found := gate.Identify(secret); found || gate.Open() {
			t.Errorf("%q is taken for %+v", secret, who)
		}
	}
	begin := func(from time.Time, groups ...string) string {
		return provider.BeginSession(Person{Name: "desk@example.com", Groups: groups}, from)
	}
	session := begin(time.Now(), "desk", "staff")
	parts, higher := strings.Split(session, "."), strings.Split(begin(time.Now(), "ops"), ".")
	parts[2] = higher[2]
	for written, want := range map[string]Role{session: Support, begin(time.Now(), "staff", "ops", "desk"): Operator, begin(time.Now(), "sales"): "",
		begin(time.Now().Add(-SessionLength), "ops"): "", strings.Join(parts, "."): ""} {
		if who, found := gate.ResumeSession(written); who.Role != want || found != (want != "") {
			t.Errorf("%s is %+v, %v, want %q", written, who, found, want)
		}
	}

	replaced := *provider
	replaced.ClientSecret = "another"
	gate.Set(Methods{Provider: &replaced})
	gate.Set(Methods{Provider: provider})
	if _, found := gate.ResumeSession(session); found {
		t.Error("a session outlasts a change of the client's secret")
	}
}
