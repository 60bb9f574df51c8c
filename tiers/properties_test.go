package tiers

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

func nested(depth int) amqp.Table {
	if depth == 0 {
		return amqp.Table{"leaf": "x"}
	}
	return amqp.Table{"deep": nested(depth - 1)}
}

func numbered(count int) amqp.Table {
	table := amqp.Table{}
	for i := range count {
		table[fmt.Sprint(i)] = nil
	}
	return table
}

// refusedHeaders are accepted by RabbitMQ, and each makes the library drop its connection.
func refusedHeaders() map[string]amqp.Table {
	return map[string]amqp.Table{
		"nested 33 deep":         nested(maxNesting + 1),
		"8,193 headers":          numbered(maxEntries + 1),
		"a table of 8,193":       {"wide": numbered(maxEntries + 1)},
		"an array of 8,193":      {"long": make([]any, maxEntries+1)},
		"a foreign x-death":      {deathHeader: []any{amqp.Table{"queue": "own", "reason": "expired", "count": int64(1), "more": nested(maxNesting)}}},
		"one that fills a frame": {"big": strings.Repeat("x", 130_944)},
	}
}

const traceparent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"

func TestAMessageWithHeadersThatTheLibraryRefusesArrivesWithAllThatRedialReads(t *testing.T) {
	b := newBench(t)
	next := b.consume(Intake)
	for name, headers := range refusedHeaders() {
		maps.Copy(headers, amqp.Table{delayHeader: int64(5000), "traceparent": traceparent, "tracestate": "v=1"})
		if big, fills := headers["big"].(string); fills {
			headers["big"] = big[25:] // the frame is as full with the user id and the tracestate
		}
		b.submit(amqp.Publishing{MessageId: "a", UserId: "guest", ContentType: "text/xml", Headers: headers, Body: []byte(name)})
		got := next()
		equal(t, name, []string{got.ID, got.User, got.contentType, got.Header("traceparent"), got.Header("tracestate"), must(got.Delay()).String(), string(got.Body)},
			[]string{"a", "guest", "text/xml", traceparent, "v=1", "5s", name})
	}
}

func TestHeadersAtTheLibrarysLimitsArriveWhole(t *testing.T) {
	b := newBench(t)
	next := b.consume(Intake)
	for _, headers := range []amqp.Table{nested(maxNesting), {"long": make([]any, maxEntries)}, {"big": strings.Repeat("x", 100_000), "small": true}} {
		b.submit(amqp.Publishing{Headers: headers, CorrelationId: "c", ReplyTo: "r", Priority: 1, DeliveryMode: amqp.Persistent, Type: "t", AppId: "p", MessageId: "a"})
		got := next()
		delete(got.headers, "x-delivery-count")
		equal(t, "headers", got.headers, headers)
		equal(t, "id", got.ID, "a")
	}
}

func TestADelayThatCannotBeKeptIsAnErrorAndNeverNoDelay(t *testing.T) {
	b := newBench(t)
	next := b.consume(Intake)
	b.submit(amqp.Publishing{Headers: amqp.Table{delayHeader: nested(maxNesting)}})
	if delay, err := next().Delay(); err == nil {
		t.Errorf("it was read as %v", delay)
	}
	for name, table := range map[string][]byte{
		"behind an unknown type": []byte("\x01a?\x07x-delayb\x05"),
		"too long for a frame":   appendSized([]byte("\x07x-delayS"), []byte(strings.Repeat(" ", minFrameSize)+"5")),
	} {
		got := parseProperties(appendReadableProperties(nil, parseProperties(appendSized([]byte{0x20, 0}, table)), minFrameSize))
		if len(got.headers) != 1 || !bytes.Equal(got.headers[0].value, unreadableDelay.value) {
			t.Errorf("%s: the headers are %q", name, got.headers)
		}
	}
}

// RabbitMQ 3.10 did not pass such a letter on, so this gives the filter the bytes itself.
func TestAnIntegerWithTheSpecificationsLetterIsTranslated(t *testing.T) {
	encode := func(table string) []byte { return appendSized([]byte{0x20, 0}, []byte(table)) }
	const five = "\x00\x00\x00\x00\x00\x00\x00\x05"
	equal(t, "properties", appendReadableProperties(nil, parseProperties(encode("\x07x-delayL"+five+"\x01aU\x00\x01")), minFrameSize),
		encode("\x07x-delayl"+five+"\x01as\x00\x01"))
}

func TestAnExpiredMessageWithRefusedHeadersIsListedWithItsTimeAndCanBeRotated(t *testing.T) {
	b := newBench(t)
	before, cases := time.Now().Truncate(time.Second), refusedHeaders()
	cases["routing keys past the limit"] = amqp.Table{"CC": slices.Repeat([]any{"k"}, maxEntries+1)}
	for name, headers := range cases {
		b.submit(amqp.Publishing{MessageId: name, Expiration: "1", Headers: headers})
	}
	b.awaitDepth(Rejected, len(cases))
	listed := must(b.Rejections(b.ctx, 99, false))
	equal(t, "listed", len(listed), len(cases))
	for _, rejection := range listed {
		if cases[rejection.ID] == nil || rejection.At.Before(before) {
			t.Errorf("%+v", rejection)
		}
	}
	b.awaitDepth(Rejected, len(cases))
	shown := 0
	b.ok(b.Rotate(b.ctx, Rejected, func(batch []Message) ([]Message, error) {
		shown += len(batch)
		return nil, nil
	}))
	equal(t, "shown", shown, len(cases))
}

var errAllRead = errors.New("all was read")

// recording plays bytes to the library once it has sent its greeting.
type recording struct {
	net.Conn
	played  io.Reader
	greeted chan struct{}
}

func (r recording) Read(into []byte) (int, error)  { <-r.greeted; return r.played.Read(into) }
func (r recording) Write(data []byte) (int, error) { close(r.greeted); return len(data), nil }
func (recording) SetReadDeadline(time.Time) error  { return nil }
func (recording) Close() error                     { return nil }

// The library is the judge: it parses the frame, drops it for want of a channel, and goes on to the end of the input.
func FuzzTheLibraryReadsWhateverTheFilterPassesOn(f *testing.F) {
	deep := header{name: []byte("deep"), kind: 'V'}
	for range maxNesting + 1 {
		deep = header{name: deep.name, kind: 'F', value: appendTable(nil, []header{deep})}
	}
	death := header{name: []byte(deathHeader), kind: 'A', value: appendSized(nil, appendTable([]byte{'F'},
		[]header{deep, {name: []byte("time"), kind: 'T', value: make([]byte, 8)}}))}
	long := header{name: []byte("traceparent"), kind: 'S', value: appendSized(nil, make([]byte, minFrameSize))}
	delay := header{name: []byte(delayHeader), kind: 'L', value: make([]byte, 8)}
	for _, h := range []header{deep, death, long} {
		f.Add(append(appendTable([]byte("\xa0\x80\x01t"), []header{h, delay}), "\x01a"...))
	}
	hasDelay := func(encoded []byte) bool {
		return slices.ContainsFunc(parseProperties(encoded).headers, func(h header) bool { return string(h.name) == delayHeader })
	}
	f.Fuzz(func(t *testing.T, encoded []byte) {
		frame := binary.BigEndian.AppendUint32([]byte{headerFrame, 0, 1}, uint32(propertiesAt-frameStartSize+len(encoded)))
		frame = slices.Concat(frame, make([]byte, propertiesAt-frameStartSize), encoded, []byte{frameEnd})
		played := io.MultiReader(bytes.NewReader(frame), iotest.ErrReader(errAllRead))
		_, err := amqp.Open(newFilteringConn(recording{played: played, greeted: make(chan struct{})}, nil), amqp.Config{})
		if !strings.Contains(err.Error(), errAllRead.Error()) {
			t.Errorf("the library stopped with %v", err)
		}
		if hasDelay(encoded) && !hasDelay(appendReadableProperties(nil, parseProperties(encoded), minFrameSize)) {
			t.Error("x-delay was dropped")
		}
	})
}

func TestASealOutlastsTheTrimmingOfHeaders(t *testing.T) {
	seal := header{name: []byte(sealHeader), kind: 'x', value: appendSized(nil, []byte("sealed"))}
	long := header{name: []byte("long"), kind: 'S', value: appendSized(nil, make([]byte, minFrameSize))}
	equal(t, "the headers", appendTable(nil, fitHeaders([]header{long, seal}, minFrameSize)), appendTable(nil, []header{seal}))
}
