package desk

import (
	"errors"
	"testing"

	"github.com/redial-notifier/redial/internal/database"
	"github.com/redial-notifier/redial/notifier/internal/enginetest"
	"github.com/redial-notifier/redial/notifier/internal/failure"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
)

func TestAnErasureEmptiesAnArchivedRowMayBeRepeatedAndRulesOutAReplay(t *testing.T) {
	w := enginetest.New(t, 0)
	db, archiver := w.UseSQLite()
	w.End("erased", wire.OutcomeAcknowledged)
	w.End("kept", wire.OutcomeAcknowledged)
	w.ArchiveAll(archiver)
	d := newDesk(w)
	for range 2 {
		enginetest.Must(d.Eraser.Erase(t.Context(), Caller{Name: "ann"}, "erased"))
	}
	for id, want := range map[string]string{"erased": "", "kept": "body of kept"} {
		row := enginetest.Must(db.Read(t.Context(), database.Read{Read: store.Read{ID: id, MaxBytes: 1 << 20}}))
		enginetest.Equal(t, "the body in the row of "+id, string(row.Record.Body), want)
	}
	if _, err := d.Actions.Retry(t.Context(), Caller{}, Shown{ID: "erased"}, wire.Retarget{}); !errors.Is(err, failure.ErrConflict) {
		t.Errorf("the replay gave %v", err)
	}
}

func TestAProducerErasesItsOwnUseOfAnIDThatAnotherHasTakenSince(t *testing.T) {
	w := enginetest.New(t, 0)
	_, archiver := w.UseSQLite()
	first, d := Caller{Name: "first", OwnOnly: true}, newDesk(w)
	w.Create(wire.Notification{ID: "reused", NotifyURL: enginetest.Nowhere, Body: "the first's"}, first.Name)
	enginetest.Must(d.Actions.Cancel(t.Context(), first, Shown{ID: "reused"}))
	w.ArchiveAll(archiver)
	w.EmptyRedis() // which frees the id
	enginetest.Must(w.Ledger.Format.Raise(t.Context(), 2))
	w.ArchiveAll(archiver)
	w.Create(wire.Notification{ID: "reused", NotifyURL: enginetest.Nowhere, Body: "the second's"}, "second")

	left := enginetest.Must(d.Eraser.Erase(t.Context(), first, "reused"))
	if left.ErasedAt.IsZero() || left.SubmittedBy != first.Name {
		t.Errorf("what is left is %+v", left)
	}
	enginetest.Equal(t, "the other's body", enginetest.Must(d.Records.Get(t.Context(), Caller{}, "reused")).Body, "the second's")
}
