package keyring

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/redial-notifier/redial/internal/input"
	"github.com/redial-notifier/redial/internal/ledger"
	"github.com/redial-notifier/redial/internal/seal"
	"github.com/redial-notifier/redial/notifier/internal/enginetest"
	"github.com/redial-notifier/redial/notifier/wire"
)

func TestMain(m *testing.M) { enginetest.Main(m) }

func newWorld(t *testing.T) *enginetest.World {
	w := enginetest.New(t, 0)
	w.Keys.SetKeys(enginetest.NewKeys(1))
	w.UseSQLite()
	w.Check(w.Archive.Watch(w.Context()))
	return w
}

// newKeeper is that of another instance, which has read nothing yet.
func newKeeper(w *enginetest.World) *Keeper {
	ring := NewRing(w.Keys, w.Log)
	return &Keeper{Ring: ring, Syncer: NewSyncer(ring, w.Ledger.SigningKeys, w.Archive), Settings: w.Settings, Archive: w.Archive, Trail: w.Trail()}
}

func add(w *enginetest.World, k *Keeper, merchant string) wire.NewKey {
	return enginetest.Must(k.Add(w.Context(), "test", merchant, wire.KeyRequest{Scheme: "standard"}))
}

func TestChangesOnSeveralInstancesAtOnceAllLand(t *testing.T) {
	w := newWorld(t)
	var adding sync.WaitGroup
	for range input.MaxMerchantKeys {
		adding.Go(func() { add(w, newKeeper(w), "shop") })
	}
	adding.Wait()
	enginetest.Equal(t, "keys", len(enginetest.Must(newKeeper(w).List(w.Context(), "shop")).Items), input.MaxMerchantKeys)
}

func TestRedisGetsNoChangeWithoutAllThatCameBeforeIt(t *testing.T) {
	w := newWorld(t)
	k := newKeeper(w)
	for batch := range 2 {
		request := wire.KeyImport{Scheme: "stripe"}
		for i := range 600 {
			request.Files = append(request.Files, wire.KeyFile{Merchant: fmt.Sprint(batch, "-", i), Content: "secret"})
		}
		enginetest.Must(k.Import(w.Context(), "test", request))
	}
	seen := k.Ring.Latest()
	w.EmptyRedis()
	later := []ledger.MerchantKeys{{Merchant: "late", Version: seen + 1}}
	enginetest.Equal(t, "appended to an emptied Redis", enginetest.Must(w.Ledger.SigningKeys.AppendKeys(w.Context(), seen, later)), false)

	w.Check(k.Syncer.PassRedis(w.Context()))
	started := newKeeper(w)
	w.Check(started.Syncer.PassRedis(w.Context()))
	enginetest.Equal(t, "merchants", len(started.Ring.byMerchant), 1200)
	enginetest.Equal(t, "the keys, from Redis alone", started.Ring.after(0), k.Ring.after(0))
}

func TestAnEarlierValuePassedOffAsTheLatestInRedisReplacesNothing(t *testing.T) {
	w := newWorld(t)
	k := newKeeper(w)
	leaked := add(w, k, "shop")
	earlier := w.RawRedis.HGet(w.Context(), w.Key("merchant-keys"), "shop").Val()
	kept := add(w, k, "shop")
	w.Check(k.Delete(w.Context(), "test", "shop", leaked.ID))

	w.Check(w.RawRedis.HSet(w.Context(), w.Key("merchant-keys"), "shop", earlier).Err())
	w.Check(w.RawRedis.ZAdd(w.Context(), w.Key("merchant-key-versions"), redis.Z{Member: "shop", Score: float64(k.Ring.Latest() + 1)}).Err())
	for name, keeper := range map[string]*Keeper{"a running instance": k, "one that starts": newKeeper(w)} {
		w.Check(keeper.Syncer.PassRedis(w.Context()))
		enginetest.Equal(t, name, enginetest.Must(keeper.List(w.Context(), "shop")).Items, []wire.MerchantKey{kept.MerchantKey})
	}
}

func TestNoKeyIsStoredWhileAnInstanceKeepsSealingFromBeginning(t *testing.T) {
	w := newWorld(t)
	w.Keys.Follow(seal.Peers{Others: [][]string{nil}})
	k := newKeeper(w)
	if _, err := k.Add(w.Context(), "test", "shop", wire.KeyRequest{Scheme: "standard"}); !errors.Is(err, errNotSealing) || k.Ring.Latest() != 0 {
		t.Errorf("%v; the ring is at %d", err, k.Ring.Latest())
	}
}

func TestADatabaseThatIsStillMigratingDelaysNeitherAStartNorAListing(t *testing.T) {
	w := newWorld(t)
	added := add(w, newKeeper(w), "shop")
	w.UseSQLite() // which nothing probes
	k := newKeeper(w)
	w.Check(k.Syncer.PassRedis(w.Context()))
	ctx, cancel := context.WithTimeout(w.Context(), 20*time.Second)
	defer cancel()
	w.Check(k.Syncer.PassDatabase(ctx))
	k.Syncer.AwaitFirstRead(ctx)
	enginetest.Equal(t, "keys", enginetest.Must(k.List(ctx, "shop")).Items, []wire.MerchantKey{added.MerchantKey})
	w.Check(ctx.Err())
}

func TestABackupThatIsRestoredAfterNewerKeysWereMadeJoinsThem(t *testing.T) {
	w := newWorld(t)
	backup, earlier := w.Archive, add(w, newKeeper(w), "earlier")
	w.EmptyRedis()
	w.UseSQLite()
	w.Check(w.Archive.Watch(w.Context()))
	k := newKeeper(w)
	later := add(w, k, "later")
	w.Check(k.Syncer.PassDatabase(w.Context()))

	w.Check(backup.Adopt(w.Context()))
	w.Archive, k.Syncer.archive = backup, backup
	w.Check(errors.Join(k.Syncer.PassDatabase(w.Context()), k.Syncer.PassRedis(w.Context())))
	fromRedis, fromDatabase := newKeeper(w), newKeeper(w)
	w.Check(errors.Join(fromRedis.Syncer.PassRedis(w.Context()), fromDatabase.Syncer.PassDatabase(w.Context())))
	for name, ring := range map[string]*Ring{"a running instance": k.Ring, "Redis": fromRedis.Ring, "the database": fromDatabase.Ring} {
		enginetest.Equal(t, name, slices.Concat(enginetest.Must(ring.List("earlier", nil)).Items, enginetest.Must(ring.List("later", nil)).Items),
			[]wire.MerchantKey{earlier.MerchantKey, later.MerchantKey})
	}
}

func TestAValueInRedisThatNamesAnUnknownKeySpoilsNeitherAStartNorTheDatabase(t *testing.T) {
	w := newWorld(t)
	k := newKeeper(w)
	want := []wire.MerchantKey{add(w, k, "shop").MerchantKey}
	w.Check(w.RawRedis.HSet(w.Context(), w.Key("merchant-keys"), "shop", enginetest.NewKeys(1)[0].Seal([]byte("other"), "")).Err())
	enginetest.Equal(t, "after a start", enginetest.Must(newKeeper(w).List(w.Context(), "shop")).Items, want)

	w.Check(w.RawRedis.HSet(w.Context(), w.Key("merchant-keys"), "shop", enginetest.NewKeys(1)[0].Seal([]byte("other"), "")).Err())
	w.Check(w.RawRedis.ZAdd(w.Context(), w.Key("merchant-key-versions"), redis.Z{Member: "shop", Score: float64(k.Ring.Latest() + 1)}).Err())
	w.Check(errors.Join(k.Syncer.PassRedis(w.Context()), k.Syncer.PassDatabase(w.Context())))
	fromDatabase := newKeeper(w)
	w.Check(fromDatabase.Syncer.PassDatabase(w.Context()))
	enginetest.Equal(t, "in the database", enginetest.Must(fromDatabase.Ring.List("shop", nil)).Items, want)
}

func TestKeysThatAnotherInstanceCanOpenAreNotReplaced(t *testing.T) {
	w := newWorld(t)
	k, theirs := newKeeper(w), w.Keys.Sealing().ID()
	add(w, k, "shop")
	w.Keys.SetKeys(enginetest.NewKeys(1))
	w.Keys.Follow(seal.Peers{Others: [][]string{{theirs}}, HasSealed: true})
	if _, err := k.Add(w.Context(), "test", "shop", wire.KeyRequest{Scheme: "stripe", RetireOthersAfter: new(wire.Duration)}); seal.MissingKey(err) != theirs {
		t.Errorf("the answer was %v", err)
	}
}
