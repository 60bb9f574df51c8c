package tiers

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"net"
	"sync/atomic"
	"time"
)

// A frame is a type, a channel and the payload's size, then the payload, then one closing byte.
// A message is a method frame, a header frame with its size and properties, and any number of body frames.
const (
	headerFrame    = 2
	bodyFrame      = 3
	frameStartSize = 1 + 2 + 4
	frameEnd       = 0xCE
	// minFrameSize is what every connection allows, whatever it has negotiated.
	minFrameSize = 4096
	// A header frame's payload starts with a class, a weight and the body's size. The properties follow.
	bodySizeAt   = frameStartSize + 2 + 2
	propertiesAt = bodySizeAt + 8
)

var errBadHeaderFrame = errors.New("the broker sent a malformed header frame")

// filteringConn lies between the library and the socket, above TLS, and sees each message before the library does.
// It makes the message's properties readable, and lets a gate delay the message or leave its body out.
type filteringConn struct {
	net.Conn
	in   *bufio.Reader
	gate *gate // nil lets everything in; a connection with a gate must receive messages on one channel only

	maxFrameSize atomic.Int64
	readTimeout  atomic.Int64 // how far ahead the library last set its deadline, in nanoseconds

	// Only the library's one reading goroutine uses the rest.
	rewritten []byte // the latest header frame
	unread    []byte // the part of it that the library has yet to read
	passing   int64  // how much of the present frame is still to be passed on unchanged
	skipping  bool   // whether the present message's body is being left out
}

func newFilteringConn(conn net.Conn, gate *gate) *filteringConn {
	c := &filteringConn{Conn: conn, in: bufio.NewReaderSize(conn, 32<<10), gate: gate}
	c.maxFrameSize.Store(minFrameSize)
	return c
}

// Read never goes past the end of a frame, so the library has every earlier message when the gate delays one.
func (c *filteringConn) Read(into []byte) (int, error) {
	for len(c.unread) == 0 && c.passing == 0 {
		if err := c.startFrame(); err != nil {
			return 0, err
		}
	}
	if len(c.unread) > 0 {
		count := copy(into, c.unread)
		c.unread = c.unread[count:]
		return count, nil
	}
	count, err := c.in.Read(into[:min(int64(len(into)), c.passing)])
	c.passing -= int64(count)
	return count, err
}

func (c *filteringConn) startFrame() error {
	start, err := c.in.Peek(frameStartSize)
	if err != nil {
		return err
	}
	size := frameStartSize + int64(binary.BigEndian.Uint32(start[3:])) + 1
	switch {
	case start[0] == headerFrame:
		return c.rewriteHeaderFrame(size)
	case start[0] == bodyFrame && c.skipping:
		c.renewDeadline()
		_, err = io.CopyN(io.Discard, c.in, size)
	default:
		c.passing = size
	}
	return err
}

func (c *filteringConn) rewriteHeaderFrame(size int64) error {
	frame, err := c.takeFrame(size)
	if err != nil {
		return err
	}
	if size < propertiesAt+1 || frame[size-1] != frameEnd {
		return errBadHeaderFrame
	}
	out := c.rewritten[:0]
	out = append(out, frame[:propertiesAt]...)
	properties := parseProperties(frame[propertiesAt : size-1])
	out = appendReadableProperties(out, properties, int(c.maxFrameSize.Load())-propertiesAt-1)
	if c.gate != nil {
		bodySize := int64(min(binary.BigEndian.Uint64(out[bodySizeAt:]), math.MaxInt32))
		passage := c.gate.admit(bodySize+int64(len(out)-propertiesAt), declaredParts(properties.headers))
		if passage.delayed {
			c.renewDeadline()
		}
		c.skipping = passage.skipped
	}
	if c.skipping { // The library sees a message with no body and no properties.
		out = append(out[:bodySizeAt], make([]byte, 8+2)...)
	}
	binary.BigEndian.PutUint32(out[3:], uint32(len(out)-frameStartSize))
	out = append(out, frameEnd)
	c.rewritten, c.unread = out, out
	return nil
}

// takeFrame returns the next size bytes. They are valid until the next read.
func (c *filteringConn) takeFrame(size int64) ([]byte, error) {
	if size > int64(c.in.Size()) {
		var frame bytes.Buffer // It grows with what arrives, and not with what the frame claims.
		_, err := io.CopyN(&frame, c.in, size)
		return frame.Bytes(), err
	}
	frame, err := c.in.Peek(int(size))
	if err == nil {
		_, err = c.in.Discard(len(frame))
	}
	return frame, err
}

// SetReadDeadline is how the library notices missing heartbeats: it moves the deadline on after each frame.
func (c *filteringConn) SetReadDeadline(deadline time.Time) error {
	c.readTimeout.Store(int64(time.Until(deadline)))
	return c.Conn.SetReadDeadline(deadline)
}

// renewDeadline keeps the time for which the library was shown nothing from counting as the broker's silence.
func (c *filteringConn) renewDeadline() {
	if timeout := time.Duration(c.readTimeout.Load()); timeout > 0 {
		_ = c.Conn.SetReadDeadline(time.Now().Add(timeout)) // It fails only on a closed socket, as the next read will.
	}
}
