package resealing

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/redial-notifier/redial/internal/database"
	"github.com/redial-notifier/redial/internal/ledger"
	"github.com/redial-notifier/redial/internal/seal"
	"github.com/redial-notifier/redial/notifier/internal/stored"
	"github.com/redial-notifier/redial/notifier/internal/wait"
	"github.com/redial-notifier/redial/store"
	"github.com/redial-notifier/redial/tiers"
)

const (
	// pageSize is how many records or rows a stage takes at a time.
	pageSize = 250
	// settling covers the writes that were sealed just before the last instance changed its key.
	settling = wait.Patience
)

// stage is one of the places where sealed values are kept. work does a part of it, and reports whether that was the last.
type stage struct {
	name string
	work func(step, context.Context) (isDone bool, _ error)
}

// A record that moves between Redis and the database meanwhile is not missed, as it is sealed again on the way.
var stages = []stage{
	{"records", step.records}, {"results", step.results}, {"hosts", step.hosts},
	{"exhausted", step.exhausted}, {"rejected", step.rejected}, {"keys", step.merchantKeys}, {"archive", step.rows},
}

// step is what the stages work with.
type step struct {
	Resealer
	*progress
	summary store.Summary
}

func (s step) records(ctx context.Context) (isDone bool, _ error) {
	settled := stored.Time(s.Began).Add(settling)
	if stored.Time(s.summary.Now).Before(settled) {
		s.WaitingFor = "the writes in progress to finish"
		return false, nil
	}
	if losses := s.summary.Losses; losses.RedisLostAt > 0 { // some messages have no record yet that could tell of them
		s.LastMessageDue = max(s.LastMessageDue, cmp.Or(losses.RedisWholeAt, s.summary.Now+s.longestTier()))
	}
	records, err := s.Store.Scan(ctx, store.Scan{After: s.After, Before: store.Position{Created: settled.UnixMicro()}, OldestFirst: true, Limit: pageSize})
	if err != nil {
		return false, err
	}
	var mu sync.Mutex
	var working errgroup.Group
	for _, record := range records {
		s.After = stored.PositionOf(record)
		working.Go(func() error {
			reading, resealed, err := s.record(ctx, record.ID)
			mu.Lock()
			defer mu.Unlock()
			s.count(resealed.Changed(), resealed.MissingKey)
			if reading.Record.State == store.Pending {
				s.LastMessageDue = max(s.LastMessageDue, min(reading.LastMessageDue, reading.Now+s.longestTier()))
			}
			return err
		})
	}
	return len(records) < pageSize, working.Wait()
}

func (s step) longestTier() int64 {
	hops := tiers.Hops()
	longest := hops[len(hops)-1].Milliseconds()
	for tier := range stored.ListedTiers(s.summary) {
		longest = max(longest, tier.Milliseconds())
	}
	return longest
}

// record seals one again, and starts over if an operator changes it meanwhile.
func (s step) record(ctx context.Context, id string) (reading store.Reading, resealed stored.Resealed, err error) {
	for verdict := store.Stale; verdict == store.Stale && err == nil; {
		reading, err = s.Store.Read(ctx, store.Read{ID: id, History: true})
		if err != nil || reading.Verdict == store.Missing {
			break
		}
		resealed, verdict, err = s.rewrite(ctx, reading)
	}
	return reading, resealed, err
}

// rewrite takes a record that was read without its body.
func (s step) rewrite(ctx context.Context, reading store.Reading) (stored.Resealed, store.Verdict, error) {
	if stored.NeedsResealing(s.Keys, reading.Record) {
		giveBack, err := s.Copies.Memory.Take(ctx, reading.Size)
		if err != nil {
			return stored.Resealed{}, "", err
		}
		defer giveBack()
		reading, err = s.Store.Read(ctx, store.Read{ID: reading.Record.ID, History: true, MaxBytes: math.MaxInt32})
		if err != nil {
			return stored.Resealed{}, "", err
		}
	}
	resealed := stored.Reseal(s.Keys, ledger.WholeRecord{Record: reading.Record, History: reading.History})
	if !resealed.Changed() {
		return resealed, store.Done, nil
	}
	if !resealed.NewDocument {
		resealed.Record.Document = store.Document{}
	}
	result, err := s.Ledger.ReplaceRecord(ctx, ledger.ResealedRecord{Record: resealed.Record, Texts: resealed.Texts})
	return resealed, result.Verdict, err
}

// isOutdated is false for what has no key here, as waiting for it would not help.
func (s step) isOutdated(sealedWith string) bool {
	return s.Keys.IsOutdated(sealedWith) && (sealedWith == "" || s.Keys.Has(sealedWith))
}

// results only waits, since a result leaves the outbox within moments unless its destination is in trouble.
func (s step) results(ctx context.Context) (isDone bool, _ error) {
	isWaiting, err := s.Outbox.Any(ctx, func(end ledger.OutboxResult) bool {
		if end.Document != nil {
			return s.isOutdated(seal.KeyOf(end.Document))
		}
		return end.Record.Erased == 0 && s.isOutdated(seal.KeyOf(end.Record.Head))
	})
	if isWaiting {
		s.WaitingFor = "earlier results to leave the outbox, which they do only while results are on"
	}
	return !isWaiting, err
}

func (s step) hosts(ctx context.Context) (isDone bool, _ error) {
	hosts, err := s.Store.Hosts(ctx, "")
	for _, host := range hosts {
		if again := s.Keys.ResealText(host.Error, stored.HostErrorOf(host.Host)); err == nil && again != host.Error {
			err = s.Ledger.ReplaceHostError(ctx, host, again)
		}
	}
	return true, err
}

// exhausted has upkeep rotate that queue, which seals each of its messages again.
func (s step) exhausted(ctx context.Context) (isDone bool, _ error) {
	asked := store.MendRenew // which only looks, given a token that nobody has
	if !s.HasAsked {
		asked = store.MendWant
	}
	mending, err := s.Store.Mend(ctx, asked, store.NewToken())
	s.HasAsked = true
	if mending.Urgent || mending.Running {
		s.WaitingFor = "the messages in the exhausted queue to be sealed again"
	}
	return s.WaitingFor == "", err
}

func (s step) rejected(ctx context.Context) (isDone bool, _ error) {
	// The look must have time left to remove the old copies.
	deadline, all := time.Now().Add(2*wait.Patience), *s.progress
	resealed, isCutShort := 0, false
	unreached, err := s.Broker.ResealRejected(ctx, func(rejection tiers.Rejection) bool {
		isOutdated := rejection.Unopened == nil && s.isOutdated(seal.KeyOf(rejection.Seal))
		all.count(false, seal.MissingKey(rejection.Unopened))
		if isOutdated && time.Now().After(deadline) {
			isCutShort = true
			return false
		}
		if isOutdated {
			resealed++
		}
		return isOutdated
	})
	isDone = unreached == 0 && !isCutShort
	if isDone { // each look sees the same messages again, so only the last one counts them
		*s.progress = all
	} else if resealed == 0 {
		s.WaitingFor = fmt.Sprintf("the rejected queue to be cleared, as %d of its messages are too far back to be read", unreached)
	}
	s.Resealed += resealed
	return isDone, err
}

func (s step) merchantKeys(ctx context.Context) (isDone bool, _ error) {
	resealed, err := s.Keeper.Reseal(ctx)
	s.Looked, s.Resealed = s.Looked+resealed.Count, s.Resealed+resealed.Count
	for _, missing := range resealed.MissingKeys {
		s.count(false, missing)
	}
	return resealed.Count == 0, err
}

func (r Resealer) countRows(ctx context.Context) (int, error) {
	if !r.Archive.Exists() {
		return 0, nil
	}
	db, err := r.Archive.Usable(ctx)
	if err != nil {
		return 0, errDatabase(err)
	}
	return db.Kept(ctx)
}

func errDatabase(err error) error {
	return fmt.Errorf("the archive cannot be sealed again now: %w", err)
}

func (s step) rows(ctx context.Context) (isDone bool, _ error) {
	if !s.Archive.Exists() {
		return true, nil
	}
	db, err := s.Archive.Usable(ctx)
	if err != nil {
		return false, errDatabase(err)
	}
	s.After, err = db.Rewrite(ctx, database.Rewriting{After: s.After, Limit: pageSize,
		NeedsBody: func(record store.Record) bool { return stored.NeedsResealing(s.Keys, record) },
		Change: func(row *ledger.WholeRecord) bool {
			resealed := stored.Reseal(s.Keys, *row)
			*row = resealed.WholeRecord
			s.count(resealed.Changed(), resealed.MissingKey)
			return resealed.Changed()
		}})
	if err != nil {
		return false, errDatabase(err)
	}
	isDone = s.After == store.Position{}
	if isDone {
		db.Purge(ctx)
	}
	return isDone, nil
}
