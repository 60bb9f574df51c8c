package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redial-notifier/redial/internal/e2e/faults"
	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/internal/localstack"
	"github.com/redial-notifier/redial/internal/testproxy"
	"github.com/redial-notifier/redial/notifier/wire"
)

const fifteenDays = wire.Duration(15 * 24 * time.Hour)

// transcript is what a running command has printed so far.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (s *transcript) Write(printed []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(printed)
}

func (s *transcript) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

// ask runs a command until it asks its question. agree answers y, and returns what the command printed after that.
func ask(t *testing.T, r *rig.Redial, arguments ...string) (question string, agree func() string) {
	t.Helper()
	command, printed := r.Command(arguments...), &transcript{}
	command.Stdout, command.Stderr = printed, printed
	input, err := command.StdinPipe()
	rig.Check(t, err)
	rig.Check(t, command.Start())
	t.Cleanup(func() { _ = command.Process.Kill() })
	rig.Eventually(t, "the command asks", func() bool { return strings.Contains(printed.String(), "[y/N]") })
	question = printed.String()
	return question, func() string {
		fmt.Fprintln(input, "y")
		_ = command.Wait() // the tests judge by what it says
		return strings.TrimPrefix(printed.String(), question)
	}
}

// exhaust submits some notifications to a merchant that refuses them, under a ladder of one rung.
func exhaust(r *rig.Redial, count int, model wire.Notification) []string {
	ids := r.SendMany(count, model)
	for _, id := range ids {
		r.Reaches(id, wire.Exhausted)
	}
	return ids
}

func TestACancelChangesOnlyThoseThatItAskedAbout(t *testing.T) {
	r := start(t, ladder("1h"))
	model := wire.Notification{NotifyURL: "http://127.0.0.1:1/", Merchant: "42"}
	asked := r.SendMany(3, model)
	question, agree := ask(t, r, "cancel", "--state", "pending", "--merchant", "42")
	contains(t, question, "3 match")
	r.SendMany(20, model)
	contains(t, agree(), "3 matched, 3 changed")
	for _, id := range asked {
		r.Reaches(id, wire.Cancelled)
	}
	awaitCount(r, wire.Pending, 20)
}

func TestADiscardSparesOlderOnesThatWereExhaustedAfterItsCount(t *testing.T) {
	r := start(t, ladder("0s"))
	slow, quick := rig.NewMerchant(t, refuse), rig.NewMerchant(t, refuse)
	r.SetPaused(slow.Host, true)
	r.SendMany(3, wire.Notification{NotifyURL: slow.URL})
	counted := exhaust(r, 6, wire.Notification{NotifyURL: quick.URL})
	_, agree := ask(t, r, "dlq", "discard")

	r.SetPaused(slow.Host, false)
	r.Retry(counted[0]) // by a colleague; it is exhausted again, but no longer what was counted
	quick.Await(7)
	awaitCount(r, wire.Exhausted, 9)
	contains(t, agree(), "6 matched, 5 changed", "had changed since they were counted: 1")
	awaitCount(r, wire.Exhausted, 4)
	r.Reaches(counted[0], wire.Exhausted)
}

func TestAFilterValueThatIsNullOrEmptyIsRefusedHoweverItIsSpelled(t *testing.T) {
	r := start(t, ladder("1h"))
	id := r.Send(wire.Notification{NotifyURL: "http://127.0.0.1:1/", Merchant: "42"})
	for _, member := range []string{`"merchant":null`, `"Merchant":""`, `"MERCHANT" : null`, `"\u006derchant":""`, `"merchant":"7","Merchant":""`,
		`"host":null`, `"until":null`, `"reference":null`, `"attempted":null`} {
		for _, route := range []string{"POST /v1/cancel", "POST /v1/retry"} {
			call(t, r, route, `{"filter":{"state":"pending",`+member+`}}`).expect(t, http.StatusBadRequest, "is empty")
		}
	}
	call(t, r, "POST /v1/retry", `{"filter":{"state":"pending"},"Origin":""}`).expect(t, http.StatusBadRequest, "origin: is empty")
	call(t, r, "POST /v1/retry", `{"filter":{"state":"pending"},"dry_run":true,"notify_url":"http://127.0.0.1:1/","origin":null}`).expect(t, http.StatusOK)
	call(t, r, "POST /v1/notifications/"+id+"/retry", `{"notify_url":" "}`).expect(t, http.StatusBadRequest, "notify_url")
	call(t, r, "POST /v1/cancel", `{"filter":{"state":"pending","merchant":" "},"cursor":null}`).expect(t, http.StatusOK, `"matched":0`)
	contains(t, fail(t, r, "retry", "--state", "pending", "--origin", " ", "--yes"), "--origin: is empty")
	for _, route := range []string{"POST /v1/notifications//erase", "POST /v1/notifications//cancel", "POST /v1/hosts//pause", "DELETE /v1/merchants//portal"} {
		exchangeOnce(t, newRequest(t, r, route, "")).expect(t, http.StatusBadRequest, "is empty")
	}
	for _, route := range []string{"POST /v1/notifications/" + id + "/erase", "POST /v1/archive/adopt", "DELETE /v1/merchants/42/keys/key_1"} {
		call(t, r, route, `{"dry_run":true}`).expect(t, http.StatusBadRequest, "unknown field")
		call(t, r, route+"?if_revision=1", "").expect(t, http.StatusBadRequest, "query: ")
	}
	call(t, r, "POST /v1/erase?dry_run=true", `{"filter":{"merchant":"42"}}`).expect(t, http.StatusBadRequest, "query: ")
	if record := r.Reaches(id, wire.Pending); len(record.History) > 0 {
		t.Errorf("a refused request changed it: %+v", record.History)
	}
}

func TestBulkRetriesGoOldestFirst(t *testing.T) {
	r := start(t, ladder("0s"))
	merchant, want := rig.NewMerchant(t, refuse), []string{"payment-1", "refund-1", "payment-2", "refund-2"}
	for _, id := range want {
		r.Reaches(r.Send(wire.Notification{ID: id, NotifyURL: merchant.URL}), wire.Exhausted)
	}
	merchant.Answer(acknowledge)
	r.SetPaused(merchant.Host, true) // the order is judged by when each was retried, as requests in flight can pass each other
	expectOrder := func(how string) {
		t.Helper()
		var at []time.Time
		for _, id := range want {
			history := r.Reaches(id, wire.Pending).History
			at = append(at, history[len(history)-1].At)
		}
		if !slices.IsSortedFunc(at, time.Time.Compare) || !at[0].Before(at[3]) {
			t.Errorf("%s, they were retried at %v", how, at)
		}
	}
	run(t, r, "dlq", "replay", "--yes")
	expectOrder("by the command")

	pages := 0
	for request, more := (wire.Bulk{Query: wire.Query{Filter: wire.Filter{State: wire.Pending}, Limit: 1}}), true; more; more = request.Cursor != "" {
		page, err := r.API.RetryMany(t.Context(), request)
		rig.Check(t, err)
		request.Cursor, pages = page.NextCursor, pages+1
		r.Send(wire.Notification{NotifyURL: merchant.URL}) // which the walk must not follow
	}
	expectOrder("by pages with no pin")
	if pages != len(want) {
		t.Errorf("the walk took %d pages", pages)
	}
}

func TestTheQuestionCountsTheScheduledApartAndAFilterLeavesThemOut(t *testing.T) {
	r := start(t, ladder("0s", "12h"))
	merchant := rig.NewMerchant(t, refuse)
	for _, id := range r.SendMany(2, wire.Notification{NotifyURL: merchant.URL}) {
		awaitRung(r, id, 1)
	}
	r.SendMany(3, wire.Notification{NotifyURL: merchant.URL, Delay: fifteenDays})
	contains(t, fail(t, r, "retry", "--state", "pending", "--host", merchant.Host), "5 match", "Scheduled for later, and would be sent now: 3.")
	merchant.Answer(acknowledge)
	contains(t, run(t, r, "retry", "--state", "pending", "--scheduled", "exclude", "--yes"), "2 matched, 2 changed")
	awaitCount(r, wire.Delivered, 2)
	contains(t, run(t, r, "cancel", "--state", "pending", "--scheduled", "only", "--yes"), "3 matched, 3 changed")
}

func TestARetargetSaysWhatItDropsAndWhereTheyGo(t *testing.T) {
	r := start(t, ladder("0s"))
	old, moved := rig.NewMerchant(t, refuse), rig.NewMerchant(t, acknowledge)
	exhaust(r, 2, wire.Notification{NotifyURL: old.URL, Headers: map[string]string{"Authorization": "Bearer hunter2"}})
	both := exhaust(r, 2, wire.Notification{NotifyURL: "http://user:hunter2@" + old.Host + "/cb?sig=abc"})
	exhaust(r, 1, wire.Notification{NotifyURL: old.URL})

	alone, err := r.Command("retry", both[0], "--notify-url", moved.URL).CombinedOutput()
	rig.Check(t, err)
	contains(t, string(alone), "moved to "+moved.URL, "credentials were dropped", "query of its URL was dropped")
	question, agree := ask(t, r, "dlq", "replay", "--notify-url", "http://new:hunter3@"+moved.Host+"/new")
	contains(t, question, "4 match", "credentials in the URL or the headers, which will be dropped: 3.", "signed one, which will be dropped: 1.")
	answer := agree()
	contains(t, answer, "4 changed", "http://***@"+moved.Host+"/new")
	lacks(t, question+answer, "hunter")
}

var resumeFlag = regexp.MustCompile(`--resume (\S+)`)

// resume goes on with a run that has said how to.
func resume(t *testing.T, r *rig.Redial, said string, command ...string) string {
	t.Helper()
	found := resumeFlag.FindStringSubmatch(said)
	if found == nil {
		t.Fatalf("the run does not say how to go on:\n%s", said)
	}
	rig.Eventually(t, "redial is ready", r.Ready)
	return run(t, r, append(command, "--resume", found[1], "--yes")...)
}

func TestAReplayWhileRabbitMQIsFrozenHasATrueTallyAndResumesWithNoRepeat(t *testing.T) {
	t.Parallel()
	r, merchant := rig.New(t, ladder("0s")), rig.NewMerchant(t, refuse)
	link := testproxy.Start(t, localstack.Loopback(rig.Shared.RabbitMQ.Port))
	r.Env["REDIAL_RABBITMQ_URLS"] = "amqp://guest:guest@" + link.Address
	exhaust(r.Start(), 10, wire.Notification{NotifyURL: merchant.URL})
	merchant.Answer(acknowledge)
	_, agree := ask(t, r, "dlq", "replay")
	thaw := link.DropReplies()
	said := agree()
	status := r.Status("the status names RabbitMQ", func(s wire.Status) bool { return rig.Warns(s, "RabbitMQ is away", "Submissions") })
	thaw()
	contains(t, said, fmt.Sprintf("10 matched, %d changed", 10-status.Counts[wire.Exhausted]), "stopped early")
	for range 2 {
		contains(t, resume(t, r, said, "dlq", "replay"), "10 matched, 10 changed")
	}
	awaitCount(r, wire.Delivered, 10)
	faults.AwaitWorkers(t, r)
	if calls := len(merchant.Calls()); calls != 20 {
		t.Errorf("the replay made %d requests", calls-10)
	}
}

func TestARunWhoseRedisGoesSilentSaysThatItsTallyIsUnknownAndResumes(t *testing.T) {
	t.Parallel()
	r, link := rig.New(t, ladder("1h")), testproxy.Start(t, localstack.Loopback(rig.Shared.Redis.Port))
	r.Env["REDIAL_REDIS_URL"] = "redis://" + link.Address
	r.Start().SendMany(10, wire.Notification{NotifyURL: "http://127.0.0.1:1/"})
	_, agree := ask(t, r, "cancel", "--state", "pending")
	heal := link.DropReplies()
	said := agree()
	heal()
	contains(t, said, "How many were changed is not known")
	contains(t, resume(t, r, said, "cancel"), "10 matched, 10 changed")
}

func TestARunWhoseAnswerAProxyLosesStillReportsWhatItDid(t *testing.T) {
	r := start(t, ladder("0s"))
	merchant := rig.NewMerchant(t, acknowledge)
	r.SendMany(10, wire.Notification{NotifyURL: merchant.URL})
	awaitCount(r, wire.Delivered, 10)
	target, err := url.Parse(r.URL)
	rig.Check(t, err)
	var lose atomic.Bool
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.ModifyResponse = func(response *http.Response) error {
		if lose.Swap(false) {
			response.StatusCode = http.StatusGatewayTimeout
		}
		return nil
	}
	proxy := httptest.NewServer(forward)
	defer proxy.Close()
	_, agree := ask(t, r, "retry", "--state", "delivered", "--server", proxy.URL)
	lose.Store(true)
	contains(t, agree(), "504", "10 matched, 10 changed")
	merchant.Await(20)
}

func TestARunWhoseProxyGivesUpBeforeThePageIsDoneDoesNotPassItsTallyOffAsFinal(t *testing.T) {
	r := start(t, ladder("1h"))
	r.SendMany(10, wire.Notification{NotifyURL: "http://127.0.0.1:1/"})
	target, err := url.Parse(r.URL)
	rig.Check(t, err)
	late := make(chan string, 1)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		if !strings.Contains(string(body), "dry_run") {
			late <- string(body)
			w.WriteHeader(http.StatusGatewayTimeout)
			return
		}
		request.Body = io.NopCloser(bytes.NewReader(body))
		httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, request)
	}))
	defer proxy.Close()
	said := fail(t, r, "cancel", "--state", "pending", "--yes", "--server", proxy.URL)
	contains(t, said, "0 changed so far", "the final tally is not known")
	call(t, r, "POST /v1/cancel", <-late).expect(t, http.StatusOK)
	contains(t, resume(t, r, said, "cancel", "--dry-run"), "10 matched, 10 changed.")
}

func TestARunOfSeveralStatesSparesOneThatWasDeliveredAndTakesOneThatWasExhaustedMeanwhile(t *testing.T) {
	r := start(t, ladder("0s"))
	up, down := rig.NewMerchant(t, acknowledge), rig.NewMerchant(t, refuse)
	for id, merchant := range map[string]*rig.Merchant{"up": up, "down": down} {
		r.SetPaused(merchant.Host, true)
		r.Send(wire.Notification{ID: id, NotifyURL: merchant.URL})
	}
	_, agree := ask(t, r, "retry", "--state", "pending,delivered,exhausted")
	r.SetPaused(up.Host, false)
	r.SetPaused(down.Host, false)
	r.Reaches("up", wire.Delivered)
	r.Reaches("down", wire.Exhausted)
	contains(t, agree(), "2 matched, 1 changed")
	down.Await(2)
}

func TestTwoInstancesThatWalkOnePinAtOnceChangeEachOnceAndAgreeOnTheTally(t *testing.T) {
	one := start(t, ladder("0s"))
	two, merchant := one.Sibling(ladder("0s")).Start(), rig.NewMerchant(t, refuse)
	const count, request = 150, `{"pin":"incident-7","filter":{"state":"exhausted"},"limit":40`
	exhaust(one, count, wire.Notification{NotifyURL: merchant.URL})
	call(t, one, "POST /v1/retry", request+"}").expect(t, http.StatusConflict, "no such count")
	call(t, one, "POST /v1/retry", request+`,"dry_run":true}`).expect(t, http.StatusOK, `"counted":true`, `"left":150`)
	call(t, two, "POST /v1/cancel", request+"}").expect(t, http.StatusConflict, "another action")
	call(t, two, "POST /v1/retry", request+`,"origin":"http://127.0.0.1:1"}`).expect(t, http.StatusConflict, "another action")

	var walkers sync.WaitGroup
	var changed atomic.Int32
	for _, r := range []*rig.Redial{one, two, one} {
		walkers.Go(func() {
			for finished := false; !finished; {
				page, err := r.API.RetryMany(t.Context(), wire.Bulk{Pin: "incident-7", Query: wire.Query{Limit: 40}})
				changed.Add(int32(page.Changed))
				finished = page.Run.Finished() || err != nil
				if err != nil || finished && (page.Run.Changed != count || page.Run.Skipped != 0) {
					t.Errorf("%+v: %v", page.Run, err)
				}
			}
		})
	}
	walkers.Wait()
	merchant.Await(2 * count)
	awaitCount(one, wire.Exhausted, count) // so the filter matches them all again
	call(t, two, "POST /v1/retry", request+"}").expect(t, http.StatusOK, `"matched":0,"changed":0`, `"left":0,"changed":150`)
	faults.AwaitWorkers(t, one)
	if changed.Load() != count || len(merchant.Calls()) != 2*count {
		t.Errorf("%d were changed, and the merchant had %d requests", changed.Load(), len(merchant.Calls()))
	}
}

func TestAnActionOnARevisionIsMadeOnce(t *testing.T) {
	r := start(t, ladder("0s"))
	merchant := rig.NewMerchant(t, refuse)
	shown := r.Reaches(r.Send(wire.Notification{ID: "a", NotifyURL: merchant.URL}), wire.Exhausted)
	merchant.Answer(acknowledge)
	var presses sync.WaitGroup
	var done atomic.Int32
	for range 8 {
		presses.Go(func() {
			if call(t, r, "POST /v1/notifications/a/retry?if_revision="+shown.Revision, "").status == http.StatusOK {
				done.Add(1)
			}
		})
	}
	presses.Wait()
	r.Reaches("a", wire.Delivered)
	call(t, r, "POST /v1/notifications/a/retry?if_revision="+shown.Revision, "").expect(t, http.StatusConflict, "is delivered now")
	call(t, r, "POST /v1/notifications/a/cancel?if_revision="+shown.Revision, "").expect(t, http.StatusConflict, "has changed")
	call(t, r, "POST /v1/notifications/a/retry?if_revision=", "").expect(t, http.StatusBadRequest, "if_revision: is empty")
	faults.AwaitWorkers(t, r)
	if done.Load() != 1 || len(merchant.Calls()) != 2 {
		t.Errorf("%d presses were taken, and the merchant had %d requests", done.Load(), len(merchant.Calls()))
	}
}

func TestAnExportKeepsTheScheduleIfAsked(t *testing.T) {
	r := start(t, ladder("0s"))
	merchant := rig.NewMerchant(t, acknowledge)
	due := map[string]time.Time{}
	for _, n := range []wire.Notification{{ID: "delayed", Delay: fifteenDays}, {ID: "cancelled", DeliverAt: time.Now().Add(48 * time.Hour)}} {
		n.NotifyURL = merchant.URL
		due[n.ID] = r.Reaches(r.Send(n), wire.Pending).NextAttemptAt
	}
	r.Cancel("cancelled")
	lacks(t, run(t, r, "export", "--state", "pending,cancelled"), "deliver_at", `"delay"`)

	elsewhere := rig.New(t, ladder("0s")).Start()
	elsewhere.Write("exported.jsonl", run(t, r, "export", "--state", "pending,cancelled", "--keep-schedule"))
	contains(t, run(t, elsewhere, "send", "--file", "exported.jsonl"), "2 accepted")
	for id, want := range due {
		if got := elsewhere.Reaches(id, wire.Pending).NextAttemptAt; got.Sub(want).Abs() > 5*ms {
			t.Errorf("%s is due at %v, want %v", id, got, want)
		}
	}
}
