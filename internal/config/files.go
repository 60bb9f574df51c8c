package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"unicode"

	"github.com/redial-notifier/redial/internal/database"
)

// stamp changes whenever a file does, however it was replaced. A file that is not there has the zero stamp.
type stamp struct {
	inode          uint64
	size, modified int64
	mode           fs.FileMode
}

func stampOf(path string) stamp {
	info, err := os.Stat(path)
	if err != nil {
		return stamp{}
	}
	s := stamp{size: info.Size(), modified: info.ModTime().UnixNano(), mode: info.Mode()}
	if system, ok := info.Sys().(*syscall.Stat_t); ok {
		s.inode = system.Ino
	}
	return s
}

// stamps are by path.
type stamps map[string]stamp

func (s stamps) now() stamps {
	current := make(stamps, len(s))
	for path := range s {
		current[path] = stampOf(path)
	}
	return current
}

// files reads the config and what it names, and remembers how each file stood.
type files struct {
	dir     string
	touched stamps
	err     error // the first failure of need
}

func (f *files) resolve(name string) string {
	if !filepath.IsAbs(name) {
		name = filepath.Join(f.dir, name)
	}
	f.touched[name] = stampOf(name)
	return name
}

func (f *files) read(name string) (string, error) {
	content, err := os.ReadFile(f.resolve(name))
	return strings.TrimPrefix(string(content), "\ufeff"), err
}

// need reads the file that a key names, if it names one.
func (f *files) need(key, name string) string {
	if name == "" {
		return ""
	}
	content, err := f.read(name)
	if err == nil && strings.TrimSpace(content) == "" {
		err = fmt.Errorf("%s is empty", name)
	}
	f.fail(key, err)
	return content
}

// databaseURL finds a SQLite file from the config's folder, as other files are found. Its changes are not the config's, so it is not followed.
func (f *files) databaseURL(url string) string {
	url = strings.TrimSpace(url)
	path, isSQLite := database.SQLitePath(url)
	switch {
	case !isSQLite || path == "":
	// The file is made if it is missing, so a mangled name would quietly start an empty archive. TOML reads the \r of "data\redial.db" as a CR.
	case strings.Contains(path, `\`) || strings.ContainsFunc(path, unicode.IsControl):
		f.fail("database.url", fmt.Errorf("%q has a backslash; write the path with /", path))
	case path != strings.TrimSpace(path):
		f.fail("database.url", errors.New(`has a space after "sqlite:"; remove it`))
	case !filepath.IsAbs(path):
		return "sqlite:" + filepath.Join(f.dir, path)
	}
	return url
}

func (f *files) fail(key string, err error) {
	if err != nil {
		f.err = cmp.Or(f.err, fmt.Errorf("%s: %w", key, err))
	}
}

// secret lets a signing key be absent: the engine then holds what needs it, and the other profiles work.
func (f *files) secret(key, name string) string {
	if name == "" {
		return ""
	}
	content, err := f.read(name)
	if !errors.Is(err, fs.ErrNotExist) {
		f.fail(key, err)
	}
	return content
}

func (f *files) secrets(key, dir string) map[string]string {
	if dir == "" {
		return nil
	}
	names, err := KeyFilesIn(f.resolve(dir))
	f.fail(key, err)
	secrets := map[string]string{}
	for merchant, name := range names {
		secrets[merchant], _ = f.read(filepath.Join(dir, name)) // an unreadable key holds only its own merchant
	}
	return secrets
}

// KeyFilesIn names each merchant's file in a secrets_dir. It lists the directory, so that a merchant's name is never made into a path.
func KeyFilesIn(dir string) (byMerchant map[string]string, _ error) {
	entries, err := os.ReadDir(dir)
	byMerchant = map[string]string{}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") || entry.IsDir() { // an editor's or Kubernetes' own
			continue
		}
		merchant := strings.TrimSuffix(entry.Name(), ".key")
		if _, twice := byMerchant[merchant]; twice {
			return nil, fmt.Errorf("has both %q and %q, which are for one merchant; remove one", merchant, entry.Name())
		}
		byMerchant[merchant] = entry.Name()
	}
	return byMerchant, err
}
