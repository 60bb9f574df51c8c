package copies_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/redial-notifier/redial/internal/ledger"
	"github.com/redial-notifier/redial/notifier/internal/copies"
	"github.com/redial-notifier/redial/notifier/internal/enginetest"
	"github.com/redial-notifier/redial/notifier/internal/failure"
	"github.com/redial-notifier/redial/notifier/internal/stored"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
	"github.com/redial-notifier/redial/tiers"
)

func TestMain(m *testing.M) { enginetest.Main(m) }

func TestAVersionIsEnqueuedOnceAndWithTheDocumentOfItsOwnEpoch(t *testing.T) {
	w := enginetest.New(t, 0)
	inHand, _ := w.Create(wire.Notification{ID: "a", NotifyURL: enginetest.Nowhere, Body: "paid"}, "")
	moved := inHand
	moved.Notification.NotifyURL = enginetest.Nowhere + "/moved"
	left := enginetest.Must(w.Store.Operate(t.Context(), store.Operation{ID: "a", Event: store.Event{Token: "t"}, Retarget: new(moved.ToRecord())}))
	w.Check(w.Copies.Enqueue(t.Context(), inHand, left, 0))
	w.Check(w.Copies.EnqueueStored(t.Context(), "a"))

	enginetest.Equal(t, "messages", w.Depth(tiers.Ready), 1)
	published := enginetest.Must(stored.FromMessage(nil, w.Take(tiers.Ready).Body))
	enginetest.Equal(t, "version", published.Version, left.Record.Version)
	enginetest.Equal(t, "notification", published.Notification, moved.Notification)
}

func TestANewRecordIsNotedAsQueuedWithTheNextChangeAlthoughItsProducerHasGone(t *testing.T) {
	w := enginetest.New(t, 0)
	e, created := w.Create(wire.Notification{ID: "a", NotifyURL: enginetest.Nowhere}, "")
	request, leave := context.WithCancel(t.Context())
	w.Check(w.Copies.EnqueueAccepted(request, e, created, 0))
	leave()
	enginetest.Equal(t, "messages", w.Depth(tiers.Ready), 1)
	w.Create(wire.Notification{ID: "b", NotifyURL: enginetest.Nowhere}, "")
	enginetest.Equal(t, "which are queued", []bool{w.Record("a").Queued, w.Record("b").Queued}, []bool{true, false})
}

func TestAMessageRebuildsWhicheverPartOfItsRecordIsDamaged(t *testing.T) {
	for name, damage := range map[string][][]any{
		"an overwritten record":    {{"SET", "r:a", "x"}},
		"a truncated record":       {{"SET", "r:a", "\xdc\x00\x1c\x01\xa7pending"}},
		"a record of another type": {{"DEL", "r:a"}, {"RPUSH", "r:a", "x"}},
		"a deleted record":         {{"DEL", "r:a"}},
		"an overwritten document":  {{"SET", "d:a", "x"}},
		"a deleted document":       {{"DEL", "d:a"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := enginetest.New(t, 0)
			e := w.Submit(wire.Notification{ID: "a", NotifyURL: enginetest.Nowhere, Body: "paid", Merchant: "m"})
			before := enginetest.Must(w.Store.Summary(t.Context()))
			for _, command := range damage {
				command[1] = w.Key(command[1].(string))
				w.Check(w.RawRedis.Do(t.Context(), command...).Err())
			}
			if _, err := w.Copies.LoadHead(t.Context(), "a"); !failure.IsBad(err) {
				t.Fatalf("reading it: %v", err)
			}
			enginetest.Equal(t, "verdict", enginetest.Must(w.Store.Judge(t.Context(), e.Version)).Verdict, store.Missing)
			w.Check(w.Copies.Restore(t.Context(), enginetest.Must(stored.FromMessage(nil, w.Take(tiers.Ready).Body)).Entry))

			rebuilt, whole := w.Copies.LoadClaimed(t.Context(), e.Host, "a")
			enginetest.Equal(t, "whole", whole, true)
			enginetest.Equal(t, "notification", rebuilt.Notification, e.Notification)
			after := enginetest.Must(w.Store.Summary(t.Context()))
			after.Now, after.Minutes = before.Now, before.Minutes
			enginetest.Equal(t, "counters", after, before)
		})
	}
}

func TestALargeBodyIsReadOnlyWhenThereIsRoomForIt(t *testing.T) {
	w := enginetest.New(t, 0)
	large := strings.Repeat("x", 1<<20)
	w.Create(wire.Notification{ID: "large", NotifyURL: enginetest.Nowhere, Body: large}, "")
	w.Create(wire.Notification{ID: "small", NotifyURL: enginetest.Nowhere, Body: "paid"}, "")
	borrow := func(id string, patience time.Duration) (string, error) {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		loaded, giveBack, err := w.Copies.Borrow(ctx, id, false)
		giveBack()
		return loaded.Entry.Notification.Body, err
	}
	_, giveBack, err := w.Copies.Borrow(t.Context(), "large", false)
	w.Check(err)
	if _, err := borrow("large", 500*time.Millisecond); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a second large one: %v", err)
	}
	enginetest.Equal(t, "a small one meanwhile", enginetest.Must(borrow("small", time.Minute)), "paid")
	giveBack()
	enginetest.Equal(t, "the large one afterwards", enginetest.Must(borrow("large", time.Minute)) == large, true)
}

func TestARestoreThatIsCutShortWhileItAsksTheArchiveRebuildsNothing(t *testing.T) {
	w := enginetest.New(t, 0)
	w.UseSQLite() // which is never probed, so the question waits
	e := w.Submit(wire.Notification{ID: "a", NotifyURL: enginetest.Nowhere})
	w.EmptyRedis()
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if err := w.Copies.Restore(ctx, e); err == nil || w.Record("a").State != "" {
		t.Errorf("%v, and the record is %q", err, w.Record("a").State)
	}
}

func TestADamagedRowOfAnEarlierUseLeavesTheRecordWithItsIDAlone(t *testing.T) {
	w := enginetest.New(t, 0)
	db, _ := w.UseSQLite()
	w.Check(w.Archive.Watch(t.Context()))
	earlier := w.Submit(wire.Notification{ID: "a", NotifyURL: enginetest.Nowhere}).Record
	earlier.State, earlier.Created, earlier.Head = store.Delivered, earlier.Created-time.Minute.Microseconds(), []byte("damaged")
	enginetest.Must(db.Put(t.Context(), []ledger.WholeRecord{{Record: earlier}}, func(store.Record) bool { return true }))

	_, giveBack, err := w.Copies.Find(t.Context(), copies.Wanted{ID: "a", Created: earlier.Created})
	giveBack()
	if !failure.IsUnreadable(err) {
		t.Fatalf("reading the row: %v", err)
	}
	enginetest.Equal(t, "records marked as damaged", enginetest.Must(w.Store.Summary(t.Context())).DamagedTotal, 0)
}
