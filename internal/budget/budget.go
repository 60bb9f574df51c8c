// Package budget bounds the bytes of notifications that an instance has in hand at once.
package budget

import (
	"context"

	"golang.org/x/sync/semaphore"
)

// Default keeps the process under 512 MiB, as each byte in hand is copied a few times on its way.
const Default = 96 << 20

// Shares divide one budget among the ways in which bytes come into memory.
// Each way has a fixed share, so that a flood through one of them cannot stop the others.
type Shares struct {
	API      int // HTTP requests and their answers
	Intake   int // messages from the intake queue
	Ready    int // messages from the ready queue that have not started a request
	Requests int // requests to merchants, from messages and from the lines
	Reads    int // notifications that operators and upkeep read from either store
}

// Split divides a budget.
func Split(total int) Shares {
	return Shares{API: total / 3, Requests: total / 3, Ready: total / 6, Intake: total / 12, Reads: total / 12}
}

// Pool lends the bytes of one share. Something larger than the whole share takes all of it, and so goes alone.
type Pool struct {
	size  int
	bytes *semaphore.Weighted
}

// NewPool returns a pool of size bytes.
func NewPool(size int) *Pool { return &Pool{size: size, bytes: semaphore.NewWeighted(int64(size))} }

// Take waits for its turn and for room. The caller must call giveBack once, unless there is an error.
func (p *Pool) Take(ctx context.Context, bytes int) (giveBack func(), err error) {
	weight := int64(min(bytes, p.size))
	if err := p.bytes.Acquire(ctx, weight); err != nil {
		return nil, err
	}
	return func() { p.bytes.Release(weight) }, nil
}
