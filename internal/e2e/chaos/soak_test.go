//go:build chaos

package chaos

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/redial-notifier/redial/internal/e2e/faults"
)

const (
	usualSoak = 50_000
	// mostFaults bounds a long soak's time, as the producers pause after each fault until it is judged.
	mostFaults = 40
)

var (
	seed     = flag.Uint64("seed", rand.Uint64(), "of the soak's order of faults")
	soakSize = flag.Int("soak", usualSoak, "how many notifications the soak submits")

	soakFaults = slices.Concat(singles, postgresOutages)
)

// nextFault picks at random, but for one case. Once the ready queue is deleted, RabbitMQ keeps some expired messages unseen for
// three minutes, or until it restarts. If Redis were emptied in that time, they would be sent again in the turn of an innocent fault.
func nextFault(random *rand.Rand, previous faults.Fault) faults.Fault {
	if previous.Name == deleteReady.Name {
		return killRabbitMQ
	}
	return soakFaults[random.IntN(len(soakFaults))]
}

// afterSubmissions is a fault that strikes once the load has run for count more notifications.
func afterSubmissions(count int, fault faults.Fault) faults.Fault {
	strike := fault.Strike
	fault.Strike = func(tr *faults.Trial) {
		tr.AwaitSubmissions(count)
		strike(tr)
	}
	return fault
}

// One system, with everything on, meets fault after fault. Its row has the longest recovery.
func TestSoak(t *testing.T) {
	t.Parallel()
	t.Logf("repeat this order of faults with -seed %d", *seed)
	sum, count := faults.Verdict{Fault: "Soak"}, 0
	defer report(t, len(all), &sum)
	tr := faults.Begin(t, faults.Fault{Needs: faults.Everything | faults.Sibling | faults.OwnRabbitMQ | faults.Proxies}, 600)
	// Nobody empties the exhausted queue, and each loss of a store rebuilds all of it. So a longer soak exhausts no more than the usual one.
	tr.RefuseOneIn(8 * max(*soakSize/usualSoak, 1))
	var fault faults.Fault
	for random := rand.New(rand.NewPCG(*seed, 0)); sum.Accepted < *soakSize && !t.Failed(); count++ {
		fault = nextFault(random, fault)
		verdict := tr.Endure(afterSubmissions(*soakSize/mostFaults, fault))
		sum.Accepted, sum.Repeated = sum.Accepted+verdict.Accepted, sum.Repeated+verdict.Repeated
		sum.ResultsLost, sum.RowsLost = sum.ResultsLost+verdict.ResultsLost, sum.RowsLost+verdict.RowsLost
		sum.Lost, sum.Recovery = verdict.Lost, max(sum.Recovery, verdict.Recovery)
	}
	sum.Fault = fmt.Sprintf("Soak, with everything on: %d of these faults at random", count)
}
