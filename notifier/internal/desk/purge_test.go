package desk

import (
	"bytes"
	"database/sql"
	"os"
	"strings"
	"testing"

	"github.com/redial-notifier/redial/notifier/internal/enginetest"
	"github.com/redial-notifier/redial/notifier/wire"
)

func TestWhatIsErasedDuringALongReadLeavesSQLitesFilesAfterIt(t *testing.T) {
	w := enginetest.New(t, 0)
	db, archiver := w.UseSQLite()
	path := strings.Fields(db.Name())[1]
	filesHaveBody := func() bool {
		return bytes.Contains(append(enginetest.Must(os.ReadFile(path)), enginetest.Must(os.ReadFile(path+"-wal"))...), []byte("body of a"))
	}
	w.End("a", wire.OutcomeAcknowledged)
	w.ArchiveAll(archiver)

	backup := enginetest.Must(sql.Open("sqlite", path))
	defer func() { _ = backup.Close() }()
	reading := enginetest.Must(backup.Begin())
	w.Check(reading.QueryRow("SELECT count(*) FROM redial_notifications").Scan(new(int)))
	enginetest.Must(newDesk(w).Eraser.Erase(t.Context(), Caller{}, "a"))
	w.ArchiveAll(archiver)
	enginetest.Equal(t, "the files have the body during the read", filesHaveBody(), true)

	w.Check(reading.Rollback())
	w.ArchiveAll(archiver)
	enginetest.Equal(t, "the files have the body after it", filesHaveBody(), false)
}
