package desk

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/redial-notifier/redial/notifier/internal/enginetest"
	"github.com/redial-notifier/redial/notifier/internal/failure"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
)

func TestAProducerReachesOnlyItsOwnInTheArchiveToo(t *testing.T) {
	w := enginetest.New(t, 0)
	_, archiver := w.UseSQLite()
	d, b := newDesk(w), Caller{Name: "b", OwnOnly: true}
	for _, owner := range []string{"a", "b"} {
		w.Create(wire.Notification{ID: "of-" + owner, NotifyURL: enginetest.Nowhere, Reference: "order"}, owner)
		enginetest.Must(d.Actions.Cancel(t.Context(), Caller{}, Shown{ID: "of-" + owner}))
	}
	w.ArchiveAll(archiver)
	_, getErr := d.Records.Get(t.Context(), b, "of-a")
	_, cancelErr := d.Actions.Cancel(t.Context(), b, Shown{ID: "of-a"})
	if !errors.Is(getErr, failure.ErrNotFound) || !errors.Is(cancelErr, failure.ErrNotFound) || w.Record("of-a").State != "" {
		t.Errorf("%v, %v, and in Redis it is %q", getErr, cancelErr, w.Record("of-a").State)
	}
	for _, filter := range []wire.Filter{{}, {ReferencePrefix: "o"}} {
		page := enginetest.Must(d.Records.List(t.Context(), b, wire.Query{Filter: filter, WithTotal: true, Cursor: "9000000000000000.a"}))
		enginetest.Equal(t, "the page", fmt.Sprint(len(page.Items), " ", page.Items[0].ID, " ", page.Total), "1 of-b 1")
	}
}

func TestExhaustedFollowersAreReplayedWhileTheirArchivedPredecessorIsOutOfReach(t *testing.T) {
	w := enginetest.New(t, 0)
	db, archiver := w.UseSQLite()
	w.End("payment", wire.OutcomeAcknowledged)
	refund, _ := w.Create(wire.Notification{ID: "refund", NotifyURL: enginetest.Nowhere, After: "payment"}, "")
	enginetest.Must(w.Store.Lease(t.Context(), store.Lease{Version: refund.Version, Token: "lease", DurationMS: 60_000}))
	enginetest.Must(w.Store.Finish(t.Context(), store.Finish{Version: refund.Version, Last: true, Event: store.Event{Token: "lease", Outcome: "status"}}))
	w.ArchiveAll(archiver)
	db.Close()
	replayed, err := newDesk(w).Bulk.Retry(t.Context(), Caller{}, wire.Bulk{Query: wire.Query{Filter: wire.Filter{State: wire.Exhausted}}})
	w.Check(err)
	enginetest.Equal(t, "replayed", replayed.Changed, 1)
}

func TestACountDoesNotBringAWholeArchiveIntoRedis(t *testing.T) {
	w := enginetest.New(t, 0)
	_, archiver := w.UseSQLite()
	for i := range 3 {
		w.End(fmt.Sprint(i), wire.OutcomeAcknowledged)
	}
	w.ArchiveAll(archiver)
	bulk := newDesk(w).Bulk
	bulk.MostArchived = 2
	_, err := bulk.Retry(t.Context(), Caller{}, wire.Bulk{Query: wire.Query{Filter: wire.Filter{State: wire.Delivered}}, DryRun: true, Pin: "all"})
	if err == nil || !strings.Contains(err.Error(), "matches more than 2") {
		t.Errorf("the count gives %v", err)
	}
}
