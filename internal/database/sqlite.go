package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
	_ "modernc.org/sqlite" // the driver
)

// SQLitePath returns the file that a URL names, and whether the URL is one of SQLite's.
func SQLitePath(url string) (path string, isSQLite bool) {
	path, isSQLite = strings.CutPrefix(url, "sqlite:")
	return strings.TrimPrefix(path, "//"), isSQLite
}

type sqlite struct {
	path string
	// isPurged is false while a purge is owed. One is owed at first, since the last process may have ended before it could purge.
	isPurged atomic.Bool

	mu     sync.Mutex
	opened fs.FileInfo // the file that the connections have
}

func newSQLite(path string) (*sqlite, error) {
	if path == "" || filepath.Base(path) == ":memory:" || strings.Contains(path, "?") {
		return nil, errors.New(`must name a file and nothing more, as in "sqlite:redial.db"`)
	}
	path, err := filepath.Abs(path)
	return &sqlite{path: path}, err
}

func (s *sqlite) newPool(forWriting bool) *sql.DB {
	// With mode=rw, only check makes the file. A wait for a lock is short, as all other writes queue behind the one that waits.
	options := url.Values{"mode": {"rw"}, "_txlock": {"immediate"}, "_pragma": {"busy_timeout(1000)"}}
	// The Docker image has no folder for temporary files, and elsewhere they would put content outside the database's folder.
	options.Add("_pragma", "temp_store(memory)")
	if forWriting {
		// Rows of a 1 KiB body would leave a third of the usual page empty. A commit must be on the disk, as Redis then lets go.
		options["_pragma"] = append(options["_pragma"], "page_size(8192)", "synchronous(full)", "journal_size_limit(67108864)", "cache_size(-16384)")
		options.Add("_pragma", "secure_delete(on)") // or what is erased, sealed again or expired would stay in the file's free space
		options.Set("_journal_mode", "WAL")         // under which readers never wait; the driver sets it after the page size
	}
	pool, _ := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: s.path, RawQuery: options.Encode()}).String()) // the driver is known
	return pool
}

// check makes the file, which holds credentials, for its owner alone. It also notices one that has been deleted or replaced:
// SQLite would go on writing to the old one, which nobody can open again.
func (s *sqlite) check() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.opened == nil {
		// An existing file must not be opened here, as closing it would drop the locks that SQLite has on it.
		made, err := os.OpenFile(s.path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
		if err == nil {
			err = made.Close()
		}
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		s.opened, err = os.Stat(s.path)
		return err
	}
	if now, err := os.Stat(s.path); err != nil || !os.SameFile(now, s.opened) {
		return fmt.Errorf("%s was deleted or replaced while it was open; restart Redial", s.path)
	}
	return nil
}

func (s *sqlite) migrations() (goose.Dialect, lock.SessionLocker, error) {
	return goose.DialectSQLite3, &folderLock{path: filepath.Dir(s.path)}, nil
}

func (s *sqlite) beginWrite(context.Context, *sql.Tx) error { return nil }

// purge overwrites the old pages in the main file, and empties the write-ahead log. A long read prevents both, and the purge is then owed.
func (s *sqlite) purge(ctx context.Context, writer *sql.DB) {
	s.isPurged.Store(true) // beforehand, so that this one's success cannot hide the failure of a later one
	if !checkpoint(ctx, writer, "TRUNCATE") {
		s.isPurged.Store(false)
	}
}

// purgeIfOwed first tries a checkpoint that does not wait. A purge keeps writers out while it waits, and a backup can take an hour.
func (s *sqlite) purgeIfOwed(ctx context.Context, writer *sql.DB) {
	if !s.isPurged.Load() && checkpoint(ctx, writer, "PASSIVE") {
		s.purge(ctx, writer)
	}
}

// checkpoint copies the write-ahead log into the main file, and reports whether it did all that the mode asks.
func checkpoint(ctx context.Context, writer *sql.DB, mode string) bool {
	var wasBlocked bool
	var pages, copied int
	err := writer.QueryRowContext(ctx, "PRAGMA wal_checkpoint("+mode+")").Scan(&wasBlocked, &pages, &copied)
	return err == nil && !wasBlocked && copied == pages
}

func (s *sqlite) name() string {
	machine, _ := os.Hostname()
	return fmt.Sprintf("SQLite %s on %s", s.path, machine)
}

// folderLock keeps two processes from migrating one file at once.
type folderLock struct {
	path   string
	folder *os.File
}

// SessionLock fails at once if the lock is taken. The caller tries again soon.
func (l *folderLock) SessionLock(context.Context, *sql.Conn) (err error) {
	l.folder, err = os.Open(l.path)
	if err != nil {
		return err
	}
	if err := syscall.Flock(int(l.folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return errors.Join(fmt.Errorf("another process is migrating in %s: %w", l.path, err), l.folder.Close())
	}
	return nil
}

// SessionUnlock is part of lock.SessionLocker.
func (l *folderLock) SessionUnlock(context.Context, *sql.Conn) error { return l.folder.Close() }
