package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/internal/localstack"
)

func TestManyChunkedUploadsThatFitTheBudgetDoNotWaitForEachOther(t *testing.T) {
	r := start(t, "")
	var clients []bareClient
	var rests []string
	for i := range 48 {
		batch := paddedBatch(fmt.Sprint("chunked-", i), 300<<10)
		request := fmt.Sprintf("POST /v1/notifications/batch HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n", len(batch), batch)
		clients, rests = append(clients, dialBare(t, r).send(request[:100<<10])), append(rests, request[100<<10:])
	}
	var uploads sync.WaitGroup
	for i, client := range clients {
		uploads.Go(func() { _, _ = client.Write([]byte(rests[i])) }) // a failure shows in the reply
	}
	uploads.Wait()
	for _, client := range clients {
		client.reply().expect(t, http.StatusOK)
	}
}

func TestReadsThatWaitForRedisLeaveRoomForTheMetrics(t *testing.T) {
	t.Parallel()
	redis, err := localstack.StartRedis(t.Context(), t.TempDir())
	rig.Check(t, err)
	t.Cleanup(redis.Kill)
	r := rig.New(t, smallestBudget)
	r.Env["REDIAL_REDIS_URL"] = redis.URL()
	r.Start()
	redis.Signal(syscall.SIGSTOP)
	defer redis.Signal(syscall.SIGCONT)
	for range 20 {
		dialBare(t, r).send(strings.Repeat("GET /v1/notifications HTTP/1.1\r\nHost: localhost\r\n\r\n", 2))
	}
	call(t, r, "GET /metrics", "").expect(t, http.StatusOK, "redial_ready")
}
