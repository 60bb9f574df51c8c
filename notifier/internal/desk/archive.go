package desk

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/redial-notifier/redial/internal/database"
	"github.com/redial-notifier/redial/notifier/internal/archive"
	"github.com/redial-notifier/redial/notifier/internal/audit"
	"github.com/redial-notifier/redial/notifier/internal/stored"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
)

const (
	// reportPatience is longer than that of other reads, as a bound within a busy day has many rows read.
	reportPatience = 20 * time.Second
	// lagToWarnOf is far more than the second or two that archiving takes.
	lagToWarnOf = 30 * time.Second
	// restoreWarningLasts is how long the status speaks of a database that has lost commits.
	restoreWarningLasts = 24 * time.Hour
)

// Archive is what operators ask of the archive as a whole.
type Archive struct {
	Store   *store.Store
	Archive *archive.Archive
	Trail   *audit.Trail
}

// Report counts the archived notifications. Days come in their order, and merchants and hosts with the busiest first.
func (a Archive) Report(ctx context.Context, query wire.ReportQuery) (wire.Report, error) {
	if err := query.Validate(); err != nil {
		return wire.Report{}, err
	}
	by, since, until := cmp.Or(query.By, wire.ByDay), int64(0), endOfTime.UnixMicro()
	if query.Since.After(time.Unix(0, 0)) {
		since = roundUpToMicro(query.Since)
	}
	if !query.Until.IsZero() {
		until = max(roundUpToMicro(query.Until), since)
	}
	// The progress is read first, so that the lines are at least as complete as it says.
	summary, err := readSummary(ctx, a.Store)
	if err != nil && a.Archive.IsOn() {
		return wire.Report{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, reportPatience)
	defer cancel()
	lines, err := a.Archive.Report(ctx, database.Grouping(by), since, until)
	if err != nil {
		return wire.Report{}, err
	}
	report := wire.Report{Items: make([]wire.ReportLine, len(lines)), Archive: archiveProgress(summary)}
	for i, line := range lines {
		report.Items[i] = wire.ReportLine(line)
	}
	if by != wire.ByDay {
		slices.SortStableFunc(report.Items, func(x, y wire.ReportLine) int { return cmp.Compare(y.Ended(), x.Ended()) })
	}
	return report, nil
}

// endOfTime is a midnight after every notification.
var endOfTime = time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC)

// Adopt makes this instance's database the namespace's archive. What is only in the one before is no longer read.
func (a Archive) Adopt(ctx context.Context, caller Caller) (wire.ArchiveProgress, error) {
	if err := a.Archive.Adopt(ctx); err != nil {
		return wire.ArchiveProgress{}, err
	}
	a.Trail.Add(ctx, wire.AuditEntry{By: caller.Name, Action: "adopt", Target: a.Archive.Name()})
	summary, err := readSummary(ctx, a.Store)
	return archiveProgress(summary), err
}

func archiveProgress(summary store.Summary) wire.ArchiveProgress {
	p := summary.Archive
	progress := wire.ArchiveProgress{Database: p.Name, Waiting: p.Waiting}
	if p.Waiting > 0 { // what ended before the database was turned on has waited only since then
		progress.Lag = wire.Duration(stored.Duration(max(summary.Now-max(p.Oldest, p.Since), 0)))
	}
	if p.Copied < p.Backlog && p.Waiting > 0 {
		progress.Backfill = wire.Backfill{Done: p.Copied, Total: p.Backlog}
	}
	return progress
}

func archiveWarnings(summary store.Summary, status wire.Status) (warnings []string) {
	if status.Archive == nil {
		return nil
	}
	for _, instance := range status.Instances {
		switch {
		case instance.Database == "":
			warnings = append(warnings, fmt.Sprintf("the instance %s has no database.url, so it cannot read what the others archive", instance.Name))
		case instance.DatabaseProblem != "":
			warnings = append(warnings, fmt.Sprintf("the instance %s cannot use %s: %s", instance.Name, instance.Database, instance.DatabaseProblem))
		}
	}
	if lag := time.Duration(status.Archive.Lag); lag > lagToWarnOf && status.Archive.Backfill.Done == 0 {
		warnings = append(warnings, fmt.Sprintf("the archive is %v behind, and %d ended notifications wait in Redis", lag.Round(time.Second), status.Archive.Waiting))
	}
	if summary.AuditWaiting > 0 {
		warnings = append(warnings, fmt.Sprintf("entries of the audit trail wait in Redis for the database: %d", summary.AuditWaiting))
	}
	if at := stored.Time(summary.Archive.RestoredAt); stored.Time(summary.Now).Sub(at) < restoreWarningLasts {
		warnings = append(warnings, fmt.Sprintf("at %s the database was found to have lost commits, as after a restore: "+
			"it lacks what had left Redis since its backup", at.Format(time.RFC3339)))
	}
	return warnings
}
