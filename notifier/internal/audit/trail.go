// Package audit keeps the trail of what people have done.
//
// Each entry goes to the log, and to the database if there is one. While that is away the entry waits in Redis,
// and while both are, in this instance's memory.
package audit

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/redial-notifier/redial/internal/database"
	"github.com/redial-notifier/redial/internal/ledger"
	"github.com/redial-notifier/redial/notifier/internal/archive"
	"github.com/redial-notifier/redial/notifier/internal/settings"
	"github.com/redial-notifier/redial/notifier/internal/wait"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
)

const (
	// savePatience is how long each store may keep a person waiting before the next is tried.
	savePatience = time.Second
	// mostInMemory bounds the rows that neither store has taken. The log has them all.
	mostInMemory = 10_000
	batchRows    = 500
)

// Trail is an instance's part of the audit trail.
type Trail struct {
	settings *settings.Current
	archive  *archive.Archive
	buffer   ledger.AuditBuffer
	log      *slog.Logger
	expiring rate.Sometimes

	mu      sync.Mutex
	unsaved []database.AuditRow
	runs    map[string]*run
	flood   flood
}

// New returns a trail whose Pass is to be repeated.
func New(current *settings.Current, archived *archive.Archive, buffer ledger.AuditBuffer, log *slog.Logger) *Trail {
	return &Trail{settings: current, archive: archived, buffer: buffer, log: log, expiring: rate.Sometimes{Interval: 10 * time.Second},
		runs: map[string]*run{}, flood: newFlood()}
}

// Add keeps an entry, and gives it the time. It never fails, and outlasts ctx, as what the entry tells has happened.
func (t *Trail) Add(ctx context.Context, entry wire.AuditEntry) {
	t.write(entry)
	t.save(ctx, newRow(entry, ""))
}

func newRow(entry wire.AuditEntry, run string) database.AuditRow {
	at := time.Now().UnixMicro()
	id := database.AuditPlace(at) + store.NewToken()
	return database.AuditRow{ID: id, Run: cmp.Or(run, id), At: at, By: entry.By, Action: entry.Action, Target: entry.Target,
		Detail: entry.Detail, Count: entry.Count}
}

// write puts an entry in the log. Where that is the only trail, it does so whatever log.level says.
func (t *Trail) write(entry wire.AuditEntry) { t.writeAs("audit", entry) }

func (t *Trail) writeAs(message string, entry wire.AuditEntry) {
	line := slog.NewRecord(time.Now(), slog.LevelInfo, message, 0)
	line.Add("by", entry.By, "action", entry.Action, "target", entry.Target)
	if entry.Detail != "" {
		line.Add("detail", entry.Detail)
	}
	if entry.Count != nil {
		line.Add("count", *entry.Count)
	}
	if ctx := context.Background(); t.archive.Problem() != nil || !t.archive.IsOn() || t.log.Enabled(ctx, line.Level) {
		_ = t.log.Handler().Handle(ctx, line) // there is nowhere else to say that the log fails
	}
}

func (t *Trail) save(ctx context.Context, row database.AuditRow) {
	if !t.archive.Exists() {
		return
	}
	ctx = context.WithoutCancel(ctx)
	if t.commit(ctx, savePatience, []database.AuditRow{row}) == nil || t.keepInRedis(ctx, row) == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.unsaved) < mostInMemory {
		t.unsaved = append(t.unsaved, row)
	}
}

func (t *Trail) commit(ctx context.Context, patience time.Duration, rows []database.AuditRow) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	db, err := t.archive.Usable(ctx)
	if err != nil {
		return err
	}
	return db.AddAudit(ctx, rows)
}

func (t *Trail) keepInRedis(ctx context.Context, row database.AuditRow) error {
	encoded, _ := json.Marshal(row) // it has only texts and numbers
	ctx, cancel := context.WithTimeout(ctx, savePatience)
	defer cancel()
	return t.buffer.Keep(ctx, row.ID, string(encoded))
}

// Pass moves the rows that wait towards the database, and deletes those that have expired. It returns only Redis's errors.
func (t *Trail) Pass(ctx context.Context) error {
	t.writeRuns(time.Now().Add(-runPause))
	t.addUnlisted(ctx)
	t.saveUnsaved(ctx)
	if !t.archive.IsOn() || t.archive.Problem() != nil {
		return nil
	}
	t.expiring.Do(func() { t.expire(ctx) })
	return t.moveFromRedis(ctx)
}

// Close is for an instance that stops. It puts what is only in its memory somewhere else.
func (t *Trail) Close(ctx context.Context) {
	t.writeRuns(time.Now())
	t.addUnlisted(ctx)
	t.saveUnsaved(context.WithoutCancel(ctx))
}

func (t *Trail) saveUnsaved(ctx context.Context) {
	t.mu.Lock()
	rows := t.unsaved
	t.unsaved = nil
	t.mu.Unlock()
	if len(rows) == 0 || t.commit(ctx, savePatience, rows) == nil {
		return
	}
	for len(rows) > 0 && t.keepInRedis(ctx, rows[0]) == nil {
		rows = rows[1:]
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.unsaved = append(rows, t.unsaved...)
}

func (t *Trail) moveFromRedis(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 2*wait.Patience)
	defer cancel()
	kept, err := t.buffer.Kept(ctx, batchRows)
	if len(kept) == 0 {
		return err
	}
	var rows []database.AuditRow
	for _, encoded := range kept {
		var row database.AuditRow
		if json.Unmarshal([]byte(encoded), &row) == nil { // a damaged one is dropped; the log had it
			rows = append(rows, row)
		}
	}
	if t.commit(ctx, wait.Patience, rows) != nil {
		return nil // the archive logs the database's troubles
	}
	return t.buffer.Forget(ctx, slices.Collect(maps.Keys(kept)))
}

func (t *Trail) expire(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, wait.Patience)
	defer cancel()
	if db, err := t.archive.Usable(ctx); err == nil {
		_ = db.ExpireAudit(ctx, time.Now().Add(-t.settings.Load().AuditRetention).UnixMicro()) // or else next time
	}
}
