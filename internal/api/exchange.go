package api

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/redial-notifier/redial/internal/quota"
	"github.com/redial-notifier/redial/internal/spare"
	"github.com/redial-notifier/redial/notifier/wire"
)

const (
	// uncountedBytes of a request's headers, of its body and of its answer are outside the budget, as the cap on connections
	// bounds them. So an ordinary submission never waits for room, whatever other clients do.
	uncountedBytes = 4 << 10
	// largeBytes is the size past which an upload may not use the last quarter of the budget, which stays for smaller ones.
	largeBytes = 256 << 10
	// waitForRoom is how long a request may wait for room before it gets 503.
	waitForRoom = 2 * time.Second
	// A client that has not moved progressBytes in slowClientGrace is cut off, if another request needs the bytes that it holds.
	progressBytes   = 64 << 10
	slowClientGrace = time.Second
)

// errNoRoom is only ever returned before a request has changed anything.
var errNoRoom = errors.New("this instance is at its memory limit for requests")

// exchange is one request and its answer. It counts their bytes against the budget, and tells the quotas
// when it is waiting for the client, as only then may it be cut off.
type exchange struct {
	http.ResponseWriter
	request      *http.Request
	maxBodyBytes int
	hints        limitHints
	place        *quota.Claim // of its connection
	budget       *quota.Quota
	bytes        *quota.Claim  // nil until it needs any
	firstBuffer  *bytes.Buffer // which holds the whole of an ordinary body; nil until that is read

	waited    time.Duration // for room, so far
	answering atomic.Bool
}

func (e *exchange) claim() *quota.Claim {
	if e.bytes == nil {
		e.bytes = e.budget.NewClaim(e.cutOff)
	}
	return e.bytes
}

// cutOff ends the read or the write in which the exchange is waiting. After a read, the client can still be told why.
func (e *exchange) cutOff() {
	if controller := http.NewResponseController(e.ResponseWriter); e.answering.Load() {
		_ = controller.SetWriteDeadline(time.Now())
	} else {
		_ = controller.SetReadDeadline(time.Now())
	}
}

// countHeaders counts long headers for as long as the request keeps them.
func (e *exchange) countHeaders() {
	const perHeader = 96 // a map's entry and a slice
	size := len(e.request.RequestURI)
	for name, values := range e.request.Header {
		for _, value := range values {
			size += perHeader + len(name) + len(value)
		}
	}
	if size > uncountedBytes {
		e.claim().HoldAtLeast(size)
	}
}

// finish gives back the bytes. What net/http has left to do, flush the answer and skip an unread body, depends on the client.
func (e *exchange) finish() {
	if e.bytes != nil {
		e.bytes.Release()
	}
	if e.firstBuffer != nil {
		spare.GiveBack(e.firstBuffer)
	}
	e.place.Idle()
}

// awaitClient marks the exchange as waiting for its client from now on.
func (e *exchange) awaitClient() {
	e.place.Idle()
	if e.bytes != nil {
		e.bytes.Idle()
	}
}

// resume ends a wait for the client, and returns errNoRoom if the exchange was cut off meanwhile.
func (e *exchange) resume() error {
	if e.place.Busy() != nil || e.bytes != nil && e.bytes.Busy() != nil {
		return errNoRoom
	}
	return nil
}

// grow takes amount more bytes, but only at a moment when the rest that the request will need is free too.
// The rest is not reserved. Still, the request that grew last can always finish, so uploads of a declared length cannot
// deadlock. Chunked ones can, but only once they fill the budget, and then the first to have waited too long makes room.
func (e *exchange) grow(amount, rest int, large bool) error {
	leaveFree := rest
	if large {
		leaveFree += e.budget.Size() / 4
	}
	began := time.Now()
	waiting, cancel := context.WithTimeout(context.Background(), waitForRoom-e.waited)
	defer cancel()
	err := e.claim().Grow(waiting, amount, leaveFree)
	e.waited += time.Since(began)
	if err != nil {
		return errNoRoom
	}
	return nil
}

// readBody returns the body, or its first limit bytes. Its buffer grows with what has arrived, whatever was declared.
// The bytes are valid until the exchange finishes.
func (e *exchange) readBody(limit int) ([]byte, error) {
	declared := e.request.ContentLength >= 0
	if declared {
		limit = min(limit, int(e.request.ContentLength)+1) // the read that meets the end needs a byte of space
	}
	e.firstBuffer = spare.Buffer()
	e.firstBuffer.Grow(uncountedBytes)
	body := e.firstBuffer.AvailableBuffer()[:0:min(limit, uncountedBytes)]
	for {
		var readErr error
		body, readErr = e.fill(body)
		if err := e.resume(); err != nil {
			return nil, err
		}
		if _, tooLarge := errors.AsType[*http.MaxBytesError](readErr); tooLarge {
			return nil, readErr
		}
		switch {
		case errors.Is(readErr, io.EOF), readErr == nil && len(body) == limit:
			return body, nil
		case readErr != nil:
			return nil, &wire.InvalidError{Field: "request", Reason: "could not be read to its end"}
		}
		size, expected := min(4*len(body), limit), limit
		// Few chunked bodies come near the limit. They must neither wait for room for that much, nor claim far more than they use.
		if !declared {
			size = min(len(body)+len(body)/2, limit)
			expected = size
		}
		rest := expected - size + wire.MaxBatch*bytesPerBatchItem
		if err := e.grow(size-len(body), rest, expected > largeBytes); err != nil {
			return nil, err
		}
		body = append(make([]byte, 0, size), body...)
	}
}

// fill reads until the buffer is full or there is an error, which is io.EOF at the end of the body.
func (e *exchange) fill(body []byte) (_ []byte, err error) {
	for nextProgress := 0; err == nil && len(body) < cap(body); {
		if len(body) >= nextProgress {
			e.awaitClient()
			nextProgress = len(body) + progressBytes
		}
		var count int
		count, err = e.request.Body.Read(body[len(body):cap(body)])
		body = body[:len(body)+count]
	}
	return body, err
}

// Write counts the answer whether there is room or not: it exists already, and may report a change that took effect.
// While answers hold more than the budget, later requests wait.
func (e *exchange) Write(answer []byte) (written int, _ error) {
	e.answering.Store(true)
	if len(answer) > uncountedBytes {
		e.claim().HoldAtLeast(len(answer))
	}
	for part := range slices.Chunk(answer, progressBytes) {
		e.awaitClient()
		count, err := e.ResponseWriter.Write(part)
		written += count
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

// fail answers with an error.
func (e *exchange) fail(err error) {
	switch tooLarge, isTooLarge := errors.AsType[*http.MaxBytesError](err); {
	case errors.Is(err, errNoRoom):
		e.refuseForLackOfRoom()
	case isTooLarge:
		writeError(e, &wire.InvalidError{Field: "request", TooLarge: true,
			Reason: fmt.Sprintf("is over the limit of %d bytes%s", tooLarge.Limit, e.hints.requestBytes)})
	default:
		writeError(e, err)
	}
}

// refuseForLackOfRoom answers 503 at once, and then reads and drops the rest of the body. Closing a connection with
// unread data resets it, and a client that reads only after it has sent everything would never see the answer.
func (e *exchange) refuseForLackOfRoom() {
	e.claim().Release()
	controller := http.NewResponseController(e.ResponseWriter)
	_ = controller.EnableFullDuplex()
	e.Header().Set("Connection", "close")
	writeProblem(e.ResponseWriter, http.StatusServiceUnavailable, errNoRoom.Error()+e.hints.bytesInHand+"; nothing was changed")
	// These fail only if the client has gone, or goes on for too long.
	_ = controller.Flush()
	_ = controller.SetReadDeadline(time.Now().Add(30 * time.Second))
	if err := e.discard(e.request.Body); errors.Is(err, os.ErrDeadlineExceeded) {
		// A chunked body that was cut off repeats that error for good, so the rest is taken from the bare connection.
		_ = e.discard(io.LimitReader(connectionOf(e.request).Conn, int64(e.maxBodyBytes)))
	}
}

// discard reads from the client until there is an error, which it returns.
func (e *exchange) discard(from io.Reader) (err error) {
	for err == nil {
		e.place.Idle()
		_, err = io.CopyN(io.Discard, from, progressBytes)
	}
	return err
}
