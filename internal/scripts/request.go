package scripts

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/vmihailenco/msgpack/v5"
)

// maxReusedBytes keeps the buffer of a large document from staying in memory.
const maxReusedBytes = 16 << 10

// Request is one run of a script. It is made by NewRequest, given its inputs, submitted, and awaited once.
type Request struct {
	Inputs Sequence // writes to packed

	ctx              context.Context
	runner           *Runner
	script           *Script
	packed, document bytes.Buffer

	answered chan struct{} // is sent to once
	reply    string
	err      error
}

var spareRequests = sync.Pool{New: func() any {
	r := &Request{answered: make(chan struct{}, 1)}
	r.Inputs.encoder = msgpack.NewEncoder(&r.packed)
	return r
}}

// NewRequest is for a script that takes its inputs as a sequence.
func (r *Runner) NewRequest(ctx context.Context, script *Script) *Request {
	request, _ := spareRequests.Get().(*Request)
	request.ctx, request.runner, request.script = ctx, r, script
	return request
}

// Attach joins some parts into the script's `document`.
func (r *Request) Attach(parts ...[]byte) {
	size := 0
	for _, part := range parts {
		size += len(part)
	}
	r.document.Grow(size)
	for _, part := range parts {
		r.document.Write(part)
	}
}

// recycle is only for a request that has been answered. Until then the pipeline may be using it.
func (r *Request) recycle() {
	if r.packed.Cap()+r.document.Cap() <= maxReusedBytes {
		r.ctx, r.runner, r.reply, r.err = nil, nil, "", nil
		r.packed.Reset()
		r.document.Reset()
		spareRequests.Put(r)
	}
}

// Submit puts a request in its lane, unless its context ends while that is full. The runs of one script keep their order.
func (r *Request) Submit() *Request {
	lane := r.runner.changes
	if r.script.isRead {
		lane = r.runner.reads
	}
	if r.Inputs.err == nil {
		select {
		case lane <- r:
		case <-r.ctx.Done():
		case <-r.runner.stopped:
		}
	}
	return r
}

// Await returns a request's reply. The request must not be used afterwards.
func (r *Request) Await() (reply string, _ error) {
	if r.Inputs.err != nil {
		return "", r.Inputs.err
	}
	select {
	case <-r.answered:
	case <-r.ctx.Done():
		return "", &AwayError{fmt.Errorf("no answer in time: %w", r.ctx.Err())}
	case <-r.runner.stopped:
		return "", &AwayError{errors.New("the store is closed")}
	}
	defer r.recycle()
	switch {
	case r.err == nil:
		return r.reply, nil
	case strings.Contains(r.err.Error(), ErrNewerFormat.Error()):
		return "", &RecordError{ErrNewerFormat}
	}
	return "", &AwayError{r.err} // damage to one record raises no error, so any other is about keys that all of them share
}
