package archive

import (
	"context"
	"fmt"

	"github.com/redial-notifier/redial/internal/database"
	"github.com/redial-notifier/redial/notifier/internal/failure"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
)

func needsDatabase(what string) error {
	return fmt.Errorf("%w: %s needs database.url", failure.ErrNotConfigured, what)
}

// unavailable is the error of a read that has only Redis's part of its answer.
func unavailable(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the answer needs the archive, and the database cannot be read (%w); what is pending or exhausted can still be listed by its state", err)
}

// exists reports whether the namespace has an archive, even if only the other instances can reach it.
func (a *Archive) exists() bool { return a.IsOn() || a.known().othersHaveMoved }

// awaitProbe fails at once while the database is known to be away. Just after a start, it waits until that is known.
func (a *Archive) awaitProbe(ctx context.Context) error {
	select {
	case <-a.probedOnce:
	case <-ctx.Done():
	}
	return a.known().unreadable
}

// checkReadable returns nil if the database answers, and is the namespace's.
func (a *Archive) checkReadable(ctx context.Context) error {
	if !a.IsOn() {
		return unavailable(errNoneHere)
	}
	if err := a.awaitProbe(ctx); err != nil {
		return unavailable(err)
	}
	if !a.known().isEnrolled { // Redis was away at the first pass
		probed, err := a.probe(ctx)
		if err != nil {
			return unavailable(err)
		}
		if _, err := a.enrol(ctx, store.Enrolment{Database: probed}); err != nil {
			return err
		}
	}
	return unavailable(a.known().foreign)
}

// Read is for a record that Redis does not have. Its verdict is Done or Missing.
func (a *Archive) Read(ctx context.Context, read database.Read) (store.Reading, error) {
	if !a.exists() || !isValidID(read.ID) {
		return store.Reading{Result: store.Result{Verdict: store.Missing}}, nil
	}
	if err := a.checkReadable(ctx); err != nil {
		return store.Reading{}, err
	}
	reading, err := a.db.Read(ctx, read)
	return reading, unavailable(err)
}

func isValidID(id string) bool { return wire.IDForKey(id) == id }

// Recall returns the row of a record, without its body, if there is one and the database gives it promptly.
// It is for a caller that goes on either way.
func (a *Archive) Recall(ctx context.Context, record store.Record) (_ store.Ended, found bool) {
	if !a.IsOn() || !isValidID(record.ID) {
		return store.Ended{}, false
	}
	waiting, cancel := context.WithTimeout(ctx, probePatience)
	defer cancel()
	var reading store.Reading
	err := a.awaitProbe(waiting)
	if err == nil {
		reading, err = a.db.Read(waiting, database.Read{Read: store.Read{ID: record.ID, History: true}, Created: record.Created})
	}
	if err != nil && ctx.Err() == nil {
		a.unansweredLog.Do(func() { a.log.Warn("going on without the archive's copy of a record", "id", record.ID, "error", err) })
	}
	return store.Ended{Record: reading.Record, History: reading.History}, err == nil && reading.Verdict == store.Done && reading.Record.Digest == record.Digest
}

// Report is the database's.
func (a *Archive) Report(ctx context.Context, by database.Grouping, since, until int64) ([]database.Line, error) {
	if !a.IsOn() {
		return nil, needsDatabase("the report")
	}
	if err := a.checkReadable(ctx); err != nil {
		return nil, err
	}
	lines, err := a.db.Report(ctx, by, since, until)
	return lines, unavailable(err)
}
