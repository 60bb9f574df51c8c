package enginetest

import (
	"path/filepath"
	"time"

	"github.com/redial-notifier/redial/internal/database"
	"github.com/redial-notifier/redial/notifier/internal/archive"
	"github.com/redial-notifier/redial/notifier/internal/settings"
)

// UseSQLite gives the world a database that has not been probed yet, and returns that with an archiver for it.
// Records leave Redis as soon as they are archived.
func (w *World) UseSQLite() (*database.DB, *archive.Archiver) {
	return w.UseSQLiteAt(filepath.Join(w.TempDir(), "redial.db"))
}

// UseSQLiteAt is UseSQLite for a test that opens the file itself too.
func (w *World) UseSQLiteAt(path string) (*database.DB, *archive.Archiver) {
	db := Must(database.Open("sqlite:"+path, w.Settings.Load().Namespace))
	w.Cleanup(db.Close)
	Must(w.Ledger.Format.Raise(w.Context(), 2))
	w.Reconfigure(func(s *settings.Settings) { s.Archive.Keep = time.Hour })
	w.Archive = archive.New(db, w.Store, w.Ledger.Archive, w.Ledger.Heads, w.Log)
	w.Copies.Archive = w.Archive
	return db, &archive.Archiver{Archive: w.Archive, Settings: w.Settings, Keys: w.Keys, Instance: "one", DrainedUpTo: func() int64 { return 0 }}
}

// ArchiveAll has an archiver move all that has ended.
func (w *World) ArchiveAll(archiver *archive.Archiver) {
	w.Check(archiver.Archive.Watch(w.Context()))
	w.Check(archiver.Pass(w.Context()))
}
