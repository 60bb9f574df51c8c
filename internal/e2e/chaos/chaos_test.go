//go:build chaos

// Package chaos runs every fault, the clusters and a soak, and prints what the merchant's log says of each.
package chaos

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/redial-notifier/redial/internal/e2e/faults"
	"github.com/redial-notifier/redial/internal/e2e/rig"
)

var (
	seed = flag.Uint64("seed", rand.Uint64(), "of the soak's order of faults")

	noFault = faults.Fault{Name: "No fault", Strike: func(*faults.Trial) {}}

	// singles are the faults of one RabbitMQ and one Redis.
	singles = slices.Concat(faults.Quick, redialFaults, rabbitMQFaults, redisFaults)
	all     = slices.Concat([]faults.Fault{noFault}, singles, twoLosses, []faults.Fault{alarmUnderShortRetention}, deployments, databaseFaults, sealedFaults,
		[]faults.Fault{rollingUpgrade})

	// rows has a place for each fault, and a last one for the soak.
	rows = make([]string, len(all)+1)
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "3") // a trial spends most of its time waiting
	rig.Main(m)
	fmt.Print("\n| fault | accepted | lost | repeated | results lost | seconds to recover |\n| --- | ---: | ---: | ---: | ---: | ---: |\n")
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
	rows[place] = fmt.Sprintf("| %s | %d | %d | %d | %d | %.1f |\n", v.Fault, v.Accepted, v.Lost, v.Repeated, v.ResultsLost, v.Recovery.Seconds())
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

// nextFault picks at random, but for one case. Once the ready queue is deleted, RabbitMQ keeps some expired messages unseen for
// three minutes, or until it restarts. If Redis were emptied in that time, they would be sent again in the turn of an innocent fault.
func nextFault(random *rand.Rand, previous faults.Fault) faults.Fault {
	if previous.Name == deleteReady.Name {
		return killRabbitMQ
	}
	return singles[random.IntN(len(singles))]
}

// One system meets fault after fault. Its row has the longest recovery.
func TestSoak(t *testing.T) {
	t.Parallel()
	t.Logf("repeat this order of faults with -seed %d", *seed)
	sum, count := faults.Verdict{Fault: "Soak"}, 0
	defer report(t, len(all), &sum)
	tr := faults.Begin(t, faults.Fault{Needs: faults.Sibling | faults.OwnRabbitMQ | faults.Proxies}, 600)
	var fault faults.Fault
	for random := rand.New(rand.NewPCG(*seed, 0)); sum.Accepted < 50_000 && !t.Failed(); count++ {
		fault = nextFault(random, fault)
		verdict := tr.Endure(fault)
		sum.Accepted, sum.Repeated = sum.Accepted+verdict.Accepted, sum.Repeated+verdict.Repeated
		sum.ResultsLost += verdict.ResultsLost
		sum.Lost, sum.Recovery = verdict.Lost, max(sum.Recovery, verdict.Recovery)
	}
	sum.Fault = fmt.Sprintf("Soak: %d of these faults at random", count)
}
