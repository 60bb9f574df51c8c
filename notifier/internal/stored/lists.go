package stored

import (
	"strconv"
	"time"

	"github.com/redial-notifier/redial/store"
)

// PositionOf returns a record's place in the order of every scan.
func PositionOf(record store.Record) store.Position {
	return store.Position{Created: record.Created, ID: record.ID}
}

// ListedTiers returns every tier that an instance has used, with when one last listed it, on Redis's clock.
func ListedTiers(summary store.Summary) map[time.Duration]int64 {
	listed := map[time.Duration]int64{}
	for _, tier := range summary.Tiers {
		delay, _ := strconv.ParseInt(tier.Name, 10, 64) // the heartbeat wrote it
		listed[Duration(delay)] = tier.Value
	}
	return listed
}
