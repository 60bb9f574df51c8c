package e2e

import (
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/redial-notifier/redial/internal/e2e/faults"
	"github.com/redial-notifier/redial/internal/e2e/rig"
)

const (
	deskSecret  = "the-secret-of-the-desk"
	spareSecret = "the-secret-that-is-spare"
	deskToken   = `{ name = "desk", role = "operator", token_file = "desk.token" }`
	spareToken  = `{ name = "spare", role = "operator", token_file = "spare.token" }`
	bothTokens  = "tokens = [" + deskToken + ", " + spareToken + "]"
)

func startWithTokens(r *rig.Redial) *rig.Redial {
	r.Write("desk.token", deskSecret)
	r.Write("spare.token", spareSecret)
	return r.Start()
}

// signIn returns the header that carries a new session of the desk.
func signIn(t *testing.T, r *rig.Redial) string {
	t.Helper()
	response, err := http.DefaultTransport.RoundTrip(newRequest(t, r, "POST /sign-in", "token="+deskSecret, asForm))
	rig.Check(t, err)
	rig.Check(t, response.Body.Close())
	cookie, _, _ := strings.Cut(response.Header.Get("Set-Cookie"), ";")
	return "Cookie: " + cookie
}

func expectSession(t *testing.T, when, cookie string, want bool, instances ...*rig.Redial) {
	t.Helper()
	for i, r := range instances {
		if got := strings.Contains(call(t, r, "GET /hosts", "", cookie).body, "Sign out"); got != want {
			t.Errorf("%s, instance %d takes the session: %v", when, i+1, got)
		}
	}
}

func TestSigningOutEndsTheSessionOnEveryInstanceWhateverBecomesOfRedis(t *testing.T) {
	t.Parallel()
	one, redis := rig.New(t, bothTokens), faults.StartRedis(t)
	one.Env["REDIAL_REDIS_URL"] = redis.URL()
	two := startWithTokens(startWithTokens(one).Sibling(bothTokens))
	ended := signIn(t, one)
	other := signIn(t, one)
	expectSession(t, "at first", ended, true, one, two)
	call(t, one, "POST /sign-out", "", ended)
	expectSession(t, "after signing out", ended, false, two, one)
	call(t, two, "POST /hosts/pause", "host=shop.test", ended, asForm).expect(t, http.StatusUnauthorized)

	redis.Stop()
	expectSession(t, "without Redis", ended, false, one, two)
	expectSession(t, "without Redis", other, true, one, two)
	startedMeanwhile := one.Sibling(bothTokens)
	startedMeanwhile.Write("desk.token", deskSecret)
	startedMeanwhile.Write("spare.token", spareSecret)
	expectSession(t, "on an instance that has never reached Redis", ended, false, startedMeanwhile.Launch())
	during := signIn(t, two)
	call(t, two, "POST /sign-out", "", during).expect(t, http.StatusOK, "once Redis is back")

	rig.Check(t, redis.Restart(t.Context()))
	client := faults.Client(t, redis)
	rig.Check(t, client.FlushAll(t.Context()).Err())
	rig.Eventually(t, "Redis has the list again", func() bool { return client.ZCard(t.Context(), one.Key("ended-sessions")).Val() == 2 })
	three := startWithTokens(one.Sibling(bothTokens))
	expectSession(t, "after Redis was emptied", ended, false, three)
	expectSession(t, "after Redis was emptied", during, false, three)
	expectSession(t, "after Redis was emptied", other, true, three)
}

func TestASessionEndsForGoodWhenItsTokenLeavesTheConfig(t *testing.T) {
	t.Parallel()
	r := startWithTokens(rig.New(t, bothTokens))
	cookie := signIn(t, r)
	r.Reload("config.toml", "tokens = ["+spareToken+"]")
	expectSession(t, "without its token", cookie, false, r)
	r.Reload("config.toml", bothTokens)
	expectSession(t, "with its token back", cookie, false, r)
	cookie = signIn(t, r)
	expectSession(t, "after signing in again", cookie, true, r)
}

func TestGuessesAreThrottledAndTheRealOperatorStillGetsIn(t *testing.T) {
	t.Parallel()
	r := startWithTokens(rig.New(t, bothTokens))
	for range 5 {
		call(t, r, "POST /sign-in", "token=guess", asForm).expect(t, http.StatusUnauthorized)
	}
	var guessers sync.WaitGroup
	throttled := make(chan reply, 40)
	for range cap(throttled) {
		guessers.Go(func() {
			if answer := call(t, r, "POST /sign-in", "token=guess", asForm); answer.status == http.StatusTooManyRequests {
				throttled <- answer
			}
		})
	}
	cookie := signIn(t, r)
	expectSession(t, "amid the guesses", cookie, true, r)
	guessers.Wait()
	if len(throttled) < 30 || (<-throttled).header.Get("Retry-After") == "" { // a slow machine earns a few more free mistakes
		t.Errorf("%d guesses were throttled", len(throttled))
	}
}
