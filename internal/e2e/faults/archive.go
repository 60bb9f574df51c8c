package faults

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/internal/localstack"
	"github.com/redial-notifier/redial/notifier/wire"
)

// Archive is a trial's database. Records leave Redis a second after they are archived.
type Archive struct {
	rig.Database                      // reaches it directly
	Server       *localstack.Postgres // nil for SQLite
	Proxy        Proxy                // in front of Server
}

func (tr *Trial) giveArchive(needs Needs) {
	tr.Set("REDIAL_RETENTION_HOT", "1s")
	if needs&SQLite != 0 {
		tr.Archive = &Archive{Database: rig.NewSQLite(tr)}
		tr.Set("REDIAL_DATABASE_URL", tr.Archive.URL)
		return
	}
	server := StartPostgres(tr)
	direct := localstack.Loopback(server.Port)
	tr.Archive = &Archive{Database: rig.NewPostgres(tr, server), Server: server, Proxy: newProxy(tr, direct)}
	tr.Set("REDIAL_DATABASE_URL", strings.Replace(tr.Archive.URL, direct, tr.Archive.Proxy.Listen, 1))
}

// AwaitArchiveStuck makes a fault of the database last until the status has named it. It fails the test if, from then on,
// a submission is refused, what was accepted is not served, or a record leaves Redis.
func (tr *Trial) AwaitArchiveStuck() {
	instance, refusals := tr.Instances[0], tr.load.refusals.Load()
	stuck := instance.Status("the status shows the lag and its cause", func(status wire.Status) bool {
		return time.Duration(status.Archive.Lag) > 3*time.Second && rig.Warns(status, "cannot use "+tr.Archive.Kind)
	})
	tr.AwaitServed()
	delivered := stuck.Counts[wire.Delivered]
	Throughout(tr, instance, 3*time.Second, "nothing leaves Redis", func(status wire.Status) bool {
		before := delivered
		delivered = status.Counts[wire.Delivered]
		return delivered >= before && status.Archive.Waiting >= stuck.Archive.Waiting
	})
	if refused := tr.load.refusals.Load() - refusals; refused > 0 || delivered == stuck.Counts[wire.Delivered] {
		tr.Errorf("%d submissions were refused, and %d more were delivered", refused, delivered-stuck.Counts[wire.Delivered])
	}
}

// judgeArchive requires that the archive catches up by itself, and then has each notification of the load once, as it ended.
func (tr *Trial) judgeArchive() {
	instance, orders := tr.Instances[0], tr.load.ordersFrom(0)
	instance.AwaitMovedOut()
	instance.Status("every instance can use the database", func(status wire.Status) bool { return !rig.Warns(status, "cannot use") })
	want, listed := wire.ReportLine{Key: tr.MerchantHost()}, map[string][]wire.State{}
	for _, record := range instance.ListAll(wire.Query{Filter: wire.Filter{Host: want.Key}, Limit: wire.MaxBatch}, nil) {
		listed[record.ID] = append(listed[record.ID], record.State)
	}
	for index, o := range orders {
		state := wire.Delivered
		if o.refused {
			state = wire.Exhausted
			want.Exhausted++
		} else {
			want.Delivered++
		}
		rig.Equal(tr, fmt.Sprint("the states under which ", index, " is listed"), listed[strconv.Itoa(index)], []wire.State{state})
	}
	var got wire.ReportLine
	for _, line := range instance.Report(wire.ByHost).Items {
		if line.Key == want.Key {
			got = line
		}
	}
	want.FirstTry = got.FirstTry // an interrupted request may or may not have been the first
	rig.Equal(tr, "the report", got, want)
}
