package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/redial-notifier/redial/notifier/wire"
)

// pressure tries to fill a subject's memory in one way, and says how the subject answered.
type pressure func(*subject) (string, error)

// memory gives the peak under each kind of pressure, on a fresh Redial with its defaults, and then under all at once.
func (b *bench) memory() {
	quick, slow := b.largeBodies(b.sized(600), 1, 0), b.largeBodies(b.sized(256), 8, 9*time.Second)
	for _, pressures := range [][]pressure{{b.batches}, {b.uploads}, {quick}, {slow}, {b.batches, b.uploads, slow}} {
		b.press(pressures)
	}
}

func (b *bench) press(pressures []pressure) {
	s := b.redial("")
	defer s.end()
	reports := make([]string, len(pressures))
	var pressing errgroup.Group
	for i, apply := range pressures {
		pressing.Go(func() (err error) {
			reports[i], err = apply(s)
			return err
		})
	}
	check(pressing.Wait())
	fmt.Printf("peak %d MiB under\n  %s\n", s.memoryMiB(peak), strings.Join(reports, "\n  "))
}

// errRefused is a 503. One that comes before the whole request is sent may show only as a broken connection.
var errRefused = errors.New("refused")

// offer makes one submission, and returns the answer.
func offer(to *subject, path string, document []byte) ([]byte, error) {
	response, err := producer.Post("http://"+to.address+path, "application/json", bytes.NewReader(document))
	if errors.Is(err, syscall.EPIPE) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, net.ErrClosed) {
		return nil, errRefused
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode == http.StatusServiceUnavailable {
		return nil, errRefused
	}
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s: %.300s", response.Status, answer)
	}
	return answer, err
}

// batches submits the largest batches that a request may hold, all at once, and waits until what was accepted has arrived.
func (b *bench) batches(s *subject) (string, error) {
	count, l := b.sized(64), b.newLoad(wire.MaxBatch, 1)
	defer l.close()
	l.size = 16_000
	var arrived, whole, accepted atomic.Int64
	l.answer = func(*http.Request, int) int {
		arrived.Add(1)
		return http.StatusOK
	}
	path, document := l.request(0, wire.MaxBatch) // with no ids, so that each copy is new
	took := make([]time.Duration, count)
	var senders errgroup.Group
	for i := range count {
		senders.Go(func() error {
			began := time.Now()
			answer, err := offer(s, path, document)
			took[i] = time.Since(began)
			taken := bytes.Count(answer, []byte(`"status":202`))
			accepted.Add(int64(taken))
			if taken == wire.MaxBatch {
				whole.Add(1)
			}
			if errors.Is(err, errRefused) {
				return nil
			}
			return err
		})
	}
	if err := senders.Wait(); err != nil {
		return "", err
	}
	b.until(100*time.Millisecond, func() bool { return arrived.Load() >= accepted.Load() })
	return fmt.Sprintf("%d batches of 16 MB at once: %d were accepted whole, and %d notifications in all; the slowest answer took %s",
		count, whole.Load(), accepted.Load(), ms(slices.Max(took))), nil
}

// uploads declares large requests, and sends next to nothing of them.
func (b *bench) uploads(s *subject) (string, error) {
	const held = 15 * time.Second
	count := b.sized(3000)
	var answered atomic.Int64
	var open sync.WaitGroup
	defer open.Wait()
	for range count {
		connection, err := net.DialTimeout("tcp", s.address, held)
		if err != nil {
			return "", err
		}
		open.Go(func() {
			defer func() { _ = connection.Close() }()
			_ = connection.SetDeadline(time.Now().Add(held))
			fmt.Fprintf(connection, "POST /v1/notifications HTTP/1.1\r\nHost: %s\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n{", s.address, 1<<20)
			if _, err := bufio.NewReader(connection).ReadString('\n'); err == nil {
				answered.Add(1)
			}
		})
	}
	open.Wait()
	return fmt.Sprintf("%d uploads that declare 1 MiB and send a byte: %d were turned away within %v", count, answered.Load(), held), nil
}

// largeBodies submits bodies of 1 MiB, each until it is accepted, to merchants that answer after a pause.
func (b *bench) largeBodies(count, hosts int, pause time.Duration) pressure {
	return func(s *subject) (string, error) {
		l := b.newLoad(count, hosts)
		defer l.close()
		var answered, refusals atomic.Int64
		l.size, l.fields = 1<<20, func(n int) string { return fmt.Sprintf(`"id":"large-%d",`, n) }
		l.answer = func(_ *http.Request, try int) int {
			time.Sleep(pause)
			if try == 0 {
				answered.Add(1)
			}
			return http.StatusOK
		}
		began := time.Now()
		senders, ctx := errgroup.WithContext(b.ctx)
		senders.SetLimit(16)
		for n := range count {
			senders.Go(func() error {
				path, document := l.request(n, 1)
				for ctx.Err() == nil && time.Since(began) < giveUpAfter {
					if _, err := offer(s, path, document); !errors.Is(err, errRefused) {
						return err
					}
					refusals.Add(1)
					time.Sleep(250 * time.Millisecond)
				}
				return errors.New("a large body was never accepted")
			})
		}
		if err := senders.Wait(); err != nil {
			return "", err
		}
		b.until(100*time.Millisecond, func() bool { return int(answered.Load()) == count })
		return fmt.Sprintf("%d bodies of 1 MiB to %d hosts that answer after %v: done in %.0f s, after %d refusals",
			count, hosts, pause, time.Since(began).Seconds(), refusals.Load()), nil
	}
}
