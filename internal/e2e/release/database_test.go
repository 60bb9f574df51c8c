package release

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/redial-notifier/redial/internal/e2e/rig"
)

// The kinds of database, as rig names them.
const (
	sqlite   = "SQLite"
	postgres = "PostgreSQL"
)

func newDatabase(t *testing.T, kind string) rig.Database {
	if kind == sqlite {
		return rig.NewSQLite(t)
	}
	return rig.NewPostgres(t, rig.SharedPostgres(t))
}

// dumpName is the file with the schema and the rows of a release's database, as that database's own tool wrote them.
func dumpName(kind string) string { return strings.ToLower(kind) + ".sql" }

// restoreDatabase runs none of today's migrations, so the instance meets the schema as the release left it.
func (r recording) restoreDatabase(t *testing.T, kind string) rig.Database {
	db, dump := newDatabase(t, kind), r.read(t, dumpName(kind))
	if kind == sqlite {
		_, err := db.Connect().Exec(dump)
		rig.Check(t, err)
		return db
	}
	psql := exec.Command(filepath.Join(rig.SharedPostgres(t).Bin, "psql"), "--no-psqlrc", "--quiet", "--set", "ON_ERROR_STOP=1", db.URL)
	psql.Stdin = strings.NewReader(dump)
	if output, err := psql.CombinedOutput(); err != nil {
		t.Fatalf("psql: %v\n%s", err, output)
	}
	return db
}
