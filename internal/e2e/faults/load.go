package faults

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

const (
	producers = 16
	// together is how many notifications every fourth producer submits at once, so that each fault meets shared messages.
	together = 4
	// thinking is how long the merchant takes, so that a fault always finds requests in flight.
	thinking = 40 * time.Millisecond
	// hang is far beyond the four seconds for which Redial waits for a store, and beyond any freeze.
	hang = 30 * time.Second

	onePath, batchPath = "/v1/notifications", "/v1/notifications/batch"
)

// order is one notification, as its producer and the merchant know it. Its id is its index.
type order struct {
	needs     int           // requests
	refused   bool          // the merchant never acknowledges it
	delay     time.Duration // of the first request
	submitted time.Time
	accepted  time.Time // zero until then
	requests  []time.Time
}

// load is the producers and the merchant.
type load struct {
	t           *testing.T
	rate        int
	refuseOneIn int
	token       string // that the producers send, if any
	// signed says that every request must carry the signature of its merchant's own key.
	signed   atomic.Bool
	merchant *rig.Merchant
	client   *http.Client
	refusals atomic.Int64
	arrivals chan struct{}

	mu     sync.Mutex
	orders []order
	// settled sums up the first orders, which an earlier fault's judge found served.
	settled tally
}

func newLoad(t *testing.T, rate int) *load {
	l := &load{t: t, rate: rate, refuseOneIn: 8, arrivals: make(chan struct{}),
		client: &http.Client{Timeout: hang, Transport: &http.Transport{MaxIdleConnsPerHost: producers}}}
	l.merchant = rig.NewMerchant(t, l.reply)
	return l
}

// body would change if it were ever decoded and encoded again.
func body(id string) string { return `{"order": ` + id + `,  "total":1.10, "note":"<é\u00e9>"}` }

// next makes an order. Of each eight, two need the last rung, one needs the second, and one is delayed. The first may be refused there too.
func (l *load) next() (index int, document []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	index = len(l.orders)
	o := [8]order{{needs: len(ladder)}, {needs: len(ladder)}, {needs: 2}, {delay: 1500 * time.Millisecond}}[index%8]
	o.refused = index%l.refuseOneIn == 0
	o.needs, o.submitted = max(o.needs, 1), time.Now()
	l.orders = append(l.orders, o)
	id := strconv.Itoa(index)
	document, _ = json.Marshal(wire.Notification{ID: id, NotifyURL: l.merchant.URL, Merchant: merchantOf(index), Body: body(id), Delay: wire.Duration(o.delay)})
	return index, document
}

func (l *load) reply(w http.ResponseWriter, _ *http.Request, call rig.Call) {
	index, err := strconv.Atoi(call.ID)
	if err != nil || call.Body != body(call.ID) {
		if call.Body != "" { // else its sender died between the headers and the body
			l.t.Errorf("%q arrived with the body %q", call.ID, call.Body)
		}
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	if l.signed.Load() {
		judgeSignature(l.t, merchantOf(index), call)
	}
	l.mu.Lock()
	if index < l.settled.submitted {
		l.settled.repeated++
	}
	o := &l.orders[index]
	o.requests = append(o.requests, call.At)
	refuse := o.refused || len(o.requests) < o.needs
	l.mu.Unlock()
	select {
	case l.arrivals <- struct{}{}:
	default:
	}
	time.Sleep(thinking)
	if refuse {
		w.WriteHeader(http.StatusInternalServerError)
	}
}

func every(ctx context.Context, period time.Duration, do func()) {
	for tick := time.Tick(period); ctx.Err() == nil; {
		do()
		select {
		case <-tick:
		case <-ctx.Done():
		}
	}
}

// start submits until ctx ends. What was begun by then is still repeated until it is accepted.
func (l *load) start(ctx context.Context, running *sync.WaitGroup, instances []*rig.Redial) {
	for i := range producers {
		running.Go(func() {
			time.Sleep(time.Duration(i) * time.Second / time.Duration(l.rate)) // spreads the producers evenly
			count := 1
			if i%4 == 0 {
				count = together
			}
			every(ctx, time.Duration(count)*producers*time.Second/time.Duration(l.rate), func() { l.submit(instances, count) })
		})
	}
}

func (l *load) submit(instances []*rig.Redial, count int) {
	indexes, documents := make([]int, count), make([][]byte, count)
	for i := range count {
		indexes[i], documents[i] = l.next()
	}
	path, document := onePath, documents[0]
	if count > 1 {
		path, document = batchPath, fmt.Appendf(nil, `{"notifications":[%s]}`, bytes.Join(documents, []byte(",")))
	}
	if l.insist(instances, indexes[0]/8, path, document) {
		l.accept(indexes...)
	}
}

// insist does what the docs ask of a producer: it repeats a submission, on any instance, until that is accepted.
func (l *load) insist(instances []*rig.Redial, firstTurn int, path string, document []byte) (accepted bool) {
	for turn := firstTurn; !l.t.Failed(); turn++ {
		accepted, err := l.post(instances[turn%len(instances)].URL+path, document)
		if err != nil {
			l.t.Errorf("submitting %s: %v", document, err)
		} else if accepted {
			return true
		}
		time.Sleep(100 * time.Millisecond)
	}
	return false
}

// post fails on whatever is neither an acceptance, a proper 503 nor a dead instance.
func (l *load) post(url string, document []byte) (accepted bool, _ error) {
	request, err := http.NewRequest(http.MethodPost, url, bytes.NewReader(document))
	if err != nil {
		return false, err
	}
	request.Header.Set("Content-Type", "application/json")
	if l.token != "" {
		request.Header.Set("Authorization", "Bearer "+l.token)
	}
	response, err := l.client.Do(request)
	if os.IsTimeout(err) {
		return false, err
	} else if err != nil {
		return false, nil
	}
	defer func() { _ = response.Body.Close() }()
	answer, _ := io.ReadAll(response.Body)
	switch status := response.StatusCode; {
	case status == http.StatusOK && strings.HasSuffix(url, batchPath):
		return l.judgeBatch(answer)
	case status == http.StatusAccepted, status == http.StatusOK:
		return true, nil
	case status == http.StatusServiceUnavailable && response.Header.Get("Retry-After") != "":
		l.refusals.Add(1)
		return false, nil
	}
	return false, fmt.Errorf("%s, %v: %s", response.Status, response.Header, answer)
}

// judgeBatch is post's judgement of each of a batch's results.
func (l *load) judgeBatch(answer []byte) (allAccepted bool, _ error) {
	var batch wire.BatchResults
	if json.Unmarshal(answer, &batch) != nil { // the instance died while it answered
		return false, nil
	}
	for _, result := range batch.Results {
		if result.Status == http.StatusServiceUnavailable {
			l.refusals.Add(1)
			return false, nil
		}
		if result.Status != http.StatusAccepted && result.Status != http.StatusOK {
			return false, fmt.Errorf("%+v", result)
		}
	}
	return true, nil
}

func (l *load) accept(indexes ...int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, index := range indexes {
		l.orders[index].accepted = time.Now()
	}
}

// Publish adds count notifications to the load over AMQP.
func (tr *Trial) Publish(count int) {
	broker := tr.Broker()
	for range count {
		index, document := tr.load.next()
		broker.Publish("", amqp.Publishing{Body: document, DeliveryMode: amqp.Persistent})
		tr.load.accept(index)
	}
}
