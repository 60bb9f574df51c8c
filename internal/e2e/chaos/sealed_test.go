//go:build chaos

package chaos

import (
	"slices"

	"github.com/redial-notifier/redial/internal/e2e/faults"
	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

var sealedFaults = append(withSealing(faults.Quick...),
	faults.Fault{Name: "Sealed: a key rotated and removed, with kill -9 while resealing", Needs: faults.Postgres | faults.Sibling,
		Repeats: faults.InFlight, Prepare: giveKeys(firstKey), Strike: rotate})

var firstKey, secondKey = rig.NewKey(), rig.NewKey()

func giveKeys(keys ...rig.Key) func(*faults.Trial) {
	return func(tr *faults.Trial) {
		for _, instance := range tr.Instances {
			instance.GiveKeys(keys...)
		}
	}
}

func withSealing(plain ...faults.Fault) []faults.Fault {
	sealed := slices.Clone(plain)
	for i := range sealed {
		sealed[i].Name, sealed[i].Prepare = "Sealed: "+sealed[i].Name, giveKeys(firstKey)
	}
	return sealed
}

// rotate removes the first key as soon as the status allows. Whatever was still under it could then be neither listed nor sent.
func rotate(tr *faults.Trial) {
	first, second := tr.Instances[0], tr.Instances[1]
	giveKeys(secondKey, firstKey)(tr)
	resealOn := func(instance *rig.Redial, what string, isFarEnough func(wire.Resealing) bool) {
		rig.Eventually(tr, what, func() bool {
			progress, err := instance.API.Reseal(tr.Context(), wire.ResealRequest{})
			return err == nil && isFarEnough(progress)
		})
	}
	resealOn(first, "the resealing is under way", func(progress wire.Resealing) bool { return progress.Looked > 0 })
	first.Kill()
	first.Start()
	resealOn(second, "it has finished", func(progress wire.Resealing) bool { return progress.Stage == wire.ResealingFinished })
	first.AwaitKeyUse(firstKey, wire.KeyNotNeeded)
	giveKeys(secondKey)(tr)
	first.Status("the first key is gone", func(status wire.Status) bool {
		return !slices.ContainsFunc(status.Instances, func(instance wire.Instance) bool { return instance.EncryptionKeys != secondKey.ID })
	})
	for _, record := range first.ListAll(wire.Query{Limit: wire.MaxBatch}, nil) {
		if record.NotifyURL == "" {
			tr.Fatalf("it no longer opens: %+v", record)
		}
	}
}
