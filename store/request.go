package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"
	"github.com/vmihailenco/msgpack/v5"
)

// maxReusedBytes keeps the buffer of a large document from staying in memory.
const maxReusedBytes = 16 << 10

// request is one run of a script. It is made by newRequest, given its inputs, submitted, and awaited once.
type request struct {
	ctx    context.Context
	script *redis.Script

	inputs           sequence // writes to packed
	packed, document bytes.Buffer

	answered chan struct{} // is sent to once
	reply    string
	err      error
}

var spareRequests = sync.Pool{New: func() any {
	r := &request{answered: make(chan struct{}, 1)}
	r.inputs.encoder = msgpack.NewEncoder(&r.packed)
	return r
}}

func newRequest(ctx context.Context, script *redis.Script) *request {
	r, _ := spareRequests.Get().(*request)
	r.ctx, r.script = ctx, script
	return r
}

// newMapRequest is for a script that takes all its inputs as one map, named by the tags of a struct.
func newMapRequest[Input any](ctx context.Context, script *redis.Script, input Input) *request {
	r := newRequest(ctx, script)
	r.inputs.note(r.inputs.encoder.Encode(input))
	return r
}

func (r *request) attach(document Document) {
	r.document.Grow(len(document.Head) + len(document.Body))
	r.document.Write(document.Head)
	r.document.Write(document.Body)
}

func (r *request) isRead() bool {
	return r.script == getScript || r.script == scanScript || r.script == siftScript || r.script == headsScript || r.script == readEndedScript
}

// recycle is only for a request that has been answered. Until then the pipeline may be using it.
func (r *request) recycle() {
	if r.packed.Cap()+r.document.Cap() <= maxReusedBytes {
		r.ctx, r.reply, r.err = nil, "", nil
		r.packed.Reset()
		r.document.Reset()
		spareRequests.Put(r)
	}
}

// submit puts a request in its lane, unless its context ends while that is full. The runs of one script keep their order.
func (s *Store) submit(r *request) *request {
	lane := s.changes
	if r.isRead() {
		lane = s.reads
	}
	if r.inputs.err == nil {
		select {
		case lane <- r:
		case <-r.ctx.Done():
		case <-s.stopped:
		}
	}
	return r
}

// await returns a request's reply. The request must not be used afterwards.
func (s *Store) await(r *request) (reply string, _ error) {
	if r.inputs.err != nil {
		return "", r.inputs.err
	}
	select {
	case <-r.answered:
	case <-r.ctx.Done():
		return "", &AwayError{fmt.Errorf("no answer in time: %w", r.ctx.Err())}
	case <-s.stopped:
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
