package wire

import (
	"time"
)

// Encryption says what each key of the answering instance's key file is needed for.
type Encryption struct {
	Keys      []EncryptionKey `json:"keys"`
	Resealing *Resealing      `json:"resealing,omitempty"` // the latest, unless the key that seals has changed since
}

// EncryptionKeyUse is what an encryption key is needed for.
type EncryptionKeyUse string

// The uses.
const (
	EncryptionKeyIsNext    EncryptionKeyUse = "next"       // it will seal once every live instance holds it
	EncryptionKeySeals     EncryptionKeyUse = "seals"      // it seals all that is written
	EncryptionKeyNeeded    EncryptionKeyUse = "needed"     // something may still be sealed with it
	EncryptionKeyNotNeeded EncryptionKeyUse = "not_needed" // but for backups, it can be removed
)

// EncryptionKey is one line of the key file.
type EncryptionKey struct {
	ID  string           `json:"id"`
	Use EncryptionKeyUse `json:"use"`
	// NeededUntil is set after a resealing, while messages that the key has sealed may still wait in a tier.
	NeededUntil time.Time `json:"needed_until,omitzero"`
}

// Resealing is how far all that is stored has been sealed with the key that seals now.
type Resealing struct {
	Key   string `json:"key"`
	Stage string `json:"stage"` // records, results, hosts, exhausted, rejected, keys, archive or finished
	// WaitingFor says why the last step could not go on. Ask again in a moment.
	WaitingFor string `json:"waiting_for,omitempty"`

	Total    int `json:"total"` // the records, rows and rejected messages that there were at its start
	Looked   int `json:"looked"`
	Resealed int `json:"resealed"` // those of Looked that were under another key, or under none
	// Unopened counts those that stay as they are, because they are sealed with one of MissingKeys.
	Unopened    int      `json:"unopened"`
	MissingKeys []string `json:"missing_keys,omitempty"`
}

// ResealingFinished is the last Stage.
const ResealingFinished = "finished"

// ResealRequest asks for the next step of a resealing.
type ResealRequest struct {
	// Again begins a new one if the last has finished. One that has not finished goes on where it was.
	Again bool `json:"again,omitempty"`
}
