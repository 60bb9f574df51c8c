package store

import (
	"context"
	"math"
	"slices"
	"strings"
)

var (
	claimScript    = newScript("claim", "record", "rate")
	dueHostsScript = newScript("due_hosts")
	overdueScript  = newScript("overdue", "record")
	releaseScript  = newScript("release", changingRecords...)
	pauseScript    = newScript("pause")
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
	return s.ClaimWithin(ctx, Room{Host: host, Limit: limit, Rate: rate, MaxBytes: math.MaxInt32})
}

// Room is what a caller can take from a host's line.
type Room struct {
	Host     string  `msgpack:"host"`
	Limit    int     `msgpack:"limit"`
	Rate     float64 `msgpack:"rate"`
	MaxBytes int     `msgpack:"max_bytes"` // of each document
}

// ClaimWithin is Claim, but stops at the first document that is too large.
func (s *Store) ClaimWithin(ctx context.Context, room Room) (Claim, error) {
	return run[Claim](ctx, s, claimScript, room)
}

// DueHosts is one page of the hosts whose line may have work.
type DueHosts struct {
	Hosts []string `msgpack:"hosts"`
	Next  int      `msgpack:"next"` // what to skip for the next page; zero after the last
}

// DueHosts lets a caller go round all such hosts, where Overdue gives only the first page.
func (s *Store) DueHosts(ctx context.Context, skip int) (DueHosts, error) {
	return run[DueHosts](ctx, s, dueHostsScript, struct {
		Skip int `msgpack:"skip"`
	}{skip})
}

// Group names records that wait aside for the same profile, the same merchant's key, or the same encryption key.
type Group string

// SealedWith returns the encryption key that the group waits for, or "" if it waits for something else.
func (g Group) SealedWith() string {
	if key, is := strings.CutPrefix(string(g), HoldSealedWith("")); is {
		return key
	}
	return ""
}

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
	return run[Overdue](ctx, s, overdueScript, struct {
		Unqueued int `msgpack:"unqueued"`
	}{unqueued})
}

// Groups returns a part of all the groups that wait aside, and the cursor of the next part. Both ends of the walk have the cursor zero.
func (s *Store) Groups(ctx context.Context, cursor uint64) (groups []Group, next uint64, _ error) {
	withScores, next, err := s.client.ZScan(ctx, s.prefix+"asides", cursor, "", 1000).Result()
	for pair := range slices.Chunk(withScores, 2) {
		groups = append(groups, Group(pair[0]))
	}
	return groups, next, awayUnlessNil(err)
}

// progress is the result of a script that does a bounded part of a job.
type progress struct {
	More bool `msgpack:"more"`
}

// Release returns a part of a group to the hosts' lines, and reports whether to call again.
func (s *Store) Release(ctx context.Context, group Group) (more bool, err error) {
	result, err := run[progress](ctx, s, releaseScript, struct {
		Group Group `msgpack:"group"`
	}{group})
	return result.More, err
}

// SetPaused pauses or resumes a host, for every instance.
func (s *Store) SetPaused(ctx context.Context, host string, paused bool, by string) error {
	_, err := run[struct{}](ctx, s, pauseScript, struct {
		Host   string `msgpack:"host"`
		Paused bool   `msgpack:"paused"`
		By     string `msgpack:"by"`
	}{host, paused, by})
	return err
}
