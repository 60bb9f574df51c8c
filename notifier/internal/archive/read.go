package archive

import (
	"context"
	"fmt"

	"github.com/redial-notifier/redial/internal/database"
	"github.com/redial-notifier/redial/internal/ledger"
	"github.com/redial-notifier/redial/notifier/internal/failure"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
)

// NeedsDatabase is the error of a request that an instance with no database cannot answer.
func NeedsDatabase(what string) error {
	return fmt.Errorf("%w: %s needs database.url", failure.ErrNotConfigured, what)
}

// unavailable is the error of a read that has only Redis's part of its answer.
func unavailable(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the answer needs the archive, and the database cannot be read (%w); what is pending or exhausted can still be listed by its state", err)
}

// Exists reports whether the namespace has an archive, even if only the other instances can reach it.
func (a *Archive) Exists() bool { return a.IsOn() || a.known().othersHaveMoved }

// awaitProbe fails at once while the database is known to be away. Just after a start, it waits until that is known.
func (a *Archive) awaitProbe(ctx context.Context) error {
	a.probedOnce.Await(ctx)
	return a.known().unreadable
}

// Usable returns the database if that answers, and is the namespace's. Otherwise it says why not, at once if that is known.
func (a *Archive) Usable(ctx context.Context) (*database.DB, error) {
	if !a.IsOn() {
		return nil, errNoneHere
	}
	if err := a.awaitProbe(ctx); err != nil {
		return nil, err
	}
	if !a.known().isEnrolled { // Redis was away at the first pass
		probed, err := a.probe(ctx)
		if err == nil {
			_, err = a.enrol(ctx, ledger.Enrolment{Database: probed})
		}
		if err != nil {
			return nil, err
		}
	}
	return a.db, a.known().foreign
}

// checkReadable is Usable for a read that has only Redis's part of its answer otherwise.
func (a *Archive) checkReadable(ctx context.Context) error {
	_, err := a.Usable(ctx)
	if failure.IsAway(err) { // the trouble is Redis's
		return err
	}
	return unavailable(err)
}

// Read is for a record that Redis does not have. Its verdict is Done or Missing.
func (a *Archive) Read(ctx context.Context, read database.Read) (store.Reading, error) {
	if !a.Exists() || !wire.IsID(read.ID) {
		return store.Reading{Result: store.Result{Verdict: store.Missing}}, nil
	}
	if err := a.checkReadable(ctx); err != nil {
		return store.Reading{}, err
	}
	reading, err := a.db.Read(ctx, read)
	return reading, unavailable(err)
}

// Recall returns the row of a record, if there is one and the database gives it promptly. It is for a caller that goes on either way.
// A document that is larger than maxBytes comes without its body.
func (a *Archive) Recall(ctx context.Context, record store.Record, maxBytes int) (_ ledger.WholeRecord, found bool) {
	if !a.IsOn() || !wire.IsID(record.ID) {
		return ledger.WholeRecord{}, false
	}
	waiting, cancel := context.WithTimeout(ctx, probePatience)
	defer cancel()
	var reading store.Reading
	err := a.awaitProbe(waiting)
	if err == nil {
		reading, err = a.db.Read(waiting, database.Read{Read: store.Read{ID: record.ID, History: true, MaxBytes: maxBytes}, Created: record.Created})
	}
	if err != nil && ctx.Err() == nil {
		a.unansweredLog.Do(func() { a.log.Warn("going on without the archive's copy of a record", "id", record.ID, "error", err) })
	}
	row := ledger.WholeRecord{Record: reading.Record, History: reading.History}
	return row, err == nil && reading.Verdict == store.Done && reading.Record.Digest == record.Digest
}

// Report counts the archived rows.
func (a *Archive) Report(ctx context.Context, by database.Grouping, since, until int64) ([]database.Line, error) {
	if !a.IsOn() {
		return nil, NeedsDatabase("the report")
	}
	if err := a.checkReadable(ctx); err != nil {
		return nil, err
	}
	lines, err := a.db.Report(ctx, by, since, until)
	return lines, unavailable(err)
}

// Uses returns when each archived notification with this id was created. It gives none if the namespace has no archive.
func (a *Archive) Uses(ctx context.Context, id string) ([]int64, error) {
	if !a.Exists() || !wire.IsID(id) {
		return nil, nil
	}
	if err := a.checkReadable(ctx); err != nil {
		return nil, err
	}
	uses, err := a.db.Uses(ctx, id)
	return uses, unavailable(err)
}
