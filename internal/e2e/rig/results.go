package rig

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/redial-notifier/redial/notifier/wire"
)

// Results is what a producer has learnt, from the queue or at a URL. Its log is the tests' judge of results.
type Results struct {
	t    testing.TB
	mu   sync.Mutex
	byID map[string][]wire.Result
}

// NewResults has learnt nothing yet.
func NewResults(t testing.TB) *Results { return &Results{t: t, byID: map[string][]wire.Result{}} }

// Reply logs and acknowledges each result, as a producer's own endpoint does.
func (r *Results) Reply(_ http.ResponseWriter, _ *http.Request, call Call) { r.add([]byte(call.Body)) }

func (r *Results) add(document []byte) {
	var result wire.Result
	if err := json.Unmarshal(document, &result); err != nil || result.ResultID == "" {
		r.t.Errorf("%s is not a result: %v", document, err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.byID[result.ID] = append(r.byID[result.ID], result)
}

// Forget empties the log.
func (r *Results) Forget() {
	r.mu.Lock()
	defer r.mu.Unlock()
	clear(r.byID)
}

// Of returns the results about a notification so far, with their repeats.
func (r *Results) Of(id string) []wire.Result {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.byID[id])
}

// Await returns the first result that gives a notification a state.
func (r *Results) Await(id string, state wire.State) wire.Result {
	r.t.Helper()
	hasState := func(result wire.Result) bool { return result.State == state }
	Eventually(r.t, "a result says that "+id+" is "+string(state), func() bool { return slices.ContainsFunc(r.Of(id), hasState) })
	results := r.Of(id)
	return results[slices.IndexFunc(results, hasState)]
}

// ConsumeResults takes a namespace's results until the test ends. Whenever it loses its broker, it tries the next URL.
func ConsumeResults(t testing.TB, namespace string, urls ...string) *Results {
	results := NewResults(t)
	var consuming sync.WaitGroup
	consuming.Go(func() {
		for turn := 0; t.Context().Err() == nil; turn++ {
			results.consume(urls[turn%len(urls)], namespace+".results")
			time.Sleep(100 * time.Millisecond)
		}
	})
	t.Cleanup(consuming.Wait)
	return results
}

// consume returns on any error, such as a queue that is still to be declared.
func (r *Results) consume(url, queue string) {
	connection, err := amqp.DialConfig(url, amqp.Config{Dial: amqp.DefaultDial(2 * time.Second)})
	if err != nil {
		return
	}
	hangUp := func() { _ = connection.CloseDeadline(time.Now().Add(time.Second)) }
	defer hangUp()
	defer context.AfterFunc(r.t.Context(), hangUp)()
	channel, err := connection.Channel()
	if err != nil || channel.Qos(200, 0, false) != nil {
		return
	}
	deliveries, err := channel.Consume(queue, "", false, false, false, false, nil)
	if err != nil {
		return
	}
	for delivery := range deliveries {
		r.add(delivery.Body)
		_ = delivery.Ack(false) // if this fails, the broker gives the result again
	}
}
