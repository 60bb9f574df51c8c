package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/internal/localstack"
	"github.com/redial-notifier/redial/notifier/wire"
)

// bareClient speaks HTTP by hand, so that it can stop anywhere, and reads nothing until it is asked to.
type bareClient struct {
	net.Conn
	t *testing.T
}

func dialBare(t *testing.T, r *rig.Redial) bareClient {
	t.Helper()
	conn, err := net.DialTimeout("tcp", r.Env["REDIAL_HTTP_LISTEN"], rig.Patience)
	rig.Check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	rig.Check(t, conn.SetDeadline(time.Now().Add(rig.Patience)))
	return bareClient{conn, t}
}

func (c bareClient) send(text string) bareClient {
	c.t.Helper()
	_, err := io.WriteString(c, text)
	rig.Check(c.t, err)
	return c
}

func (c bareClient) reply() reply {
	c.t.Helper()
	response, err := http.ReadResponse(bufio.NewReader(c), nil)
	rig.Check(c.t, err)
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	rig.Check(c.t, err)
	return reply{status: response.StatusCode, header: response.Header, body: string(body)}
}

// postHead is the start of a request whose body has this length.
func postHead(path string, length int) string {
	return fmt.Sprintf("POST %s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n", path, length)
}

// scheduled is a notification with a body of this size, which is not sent during a test.
func scheduled(id string, size int) string {
	return fmt.Sprintf(`{"id":%q,"notify_url":"http://127.0.0.1:1/","delay":"1h","body":%q}`, id, strings.Repeat("x", size))
}

// paddedBatch is a valid batch of one that is this long, and so costs the API much and the stores little.
func paddedBatch(id string, length int) string {
	batch := `{"notifications":[` + scheduled(id, 1) + `]}`
	return strings.Repeat(" ", length-len(batch)) + batch
}

// startWithOpenFiles starts an instance through a script that first lowers its limit of descriptors.
func startWithOpenFiles(t *testing.T, limit int, config string) *rig.Redial {
	t.Helper()
	t.Parallel()
	r := rig.New(t, config)
	r.Write("limited.sh", fmt.Sprintf("ulimit -n %d && exec %q serve\n", limit, r.Binary))
	serve := r.Command()
	serve.Path, serve.Args = "/bin/sh", []string{"sh", "limited.sh"}
	var err error
	r.Process, err = localstack.Spawn(serve, r.Dir+"/log")
	rig.Check(t, err)
	rig.Eventually(t, "redial is ready", r.Ready)
	return r
}

func TestIdleClientsTakeNoDescriptorFromAttemptsAndLockNobodyOut(t *testing.T) {
	const limit = 512
	r := startWithOpenFiles(t, limit, "[delivery]\nconcurrency = 32\n"+ladder("0s"))
	lacks(t, r.Log(), "open files")
	merchant := rig.NewMerchant(t, func(w http.ResponseWriter, _ *http.Request, _ rig.Call) {
		w.Header().Set("Connection", "close") // so that each attempt needs a new descriptor
	})
	ids := sendMany(t, r, 50, wire.Notification{NotifyURL: merchant.URL, Delay: wire.Duration(3 * time.Second)})
	for _, stopsAfter := range []string{
		"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n", "", "GET /hea", postHead("/v1/notifications", 1<<20) + "{",
	} {
		for range limit / 2 {
			dialBare(t, r).send(stopsAfter)
		}
	}
	// The server's own timeouts, of a minute or two, must not be what lets these in.
	newcomer := func() bareClient {
		client := dialBare(t, r)
		rig.Check(t, client.SetDeadline(time.Now().Add(40*time.Second)))
		return client
	}
	for _, call := range merchant.Await(len(ids)) {
		if call.Attempt != 1 {
			t.Errorf("%s arrived only with attempt %d", call.ID, call.Attempt)
		}
	}
	newcomer().send("GET /readyz HTTP/1.1\r\nHost: localhost\r\n\r\n").reply().expect(t, http.StatusOK)
	document := scheduled("newcomer", 1000)
	newcomer().send(postHead("/v1/notifications", len(document))+document).reply().expect(t, http.StatusAccepted)
	lacks(t, r.Log(), "too many open files", "short of file descriptors")
}

func TestKeptAliveConnectionsOfManyProfilesStayWithinTheDescriptors(t *testing.T) {
	const profiles, hosts = 12, 30 // a connection for each pair would pass the limit
	config := "[delivery]\nconcurrency = 16\n"
	for profile := range profiles {
		config += fmt.Sprintf("[profiles.p%d]\nladder = [\"0s\"]\n", profile)
	}
	r := startWithOpenFiles(t, 300, config)
	for range hosts {
		merchant := rig.NewMerchant(t, acknowledge)
		for profile := range profiles {
			r.Send(wire.Notification{NotifyURL: merchant.URL, Profile: fmt.Sprint("p", profile)})
		}
	}
	status := r.Status("none is pending", func(s wire.Status) bool { return s.Counts[wire.Pending] == 0 })
	if status.Counts[wire.Delivered] != profiles*hosts {
		t.Errorf("the counts are %v, want all %d delivered", status.Counts, profiles*hosts)
	}
	lacks(t, r.Log(), "too many open files", "short of file descriptors")
}

func TestTooLowALimitOfDescriptorsIsWarnedOfAtTheStart(t *testing.T) {
	r := startWithOpenFiles(t, 1024, "")
	contains(t, r.Log(), "the limit of 1024 open files is too low for a delivery.concurrency of 512", "at least 2176")
}

func TestUploadsThatDeclareMuchAndSendLittleLeaveTheBudgetToOthers(t *testing.T) {
	r := start(t, "")
	var stalled []bareClient
	for range 300 {
		stalled = append(stalled, dialBare(t, r).send(postHead("/v1/notifications/batch", 1<<20)+" "))
	}
	call(t, r, "POST /v1/notifications/batch", paddedBatch("large", 16<<20)).expect(t, http.StatusOK, `"status":202`)
	// They held nothing, so nothing was gained by cutting them off.
	stalled[0].send(paddedBatch("late", 1<<20)[1:]).reply().expect(t, http.StatusOK, `"status":202`)
}

func TestSomeOfManyLargeBatchesGetThroughAndTheRestSeeTheir503(t *testing.T) {
	for _, framing := range []string{"declared", "chunked"} {
		t.Run(framing, func(t *testing.T) {
			r := start(t, "")
			batch := paddedBatch("large", 16_000_000)
			request := postHead("/v1/notifications/batch", len(batch)) + batch
			if framing == "chunked" {
				request = fmt.Sprintf("POST /v1/notifications/batch HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n"+
					"%x\r\n%s\r\n0\r\n\r\n", len(batch), batch)
			}
			// All are under way before any is complete, and none reads before it has sent everything.
			clients, allButTheEnd := make([]bareClient, 12), len(request)-100
			var uploads sync.WaitGroup
			for i := range clients {
				clients[i] = dialBare(t, r)
				uploads.Go(func() {
					if _, err := io.WriteString(clients[i], request[:allButTheEnd]); err != nil {
						t.Errorf("an upload was cut: %v", err)
					}
				})
			}
			uploads.Wait()
			statuses := map[int]int{}
			for _, client := range clients {
				got := client.send(request[allButTheEnd:]).reply()
				statuses[got.status]++
				if got.status != http.StatusOK {
					contains(t, got.expect(t, http.StatusServiceUnavailable, "limits.bytes_in_hand").header.Get("Retry-After"), "1")
				}
			}
			if statuses[http.StatusOK] == 0 || statuses[http.StatusOK] > 2 {
				t.Errorf("the answers were %v, want 200 for the one or two that fit the budget", statuses)
			}
		})
	}
}

const smallestBudget = "[limits]\nbytes_in_hand = 12582912\n" // of which the API has 4 MiB

func TestStalledUploadsAndFormsGiveWayToOtherRequests(t *testing.T) {
	r := start(t, smallestBudget)
	const formBytes = 60 << 10
	var stalled []bareClient
	for range 100 {
		stalled = append(stalled, dialBare(t, r).send(postHead("/sign-in", formBytes)+strings.Repeat("x", formBytes-1)))
	}
	call(t, r, "POST /v1/notifications", scheduled("small", 1000)).expect(t, http.StatusAccepted)
	_, err := r.API.Send(t.Context(), wire.Notification{NotifyURL: "http://127.0.0.1:1/", Delay: wire.Duration(time.Hour), Body: strings.Repeat("x", 1<<20)})
	rig.Check(t, err)
	refused := 0
	for _, client := range stalled {
		if client.send("x").reply().status == http.StatusServiceUnavailable {
			refused++
		}
	}
	if fit := (4 << 20) / formBytes; refused < len(stalled)-fit {
		t.Errorf("%d of %d stalled forms got 503, but only %d fit the budget", refused, len(stalled), fit)
	}
}

func TestChunkedUploadThatWasCutOffCanSendTheRestAndSeeIts503(t *testing.T) {
	r := start(t, "")
	// Each chunk is more than the kernel's buffers take, so it can be sent only if the server reads it.
	chunk := fmt.Sprintf("%x\r\n%s\r\n", 14_000_000, strings.Repeat(" ", 14_000_000))
	stalled := dialBare(t, r).send("POST /v1/notifications/batch HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n" + chunk)
	rig.Eventually(t, "another large batch has taken its room", func() bool {
		return call(t, r, "POST /v1/notifications/batch", paddedBatch("other", 16_000_000)).status == http.StatusOK
	})
	stalled.send(chunk+"0\r\n\r\n").reply().expect(t, http.StatusServiceUnavailable, "limits.bytes_in_hand")
}

func TestStalledLongHeadersGiveWayToOtherRequests(t *testing.T) {
	r := start(t, smallestBudget)
	head := "GET /healthz HTTP/1.1\r\nHost: localhost\r\nCookie: " + strings.Repeat("x", 60<<10)
	dialBare(t, r).send(head+"\r\n\r\n").reply().expect(t, http.StatusOK)
	var stalled []bareClient
	for range 20 {
		stalled = append(stalled, dialBare(t, r).send(head))
	}
	// Some are closed for room, and sooner than by the server's timeout for headers, which is 10 s.
	closed := make(chan bool, len(stalled))
	for _, client := range stalled {
		go func() {
			_, _ = client.Read(make([]byte, 1))
			closed <- true
		}()
	}
	select {
	case <-closed:
	case <-time.After(8 * time.Second):
		t.Error("all the long headers were kept, past the budget")
	}
	_, err := r.API.Status(t.Context())
	rig.Check(t, err)
}

func TestReadersThatStallAreCutOffWhenOthersNeedTheirRoom(t *testing.T) {
	r := start(t, smallestBudget+"body_bytes = 7340032\n")
	// JSON spells each of these bytes with six, so the answer is more than the kernel's buffers take.
	id := r.Send(wire.Notification{NotifyURL: "http://127.0.0.1:1/", Delay: wire.Duration(time.Hour), Body: strings.Repeat("\x01", 2<<20)})
	stalled := dialBare(t, r).send("GET /v1/notifications/" + id + " HTTP/1.1\r\nHost: localhost\r\n\r\n")
	response, err := http.ReadResponse(bufio.NewReader(stalled), nil)
	rig.Check(t, err)
	defer func() { _ = response.Body.Close() }()

	// This answer is past the whole budget too, and it reports a change that took effect.
	cancelled, err := r.API.Cancel(t.Context(), id)
	rig.Check(t, err)
	if cancelled.State != wire.Cancelled || len(cancelled.Body) != 2<<20 {
		t.Errorf("the record is %s, with a body of %d bytes", cancelled.State, len(cancelled.Body))
	}
	if count, err := io.Copy(io.Discard, response.Body); err == nil {
		t.Errorf("the stalled reader's %d bytes were kept for it", count)
	}
}

func TestBatchesOfAHundredOver64ConnectionsAreNeverRefused(t *testing.T) {
	r := start(t, "")
	// The profile does not exist, so each is parsed and answered without the stores, whose speed is not this test's subject.
	document := strings.Replace(scheduled("a", 1024), `"delay"`, `"profile":"absent","delay"`, 1)
	batch := `{"notifications":[` + strings.Repeat(document+",", 99) + document + `]}`
	request := postHead("/v1/notifications/batch", len(batch)) + batch
	var clients []bareClient
	for range 64 {
		clients = append(clients, dialBare(t, r).send(request[:len(request)-1]))
	}
	for _, client := range clients {
		client.send(request[len(request)-1:]).reply().expect(t, http.StatusOK, `"status":400`)
	}
}

func TestSendFileWorksUnderTheSmallestBudget(t *testing.T) {
	r := start(t, smallestBudget)
	var lines []string
	for i := range 12 {
		lines = append(lines, scheduled(fmt.Sprint("line-", i), 500<<10))
	}
	r.Write("large.jsonl", strings.Join(lines, "\n"))
	contains(t, run(t, r, "send", "--file", "large.jsonl"), "12 accepted")
	call(t, r, "POST /v1/notifications/batch", paddedBatch("past-the-budget", 16<<20)).expect(t, http.StatusOK, `"status":202`)
}

func TestStopWaitsForASlowAcceptanceButNotForAStalledClient(t *testing.T) {
	t.Parallel()
	redis, err := localstack.StartRedis(t.Context(), t.TempDir())
	rig.Check(t, err)
	t.Cleanup(redis.Kill)
	r := rig.New(t, "")
	r.Env["REDIAL_REDIS_URL"] = redis.URL()
	r.Start()
	document := scheduled("in-flight", 10)
	head := strings.Replace(postHead("/v1/notifications", len(document)), "Host:", "Expect: 100-continue\r\nHost:", 1)
	producer, stalled := dialBare(t, r).send(head), dialBare(t, r).send(head)
	producer.reply().expect(t, http.StatusContinue)
	stalled.reply().expect(t, http.StatusContinue)

	r.Signal(syscall.SIGTERM)
	rig.Eventually(t, "the stop has begun", func() bool { return strings.Contains(r.Log(), "stopping") })
	// The acceptance begins within the 5 s that a stop gives to clients, and Redis keeps it waiting until they are over.
	time.Sleep(3 * time.Second)
	redis.Signal(syscall.SIGSTOP)
	producer.send(document)
	if _, err := io.Copy(io.Discard, stalled); err != nil {
		t.Errorf("the stalled client was not closed: %v", err)
	}
	redis.Signal(syscall.SIGCONT)
	// On a busy machine the acceptance's own wait for Redis may end first. That is an answer too.
	if got := producer.reply(); got.status != http.StatusAccepted {
		got.expect(t, http.StatusServiceUnavailable, "Redis")
	}
	if status := r.Wait(); status != 0 {
		t.Errorf("redial exited with %d", status)
	}
}
