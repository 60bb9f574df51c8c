package upkeep

import (
	"slices"
	"strings"
	"time"

	"github.com/redial-notifier/redial/internal/seal"
	"github.com/redial-notifier/redial/notifier/internal/stored"
	"github.com/redial-notifier/redial/store"
)

const (
	// longGap is a time between two beats after which Redis may count no other instance as live. It is under BREAK in heartbeat.lua,
	// as the others' last beats may be older than this instance's.
	longGap = 3 * time.Second
	// rollCall is how long the other instances are given to beat again after such a gap.
	rollCall = 5 * time.Second
)

// peerWatch follows which encryption keys the other instances hold. The first instance back after an outage or a loss of Redis
// sees no others, so those from before still count for a while. It could otherwise seal with a key that they lack.
type peerWatch struct {
	heardAt       int64 // on Redis's clock
	beforeGap     seal.Peers
	rollCallUntil time.Time
}

// after returns the peers as of a pulse. confirmed is the number of the last beat that Redis had answered before it.
func (w *peerWatch) after(pulse store.Pulse, confirmed int64) seal.Peers {
	if pulse.Known < confirmed || confirmed > 0 && stored.Duration(pulse.Now-w.heardAt).Abs() > longGap {
		w.rollCallUntil = time.Now().Add(rollCall)
	}
	w.heardAt = pulse.Now
	peers := seal.Peers{HasSealed: pulse.HasSealed}
	for line := range strings.Lines(pulse.OthersKeys) {
		peers.Others = append(peers.Others, strings.Fields(line))
	}
	if time.Now().Before(w.rollCallUntil) {
		return seal.Peers{Others: slices.Concat(peers.Others, w.beforeGap.Others), HasSealed: peers.HasSealed || w.beforeGap.HasSealed}
	}
	w.beforeGap = peers
	return peers
}
