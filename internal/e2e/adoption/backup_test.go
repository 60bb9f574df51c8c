//go:build adoption

package adoption

import (
	"errors"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"testing"

	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/client"
	"github.com/redial-notifier/redial/notifier/wire"
)

// backupStep returns the commands of docs/archive.md that begin with this comment.
func backupStep(t *testing.T, comment string) string {
	return find(t, read(t, "docs/archive.md"), "(?s)^(# "+comment+".*?)\n(?:\n|```)")
}

func TestTheDocumentedBackupsRestore(t *testing.T) {
	rig.OnBothDatabases(t, "retention.hot = '0s'", func(t *testing.T, r *rig.Redial, db rig.Database) {
		merchant := rig.NewMerchant(t, rig.Status(http.StatusOK, "success"))
		env := []string{"DATABASE_URL=" + db.URL, "DB=" + db.File, "OWNER=" + strconv.Itoa(os.Getuid()),
			"PATH=" + rig.SharedPostgres(t).Bin + ":" + os.Getenv("PATH")}
		// The shell goes on after a failure, as it does for someone who pastes the commands.
		step := func(name string, moreEnv ...string) *exec.Cmd {
			return command(r.Dir, slices.Concat(env, moreEnv), "sh", "-c", backupStep(t, name+" "+db.Kind))
		}
		send := func(id string) wire.Record {
			return r.Reaches(r.Send(wire.Notification{ID: id, NotifyURL: merchant.URL, Body: id}), wire.Delivered)
		}

		r.Start()
		backedUp := send("backed-up")
		if step("Restore").Run() == nil { // the steps below show that it has destroyed nothing
			t.Error("a restore with no backup succeeds")
		}
		r.AwaitMovedOut()
		output(t, step("Back up"))
		output(t, step("Back up")) // as on the next night
		if step("Back up", "DB="+db.File+"-mistyped", "DATABASE_URL="+rig.SharedPostgres(t).URL("mistyped")).Run() == nil {
			t.Error("a backup of a database that does not exist succeeds")
		}
		send("gone")
		r.AwaitMovedOut()
		r.Stop()
		r.Write("config.toml", "retention.hot = '1h'")
		r.Start()
		send("still-in-redis")
		r.AwaitArchived()
		r.Stop()

		// A table that a later release has added would stop the migration of what is restored.
		addTable := func() {
			pool := db.Connect()
			_, err := pool.Exec("CREATE TABLE redial_later (id integer)")
			rig.Check(t, errors.Join(err, pool.Close()))
		}
		addTable()
		output(t, step("Restore"))
		addTable()
		r.Write("config.toml", "retention.hot = '0s'")
		r.Start().AwaitWarning("lost commits")
		r.AwaitMovedOut()
		rig.Equal(t, "the record from the backup", r.Reaches("backed-up", wire.Delivered), backedUp)
		r.Reaches("still-in-redis", wire.Delivered)
		if _, err := r.API.Get(t.Context(), "gone"); !errors.Is(err, client.ErrNotFound) {
			t.Errorf("the one that had left Redis since the backup: %v", err)
		}
		rig.Equal(t, "the report", r.Report(wire.ByHost).Items, []wire.ReportLine{{Key: merchant.Host, Delivered: 2, FirstTry: 2}})
	})
}
