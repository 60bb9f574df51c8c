package tiers

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"golang.org/x/sync/errgroup"
)

// documentsOfSize returns JSON documents of about a size, in the order in which they sort.
func documentsOfSize(count, size int) (documents []string) {
	for i := range count {
		documents = append(documents, fmt.Sprintf(`{"n":"%04d%s"}`, i, strings.Repeat(" ", size)))
	}
	return documents
}

func (b bench) publishShared(documents ...string) {
	var parts [][]byte
	for _, document := range documents {
		parts = append(parts, []byte(document))
	}
	b.ok(b.publish(b.ctx, func() Queue { return Ready }, joinParts(parts)))
}

// takeAll empties the ready queue, as a client does that knows nothing of shared messages.
func (b bench) takeAll() (messages []amqp.Delivery) {
	for {
		message, found, err := b.outside.Get(b.name(Ready), true)
		b.ok(err)
		if !found {
			return messages
		}
		messages = append(messages, message)
	}
}

func TestDocumentsThatComeTogetherShareMessagesWithinBothBounds(t *testing.T) {
	for name, size := range map[string]int{"many small ones": 10, "a few large ones": 20 << 10} {
		t.Run(name, func(t *testing.T) {
			b, documents := newBench(t), documentsOfSize(500, size)
			var publishers errgroup.Group
			for _, document := range documents {
				body := []byte(document)
				publishers.Go(func() error { return b.Share(b.ctx, body) })
			}
			b.ok(publishers.Wait())

			var got []string
			messages := b.takeAll()
			for _, message := range messages {
				var whole struct{ Notifications []json.RawMessage }
				b.ok(json.Unmarshal(message.Body, &whole))
				if len(whole.Notifications) > maxParts || len(message.Body) > maxSharedBytes || message.DeliveryMode != amqp.Persistent {
					t.Errorf("a message has %d parts in %d bytes, and mode %d", len(whole.Notifications), len(message.Body), message.DeliveryMode)
				}
				if whole.Notifications == nil {
					got = append(got, string(message.Body))
				}
				for _, part := range whole.Notifications {
					got = append(got, string(part))
				}
			}
			slices.Sort(got)
			equal(t, "each is there once", slices.Equal(got, documents), true)
			equal(t, "some shared a message", len(messages) < len(documents), true)
		})
	}
}

func TestAGroupIsFullAtItsNumberOrItsBytes(t *testing.T) {
	for size, want := range map[int]int{10: maxParts, 1 << 10: 63, maxSharedBytes / 2: 1} {
		var s sharing
		first, _ := s.join(make([]byte, size))
		for opened := false; !opened; {
			_, opened = s.join(make([]byte, size))
		}
		equal(t, fmt.Sprint("parts of ", size), len(first.parts), want)
	}
}

func TestADocumentThatIsAloneOrCannotBeAPartGoesAsItIs(t *testing.T) {
	b := newBench(t)
	b.ok(b.Share(b.ctx, []byte(`{"alone":true}`)))
	want := []string{`{"alone":true}`, "{\"a\":1,\n\"b\":2}", documentsOfSize(1, maxSharedBytes/2)[0]}
	b.sharing.join([]byte("{}")) // a group that is never published, so whatever joined it would wait for ever
	for _, document := range want[1:] {
		b.ok(b.Share(b.ctx, []byte(document)))
	}
	var got []string
	for _, message := range b.takeAll() {
		got = append(got, string(message.Body))
	}
	equal(t, "messages", got, want)
}

func TestADocumentOutlastsTheFailureOfTheGroupThatItJoined(t *testing.T) {
	b := newBench(t)
	group, _ := b.sharing.join([]byte(`{"impatient":true}`))
	var patient errgroup.Group
	patient.Go(func() error { return b.Share(b.ctx, []byte(`{"patient":true}`)) })
	b.eventually("it has joined", func() bool {
		b.sharing.mu.Lock()
		defer b.sharing.mu.Unlock()
		return len(group.parts) == 2
	})
	b.sharing.close(group)
	group.err = context.DeadlineExceeded
	close(group.answered)
	b.ok(patient.Wait())
	equal(t, "what was published", string(b.consume(Ready)().Body), `{"patient":true}`)
}

func TestASharedMessageIsAcknowledgedOnlyOnceEveryPartIsSettledOrLetGo(t *testing.T) {
	for name, c := range map[string]struct {
		letGo    bool
		wantLeft int
	}{"the slow part is kept": {false, 1}, "the slow part is let go": {true, 0}} {
		t.Run(name, func(t *testing.T) {
			b, handled := newBench(t), make(chan string, 3)
			b.publishShared(`"quick"`, `"slow"`, `"twice"`)
			stop := b.start(b.Consumer(Ready, 10, func(ctx context.Context, part Message) error {
				body := string(part.Body)
				if body == `"twice"` || body == `"slow"` && c.letGo {
					part.LetGo()
				}
				handled <- body
				if body == `"slow"` {
					<-ctx.Done()
					return ctx.Err()
				}
				return nil
			}).Run)
			equal(t, "parts", slices.Sorted(slices.Values([]string{<-handled, <-handled, <-handled})), []string{`"quick"`, `"slow"`, `"twice"`})
			stop()
			b.ok(b.Publish(b.ctx, Ready, []byte("another"))) // as a depth of zero would prove nothing
			b.awaitDepth(Ready, c.wantLeft+1)
		})
	}
}

func TestAPartDoesNotKeepItsSharedMessageInMemory(t *testing.T) {
	body := joinParts([][]byte{[]byte(`"slow"`), []byte(`"quick"`)}).Body
	parts := splitParts(Message{Body: body}, func() {})
	clear(body)
	equal(t, "the part has bytes of its own", string(parts[0].Body), `"slow"`)
}

func TestOnlyTheReadyQueuesMessagesAreTakenApart(t *testing.T) {
	b := newBench(t)
	message := joinParts([][]byte{[]byte("{}"), []byte("{}")})
	b.submit(message)
	got := b.consume(Intake)()
	equal(t, "body", got.Body, message.Body)
	equal(t, "it is a part", got.LetGo != nil, false)
}

func TestThePartsInHandStayWithinThePrefetchAndFreeTheirRoomOneByOne(t *testing.T) {
	const prefetch, messages, partsEach = 16, 10, 4
	b, h := newBench(t), newHolder()
	for documents := range slices.Chunk(documentsOfSize(messages*partsEach, 0), partsEach) {
		b.publishShared(documents...)
	}
	consumer := b.Consumer(Ready, prefetch, func(ctx context.Context, part Message) error {
		part.ID = string(part.Body)
		return h.handle(ctx, part)
	})
	consumer.LimitBytes(mebibyte)
	b.start(consumer.Run)
	b.awaitHeld(h, prefetch)
	b.awaitDelay(consumer)
	for range partsEach {
		h.release <- struct{}{}
	}
	b.eventually("another message's parts have taken their place", func() bool {
		return h.read(func() int { return h.held + len(h.settled) }) == prefetch+partsEach
	})
	b.releaseAll(h, messages*partsEach)
	equal(t, "the most in hand", h.mostHeld, prefetch)
	b.eventually("the whole allowance is free", func() bool { return consumer.terms.allowance.bytes.TryAcquire(mebibyte) })
}
