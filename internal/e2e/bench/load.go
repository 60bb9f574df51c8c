package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	connections = 64
	bodyBytes   = 1 << 10
)

// load is numbered notifications, and the merchants that receive them.
type load struct {
	bench   *bench
	size    int                // of each body
	fields  func(n int) string // more members of a document, each with its comma
	answer  func(r *http.Request, try int) (status int)
	servers []*httptest.Server

	mu        sync.Mutex
	submitted []time.Time
	received  [][]time.Time
	tries     [2]atomic.Int64 // how many have had a first request, and a second
}

func (b *bench) newLoad(count, hosts int) *load {
	l := &load{bench: b, size: bodyBytes, submitted: make([]time.Time, count), received: make([][]time.Time, count),
		fields: func(int) string { return "" }, answer: func(*http.Request, int) int { return http.StatusOK }}
	for range hosts {
		l.servers = append(l.servers, httptest.NewServer(l))
	}
	return l
}

func refuseFirst(_ *http.Request, try int) int {
	if try == 0 {
		return http.StatusInternalServerError
	}
	return http.StatusOK
}

func (l *load) close() {
	for _, server := range l.servers {
		_ = server.Config.Close()
	}
}

func (l *load) host() string { return l.servers[0].Listener.Addr().String() }

const bodyStart = `{"n":"`

func (l *load) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	now, start := time.Now(), make([]byte, len(bodyStart)+8)
	must(io.ReadFull(r.Body, start))
	must(io.Copy(io.Discard, r.Body))
	n := must(strconv.Atoi(string(start[len(bodyStart):])))
	l.mu.Lock()
	try := len(l.received[n])
	l.received[n] = append(l.received[n], now)
	l.mu.Unlock()
	if try < len(l.tries) {
		l.tries[try].Add(1)
	}
	w.WriteHeader(l.answer(r, try))
}

// filler makes a body's JSON look like a payment's: short names and values, with many quotes.
const filler = `,"item_name":"Annual plan","amount":12900,"currency":"EUR","paid":true`

func (l *load) appendDocument(document []byte, n int) []byte {
	document = fmt.Appendf(document, `{"notify_url":"%s/notify",%s"body":%s%08d"`, l.servers[n%len(l.servers)].URL, l.fields(n), bodyStart, n)
	left := l.size - len(bodyStart) - 8 - len(`","z":""}`)
	for ; left >= len(filler); left -= len(filler) {
		document = append(document, filler...)
	}
	return append(document, `,"z":"`+strings.Repeat("z", left)+`"}}`...)
}

var producer = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 4 * connections}, Timeout: time.Minute}

// request is the submission of count notifications: one alone, and more as a batch.
func (l *load) request(first, count int) (path string, document []byte) {
	document = make([]byte, 0, count*(l.size+200))
	if count == 1 {
		return "/v1/notifications", l.appendDocument(document, first)
	}
	document = append(document, `{"notifications":[`...)
	for n := first; n < first+count; n++ {
		document = append(l.appendDocument(document, n), ',')
	}
	return "/v1/notifications/batch", append(document[:len(document)-1], "]}"...)
}

func (l *load) post(to *subject, first, count int) error {
	path, document := l.request(first, count)
	for n, now := first, time.Now(); n < first+count; n++ {
		l.submitted[n] = now
	}
	response, err := producer.Post("http://"+to.address+path, "application/json", bytes.NewReader(document))
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if count == 1 && response.StatusCode == http.StatusAccepted {
		_, err := io.Copy(io.Discard, response.Body)
		return err
	}
	if reply, _ := io.ReadAll(response.Body); bytes.Count(reply, []byte(`"status":202`)) != count {
		return fmt.Errorf("not all were accepted: %s %.300s", response.Status, reply[max(bytes.Index(reply, []byte(`"error"`)), 0):])
	}
	return nil
}

// flood submits all, as fast as the answers come.
func (l *load) flood(to *subject, perRequest, connections int) {
	var next atomic.Int64
	senders, ctx := errgroup.WithContext(l.bench.ctx)
	for range connections {
		senders.Go(func() (err error) {
			for err == nil && ctx.Err() == nil {
				first := int(next.Add(int64(perRequest))) - perRequest
				if first >= len(l.submitted) {
					break
				}
				err = l.post(to, first, min(perRequest, len(l.submitted)-first))
			}
			return err
		})
	}
	check(senders.Wait())
}

// pace submits all at a steady rate, whether or not the answers have come.
func (l *load) pace(to *subject, perSecond int) { l.paceSome(to, perSecond, 0, len(l.submitted)) }

func (l *load) paceSome(to *subject, perSecond, first, count int) {
	var senders errgroup.Group
	for n, began := first, time.Now(); n < first+count; n++ {
		time.Sleep(time.Until(began.Add(time.Duration(n-first) * time.Second / time.Duration(perSecond))))
		senders.Go(func() error { return l.post(to, n, 1) })
	}
	check(senders.Wait())
}

// await returns once each has had that try: 0 is the first.
func (l *load) await(try int) {
	l.bench.until(time.Millisecond, func() bool { return int(l.tries[try].Load()) == len(l.submitted) })
}

// waits returns how long each waited for that try, since its submission or the try before.
func (l *load) waits(try int) (waits []time.Duration) {
	l.await(try)
	l.mu.Lock()
	defer l.mu.Unlock()
	for n, received := range l.received {
		waits = append(waits, received[try].Sub(append([]time.Time{l.submitted[n]}, received...)[try]))
	}
	return waits
}
