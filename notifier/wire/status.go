package wire

import "time"

// Status is the whole system, as the answering instance sees it.
type Status struct {
	Namespace     string                `json:"namespace"`
	Ladders       map[string][]Duration `json:"ladders"` // by profile
	Queues        []Queue               `json:"queues"`
	Counts        map[State]int         `json:"counts"`
	Held          int                   `json:"held"`
	OldestPending time.Time             `json:"oldest_pending,omitzero"` // when it was created
	Rungs         []RungCount           `json:"rungs"`
	Recent        []Minute              `json:"recent"` // the last hour, oldest first
	Instances     []Instance            `json:"instances"`
	Warnings      []string              `json:"warnings"` // what an operator should look at, in words
	// OneCopy is empty while every pending and exhausted notification is in both stores.
	OneCopy []OneCopy `json:"one_copy,omitempty"`
	// Outages names RabbitMQ and the database while they are away. Without Redis there is no Status.
	Outages []Outage `json:"outages,omitempty"`
	// Format is the newest stored format that the namespace may hold. It rises once every live instance reads the next.
	Format int `json:"format,omitempty"`
	// Followers are those of Held that wait for the notification that their After names.
	Followers int `json:"followers,omitempty"`
	// Results is nil while results are off.
	Results *ResultBacklog `json:"results,omitempty"`
	// Archive is nil unless an instance has a database. Counts leaves out the records that have moved there.
	Archive *ArchiveProgress `json:"archive,omitempty"`
	// Encryption is nil unless the answering instance has encryption keys.
	Encryption *Encryption `json:"encryption,omitempty"`
}

// The stores, as OneCopy and Outage name them.
const (
	StoreRedis    = "redis"
	StoreRabbitMQ = "rabbitmq"
	StoreDatabase = "database"
)

// OneCopy says that a store lost data, and that some notifications are in the other store alone until it is rebuilt.
type OneCopy struct {
	Lost  string    `json:"lost"`  // StoreRedis or StoreRabbitMQ
	Since time.Time `json:"since"` // when the loss was noticed
	// Until is when the last waiting message is due to surface and give Redis its record back.
	// RabbitMQ's copies are published again at once, so its loss has no such time.
	Until time.Time `json:"until,omitzero"`
}

// Outage is a store that an instance cannot use now.
type Outage struct {
	Store   string `json:"store"`   // StoreRedis, StoreRabbitMQ or StoreDatabase
	Meaning string `json:"meaning"` // for submissions and deliveries, in words
	Error   string `json:"error"`
}

// Queue is one of Redial's RabbitMQ queues.
type Queue struct {
	Name    string   `json:"name"`
	Depth   int      `json:"depth"`             // without messages that a worker has in hand
	Delay   Duration `json:"delay,omitzero"`    // set for a tier
	Retired bool     `json:"retired,omitempty"` // a tier that no live instance uses
}

// RungCount is how many pending notifications of a profile stand on one rung.
type RungCount struct {
	Profile string `json:"profile"`
	Rung    int    `json:"rung"`
	Pending int    `json:"pending"`
	// Scheduled and Retired are those of Pending that do not have the rung's wait. The first wait for their delay or their
	// deliver_at, and the others as long as an earlier ladder said.
	Scheduled int `json:"scheduled,omitempty"`
	Retired   int `json:"retired,omitempty"`
}

// Minute counts the attempts that ended in one minute.
type Minute struct {
	At           time.Time `json:"at"`
	Acknowledged int       `json:"acknowledged"`
	Failed       int       `json:"failed"`
}

// Instance is one live Redial process.
type Instance struct {
	Name      string    `json:"name"`
	Version   string    `json:"version"`
	StartedAt time.Time `json:"started_at"`
	// Config is equal on instances that have the same profiles and host limits.
	Config          string `json:"config"`
	Keys            string `json:"keys,omitempty"`           // equal on instances that have the same signing keys
	ConfigProblem   string `json:"config_problem,omitempty"` // why its file is not, or not wholly, in force
	InFlight        int    `json:"in_flight"`
	NotConsuming    string `json:"not_consuming,omitempty"`    // why it takes no messages from the ready queue
	Database        string `json:"database,omitempty"`         // which one it has
	DatabaseProblem string `json:"database_problem,omitempty"` // why it cannot use the archive
	EncryptionKeys  string `json:"encryption_keys,omitempty"`  // the ids of those in its key file, with spaces between them
	SealingKey      string `json:"sealing_key,omitempty"`      // the one of those that it seals with
}

// Host is how one merchant's host is doing.
type Host struct {
	Host      string `json:"host"`
	Pending   int    `json:"pending"`
	Held      int    `json:"held"`
	Exhausted int    `json:"exhausted"`
	// FailureRate is the share of attempts that failed, from 0 to 1, weighted to the last few minutes.
	// It fades to 0 once the host is no longer called.
	FailureRate float64   `json:"failure_rate"`
	LastError   string    `json:"last_error,omitempty"`
	LastErrorAt time.Time `json:"last_error_at,omitzero"`
	Paused      bool      `json:"paused"`
	// PauseChangedBy is who last paused or resumed the host.
	PauseChangedBy string `json:"pause_changed_by,omitempty"`
	// Unseen says that no notification names the host, and none was sent to it in the last day. The name may be mistyped.
	Unseen bool `json:"unseen,omitempty"`
	// FailingSince is the time of its first failure, once it has had only failures for delivery.failing_after.
	FailingSince time.Time `json:"failing_since,omitzero"`
	CatchUp      CatchUp   `json:"catch_up,omitzero"` // zero unless one is under way
	// MovedTo and Retired are its standing rule. MovedTo is the origin at the end of its moves.
	MovedTo string `json:"moved_to,omitempty"`
	Retired bool   `json:"retired,omitempty"`
}

// CatchUp is the progress of the extra attempts at a host that is back.
type CatchUp struct {
	Since time.Time `json:"since"` // when the host acknowledged again
	Tried int       `json:"tried"`
	Left  int       `json:"left"` // at most; those that are scheduled, or whose profile lacks catch_up, will be passed over
}

// HostQuery asks for one page of the hosts.
type HostQuery struct {
	Search string // a part of the name
	Limit  int    // 5,000 if zero
	Cursor string
}

// Cause counts a host's exhausted notifications whose last attempt ended the same way.
type Cause struct {
	Host    string  `json:"host"`
	Outcome Outcome `json:"outcome"`
	Count   int     `json:"count"`
}

// List is a part of a collection, and the size of the whole.
type List[Item Host | Cause | Rejected | TierFate] struct {
	Items      []Item `json:"items"`
	Total      int    `json:"total"`
	NextCursor string `json:"next_cursor,omitempty"` // set if hosts or rejected messages go on
}

// Plan is what a change of ladders would do to the running system.
type Plan struct {
	Profiles []ProfilePlan `json:"profiles"` // those that change
	Create   []string      `json:"create"`   // queues
	Retire   []string      `json:"retire"`
}

// ProfilePlan is one profile's part of a Plan. Old is empty for a new profile, and New for a removed one.
type ProfilePlan struct {
	Profile string     `json:"profile"`
	Old     []Duration `json:"old"`
	New     []Duration `json:"new"`
	Pending int        `json:"pending"`
	Gain    int        `json:"gain"` // pending notifications that would get more attempts
	Lose    int        `json:"lose"`
	Held    int        `json:"held"` // because their profile would be gone
}

// TierFate says whether pruning removed a retired tier, and if not, why.
type TierFate struct {
	Queue   string `json:"queue"`
	Removed bool   `json:"removed"`
	Reason  string `json:"reason,omitempty"`
}

// Alert is the body of the webhook that reports a host's exhausted notifications.
type Alert struct {
	Type      string `json:"type"` // always "redial.exhausted"
	Namespace string `json:"namespace"`
	Host      string `json:"host"`
	Exhausted int    `json:"exhausted"` // since the last alert about this host
	LastError string `json:"last_error"`
}
