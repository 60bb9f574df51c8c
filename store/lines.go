package store

import (
	"context"
	"math"
	"strings"

	"github.com/redial-notifier/redial/internal/scripts"
)

var (
	claimScript   = scripts.New(files, "claim", "record", "rate")
	overdueScript = scripts.New(files, "overdue", "record")
	releaseScript = scripts.New(files, "release", scripts.ChangingRecords...)
	pauseScript   = scripts.New(files, "pause")
)

// Claim is what a host's line gave.
type Claim struct {
	IDs    []string `msgpack:"ids"`
	WaitMS int64    `msgpack:"wait"` // set if only the rate limit holds more back
	// NextBytes is the size of the next document in the line, if that was too large to be claimed.
	NextBytes int `msgpack:"next_bytes"`
}

// Claim takes up to limit ids that may be started from a host's line, oldest first, within rate a second if that is set.
func (s *Store) Claim(ctx context.Context, host string, limit int, rate float64) (Claim, error) {
	return s.ClaimWithin(ctx, ClaimLimits{Host: host, Limit: limit, Rate: rate, MaxBytes: math.MaxInt32})
}

// ClaimLimits say what a caller can take from a host's line.
type ClaimLimits struct {
	Host     string  `msgpack:"host"`
	Limit    int     `msgpack:"limit"`
	Rate     float64 `msgpack:"rate"`
	MaxBytes int     `msgpack:"max_bytes"` // of each document
}

// ClaimWithin is Claim, but stops at the first document that is too large.
func (s *Store) ClaimWithin(ctx context.Context, limits ClaimLimits) (Claim, error) {
	return scripts.Run[Claim](ctx, s.runner, claimScript, limits)
}

// Group names records that wait aside for the same profile, the same merchant's key, or the same encryption key.
type Group string

// Needs returns the profile that the group waits for, and the merchant if it waits for a key.
func (g Group) Needs() (profile, merchant string) {
	profile, merchant, _ = strings.Cut(string(g), "/")
	return profile, merchant
}

// LacksProfile reports whether the group waits only for its profile. Its records may be of any merchant.
func (g Group) LacksProfile() bool { return !strings.Contains(string(g), "/") }

// Overdue is what waits to be started from Redis.
type Overdue struct {
	Hosts    []string `msgpack:"hosts"`
	Aside    []Group  `msgpack:"aside"`    // a random sample, if there are many
	Unqueued []string `msgpack:"unqueued"` // ids that the caller is to publish
}

// Overdue also takes charge of up to unqueued records whose message was never confirmed.
func (s *Store) Overdue(ctx context.Context, unqueued int) (Overdue, error) {
	return scripts.Run[Overdue](ctx, s.runner, overdueScript, struct {
		Unqueued int `msgpack:"unqueued"`
	}{unqueued})
}

// Release returns a part of a group to the hosts' lines, and reports whether to call again.
func (s *Store) Release(ctx context.Context, group Group) (more bool, err error) {
	result, err := scripts.Run[scripts.Progress](ctx, s.runner, releaseScript, struct {
		Group Group `msgpack:"group"`
	}{group})
	return result.More, err
}

// SetPaused pauses or resumes a host, for every instance.
func (s *Store) SetPaused(ctx context.Context, host string, paused bool, by string) error {
	_, err := scripts.Run[struct{}](ctx, s.runner, pauseScript, struct {
		Host   string `msgpack:"host"`
		Paused bool   `msgpack:"paused"`
		By     string `msgpack:"by"`
	}{host, paused, by})
	return err
}
