package desk

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/redial-notifier/redial/notifier/internal/enginetest"
	"github.com/redial-notifier/redial/notifier/internal/failure"
	"github.com/redial-notifier/redial/notifier/internal/stored"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
	"github.com/redial-notifier/redial/tiers"
)

func TestMain(m *testing.M) { enginetest.Main(m) }

func newDesk(w *enginetest.World) Desk {
	return New(Needs{Settings: w.Settings, Store: w.Store, Ledger: w.Ledger, Broker: w.Broker, Archive: w.Archive, Copies: w.Copies, Trail: w.Trail(), Instance: w.Instance("one"),
		DrainedUpTo: func() int64 { return 0 }, Log: w.Log})
}

func TestARetargetPublishesTheSameBodyToTheNewHostWithoutTheOldCredentials(t *testing.T) {
	w := enginetest.New(t, 0)
	w.Create(wire.Notification{ID: "a", NotifyURL: "http://user:pass@old.example/cb?x=1", Body: strings.Repeat("x", 100_000),
		Headers: map[string]string{"Authorization": "secret", "X-Shop": "7"}}, "")
	record := enginetest.Must(newDesk(w).Actions.Retry(t.Context(), Caller{Name: "ann"}, Shown{ID: "a"}, wire.Retarget{Origin: "https://new.example"}))
	enginetest.Equal(t, "history", record.History[0].Action+" by "+record.History[0].By, "retarget by ann")
	sent := enginetest.Must(stored.FromMessage(nil, w.Take(tiers.Ready).Body)).Notification
	enginetest.Equal(t, "message", fmt.Sprint(sent.NotifyURL, sent.Headers, len(sent.Body)), "https://new.example/cb?x=1map[X-Shop:7] 100000")
}

func TestAProducerReachesOnlyItsOwn(t *testing.T) {
	w := enginetest.New(t, 0)
	d, b := newDesk(w), Caller{Name: "b", OwnOnly: true}
	w.Create(wire.Notification{ID: "of-a", NotifyURL: enginetest.Nowhere}, "a")
	w.Create(wire.Notification{ID: "of-b", NotifyURL: enginetest.Nowhere}, "b")
	_, getErr := d.Records.Get(t.Context(), b, "of-a")
	_, cancelErr := d.Actions.Cancel(t.Context(), b, Shown{ID: "of-a"})
	page := enginetest.Must(d.Records.List(t.Context(), b, wire.Query{}))
	if !errors.Is(getErr, failure.ErrNotFound) || !errors.Is(cancelErr, failure.ErrNotFound) || len(page.Items) != 1 || page.Items[0].ID != "of-b" {
		t.Errorf("%v, %v, %+v", getErr, cancelErr, page)
	}

	enginetest.Must(w.Ledger.Format.Raise(t.Context(), 2))
	counting := wire.Bulk{Query: wire.Query{Filter: wire.Filter{State: wire.Pending}}, Pin: "of-an-operator", DryRun: true}
	enginetest.Must(d.Bulk.Cancel(t.Context(), Caller{Name: "ann"}, counting))
	if _, err := d.Bulk.Cancel(t.Context(), b, wire.Bulk{Pin: counting.Pin}); !errors.Is(err, failure.ErrConflict) || w.Record("of-a").State != store.Pending {
		t.Errorf("with another's pin, the record is %s: %v", w.Record("of-a").State, err)
	}
	if _, err := d.Eraser.Erase(t.Context(), b, "of-a"); !errors.Is(err, failure.ErrNotFound) || w.Record("of-a").Erased != 0 {
		t.Errorf("another's record was erased at %d: %v", w.Record("of-a").Erased, err)
	}
	enginetest.Equal(t, "its own is erased", enginetest.Must(d.Eraser.Erase(t.Context(), b, "of-b")).ErasedAt.IsZero(), false)
	counting.Pin = "its-own"
	enginetest.Must(d.Bulk.Cancel(t.Context(), Caller{Name: "a", OwnOnly: true}, counting))
	enginetest.Equal(t, "cancelled with its own pin", enginetest.Must(d.Bulk.Cancel(t.Context(), Caller{Name: "a", OwnOnly: true}, wire.Bulk{Pin: counting.Pin})).Changed, 1)
}

// The stand-in for a damaged record has no host.
func TestARecordWithNoHostIsNotPaused(t *testing.T) {
	w := enginetest.New(t, 0)
	record := wire.Record{Notification: wire.Notification{Profile: wire.DefaultProfile}}
	enginetest.Equal(t, "the obstacle", newDesk(w).Actions.obstacle(t.Context(), record), "")
}

func TestAShortPagesCursorNamesNobodyElsesIDAndLosesNoRecord(t *testing.T) {
	w := enginetest.New(t, 0)
	records, b := newDesk(w).Records, Caller{Name: "b", OwnOnly: true}
	records.ScanTime = 0 // so that each page ends after one script
	var want, got []string
	for i := range 30 {
		id, owner := fmt.Sprint("secret-", i), "a"
		if i%7 == 0 {
			id, owner = fmt.Sprint("own-", i), "b"
			want = append([]string{id}, want...)
		}
		w.Create(wire.Notification{ID: id, NotifyURL: enginetest.Nowhere}, owner)
	}
	for query, more := (wire.Query{Limit: 1}), true; more; more = query.Cursor != "" {
		page := enginetest.Must(records.List(t.Context(), b, query))
		for _, record := range page.Items {
			got = append(got, record.ID)
		}
		query.Cursor = page.NextCursor
		if strings.Contains(query.Cursor, "secret") {
			t.Fatalf("the cursor is %q", query.Cursor)
		}
	}
	enginetest.Equal(t, "ids", got, want)
}

func TestADamagedRecordIsListedWithTheReasonAndStopsNoOtherOnItsPage(t *testing.T) {
	w := enginetest.New(t, 0)
	d, exhausted := newDesk(w), wire.Query{Filter: wire.Filter{State: wire.Exhausted}}
	w.End("whole", wire.OutcomeTimeout)
	w.End("damaged", wire.OutcomeTimeout)
	w.Check(w.RawRedis.Set(t.Context(), w.Key("r:damaged"), "x", 0).Err())

	listed := enginetest.Must(d.Records.List(t.Context(), Caller{}, exhausted)).Items
	enginetest.Equal(t, "listed", listed[0].LastError+", "+listed[1].ID, "the copy of damaged in Redis is damaged, whole")
	enginetest.Equal(t, "exported", len(enginetest.Must(d.Records.Export(t.Context(), Caller{}, exhausted, false)).Items), 2)
	if warnings := enginetest.Must(d.Overview.Status(t.Context())).Warnings; len(warnings) != 1 || !strings.HasSuffix(warnings[0], ": damaged") {
		t.Errorf("the status warns of %q", warnings)
	}
	replayed := enginetest.Must(d.Bulk.Retry(t.Context(), Caller{}, wire.Bulk{Query: exhausted}))
	if replayed.Changed != 1 || len(replayed.Refused) != 1 || replayed.Refused[0].ID != "damaged" {
		t.Errorf("the replay gave %+v", replayed)
	}
	enginetest.Equal(t, "cancelled", enginetest.Must(d.Actions.Cancel(t.Context(), Caller{}, Shown{ID: "damaged"})).State, wire.Cancelled)
}

func TestTheStatusNamesALossAnIdleInstanceAndOneOfAnEarlierRelease(t *testing.T) {
	w := enginetest.New(t, 0)
	enginetest.Must(w.Store.Beat(t.Context(), store.Heartbeat{Name: "old", Beat: 1, About: `{"name":"old","not_consuming":"wrong password"}`}))
	now := enginetest.Must(w.Ledger.Format.Raise(t.Context(), 2)).Now
	w.Check(w.Ledger.Losses.NoteRabbitMQ(t.Context(), now))
	status := enginetest.Must(newDesk(w).Overview.Status(t.Context()))
	enginetest.Equal(t, "lost", status.OneCopy[0].Lost, wire.StoreRabbitMQ)
	for _, want := range []string{"one copy", "old is not consuming: wrong password", "earlier release"} {
		if !strings.Contains(strings.Join(status.Warnings, "\n"), want) {
			t.Errorf("%q is not in %q", want, status.Warnings)
		}
	}
}

// A retry makes every earlier message stale, and here the message is the only whole copy.
func TestARetryOfADamagedBodyIsRefusedAndChangesNothing(t *testing.T) {
	w := enginetest.New(t, 0)
	e := w.End("a", wire.OutcomeTimeout)
	w.Check(w.RawRedis.Append(t.Context(), w.Key("d:a"), "x").Err())
	if _, err := newDesk(w).Actions.Retry(t.Context(), Caller{}, Shown{ID: "a"}, wire.Retarget{}); !errors.Is(err, failure.ErrConflict) {
		t.Errorf("the retry gave %v", err)
	}
	enginetest.Equal(t, "the version", w.Record("a").Version, e.Version)
}

func TestAPageOfRecordsWithLongHeadersEndsEarlyAndTheListGoesOn(t *testing.T) {
	w := enginetest.New(t, 0)
	const count = 400
	for i := range count {
		w.Create(wire.Notification{ID: fmt.Sprint(i), NotifyURL: enginetest.Nowhere, Headers: map[string]string{"X-Long": strings.Repeat("x", 15<<10)}}, "")
	}
	records, query := newDesk(w).Records, wire.Query{Limit: 1000}
	first := enginetest.Must(records.List(t.Context(), Caller{}, query))
	query.Cursor = first.NextCursor
	second := enginetest.Must(records.List(t.Context(), Caller{}, query))
	if len(first.Items) == count || len(first.Items)+len(second.Items) != count || second.NextCursor != "" {
		t.Errorf("the pages have %d and %d, and then the cursor %q", len(first.Items), len(second.Items), second.NextCursor)
	}
}
