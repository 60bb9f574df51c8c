package store

import (
	"context"

	"github.com/redial-notifier/redial/internal/scripts"
)

var summaryScript = scripts.New(files, "summary", "archive")

// Summary is the namespace's counters.
type Summary struct {
	Now    int64          `msgpack:"now"`
	Counts map[string]int `msgpack:"counts"` // by state
	Held   int            `msgpack:"held"`
	Oldest int64          `msgpack:"oldest"` // the Created of the oldest pending record
	Rungs  []Count        `msgpack:"rungs"`  // pending records, by "RUNG PROFILE"
	// Waits are those of Rungs whose wait is known, by "RUNG MILLISECONDS PROFILE". A scheduled record has the wait -1.
	Waits      []Count    `msgpack:"waits"`
	Causes     []Count    `msgpack:"causes"` // exhausted records, by "OUTCOME HOST", the largest first
	CauseTotal int        `msgpack:"cause_total"`
	Aside      []Count    `msgpack:"aside"` // by Group
	Tiers      []Count    `msgpack:"tiers"` // when an instance last listed each, by its milliseconds
	Minutes    []Minute   `msgpack:"minutes"`
	Instances  []Instance `msgpack:"instances"`

	Format       int      `msgpack:"format"`
	Readable     int      `msgpack:"readable"` // less than Format if a live instance cannot read that
	Losses       Losses   `msgpack:"losses"`
	Damaged      []string `msgpack:"damaged"` // some of the ids that are set aside
	DamagedTotal int      `msgpack:"damaged_total"`

	Followers int             `msgpack:"followers"` // those of Held that wait for a predecessor
	Results   ResultCounts    `msgpack:"results"`
	Archive   ArchiveProgress `msgpack:"archive"`

	HasSealed    bool   `msgpack:"has_sealed"`    // as in Pulse
	Resealing    string `msgpack:"resealing"`     // how far the sealing of all content under one key has come; opaque to the store
	AuditWaiting int    `msgpack:"audit_waiting"` // entries of the audit trail that wait for the database
}

// ResultCounts say how many results Redis holds, and how many found no room.
type ResultCounts struct {
	Outbox    int   `msgpack:"outbox"`
	Pending   int   `msgpack:"pending"` // the records of ResultsOwner
	Dropped   int   `msgpack:"dropped"`
	DroppedAt int64 `msgpack:"dropped_at"` // the latest
}

// ArchiveProgress says how far the copying of ended records to the database has come.
type ArchiveProgress struct {
	Name    string `msgpack:"name"`    // of the database; empty until one is enrolled
	Waiting int    `msgpack:"waiting"` // entries in the list
	Oldest  int64  `msgpack:"oldest"`  // when the first of them was listed
	// Since is when the database was enrolled, or last found restored. Backlog was waiting then, and Copied counts from then.
	Since      int64 `msgpack:"since"`
	Backlog    int   `msgpack:"backlog"`
	Copied     int   `msgpack:"copied"`
	RestoredAt int64 `msgpack:"restored_at"`
}

// Count is a named number.
type Count struct {
	Name  string `msgpack:"name"`
	Value int64  `msgpack:"value"`
}

// Minute counts the attempts that ended in it.
type Minute struct {
	At           int64 `msgpack:"at"`
	Acknowledged int   `msgpack:"acknowledged"`
	Failed       int   `msgpack:"failed"`
}

// Instance is an instance's last Heartbeat.
type Instance struct {
	Seen  int64  `msgpack:"seen"`
	About string `msgpack:"about"`
}

// Summary reads the counters in a time that does not grow with the number of records.
func (s *Store) Summary(ctx context.Context) (Summary, error) {
	return scripts.Run[Summary](ctx, s.runner, summaryScript, struct{}{})
}
