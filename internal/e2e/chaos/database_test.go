//go:build chaos

package chaos

import (
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/redial-notifier/redial/internal/e2e/faults"
	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

// postgresOutages each keep the database from being used for a time.
var postgresOutages = []faults.Fault{
	{Name: "PostgreSQL: crash", Needs: faults.Postgres | faults.Sibling, Strike: func(tr *faults.Trial) {
		tr.Archive.Server.Crash()
		tr.AwaitArchiveStuck()
		rig.Check(tr, tr.Archive.Server.Restart(tr.Context()))
	}},
	{Name: "PostgreSQL: connections stalled", Needs: faults.Postgres | faults.Sibling, Strike: func(tr *faults.Trial) {
		tr.Archive.Proxy.Stall(tr.AwaitArchiveStuck)
	}},
	{Name: "PostgreSQL: table locked", Needs: faults.Postgres | faults.Sibling, Strike: func(tr *faults.Trial) {
		tr.Archive.KeepAllOut(tr.AwaitArchiveStuck)
	}},
}

var databaseFaults = []faults.Fault{
	{Name: "PostgreSQL: each answer 1 s late", Needs: faults.Postgres | faults.Sibling, Strike: func(tr *faults.Trial) {
		tr.Archive.Proxy.Delay(time.Second, tr.AwaitArchiveStuck) // which is too slow for a probe
	}},
	{Name: "PostgreSQL: each answer 200 ms late", Needs: faults.Postgres | faults.Sibling, Strike: func(tr *faults.Trial) {
		tr.Archive.Proxy.Delay(200*time.Millisecond, func() {
			tr.Instances[0].Status("the archive falls behind", func(status wire.Status) bool { return time.Duration(status.Archive.Lag) > 12*time.Second })
			tr.AwaitServed()
			rows := tr.Archive.Rows()
			rig.Eventually(tr, "the slow database still gets rows", func() bool { return tr.Archive.Rows() > rows })
		})
	}},
	{Name: "PostgreSQL: Redial killed between the commit and the tombstone", Needs: faults.Postgres | faults.Proxies, Repeats: faults.InFlight,
		Strike: killAfterTheCommit},
	{Name: "SQLite: locked", Needs: faults.SQLite, Strike: func(tr *faults.Trial) {
		tr.Archive.KeepWritersOut(tr.AwaitArchiveStuck)
	}},
	{Name: "SQLite: no room to write", Needs: faults.SQLite, Strike: func(tr *faults.Trial) {
		// The kernel then refuses each write beyond a file's first page, as it would a write to a full disk.
		limitFiles := func(bytes uint64) {
			rig.Check(tr, unix.Prlimit(tr.Instances[0].Pid(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY}, nil))
		}
		limitFiles(8192)
		tr.AwaitArchiveStuck()
		limitFiles(unix.RLIM_INFINITY)
	}},
	{Name: "SQLite: Redial killed", Needs: faults.SQLite, Repeats: faults.InFlight, Strike: func(tr *faults.Trial) {
		tr.AwaitRequests(1)
		tr.Instances[0].Kill()
		tr.Instances[0].Start()
	}},
}

// killAfterTheCommit has a batch wait for a lock, cuts Redis off, and lets the batch go. So Redis never hears of its commit.
func killAfterTheCommit(tr *faults.Trial) {
	db, rows := tr.Archive.Connect(), 0
	locked, release := make(chan struct{}), make(chan struct{})
	var holding sync.WaitGroup
	holding.Go(func() { tr.Archive.KeepWritersOut(func() { close(locked); <-release }) })
	<-locked
	rig.Eventually(tr, "a batch waits for the lock", func() bool {
		var waiting int
		rig.Check(tr, db.QueryRow("SELECT count(*) FROM pg_locks WHERE NOT granted").Scan(&waiting))
		rows = tr.Archive.Rows()
		return waiting > 0
	})
	tr.RedisProxy.Stall(func() {
		close(release)
		holding.Wait()
		rig.Eventually(tr, "the batch is committed", func() bool { return tr.Archive.Rows() > rows })
		tr.KillWithItsTraffic()
	})
	tr.Instances[0].Start()
}
