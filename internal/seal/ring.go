package seal

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
)

// ErrTampered is the answer about a value that is not as its key sealed it, or that belongs to something else.
var ErrTampered = errors.New("its sealed content has been changed")

// MissingKeyError is the answer about a value whose key the ring lacks.
type MissingKeyError struct{ ID string }

func (e *MissingKeyError) Error() string {
	return fmt.Sprintf("sealed with the key %s, which encryption.key_file lacks", e.ID)
}

// MissingKey returns the key that an error says is missing, or "".
func MissingKey(err error) string {
	if missing, is := errors.AsType[*MissingKeyError](err); is {
		return missing.ID
	}
	return ""
}

// Ring holds an instance's keys, and chooses the one that seals. A nil ring has no keys.
type Ring struct {
	changing sync.Mutex
	state    atomic.Pointer[state]
}

// Peers is what an instance has heard of the other instances.
type Peers struct {
	Others    [][]string // the ids of the keys that each other live instance holds
	HasSealed bool       // some instance has sealed with a key
}

type state struct {
	keys    []*Key
	peers   Peers
	sealing *Key
}

func (r *Ring) load() *state {
	if r == nil || r.state.Load() == nil {
		return &state{}
	}
	return r.state.Load()
}

// SetKeys replaces the keys.
func (r *Ring) SetKeys(keys []*Key) { r.change(func(s *state) { s.keys = keys }) }

// Follow replaces what is known of the other instances.
func (r *Ring) Follow(peers Peers) { r.change(func(s *state) { s.peers = peers }) }

func (r *Ring) change(apply func(*state)) {
	r.changing.Lock()
	defer r.changing.Unlock()
	next := *r.load()
	apply(&next)
	next.sealing = next.choose()
	r.state.Store(&next)
}

// choose takes the first key that every live instance holds. While the keys are still being handed out for the first time,
// it takes none. After that, an instance that lacks them must not make the others write in the clear.
func (s *state) choose() *Key {
	for _, key := range s.keys {
		if !slices.ContainsFunc(s.peers.Others, func(held []string) bool { return !slices.Contains(held, key.id) }) {
			return key
		}
	}
	someHasNone := slices.ContainsFunc(s.peers.Others, func(held []string) bool { return len(held) == 0 })
	if len(s.keys) == 0 || someHasNone && !s.peers.HasSealed {
		return nil
	}
	if kept := find(s.keys, s.sealing.ID()); kept != nil {
		return kept
	}
	return s.keys[0]
}

// Sealing returns the key to seal with now, or nil if values are to be stored in the clear.
func (r *Ring) Sealing() *Key { return r.load().sealing }

// IDs lists the keys in the order of their file.
func (r *Ring) IDs() (ids []string) {
	for _, key := range r.load().keys {
		ids = append(ids, key.id)
	}
	return ids
}

// Has reports whether the ring holds a key.
func (r *Ring) Has(id string) bool { return find(r.load().keys, id) != nil }

// AnotherHolds reports whether some other live instance holds a key.
func (r *Ring) AnotherHolds(id string) bool {
	return slices.ContainsFunc(r.load().peers.Others, func(held []string) bool { return slices.Contains(held, id) })
}

// Open is for a value that must be sealed. Its error is ErrTampered or a *MissingKeyError.
func (r *Ring) Open(sealed []byte, boundTo string) ([]byte, error) {
	id := KeyOf(sealed)
	if id == "" {
		return nil, ErrTampered
	}
	key := find(r.load().keys, id)
	if key == nil {
		return nil, &MissingKeyError{ID: id}
	}
	plain, err := key.aead.Open(nil, sealed[labelSize:nonceEnd], sealed[nonceEnd:], []byte(boundTo))
	if err != nil {
		return nil, ErrTampered
	}
	return plain, nil
}

// IsOutdated reports whether a value with this key, or "" for none, is to be sealed again.
func (r *Ring) IsOutdated(id string) bool {
	sealing := r.Sealing()
	return sealing != nil && sealing.id != id
}
