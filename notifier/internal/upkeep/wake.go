package upkeep

import "github.com/redial-notifier/redial/internal/ledger"

// wakeInSteps repeats a step that puts records in their hosts' lines, until it has no more to put there.
// The hosts are woken after each step, so that the first records are delivered while the later ones are still being found.
func wakeInSteps(wake func(hosts ...string), step func() (ledger.WokenHosts, error)) error {
	for {
		woken, err := step()
		wake(woken.Hosts...)
		if err != nil || !woken.More {
			return err
		}
	}
}
