package faults

import (
	"slices"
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

	listed wire.ReportLine // counts the rows of the load that have been judged
}

// archiveLag is the longest that a notification is expected to take from the merchant's answer to the database.
const archiveLag = 3 * time.Second

// GiveArchive makes a database, which the instances use from their next start on.
func (tr *Trial) GiveArchive(needs Needs) {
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
// It judges those from an index on, which were submitted since a time. It returns how many a loss of Redis excuses.
func (tr *Trial) judgeArchive(from int, since time.Time) (lost int) {
	instance := tr.Instances[0]
	instance.AwaitMovedOut()
	instance.Status("every instance can use the database", func(status wire.Status) bool { return !rig.Warns(status, "cannot use") })
	query := wire.Query{Filter: wire.Filter{Host: tr.MerchantHost()}, Limit: wire.MaxBatch}
	if from > 0 {
		query.Since = since
	}
	listed := map[string][]wire.State{}
	for _, record := range instance.ListAll(query, nil) {
		listed[record.ID] = append(listed[record.ID], record.State)
	}
	want := &tr.Archive.listed
	for i, o := range tr.load.ordersFrom(from) {
		states := listed[strconv.Itoa(from+i)]
		state, count := wire.Delivered, &want.Delivered
		if o.refused {
			state, count = wire.Exhausted, &want.Exhausted
		}
		*count += len(states)
		switch {
		case len(states) == 0 && tr.loss.cameBeforeItsRow(o):
			lost++
		case slices.Equal(states, []wire.State{state, state}) && tr.loss.cameBetweenItsSubmissions(o):
		case !slices.Equal(states, []wire.State{state}):
			tr.Fatalf("notification %d is %s, and is listed as %v: %+v, with the loss %+v", from+i, state, states, o, tr.loss)
		}
	}
	var got wire.ReportLine
	for _, line := range instance.Report(wire.ByHost).Items {
		if line.Key == tr.MerchantHost() {
			got = line
		}
	}
	want.Key, want.FirstTry = tr.MerchantHost(), got.FirstTry // an interrupted request may or may not have been the first
	rig.Equal(tr, "the report", got, *want)
	return lost
}

// cameBeforeItsRow reports whether Redis was lost so soon after a delivery that the archive may lack it.
// An exhausted notification has no such excuse, as its message brings it back.
func (l *loss) cameBeforeItsRow(o order) bool {
	if l == nil || o.refused {
		return false
	}
	delivered := o.requests[len(o.requests)-1]
	return delivered.Before(l.at) && l.at.Sub(delivered) < archiveLag
}

// cameBetweenItsSubmissions reports whether the producer was still repeating a submission when Redis forgot its id.
// The repeat is then a new notification, with a row of its own.
func (l *loss) cameBetweenItsSubmissions(o order) bool {
	return l != nil && o.submitted.Before(l.at) && o.accepted.After(l.at)
}
