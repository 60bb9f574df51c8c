package upkeep

import (
	"testing"

	"github.com/redial-notifier/redial/notifier/internal/enginetest"
	"github.com/redial-notifier/redial/store"
)

func TestTheFirstInstanceBackInRedisStillSealsWithAKeyThatTheOthersHold(t *testing.T) {
	w := enginetest.New(t, 0)
	keys, heartbeat := enginetest.NewKeys(2), newHeartbeat(w, "one")
	w.Keys.SetKeys(keys)
	enginetest.Must(w.Store.Beat(t.Context(), store.Heartbeat{Name: "other", Beat: 1, Reads: NewestFormat, EncryptionKeys: []string{keys[1].ID()}}))
	w.Check(heartbeat.Pass(t.Context()))
	w.EmptyRedis()
	w.Check(heartbeat.Pass(t.Context()))
	enginetest.Equal(t, "the key that seals", w.Keys.Sealing().ID(), keys[1].ID())
	passUntil(w, "the other is taken to have stopped", func() bool { return w.Keys.Sealing() == keys[0] }, heartbeat.Pass)
}
