package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/redial-notifier/redial/internal/e2e/faults"
	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/internal/localstack"
	"github.com/redial-notifier/redial/notifier/wire"
)

func TestTurningTheDatabaseOnArchivesWhatRedisHoldsAndTurningItOffLetsRedisForget(t *testing.T) {
	rig.OnBothDatabases(t, stayInRedis+ladder("0s"), func(t *testing.T, r *rig.Redial, db rig.Database) {
		up, down := rig.NewMerchant(t, acknowledge), rig.NewMerchant(t, refuse)
		r.Use(rig.Database{}).Start()
		r.SendMany(300, wire.Notification{NotifyURL: up.URL})
		r.SendMany(260, wire.Notification{NotifyURL: down.URL})
		awaitCount(r, wire.Pending, 0)
		r.Stop()

		db.Migrate(r.Namespace())
		db.KeepWritersOut(func() {
			r.Use(db).Start().Status("the progress shows", func(s wire.Status) bool { return s.Archive.Backfill == wire.Backfill{Total: 560} })
			contains(t, run(t, r, "status"), "0 of the 560 that Redis already held")
			call(t, r, "GET /report", "").expect(t, http.StatusOK, "This report is incomplete")
		})
		rig.Equal(t, "progress at the end", r.AwaitArchived().Archive.Backfill, wire.Backfill{})
		rig.Equal(t, "the report", r.Report(wire.ByDay).Total(), wire.ReportLine{Delivered: 300, FirstTry: 300, Exhausted: 260})
		r.Stop()

		r.Write("config.toml", "retention.finished = '1s'\n"+ladder("0s"))
		r.Use(rig.Database{}).Start()
		exhaust(r, 1, wire.Notification{NotifyURL: down.URL})
		r.Reaches(r.Send(wire.Notification{NotifyURL: up.URL}), wire.Delivered)
		awaitCount(r, wire.Delivered, 0)
		r.Stop()
		r.Use(db).Start()
		rig.Eventually(t, "what was exhausted meanwhile is archived", func() bool { return r.Report(wire.ByDay).Total().Exhausted == 261 })
	})
}

func TestASecondDatabaseIsNamedAndGetsNothingUntilItIsAdopted(t *testing.T) {
	config := leaveAtOnce + ladder("0s")
	rig.OnBothDatabases(t, config, func(t *testing.T, first *rig.Redial, own rig.Database) {
		client, merchant, other := faults.GiveRedis(t, first), rig.NewMerchant(t, acknowledge), rig.NewSQLite(t)
		first.Start().Reaches(first.Send(wire.Notification{ID: "early", NotifyURL: merchant.URL}), wire.Delivered)
		archive := first.AwaitMovedOut().Archive.Database

		second := first.Sibling(config).Use(other).Start()
		first.AwaitWarning("cannot use SQLite "+other.File, "not the namespace's archive", archive)
		second.AwaitMetrics("redial_database_ok 0")
		for _, path := range []string{"/v1/notifications/early", "/v1/notifications", "/v1/report"} {
			call(t, second, "GET "+path, "").expect(t, http.StatusServiceUnavailable, "not the namespace's archive")
		}

		// Neither the end of the first instance nor a loss of Redis lets the second take over.
		first.Stop()
		rig.Check(t, client.FlushAll(t.Context()).Err())
		second.Reaches(second.Send(wire.Notification{ID: "late", NotifyURL: merchant.URL}), wire.Delivered)
		second.Status("the record has waited for several passes", func(s wire.Status) bool { return time.Duration(s.Archive.Lag) > 4*time.Second })
		rig.Equal(t, "rows", fmt.Sprint(own.Rows(), other.Rows()), "1 0")

		contains(t, fail(t, second, "archive", "adopt"), "nothing was changed")
		contains(t, run(t, second, "archive", "adopt", "--yes"), other.File)
		second.AwaitMovedOut()
		rig.Equal(t, "listed", recordIDs(second.ListAll(wire.Query{}, nil)), []string{"late"})
		first.Start().AwaitWarning("cannot use "+own.Kind, "not the namespace's archive")
	})
}

func TestACopyOfADatabaseIsNotTakenForItsOriginal(t *testing.T) {
	config := leaveAtOnce + ladder("0s")
	rig.OnBothDatabases(t, config, func(t *testing.T, first *rig.Redial, original rig.Database) {
		original.Migrate(first.Namespace())
		copied, merchant := original.Copy(), rig.NewMerchant(t, acknowledge)
		first.Start().Reaches(first.Send(wire.Notification{ID: "moved", NotifyURL: merchant.URL}), wire.Delivered)
		first.AwaitMovedOut()
		second := first.Sibling(config).Use(copied).Start()
		call(t, second, "GET /v1/notifications/moved", "").expect(t, http.StatusServiceUnavailable, "not the namespace's archive")
		first.AwaitWarning("cannot use "+copied.Kind, "not the namespace's archive")
	})
}

func TestInstancesThatKnowOnePostgreSQLByTwoNamesShareItAndOneThatCannotWriteGivesWay(t *testing.T) {
	t.Parallel()
	config, db := leaveAtOnce+ladder("0s"), rig.NewPostgres(t, rig.SharedPostgres(t))
	direct, readOnly := localstack.Loopback(rig.SharedPostgres(t).Port), db
	readOnly.URL = strings.Replace(db.URL, direct, faults.SlowLink(t, direct, 100), 1) + "&default_transaction_read_only=on"
	reader, merchant := rig.New(t, config).Use(readOnly), rig.NewMerchant(t, acknowledge)
	db.Migrate(reader.Namespace())
	reader.Start().Send(wire.Notification{ID: "a", NotifyURL: merchant.URL})
	reader.AwaitWarning("read-only")
	reader.Sibling(config).Use(db).Start()
	reader.AwaitMovedOut()
	call(t, reader, "GET /v1/notifications/a", "").expect(t, http.StatusOK)
}

func TestAStartWhileTheTableIsLockedNamesTheTrouble(t *testing.T) {
	t.Parallel()
	db := rig.NewPostgres(t, rig.SharedPostgres(t))
	r := rig.New(t, "").Use(db)
	db.Migrate(r.Namespace())
	db.KeepAllOut(func() { r.Start().AwaitWarning("cannot use PostgreSQL") })
	r.AwaitDatabase()
}

func TestAnInstanceWithNoDatabaseIsNamedAndNeitherSweepsNorAnswersForTheArchive(t *testing.T) {
	t.Parallel()
	db, merchant := rig.NewSQLite(t), rig.NewMerchant(t, acknowledge)
	with := rig.New(t, leaveAtOnce+ladder("0s")).Use(db).Start()
	with.Reaches(with.Send(wire.Notification{ID: "moved", NotifyURL: merchant.URL}), wire.Delivered)
	with.AwaitMovedOut()
	without := with.Sibling("retention.finished = '0s'\n" + ladder("0s")).Use(rig.Database{}).Start()
	with.AwaitWarning("has no database.url")
	call(t, without, "GET /v1/notifications/moved", "").expect(t, http.StatusServiceUnavailable, "no database.url")
	call(t, without, "GET /v1/notifications?state=pending", "").expect(t, http.StatusOK)

	db.KeepWritersOut(func() {
		without.Send(wire.Notification{NotifyURL: merchant.URL})
		with.Status("the record has waited for several sweeps", func(s wire.Status) bool { return time.Duration(s.Archive.Lag) > 3*time.Second })
	})
	with.AwaitMovedOut()
	rig.Equal(t, "rows", db.Rows(), 2)
}

func TestANewerSchemaIsRefusedWhileDeliveriesGoOn(t *testing.T) {
	rig.OnBothDatabases(t, leaveAtOnce+ladder("0s"), func(t *testing.T, r *rig.Redial, db rig.Database) {
		db.Migrate(r.Namespace())
		_, err := db.Connect().Exec("INSERT INTO redial_migrations (version_id, is_applied) VALUES (999, true)")
		rig.Check(t, err)
		r.Start().AwaitWarning("schema is newer", "999")
		faults.AwaitWorkers(t, r)
		r.Status("the record has waited for several passes", func(s wire.Status) bool { return time.Duration(s.Archive.Lag) > 3*time.Second })
		contains(t, r.Log(), "schema is newer")
		rig.Equal(t, "rows", db.Rows(), 0)
	})
}
