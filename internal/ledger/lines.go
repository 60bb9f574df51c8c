package ledger

import (
	"context"
	"slices"
	"time"

	"github.com/redial-notifier/redial/internal/scripts"
	"github.com/redial-notifier/redial/store"
)

var (
	dueHostsScript = scripts.New(files, "due_hosts")
	parkedScript   = scripts.New(files, "parked", scripts.ChangingRecords...)
)

// Lines finds the records that wait in a host's line or aside, and keeps track of their parked messages.
type Lines struct{ runner *scripts.Runner }

// DueHosts is one page of the hosts whose line may have work.
type DueHosts struct {
	Hosts []string `msgpack:"hosts"`
	Next  int      `msgpack:"next"` // what to skip for the next page; zero after the last
}

// DueHosts lets a caller go round all such hosts, where Store.Overdue gives only the first page.
func (l Lines) DueHosts(ctx context.Context, skip int) (DueHosts, error) {
	return scripts.Run[DueHosts](ctx, l.runner, dueHostsScript, struct {
		Skip int `msgpack:"skip"`
	}{skip})
}

// Groups returns a part of all the groups that wait aside, and the cursor of the next part. Both ends of the walk have the cursor zero.
func (l Lines) Groups(ctx context.Context, cursor uint64) (groups []store.Group, next uint64, _ error) {
	withScores, next, err := l.runner.Client.ZScan(ctx, l.runner.Prefix+"asides", cursor, "", 1000).Result()
	for pair := range slices.Chunk(withScores, 2) {
		groups = append(groups, store.Group(pair[0]))
	}
	return groups, next, scripts.AwayUnlessNil(err)
}

// WillPark must come before a record's message is put in a tier that no other script has named. Its verdict is Done or Missing.
func (l Lines) WillPark(ctx context.Context, id string, tier time.Duration) (store.Result, error) {
	return store.AwaitResult(scripts.Start(ctx, l.runner, parkedScript, struct {
		ID   string `msgpack:"id"`
		Tier int64  `msgpack:"tier"`
	}{id, tier.Milliseconds()}))
}
