package tiers

// A message costs RabbitMQ much the same whatever its size. So documents that are on their way to Ready at the same
// moment can share one. This file joins them, and takes them apart again for the consumer, whose handler sees only parts.
//
// A shared message is stored format 2. It is JSON with each part on a line of its own:
//
//	{"format":2,"notifications":[
//	PART,
//	PART
//	]}

import (
	"bytes"
	"context"
	"encoding/binary"
	"runtime"
	"sync"
	"sync/atomic"

	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	maxParts       = 64
	maxSharedBytes = 64 << 10

	sharedStart, betweenParts, sharedEnd = "{\"format\":2,\"notifications\":[\n", ",\n", "\n]}"
	// partsHeader tells a consumer how much work a message is, before it takes in the body.
	partsHeader = "redial-parts"
)

// group is the parts of one shared message, from the first one's coming until the broker has answered.
type group struct {
	parts    [][]byte
	size     int
	answered chan struct{}
	err      error
}

// sharing holds the group that a part can still join, if there is one.
type sharing struct {
	mu   sync.Mutex
	open *group
}

// join adds a part to the open group, or else opens one, which the caller must then close and publish.
func (g *sharing) join(part []byte) (_ *group, opened bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	size := len(part) + len(betweenParts)
	opened = g.open == nil || len(g.open.parts) == maxParts || g.open.size+size > maxSharedBytes
	if opened {
		g.open = &group{size: len(sharedStart) + len(sharedEnd), answered: make(chan struct{})}
	}
	g.open.parts, g.open.size = append(g.open.parts, part), g.open.size+size
	return g.open, opened
}

func (g *sharing) close(group *group) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.open == group {
		g.open = nil
	}
}

// Share is Publish to Ready, but JSON documents that come at the same moment go in one message. None waits for company,
// and one that has none goes as it is. Every consumer of Ready must be of a release that has Share.
// If ctx ends first, the document may still be published later, so the caller must not change it.
func (b *Broker) Share(ctx context.Context, document []byte) error {
	if len(document) > maxSharedBytes/2 || bytes.IndexByte(document, '\n') >= 0 {
		return b.Publish(ctx, Ready, document)
	}
	group, opened := b.sharing.join(document)
	if opened {
		runtime.Gosched() // whoever else is ready to publish joins now
		b.sharing.close(group)
		group.err = b.publish(ctx, func() Queue { return Ready }, joinParts(group.parts))
		close(group.answered)
		return group.err
	}
	select {
	case <-group.answered:
	case <-ctx.Done():
		return &AwayError{errNoConfirmInTime(ctx)}
	}
	if group.err != nil && ctx.Err() == nil { // the group's opener ran out of time, but this caller has not
		return b.Share(ctx, document)
	}
	return group.err
}

func joinParts(parts [][]byte) amqp.Publishing {
	if len(parts) == 1 {
		return document(parts[0])
	}
	pieces := append(make([][]byte, 0, 2*len(parts)+1), []byte(sharedStart))
	for _, part := range parts {
		pieces = append(pieces, part, separator)
	}
	pieces[len(pieces)-1] = []byte(sharedEnd)
	message := document(bytes.Join(pieces, nil))
	message.Headers = amqp.Table{partsHeader: int32(len(parts))}
	return message
}

var separator = []byte(betweenParts)

// declaredParts returns what a message's headers say of the number of its parts, or 1 if they say nothing.
func declaredParts(headers []header) int {
	for _, h := range headers {
		if string(h.name) == partsHeader && h.kind == 'I' {
			return int(min(binary.BigEndian.Uint32(h.value), maxParts))
		}
	}
	return 1
}

// splitParts returns the parts of a shared message, or nil for any other. It calls acknowledge once each has been let go.
func splitParts(message Message, acknowledge func()) []Message {
	inner, starts := bytes.CutPrefix(message.Body, []byte(sharedStart))
	inner, ends := bytes.CutSuffix(inner, []byte(sharedEnd))
	if !starts || !ends {
		return nil
	}
	bodies := bytes.SplitN(inner, separator, maxParts)
	var unsettled atomic.Int32
	unsettled.Store(int32(len(bodies)))
	settleOne := func() {
		if unsettled.Add(-1) == 0 {
			acknowledge()
		}
	}
	parts := make([]Message, len(bodies))
	for i, body := range bodies {
		body = bytes.Clone(body) // or one slow part would keep the whole message in memory, outside the allowance
		parts[i] = Message{Body: body, LetGo: sync.OnceFunc(settleOne), contentType: message.contentType, arrived: message.arrived}
	}
	return parts
}
