package resealing

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/redial-notifier/redial/internal/seal"
	"github.com/redial-notifier/redial/notifier/internal/stored"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
)

// Clock says how far the workers have come.
type Clock struct {
	DrainedUpTo int64         // as the heartbeat gives it
	Grace       time.Duration // by which a message may be late
}

// Describe says what each of the ring's keys is needed for. It is nil if there are none.
func Describe(keys *seal.Ring, summary store.Summary, instances []wire.Instance, clock Clock) *wire.Encryption {
	ids, sealing := keys.IDs(), keys.Sealing().ID()
	if len(ids) == 0 {
		return nil
	}
	described, earlier := &wire.Encryption{}, wire.EncryptionKey{Use: wire.EncryptionKeyNeeded}
	p, found := progressIn(summary, sealing)
	if found {
		described.Resealing = &p.Resealing
	}
	allSealAlike := !slices.ContainsFunc(instances, func(instance wire.Instance) bool { return instance.SealingKey != sealing })
	if found && p.Stage == wire.ResealingFinished && allSealAlike {
		earlier.NeededUntil = stored.Time(p.LastMessageDue).Add(clock.Grace)
		if p.LastMessageDue == 0 || stored.Time(clock.DrainedUpTo).After(earlier.NeededUntil) {
			earlier = wire.EncryptionKey{Use: wire.EncryptionKeyNotNeeded}
		}
	}
	sealingAt := slices.Index(ids, sealing)
	for i, id := range ids {
		key := earlier
		switch {
		case i == sealingAt:
			key = wire.EncryptionKey{Use: wire.EncryptionKeySeals}
		case i < sealingAt || sealingAt < 0:
			key = wire.EncryptionKey{Use: wire.EncryptionKeyIsNext}
		case !slices.Contains(p.Held, id):
			key = wire.EncryptionKey{Use: wire.EncryptionKeyNeeded}
		}
		key.ID = id
		described.Keys = append(described.Keys, key)
	}
	return described
}

// Warnings names the instances that lack a key, and the keys that can go.
func Warnings(summary store.Summary, status wire.Status) (warnings []string) {
	var wanted []string // each instance's first key, and the one that it seals with
	for _, instance := range status.Instances {
		first, _, _ := strings.Cut(instance.EncryptionKeys, " ")
		wanted = append(wanted, first, instance.SealingKey)
	}
	slices.Sort(wanted)
	wanted = slices.DeleteFunc(slices.Compact(wanted), func(id string) bool { return id == "" })
	for _, instance := range status.Instances {
		lacking := slices.DeleteFunc(slices.Clone(wanted), func(id string) bool { return strings.Contains(instance.EncryptionKeys, id) })
		switch {
		case instance.EncryptionKeys == "" && summary.HasSealed:
			warnings = append(warnings, fmt.Sprintf("the instance %s has no encryption.key_file, so it stores in the clear, and holds what is sealed", instance.Name))
		case instance.EncryptionKeys == "" && len(wanted) > 0:
			warnings = append(warnings, fmt.Sprintf("nothing is sealed until the instance %s has encryption.key_file too", instance.Name))
		case len(lacking) > 0:
			warnings = append(warnings, fmt.Sprintf("the key file of the instance %s lacks the key %s", instance.Name, strings.Join(lacking, " and ")))
		}
	}
	if status.Encryption == nil {
		return warnings
	}
	for _, key := range status.Encryption.Keys {
		if key.Use == wire.EncryptionKeyNotNeeded {
			warnings = append(warnings, fmt.Sprintf("the key %s is no longer needed, except for backups: remove its line from encryption.key_file", key.ID))
		}
	}
	return warnings
}
