//go:build chaos

package chaos

import (
	"slices"

	"github.com/redial-notifier/redial/internal/e2e/faults"
	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

// withEverythingOn repeats faults on a system with a database, sealing and merchants' keys.
func withEverythingOn(plain ...faults.Fault) []faults.Fault {
	repeated := slices.Clone(plain)
	for i := range repeated {
		repeated[i].Name = "Everything on: " + repeated[i].Name
		repeated[i].Needs |= faults.Everything
	}
	return repeated
}

var (
	firstKey, secondKey = rig.NewKey(), rig.NewKey()

	keyRotation = faults.Fault{Name: "an encryption key rotated and removed, with kill -9 while resealing", Needs: faults.Sibling,
		Repeats: faults.InFlight, Prepare: func(tr *faults.Trial) { tr.GiveEncryptionKeys(firstKey) }, Strike: rotate}
)

// rotate removes the first key as soon as the status allows. Whatever was still under it could then be neither listed nor sent.
func rotate(tr *faults.Trial) {
	first, second := tr.Instances[0], tr.Instances[1]
	tr.GiveEncryptionKeys(secondKey, firstKey)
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
	first.AwaitKeyUse(firstKey, wire.EncryptionKeyNotNeeded)
	tr.GiveEncryptionKeys(secondKey)
	first.Status("the first key is gone", func(status wire.Status) bool {
		return !slices.ContainsFunc(status.Instances, func(instance wire.Instance) bool { return instance.EncryptionKeys != secondKey.ID })
	})
	for _, record := range first.ListAll(wire.Query{Limit: wire.MaxBatch}, nil) {
		if record.NotifyURL == "" {
			tr.Fatalf("it no longer opens: %+v", record)
		}
	}
}
