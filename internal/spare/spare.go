// Package spare lends the buffers that each notification needs for a moment, so that they are not made anew for each.
package spare

import (
	"bytes"
	"sync"
)

// maxKept keeps the buffer of a large document from staying in memory. No budget counts these buffers, and a slow upload holds one.
const maxKept = 4 << 10

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// Buffer returns an empty one.
func Buffer() *bytes.Buffer {
	buffer, _ := buffers.Get().(*bytes.Buffer)
	return buffer
}

// GiveBack takes a buffer whose bytes nobody refers to any more.
func GiveBack(buffer *bytes.Buffer) {
	if buffer.Cap() <= maxKept {
		buffer.Reset()
		buffers.Put(buffer)
	}
}
