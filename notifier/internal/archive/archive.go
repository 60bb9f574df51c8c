// Package archive joins the database to the engine. An Archive knows whether the database can be used, and reads it together
// with Redis. An Archiver copies ended records there, and then lets Redis forget them.
//
// Acceptance and attempts never ask the database. Only the rebuilding of a lost record does, and it waits two seconds at most.
package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/redial-notifier/redial/internal/database"
	"github.com/redial-notifier/redial/internal/ledger"
	"github.com/redial-notifier/redial/notifier/internal/wait"
	"github.com/redial-notifier/redial/store"
)

const (
	// probePatience is how long the database may take over a simple question before it counts as away.
	probePatience = 2 * time.Second
	// migrationPatience lets a migration rewrite a large table.
	migrationPatience = 6 * time.Hour
	// usualStart is how long the status keeps quiet about a database that has not answered yet.
	usualStart = 5 * time.Second
)

var (
	errNotConnected = errors.New("it is being migrated, or has not answered yet")
	errNoneHere     = errors.New("this instance has no database.url, but others have moved notifications to their database")
)

// Archive is an instance's use of its database. It is also there, and mostly does nothing, if the instance has none.
type Archive struct {
	db     *database.DB // nil if there is none
	store  *store.Store
	ledger ledger.Archive
	heads  ledger.Heads
	log    *slog.Logger
	began  time.Time

	probedOnce                *wait.Latch // opens after the first pass of Watch
	problemLog, unansweredLog rate.Sometimes

	mu sync.Mutex
	standing
}

// standing is what is known of the database.
type standing struct {
	isMigrated bool
	unreadable error // as of the last probe
	unwritable error // as of the last write, if this instance is the one that writes
	isEnrolled bool  // Redis has said whether it is the namespace's
	foreign    error // set if it is not
	// othersHaveMoved is for an instance with no database: Redis lacks records that the other instances have archived.
	othersHaveMoved bool
}

// New takes nil for no database.
func New(db *database.DB, records *store.Store, inRedis ledger.Archive, heads ledger.Heads, log *slog.Logger) *Archive {
	a := &Archive{db: db, store: records, ledger: inRedis, heads: heads, log: log, began: time.Now(), probedOnce: wait.NewLatch(),
		problemLog: rate.Sometimes{Interval: 30 * time.Second}, unansweredLog: rate.Sometimes{Interval: 30 * time.Second}}
	if db != nil {
		a.unreadable = errNotConnected
	}
	return a
}

// IsOn reports whether the instance has a database.
func (a *Archive) IsOn() bool { return a.db != nil }

// Name tells people which database the instance has. It is empty for none.
func (a *Archive) Name() string {
	if !a.IsOn() {
		return ""
	}
	return a.db.Name()
}

// Problem says why the instance cannot read the namespace's archive, or write to it. It is nil if there is no archive.
func (a *Archive) Problem() error {
	s := a.known()
	switch {
	case s.othersHaveMoved && !a.IsOn():
		return errNoneHere
	case errors.Is(s.unreadable, errNotConnected) && time.Since(a.began) < usualStart:
		return nil
	}
	return cmp.Or(s.unreadable, s.foreign, s.unwritable)
}

// NoteOthers takes the InArchive of a store.Pulse.
func (a *Archive) NoteOthers(haveMoved bool) {
	a.change(func(s *standing) { s.othersHaveMoved = haveMoved })
}

func (a *Archive) known() standing {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.standing
}

// change logs a problem as it begins, now and then while it lasts, and as it ends.
func (a *Archive) change(apply func(*standing)) {
	hadProblem := a.Problem() != nil
	a.mu.Lock()
	apply(&a.standing)
	a.mu.Unlock()
	switch problem := a.Problem(); {
	case problem != nil:
		a.problemLog.Do(func() {
			a.log.Warn("the archive cannot be used; deliveries go on", "database", a.Name(), "error", problem)
		})
	case hadProblem:
		a.log.Info("the archive can be used again", "database", a.Name())
	}
}

// Watch is the pass that migrates the database, and then notices when it is away or is not the namespace's.
func (a *Archive) Watch(ctx context.Context) error {
	defer a.probedOnce.Open()
	if !a.known().isMigrated && !a.migrate(ctx) {
		return nil
	}
	probed, err := a.probe(ctx)
	if err != nil {
		return nil // probe has logged it
	}
	_, err = a.enrol(ctx, ledger.Enrolment{Database: probed})
	return err
}

func (a *Archive) migrate(ctx context.Context) (done bool) {
	// A server that is frozen or locked would otherwise be waited for as if it were migrating.
	probing, cancel := context.WithTimeout(ctx, probePatience)
	defer cancel()
	_, err := a.db.Probe(probing)
	if err != nil && probing.Err() == nil {
		migrating, cancel := context.WithTimeout(ctx, migrationPatience)
		defer cancel()
		err = a.db.Migrate(migrating)
	}
	if ctx.Err() == nil {
		a.change(func(s *standing) { s.isMigrated, s.unreadable = err == nil, cmp.Or(err, s.unreadable) })
	}
	return err == nil
}

func (a *Archive) probe(ctx context.Context) (ledger.Database, error) {
	waiting, cancel := context.WithTimeout(ctx, probePatience)
	defer cancel()
	probed, err := a.db.Probe(waiting)
	if ctx.Err() == nil {
		// After any failure it may be another database that answers, such as an empty one.
		a.change(func(s *standing) { s.unreadable, s.isMigrated = err, s.isMigrated && err == nil })
	}
	return probed, err
}

// enrol asks Redis whether a database is the namespace's. Its error is Redis's.
func (a *Archive) enrol(ctx context.Context, enrolment ledger.Enrolment) (ledger.EnrolResult, error) {
	ctx, cancel := context.WithTimeout(ctx, wait.Patience)
	defer cancel()
	// Once Redis has lost its data, a database that was refused before must not take the place of the true one.
	enrolment.MayBeFirst = a.known().foreign == nil
	answer, err := a.ledger.Enrol(ctx, enrolment)
	if err != nil {
		return answer, err
	}
	if answer.Lacks > 0 { // it may be the archive under another name, to which another instance has committed since the probe
		probed, err := a.probe(ctx)
		answer.Foreign = err != nil || probed.Commits < answer.Lacks
	}
	var foreign error
	if answer.Foreign {
		foreign = fmt.Errorf("it is not the namespace's archive, which is %s; give every instance that database, "+
			"or run `redial archive adopt` to leave it behind", cmp.Or(answer.Name, "another database"))
	}
	a.change(func(s *standing) { s.isEnrolled, s.foreign = true, foreign })
	return answer, nil
}

// Adopt makes the instance's database the namespace's archive, in place of any other.
func (a *Archive) Adopt(ctx context.Context) error {
	if !a.IsOn() {
		return NeedsDatabase("adopting a database")
	}
	probed, err := a.probe(ctx)
	if err != nil {
		return fmt.Errorf("%s: %w", a.Name(), err)
	}
	_, err = a.enrol(ctx, ledger.Enrolment{Database: probed, Adopt: true})
	return err
}
