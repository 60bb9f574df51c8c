package words

import (
	"fmt"
	"time"

	"github.com/redial-notifier/redial/notifier/wire"
)

// usualLag is the most that the archive is behind while all is well.
const usualLag = 5 * time.Second

// ArchiveBacklog says how many notifications wait to be archived.
func ArchiveBacklog(progress wire.ArchiveProgress) string {
	switch {
	case progress.Backfill.Total > 0:
		return fmt.Sprintf("%d; %d of the %d that Redis already held are done", progress.Waiting, progress.Backfill.Done, progress.Backfill.Total)
	case progress.Waiting > 0:
		return fmt.Sprintf("%d, the oldest for %v", progress.Waiting, time.Duration(progress.Lag).Round(time.Second))
	}
	return "0"
}

// ReportCaveat says what a report lacks. It is empty if that is only the last few seconds.
func ReportCaveat(progress wire.ArchiveProgress) string {
	if time.Duration(progress.Lag) <= usualLag && progress.Backfill.Total == 0 {
		return ""
	}
	return "This report is incomplete, as the archive is behind. Still to be counted: " + ArchiveBacklog(progress) + "."
}
