package tiers

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"sync"
	"testing"
)

// gathering returns both ends of a pipe that holds nothing, so a write to it waits for its reader.
func gathering(t *testing.T) (_ *gatheringConn, far net.Conn, stop func()) {
	near, far := net.Pipe()
	c := newGatheringConn(near)
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { c.run(ctx) })
	t.Cleanup(running.Wait)
	return c, far, stop
}

func TestGatheredWritesArriveWholeAndInOrder(t *testing.T) {
	c, far, _ := gathering(t)
	var want []byte
	for i := range 600 {
		want = append(want, bytes.Repeat([]byte{byte(i)}, 1000)...)
	}
	go func() {
		for part := range slices.Chunk(want, 777) {
			must(c.Write(part))
		}
	}()
	got := make([]byte, len(want))
	must(io.ReadFull(far, got))
	if !bytes.Equal(got, want) {
		t.Error("other bytes arrived")
	}
}

func TestAWriterThatWaitsForAStalledSocketIsReleasedWhenItEnds(t *testing.T) {
	for want, end := range map[error]func(far net.Conn, stop func()){
		net.ErrClosed:    func(_ net.Conn, stop func()) { stop() },
		io.ErrClosedPipe: func(far net.Conn, _ func()) { _ = far.Close() },
	} {
		c, far, stop := gathering(t)
		must(c.Write(make([]byte, maxGathered)))
		must(c.Write(make([]byte, maxGathered))) // the first is now stuck in the socket
		go end(far, stop)
		if _, err := c.Write([]byte("waits")); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}
