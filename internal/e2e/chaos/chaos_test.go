//go:build chaos

// Package chaos runs every fault, the clusters and a soak, and prints what the merchant's log says of each.
package chaos

import (
	"flag"
	"fmt"
	"slices"
	"testing"

	"github.com/redial-notifier/redial/internal/e2e/faults"
	"github.com/redial-notifier/redial/internal/e2e/rig"
)

var (
	noFault = faults.Fault{Name: "No fault", Strike: func(*faults.Trial) {}}

	// singles are the faults of one RabbitMQ and one Redis.
	singles = slices.Concat(faults.Quick, redialFaults, rabbitMQFaults, redisFaults)
	all     = slices.Concat([]faults.Fault{noFault}, singles, twoLosses, []faults.Fault{alarmUnderShortRetention}, deployments,
		postgresOutages, databaseFaults, withEverythingOn(slices.Concat(singles, twoLosses, []faults.Fault{keyRotation})...), []faults.Fault{rollingUpgrade})

	// rows has a place for each fault, and a last one for the soak.
	rows = make([]string, len(all)+1)
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "3") // a trial spends most of its time waiting
	rig.Main(m)
	fmt.Print("\n| fault | accepted | lost | repeated | results lost | not archived | seconds to recover |\n| --- | ---: | ---: | ---: | ---: | ---: | ---: |\n")
	slices.Sort(rows[1:len(all)])
	for _, row := range rows {
		fmt.Print(row)
	}
}

// report is deferred, so that a trial that ends early has a row too.
func report(t *testing.T, place int, v *faults.Verdict) {
	if t.Failed() {
		v.Fault += " (FAILED)"
	}
	rows[place] = fmt.Sprintf("| %s | %d | %d | %d | %d | %d | %.1f |\n", v.Fault, v.Accepted, v.Lost, v.Repeated, v.ResultsLost, v.RowsLost, v.Recovery.Seconds())
}

func TestNothingIsLost(t *testing.T) {
	for place, fault := range all {
		t.Run(fault.Name, func(t *testing.T) {
			t.Parallel()
			verdict := faults.Verdict{Fault: fault.Name}
			defer report(t, place, &verdict)
			verdict = faults.Begin(t, fault, 100).Endure(fault)
		})
	}
}
